"""Programs that hang in MPI: each must be ended with the right cause, culprits and source line."""
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness.mpi import MPICH4, MPICH5, OPENMPI4, OPENMPI5
from harness.mpi_programs import program
from harness.reports import observations
from harness.tools import line_of, wait_for

DEADLOCK, MISMATCH, EXITED = "deadlock", "collective-mismatch", "rank-exited"
ALL = [0, 1, 2]

# program, case, the MPIs to run it on, cause, culprits, words of the report
PROVABLE = [
    ("messages.c", "both_receive", [OPENMPI4, MPICH5], DEADLOCK, [0, 1], "MPI_Recv"),
    ("messages.c", "both_send", [OPENMPI5, MPICH4], DEADLOCK, ALL, "MPI_Sendrecv"),
    ("messages.c", "synchronous_ring", [OPENMPI4], DEADLOCK, ALL, "MPI_Ssend"),
    ("messages.c", "wrong_tag", [OPENMPI4], DEADLOCK, ALL, "expects tag 71, but rank 2 sent tag 17"),
    ("messages.c", "wrong_communicator", [MPICH4], DEADLOCK, [0, 1], "another communicator"),
    ("messages.c", "one_receive_too_many", [OPENMPI5], DEADLOCK, [1, 2], "MPI_Waitall"),
    ("messages.c", "wildcards", [OPENMPI4], DEADLOCK, ALL, "any rank"),
    ("messages.c", "persistent", [OPENMPI4, MPICH5], DEADLOCK, ALL, "MPI_Wait"),
    ("messages.c", "reversed_ranks", [OPENMPI4], DEADLOCK, [1, 2], "from rank 2"),
    ("messages.c", "intercommunicator", [OPENMPI5, MPICH4], DEADLOCK, [0, 2], "from rank 2"),
    ("messages.c", "two_threads", [OPENMPI4], DEADLOCK, ALL, "MPI_Recv"),
    ("messages.c", "large_count", [MPICH5], DEADLOCK, ALL, "MPI_Send"),
    ("messages.c", "sender_finished", [OPENMPI4, MPICH4], EXITED, [1], "MPI_Finalize"),
    ("every_call.c", "hang", [OPENMPI4, OPENMPI5, MPICH4, MPICH5], DEADLOCK, ALL, "any rank"),
    ("after_work.c", "receive", [OPENMPI4, MPICH5], DEADLOCK, ALL, "MPI_Recv"),
    ("after_work.c", "send", [OPENMPI5], DEADLOCK, ALL, "MPI_Send"),
    ("after_work.c", "wait_for_all", [OPENMPI4, OPENMPI5], DEADLOCK, ALL, "expects tag 71, but rank 2 sent tag 17"),
    ("after_work.c", "other_root", [OPENMPI4], MISMATCH, [2], "root 0, but rank 2 with root 2"),
    ("after_work.c", "other_size", [OPENMPI4], MISMATCH, [0], "24 bytes"),
    ("collectives.c", "other_call", [OPENMPI4, OPENMPI5], MISMATCH, [1], "MPI_Allreduce"),
    ("collectives.c", "other_root", [OPENMPI4], MISMATCH, [2], "root 0, but rank 2 with root 2"),
    ("collectives.c", "root_has_returned", [OPENMPI4], MISMATCH, [2], "MPI_Reduce with root 0"),
    ("collectives.c", "other_size", [OPENMPI4], MISMATCH, [1], "0 bytes, but rank 1 for 8 bytes"),
    ("collectives.c", "other_communicator", [MPICH5], MISMATCH, [0], "another communicator"),
    ("collectives.c", "nonblocking", [OPENMPI5], MISMATCH, [2], "MPI_Ibarrier"),
    ("collectives.c", "step_too_few", [OPENMPI5], EXITED, [2], "MPI_Allreduce"),
    ("collectives.c", "skipped_fence", [OPENMPI4], MISMATCH, [1], "MPI_Win_fence"),
    ("collectives.c", "skipped_window", [OPENMPI4], MISMATCH, [0], "MPI_Win_allocate"),
    ("collectives.c", "skipped_write", [OPENMPI4, MPICH4], MISMATCH, [2], "result.bin was never closed"),
    ("exception.cpp", "", [OPENMPI4], MISMATCH, [1], "MPI_Barrier"),
    ("mpif_h.f90", "", [OPENMPI5, MPICH5], DEADLOCK, [0, 1], "MPI_Recv"),
    ("use_mpi.f90", "", [OPENMPI4], MISMATCH, [0], "MPI_Allreduce"),
    ("use_mpi_f08.f90", "", [OPENMPI4, MPICH4], DEADLOCK, ALL, "MPI_Wait"),
    ("hangs.py", "both_receive", [OPENMPI4, OPENMPI5], DEADLOCK, [1, 2], "from rank 2"),
    ("hangs.py", "only_one_gathers", [OPENMPI5], MISMATCH, [0], "MPI_Gather"),
]


def assert_ended(job, cause, culprits, proven, words=""):
    assert job.wait() == 124
    report = job.report()
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("hung", cause, culprits)
    assert report["proven"] == proven
    assert words in " ".join((job.out / "report.txt").read_text().split())
    assert not job.processes()
    return report


def assert_place(report, source, mark):
    assert (Path(report["where"]["file"]).name, report["where"]["line"]) == (source, line_of(f"mpi/{source}", mark))


