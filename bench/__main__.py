"""Measures hangdog beside its peers, and prints the rows of docs/performance.md."""
import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import accuracy
import campaign
import costs
import finished_jobs
import pytorch
import slow_jobs
import soak
from generated import long_run
from held_up import long_run as held_up
from jobs import HANGDOG

parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
parser.add_argument("--injections", type=int, default=200)
parser.add_argument("--hangdog", type=Path, default=HANGDOG, metavar="PROGRAM",
                    help="the build for campaign, generated and held_up")
parser.add_argument("--slow-seeds", type=int, nargs=2, default=[0, 80], metavar=("FROM", "TO"), help="for slow_jobs")
parser.add_argument("--hours", type=float, default=2, help="of healthy jobs, in all")
parser.add_argument("--minutes", type=float, default=30, help="for which each program of the soak runs")
rows: dict[str, Callable[[Path], None]] = {
    measure.__name__: measure for measure in (
        costs.calls, costs.whole_runs, costs.idle, costs.crowd, costs.relay, costs.holding, costs.why, costs.large,
        costs.judge, costs.link, costs.farm, finished_jobs.logs, finished_jobs.history, pytorch.torch_campaign,
        pytorch.torch_step)}
rows["campaign"] = lambda folder: campaign.campaign(folder, options.injections, options.first_seed, options.hangdog)
rows["slow_jobs"] = lambda folder: slow_jobs.slow_jobs(folder, range(*options.slow_seeds))
rows["false_alarms"] = lambda folder: accuracy.false_alarms(folder, options.hours)
rows["soak"] = lambda folder: soak.soak(folder, options.minutes)
rows["generated"] = lambda folder: long_run.generated(folder, options)
rows["held_up"] = lambda folder: held_up.held_up(folder, options)
long_run.add_options(parser)
held_up.add_options(parser)
parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(rows)} (default: all)")
options: argparse.Namespace = parser.parse_args()
if unknown := set(options.rows) - set(rows):
    parser.error(f"no such row: {', '.join(unknown)}")
for name in options.rows or rows:
    with tempfile.TemporaryDirectory(prefix="hangdog-bench-") as scratch:
        rows[name](Path(scratch))
