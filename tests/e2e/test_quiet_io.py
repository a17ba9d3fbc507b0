"""Reading and writing that the byte counters of a process do not show. Each job works for longer than --max-silence,
says "done", and then hangs with its files in place: it must get that far, and then be ended."""
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.mpi import MPICH4, MPICH5, OPENMPI4
from harness.mpi_programs import program
from harness.sandbox import proc_file
from harness.tools import PYTHON, wait_for

LIMIT = ("--max-silence", "2s")
SECONDS = 4
ANYWHERE = ["fresh_pages", "same_page", "same_page_of_many", "mapped_input", "aio_writes", "io_uring_writes"]
ON_DISK = ["brief_mappings", "aio_direct_reads", "posix_aio_reads", "io_uring_reads", "splices", "sendfiles",
           "copies_ranges"]


@pytest.fixture
def tmpfs():
    folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)


def outcome(job):
    return job.wait(), job.stdout


@pytest.mark.parametrize("place", ["disk", "tmpfs"])
def test_each_way_to_read_and_write(sandbox, build, tmpfs, place):
    folder, cases = (sandbox.folder, ANYWHERE + ON_DISK) if place == "disk" else (tmpfs, ANYWHERE)
    command = build("node/quiet_io.c")
    jobs = {case: sandbox.watch([*command, case, folder / case, SECONDS, "hang"], *LIMIT) for case in cases}
    assert {case: outcome(job) for case, job in jobs.items()} == dict.fromkeys(cases, (124, "done\n"))


def test_numpy_memmap(sandbox):
    script = f"""import numpy, tempfile, time
field = numpy.memmap(tempfile.TemporaryFile(), float, "w+", shape=(300, 300))
for step in range({SECONDS} * 10):
    field += 1
    time.sleep(0.1)
print("done", flush=True)
while field[0, 0]:
    field[0, 0] *= 1
"""
    assert outcome(sandbox.watch([PYTHON, "-c", script], *LIMIT)) == (124, "done\n")


def test_a_task_is_not_kept_alive_by_another_that_writes_the_same_mapped_file(sandbox, build):
    command = " ".join(build("node/quiet_io.c"))
    script = f"""{command} same_page data {SECONDS + 1} &
{PYTHON} -c 'import mmap, time; file = open("data", "r+b"); kept = mmap.mmap(file.fileno(), 0)[-100]; time.sleep(99)' &
wait"""
    (sandbox.folder / "data").write_bytes(bytes(32 << 20))
    (sandbox.folder / "data").chmod(0o666)
    job = sandbox.watch(["sh", "-c", script], "--tasks", *LIMIT)
    job.wait_for_output("ended task 2")
    assert job.stdout == ""
    assert outcome(job) == (124, "done\n")


@pytest.mark.parametrize("mpi", [OPENMPI4, MPICH4], ids=lambda mpi: mpi.name)
def test_the_segments_of_mpi_are_no_files_of_the_job(sandbox, build, mpi):
    script = """from mpi4py import MPI
window = MPI.Win.Allocate_shared(8, comm=MPI.COMM_WORLD)
memory = window.Shared_query(0)[0]
while True:
    memory[0] = (memory[0] + 1) % 251
"""
    command = [PYTHON, "-c", script] if mpi is OPENMPI4 else [*program(build, "collectives.c", mpi), "other_call"]
    assert sandbox.watch([*mpi.launch(2), *command], "--max-silence", "3s").wait() == 124


def test_a_mapped_file_on_a_dead_mount_does_not_stop_the_watch(sandbox, build, mount):
    job = sandbox.watch([*build("node/quiet_io.c"), "mapped_input", mount.point / "data", SECONDS], "--patience", "1s")
    wait_for(lambda: any("scratch/data" in proc_file(pid, "maps") for pid in job.processes()), "mmap")
    mount.stall()
    assert job.report()["state"] == "suspect"
    mount.recover()
    assert outcome(job) == (0, "done\n")


def test_a_session_that_outlives_mpi_finalize_and_talks_over_tcp(sandbox, build):
    command = [*MPICH5.launch(2), *program(build, "session_over_tcp.c", MPICH5), SECONDS + 2, "hang"]
    job = sandbox.watch(command, "--max-silence", "3s", env={"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp",
                                                             "UCX_NET_DEVICES": "lo"})
    assert job.wait() == 124
    assert job.stdout.count("done") == 2


def test_bytes_through_a_local_socket(sandbox):
    script = f"""import os, socket, time
ours, theirs = socket.socketpair()
if os.fork() == 0:
    while True:
        theirs.recv(1 << 20)
for step in range({SECONDS} * 10):
    ours.send(bytes(1000))
    time.sleep(0.1)
print("done", flush=True)
time.sleep(600)
"""
    assert outcome(sandbox.watch([PYTHON, "-c", script], *LIMIT)) == (124, "done\n")