@pytest.mark.parametrize("source, case, mpi, cause, culprits, words", [
    pytest.param(source, case, mpi, *rest, id=f"{source}-{case}-{mpi.name}")
    for source, case, mpis, *rest in PROVABLE for mpi in mpis
])
def test_a_provable_hang_is_ended_at_default_settings(sandbox, build, source, case, mpi, cause, culprits, words):
    job = sandbox.watch([*mpi.launch(3), *program(build, source, mpi), case])
    report = assert_ended(job, cause, culprits, True, words)
    if cause == EXITED:
        assert_place(report, "common.h", "at:finalize")
    else:
        assert_place(report, source, f"at:{case}" if case else "HERE")


@pytest.mark.parametrize("source, case, cause, culprits", [
    ("every_call.c", "hang", DEADLOCK, ALL),
    ("collectives.c", "other_communicator", MISMATCH, [0]),
])
def test_the_standard_abi(sandbox, build, source, case, cause, culprits):
    command = program(build, source, MPICH5, "-mpi-abi")
    assert "libmpi_abi" in subprocess.check_output(["ldd", *command], text=True)
    report = assert_ended(sandbox.watch([*MPICH5.launch(3), *command, case]), cause, culprits, True)
    assert_place(report, source, f"at:{case}")


def test_a_python_exception_on_one_rank(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "hangs.py", OPENMPI4), "exception"])
    assert_ended(job, EXITED, [2], True, "MPI_Finalize")


def test_ranks_that_disagree_before_closing_an_hdf5_file(sandbox, build):
    hdf5 = subprocess.check_output(["pkg-config", "--cflags", "--libs", "hdf5-openmpi"], text=True).split()
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "hdf5_close.c", OPENMPI4, *hdf5)])
    report = assert_ended(job, MISMATCH, [0], True, "incomplete")
    assert report["culprits"]["paths"] == ["fields.h5"]
    assert_place(report, "hdf5_close.c", "HERE")


def test_the_missing_six(sandbox, build):
    cpus = sorted(os.sched_getaffinity(0))
    assert len(cpus) > 1
    narrow = f'[ "$OMPI_COMM_WORLD_RANK" -lt 6 ] && exec taskset -c {cpus[0]} "$0"; exec "$0"'
    job = sandbox.watch([*OPENMPI4.launch(16), "sh", "-c", narrow, *program(build, "missing_six.c", OPENMPI4)])
    report = assert_ended(job, MISMATCH, list(range(6)), True, "MPI_Comm_split, but ranks 0-5 skipped it")
    assert_place(report, "missing_six.c", "HERE")
    assert report["where"]["function"] == "run_md"
    assert "cpu-affinity" in [difference["attribute"] for difference in report["differences"]]


@pytest.mark.alone
def test_proof_takes_less_than_ten_seconds(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "messages.c", OPENMPI4), "both_receive"])
    assert job.wait() == 124
    assert time.monotonic() - job.started < 10


def test_a_lost_message_is_no_deadlock(sandbox, build):
    (tool,) = program(build, "drop_message.c", OPENMPI4, "-shared", "-fPIC")
    preload = f'LD_PRELOAD="$LD_PRELOAD:{tool}" exec "$@"'
    command = [*OPENMPI4.launch(3), "sh", "-c", preload, "sh", *program(build, "messages.c", OPENMPI4), "token_ring"]
    report = assert_ended(sandbox.watch(command, "--patience", "2s"), "network", [1, 2], False, "has not arrived")
    assert_place(report, "messages.c", "at:token_ring")


def test_a_full_table_costs_only_the_proof(sandbox, build):
    command = [*OPENMPI4.launch(3), *program(build, "messages.c", OPENMPI4), "too_many_requests"]
    report = assert_ended(sandbox.watch(command, "--patience", "2s"), DEADLOCK, ALL, False)
    assert_place(report, "messages.c", "at:too_many_requests")


def test_a_cancelled_receive_that_may_have_matched_costs_only_the_proof(sandbox, build):
    command = [*OPENMPI4.launch(3), *program(build, "messages.c", OPENMPI4), "cancel_not_completed"]
    assert_ended(sandbox.watch(command, "--patience", "2s"), DEADLOCK, ALL, False)


def test_ranks_that_poll_are_named_without_proof(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "messages.c", OPENMPI4), "polling"], "--patience", "2s")
    report = job.report()
    assert (report["cause"], report["culprits"]["ranks"], report["proven"]) == (DEADLOCK, [0, 1], False)
    assert_place(report, "messages.c", "at:polling")
    assert observations(report, "rank-may-go-on")


def test_a_poll_for_something_else_replaces_the_last_on_record(sandbox, build):
    command = [*OPENMPI4.launch(3), *program(build, "after_work.c", OPENMPI4), "other_probe"]
    job = sandbox.watch(command, "--patience", "2s")
    wait_for(lambda: {wait["tag"] for wait in observations(job.report(), "pending-receive")} == {71}, "the last tag")


def test_without_the_recorder_stacks_give_the_cause(sandbox, build):
    command = [*OPENMPI4.launch(3), *program(build, "collectives.c", OPENMPI4), "other_call"]
    job = sandbox.watch(command, "--patience", "2s", "--no-recorder", "--max-silence", "6s")
    wait_for(lambda: job.report()["cause"] == MISMATCH, "that cause")
    assert (job.report()["state"], job.report()["veto"]["reason"]) == ("suspect", "unrecorded")
    report = assert_ended(job, MISMATCH, [1], False)
    assert_place(report, "collectives.c", "at:other_call")
