"""A sample of the generated jobs. `scripts/bench generated --jobs 1 --first-seed N` runs one of them again."""
import shutil
import sys

import pytest

from harness.tools import ROOT, require

sys.path.append(str(ROOT / "bench"))
from generated.compiling import compile_programs  # noqa: E402
from generated.job import draw_job  # noqa: E402
from generated.running import Site  # noqa: E402
from generated.trials import Outcome, try_all  # noqa: E402

SAMPLE = range(120)


def show(result, folder):
    print((folder / "job.txt").read_text())
    for path in sorted(folder.glob("*/stderr")):
        print(f"--- {path}\n{path.read_text(errors='replace')[-3000:]}")


@pytest.mark.alone
@pytest.mark.timeout(900)
def test_no_healthy_job_is_harmed_and_closed_hangs_are_ended(sandbox):
    require(shutil.which("parallel"), "GNU parallel")
    site = Site(sandbox.folder, sandbox.folder / "programs", sandbox.hangdog)
    compile_programs(site.programs)
    results = try_all(map(draw_job, SAMPLE), site, on_misjudged=show)
    assert [str(result) for result in results if result.outcome not in (Outcome.RIGHT, Outcome.UNSUPPORTED)] == []


def test_a_long_run_has_enough_of_both_labels():
    jobs = [draw_job(seed) for seed in range(2000)]
    assert 550 < sum(job.closed for job in jobs) < 700
    assert jobs[1234] == draw_job(1234)
