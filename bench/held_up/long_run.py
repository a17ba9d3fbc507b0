"""The row `held_up` of scripts/bench."""
import argparse
import sys
from pathlib import Path

from generated.long_run import keep_misjudged, reachable_copy, tally
from jobs import cluster, row

from .job import draw_job
from .trials import Outcome, Result, prepare_site, try_all


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--held-up-jobs", type=int, default=1000, metavar="N",
                        help="seeds are drawn from --first-seed on, until at least so many jobs have been held up")


def held_up(base: Path, options: argparse.Namespace) -> None:
    base.chmod(0o755)
    site = prepare_site(base, reachable_copy(options.hangdog, base / "prefix"))
    results: list[Result] = []
    counted: list[Result] = []
    with cluster(base, 3, CLUSTER_SSH="1"):
        while (missing := options.held_up_jobs - len(counted)) > 0:
            first = options.first_seed + len(results)
            # Some are over before they can be held up.
            results += try_all(map(draw_job, range(first, first + missing * 5 // 4)), site, keep_misjudged)
            counted = [result for result in results if result.outcome not in (Outcome.NOT_HELD, Outcome.FAILS_BARE)]
    for result in results:
        if result.outcome is Outcome.FAILS_BARE:
            print(result, file=sys.stderr)
    harmed = [result.job for result in counted if result.outcome is Outcome.HARMED]
    row(f"Held up: {len(counted)} healthy jobs, {sum(result.job.work.on_cluster for result in counted)} on the cluster",
        f"{len(harmed)} harmed, {sum('status 124' in result.detail for result in counted)} of them ended",
        tally([job.hold.value for job in harmed]))
    row(Outcome.UNSTEADY.value.capitalize(), str(sum(one.outcome is Outcome.UNSTEADY for one in counted)))
    row("What was held", "", tally([result.job.hold.value for result in counted]))
    row("The programs that were stopped", "", tally([one.stopped_program for one in counted if one.stopped_program]))
    row("Their launchers", "", tally([result.job.work.launch.launcher for result in counted]))
    row("Left out", str(len(results) - len(counted)),
        tally([result.outcome.value for result in results if result not in counted]))
