"""The row `generated` of scripts/bench."""
import argparse
import shutil
import statistics
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from accuracy import keep
from jobs import BUILD, row

from .compiling import compile_programs
from .job import draw_job
from .running import Site
from .trials import ENDING_LIMIT, Outcome, Result, check_label, try_all, watch

LIBRARY = "lib/libhangdog.so"
PRELOADS = "lib/hangdog-preload"


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("generated jobs")
    group.add_argument("--jobs", type=int, default=2000, metavar="N")
    group.add_argument("--first-seed", type=int, default=0, metavar="SEED",
                       help="also for campaign and held_up; with --jobs 1, runs that job again")
    group.add_argument("--ending-limit", type=float, default=ENDING_LIMIT, metavar="SECONDS",
                       help="after which a closed hang counts as not ended")
    group.add_argument("--print", action="store_true", help="print the jobs as shell commands, and run none")
    group.add_argument("--check-labels", action="store_true", help="run the jobs without hangdog")


def reachable_copy(hangdog: Path, folder: Path) -> Path:
    """A build tree may lie under root's home. hangdog finds its library by a path from its own."""
    for source, name in ((hangdog, "bin/hangdog"), (hangdog.resolve().parents[1] / LIBRARY, LIBRARY)):
        (folder / name).parent.mkdir(parents=True)
        shutil.copy(source, folder / name)
    shutil.copytree(hangdog.resolve().parents[1] / PRELOADS, folder / PRELOADS, symlinks=True)
    return folder / "bin/hangdog"


def keep_misjudged(result: object, folder: Path) -> None:
    print(result, file=sys.stderr, flush=True)
    for path in folder.rglob("*"):
        # Sockets and named pipes cannot be copied.
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            path.unlink()
    keep(folder)


def tally(names: list[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(names).most_common())


def print_hangs(what: str, results: list[Result]) -> None:
    delays = [result.seconds_to_ending for result in results if result.outcome in (Outcome.RIGHT, Outcome.DAMAGED)]
    row(f"{what}: {len(results)} closed hangs", f"{len(delays)} ended ({len(delays) / len(results):.1%})",
        f"median {statistics.median(delays):.1f} s" if delays else "")


def print_damage(results: list[Result]) -> None:
    kinds = [damage.kind for result in results for damage in result.damage]
    row(f"Generated: the files of {len(results)} jobs",
        f"{len(kinds)} lost or changed, in {sum(bool(result.damage) for result in results)} jobs", tally(kinds))


def print_restarts(results: list[Result]) -> None:
    refused = [result.job.around.input.value for result in results if result.refused]
    wrong = [result.outcome.value for result in results if result.outcome is not Outcome.RIGHT]
    row(f"Generated: {len(results)} jobs that fail once",
        f"{sum(result.restarted for result in results)} restarted, {len(refused)} refused, {len(wrong)} wrong",
        "; ".join(filter(None, [f"refused with {tally(refused)}" if refused else "", tally(wrong)])))


def print_figures(results: list[Result]) -> None:
    labelled = [result for result in results if result.outcome not in (Outcome.MISLABELLED, Outcome.UNSUPPORTED)]
    judged = [result for result in labelled if not result.job.around.failure]
    harmed = [result.job for result in judged if result.outcome is not Outcome.RIGHT and not result.job.closed]
    row(f"Generated: {sum(not result.job.closed for result in judged)} healthy jobs", f"{len(harmed)} harmed",
        tally([job.wait.name for job in harmed]))
    if early := [result.job.wait.name for result in judged if result.outcome is Outcome.HARMED and result.job.closed]:
        row("Closed hangs that were ended before they hung", f"{len(early)} harmed", tally(early))
    print_damage(labelled)
    print_restarts([result for result in labelled if result.job.around.failure])
    if hangs := [result for result in judged if result.job.closed]:
        print_hangs("Generated", hangs)
    for kind in sorted({result.job.wait.name for result in hangs}):
        print_hangs(kind, [result for result in hangs if result.job.wait.name == kind])


def generated(base: Path, options: argparse.Namespace) -> None:
    jobs = [draw_job(seed) for seed in range(options.first_seed, options.first_seed + options.jobs)]
    if options.print:
        compile_programs(programs := BUILD / "bench" / "generated")
        print("\n\n".join(job.listing(programs) for job in jobs))
        return
    base.chmod(0o755)
    hangdog = options.hangdog if options.check_labels else reachable_copy(options.hangdog, base / "prefix")
    site = Site(base, base / "programs", hangdog)
    compile_programs(site.programs)
    if options.check_labels:
        results = try_all(jobs, site, check_label, keep_misjudged)
        row(f"Generated: {len(jobs)} jobs without hangdog",
            f"{sum(result.outcome is Outcome.RIGHT for result in results)} as labelled")
    else:
        results = try_all(jobs, site, partial(watch, limit=options.ending_limit), keep_misjudged)
        print_figures(results)
    for outcome in (Outcome.MISLABELLED, Outcome.UNSUPPORTED):
        if kinds := [result.job.wait.name for result in results if result.outcome is outcome]:
            row(f"Left out as {outcome.value}", str(len(kinds)), tally(kinds))
