"""A sample of the held-up jobs. `scripts/bench held_up --held-up-jobs 1 --first-seed N` runs one of them again."""
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from harness.tools import ROOT, conda, require

sys.path.append(str(ROOT / "bench"))
from generated.running import Site  # noqa: E402
from held_up.holds import Process  # noqa: E402
from held_up.job import Hold, draw_job  # noqa: E402
from held_up.trials import Outcome, prepare_site, try_all  # noqa: E402
from jobs import cluster, descendants, stat_of, wait_for  # noqa: E402

SAMPLE = range(40)


def show(result, folder):
    print(result)
    for name in ("launch.sh", "job.sh", "stderr"):
        if (path := folder / "watched" / name).exists():
            print(f"--- {path}\n{path.read_text(errors='replace')[-3000:]}")


@pytest.mark.alone
@pytest.mark.timeout(900)
def test_no_job_that_is_held_up_comes_to_harm(sandbox):
    require(os.geteuid() == 0 and shutil.which("slurmctld"), "root and Slurm, for the mounts and the cluster")
    conda("openmpi5")
    site = prepare_site(sandbox.folder, sandbox.hangdog)
    with cluster(sandbox.folder, 3, CLUSTER_SSH="1"):
        results = try_all(map(draw_job, SAMPLE), site, show)
    assert [str(result) for result in results if result.outcome is Outcome.HARMED] == []
    assert sum(result.outcome is Outcome.UNHARMED for result in results) > len(SAMPLE) / 2

    # The same trial must find the harm that a plain watchdog does.
    watchdog = sandbox.folder / "watchdog"
    watchdog.write_text('#!/bin/sh\nshift 4\nexec timeout 3 "$@"\n')
    watchdog.chmod(0o755)
    job = next(job for job in map(draw_job, SAMPLE) if job.hold is Hold.PEER and not job.work.on_cluster)
    (result,) = try_all([job], Site(sandbox.folder, site.programs, watchdog), lambda *_: None)
    assert result.outcome is Outcome.HARMED


def test_any_process_of_the_job_is_stopped_and_none_of_hangdog(sandbox):
    solver = shutil.copy(shutil.which("sleep"), sandbox.folder / "hangdog-solver")
    job = sandbox.watch(["sh", "-c", f"{solver} 60"])

    def processes():
        return descendants(job.process.pid)

    def name_of(pid):
        return Path(f"/proc/{pid}/comm").read_text().strip()

    def stopped():
        return [name_of(pid) for pid in processes() if stat_of(pid)[:1] == ["T"]]

    def stop(seed, program=""):
        process = Process(processes, replace(draw_job(seed), hold=Hold.PROCESS), sandbox.hangdog, program)
        assert process.hold()
        assert wait_for(lambda: stopped() == [process.program], 10)
        process.let_go()
        return process.program

    assert wait_for(lambda: {"hangdog-solver", "signal-witness"} <= set(map(name_of, processes())), 30)
    assert {stop(seed) for seed in range(20)} == {"sh", "hangdog-solver"}
    assert {stop(seed, "hangdog-solver") for seed in range(20)} == {"hangdog-solver"}


def test_a_long_run_holds_everything_under_every_launcher():
    jobs = [draw_job(seed) for seed in range(1000)]
    for launcher in {job.work.launch.launcher for job in jobs} - {"torchrun"}:
        some = [job for job in jobs if job.work.launch.launcher == launcher]
        assert {Hold.READER, Hold.PEER, Hold.PROCESS} <= {job.hold for job in some}, launcher
        assert {bool(job.work.form) for job in some} == {False, True}, launcher
    assert {job.hold for job in jobs} == set(Hold) and jobs[123] == draw_job(123)
