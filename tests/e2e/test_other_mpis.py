"""Intel MPI and MVAPICH, across the nodes of the test cluster."""
import pytest

from harness.cluster import shell
from harness.mpi import INTEL_MPI, MVAPICH
from harness.mpi_programs import program
from harness.tools import conda

pytestmark = [pytest.mark.extended, pytest.mark.parametrize("mpi", [INTEL_MPI, MVAPICH], ids=lambda mpi: mpi.name)]


def run(cluster, sandbox, mpi, command, *options):
    prefix = conda(mpi.name)
    settings = (f"I_MPI_ROOT={prefix} FI_PROVIDER_PATH={prefix}/lib LD_LIBRARY_PATH={prefix}/lib I_MPI_PIN=0"
                if mpi == INTEL_MPI else "")
    return cluster.sbatch(sandbox, f"PATH=$PATH:{prefix}/bin {settings} hangdog run {shell(options)} -- "
                                   f"{shell([*mpi.launch(3), *command])}", "-N3", "--ntasks-per-node=1")


@pytest.mark.parametrize("source, case, cause, culprits", [
    ("collectives.c", "other_call", "collective-mismatch", [1]), ("messages.c", "both_receive", "deadlock", [0, 1])])
def test_a_deadlock_is_proven_with_no_notice_before(cluster, sandbox, build, mpi, source, case, cause, culprits):
    job = run(cluster, sandbox, mpi, [*program(build, source, mpi), case])
    assert job.wait() == 124
    report = job.report()
    assert (report["cause"], report["proven"], report["culprits"]["ranks"]) == (cause, True, culprits)
    assert report["job"]["hosts"] == "n[1-3]" and report["where"]["file"].endswith(source)
    assert "suspect" not in job.output


@pytest.mark.parametrize("case", ["one_rank_works", "one_rank_sleeps", "thread_will_send", "polls_between_work",
                                  "late_root", "others_finish_first"])
def test_a_healthy_job_finishes(cluster, sandbox, build, mpi, case):
    assert run(cluster, sandbox, mpi, [*program(build, "healthy.c", mpi), case], "--patience", "2s").wait() == 0
