"""MPI jobs that look hung and are not: each must outlast twenty times the patience."""
import pytest

from harness.mpi import OPENMPI4
from harness.mpi_programs import program


@pytest.mark.parametrize("case", [
    "one_rank_works", "child_works", "one_rank_sleeps", "thread_will_send", "polls_between_work",
    "collectives_in_other_orders", "late_root", "root_runs_ahead", "others_finish_first", "sends_from_finalize",
    "slow_start", "waits_for_spawned",
])
def test_it_runs_to_its_end(sandbox, build, case):
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "healthy.c", OPENMPI4), case], "--patience", "0.25s")
    assert job.wait() == 0
    assert "finished" in job.stdout
    if job.out.exists():
        report = job.report()
        assert report["state"] != "hung" and not report["proven"]
