"""A sample of the generated jobs. `scripts/bench generated --jobs 1 --first-seed N` runs one of them again."""
import shutil
import sys
from dataclasses import replace

import pytest

from harness.tools import ROOT, require

sys.path.append(str(ROOT / "bench"))
from generated.compiling import compile_programs  # noqa: E402
from generated.damage import to_ended_job  # noqa: E402
from generated.job import draw_job  # noqa: E402
from generated.running import Site, started  # noqa: E402
from generated.surroundings import Failure, Input, Redirection, Script, Surroundings  # noqa: E402
from generated.trials import Outcome, try_all  # noqa: E402

SAMPLE = range(120)


def show(result, folder):
    print((folder / "job.txt").read_text())
    for path in sorted([*folder.glob("*/stderr"), *folder.glob("*/caller.log")]):
        print(f"--- {path}\n{path.read_text(errors='replace')[-3000:]}")


@pytest.mark.alone
@pytest.mark.timeout(900)
def test_no_healthy_job_is_harmed_no_file_is_lost_and_closed_hangs_are_ended(sandbox):
    require(shutil.which("parallel"), "GNU parallel")
    site = Site(sandbox.folder, sandbox.folder / "programs", sandbox.hangdog)
    compile_programs(site.programs)
    results = try_all(map(draw_job, SAMPLE), site, on_misjudged=show)
    assert [str(result) for result in results if result.outcome not in (Outcome.RIGHT, Outcome.UNSUPPORTED)] == []


def test_a_long_run_has_enough_of_both_labels():
    jobs = [draw_job(seed) for seed in range(2000)]
    assert 550 < sum(job.closed and not job.around.failure for job in jobs) < 700
    assert jobs[1234] == draw_job(1234)


def test_a_long_run_restarts_with_every_input_and_redirection():
    arounds = [draw_job(seed).around for seed in range(2000)]
    for failure in (None, *Failure):
        some = [around for around in arounds if around.failure is failure and around.script]
        assert {around.input for around in some} == set(Input)
        assert {around.redirection for around in some} == set(Redirection)
        assert {around.script.redirection for around in some} == set(Redirection)
        assert {around.script.trap for around in some} == {"", "EXIT", "TERM"}


def test_each_kind_of_damage_is_noticed(sandbox):
    around = Surroundings(Input.FILE, Redirection.APPEND, bystanders=("report/rerun.txt",), failure=Failure.CRASH,
                          script=Script("all", Redirection.TRUNCATE, "", "EXIT", writes_a_report=False))
    job = replace(draw_job(0), around=around, seconds=0)
    site = Site(sandbox.folder, sandbox.folder / "programs", sandbox.hangdog)
    with started(job, site, sandbox.folder / "job", watched=False) as run:
        assert run.status_within(60) is not None
    assert to_ended_job(around, run.folder) == []
    spoiled = {"report/rerun.txt": "bystander changed", "caller.log": "earlier log lost", "step.log": "output lost",
               "home/f": "trap's copy incomplete", "input.1": "other input", "status.1": "ran on past the step"}
    for name in spoiled:
        (run.folder / name).write_text("")
    assert {(damage.file, damage.kind) for damage in to_ended_job(around, run.folder)} >= set(spoiled.items())
