"""Wakers that no stack shows: another process's signal handler, code without a frame, another MPI, TCP."""
import ctypes
import mmap
import os
import signal
import subprocess
import tempfile

import pytest

from harness.mpi import MPICH4, MPICH5, OPENMPI4
from harness.mpi_programs import program
from harness.reports import assert_ended, assert_vetoed, wait_for_veto
from harness.tools import PYTHON

QUICK = ("--patience", "0.5s")
WORKERS = """import multiprocessing, signal, threading
def work():
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    go.wait()
go = multiprocessing.Event()
worker = multiprocessing.Process(target=work)
worker.start()
signal.signal(signal.SIGUSR1, lambda *_: go.set())
worker.join()
"""
READER = """import signal, subprocess
reader = subprocess.Popen("sort", stdin=subprocess.PIPE)
signal.signal(signal.SIGUSR1, lambda *_: reader.stdin.close())
reader.wait()
"""
IDLE = "import threading; threading.Event().wait()"
BESIDE_A_WORKER = f"from multiprocessing import Process; Process(target=exec, args=[{IDLE!r}], daemon=True).start()\n"
RELEASED_BY_A_PARENT = {
    "semaphore": [PYTHON, "-c", WORKERS],
    "pipe": [PYTHON, "-c", READER],
    "coprocess": ["bash", "-c", "coproc sort; trap 'exec {COPROC[1]}>&-' USR1; wait; wait"],
    "beside an idle worker": [PYTHON, "-c", BESIDE_A_WORKER + WORKERS],
    "beside an idle helper": ["bash", "-c", "\"$@\" & helper=$!; coproc sort; trap 'exec {COPROC[1]}>&-' USR1; "
                              "wait $!; wait $!; kill $helper", "bash", PYTHON, "-c", IDLE],
    "beside an idle orphan": ["bash", "-c", "(\"$@\" & echo $! >pid); coproc sort; trap 'exec {COPROC[1]}>&-' USR1; "
                              "wait; wait; kill $(cat pid)", "bash", PYTHON, "-c", IDLE],
}


@pytest.mark.parametrize("name", RELEASED_BY_A_PARENT)
def test_a_child_that_its_parents_handler_may_release_is_left_to_that(sandbox, name):
    job = sandbox.watch(RELEASED_BY_A_PARENT[name], *QUICK)
    assert_vetoed(job, "signal")
    job.wait_for_output("handler for SIGUSR1")
    os.kill(job.pid, signal.SIGUSR1)
    assert job.wait() == 0


def test_an_idle_reader_does_not_shield_a_hang_under_a_handler(sandbox, build):
    script = "coproc sort; trap 'echo checkpoint' USR1; \"$@\""
    job = sandbox.watch(["bash", "-c", script, "bash", *build("node/waits.py"), "condition"], *QUICK)
    assert_ended(job)
    assert "handler-beside-a-wait" in job.report()["exemptions"]


@pytest.mark.parametrize("library", ["event_loop", "openmp"])
def test_a_thread_with_no_frame_of_its_own_keeps_its_time_out(sandbox, build, library):
    command = [*build("node/tail_calls.c", flags=("-g", "-O2", "-fopenmp", "-levent_core")), library]
    hang, twin = sandbox.watch(command, *QUICK), sandbox.watch([*command, 6], *QUICK)
    assert (twin.wait(), twin.stdout) == (0, "done\n")
    assert twin.report()["veto"]["reason"] in ("timer", "time-out")
    assert_ended(hang)


WAITS_IN_A_FILE = """import ctypes, mmap, os, sys
libc = ctypes.CDLL(None)
os.chdir(sys.argv[1])
with open("draft", "w+b") as file:
    file.truncate(4096)
    memory = mmap.mmap(file.fileno(), 0)
semaphore = ctypes.byref(ctypes.c_char.from_buffer(memory))
libc.sem_init(semaphore, 1, 0)
if sys.argv[2:]:
    os.link("draft", sys.argv[2])
os.unlink("draft")
libc.sem_wait(semaphore)
"""


@pytest.mark.parametrize("place", ["/var/tmp", "/dev/shm"])
def test_a_semaphore_in_a_file_with_another_link_is_open_to_anyone(sandbox, place):
    with tempfile.TemporaryDirectory(dir=place) as folder:
        os.chmod(folder, 0o777)
        job = sandbox.watch([PYTHON, "-c", WAITS_IN_A_FILE, folder, "published"], *QUICK)
        wait_for_veto(job, "outside")
        with open(f"{folder}/published", "r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
        ctypes.CDLL(None).sem_post(ctypes.byref(ctypes.c_char.from_buffer(memory)))
        assert job.wait() == 0


def test_a_semaphore_in_shared_memory_with_no_link_left_is_the_jobs_own(sandbox):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chmod(folder, 0o777)
        assert_ended(sandbox.watch([PYTHON, "-c", WAITS_IN_A_FILE, folder], *QUICK))


def test_an_alarm_that_is_found_by_its_name_is_seen(sandbox):
    step = "import ctypes, threading; ctypes.CDLL(None).alarm(4); threading.Event().wait()"
    job = sandbox.watch(["bash", "-c", f"{PYTHON} -c '{step}'; echo went on"], *QUICK)
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_a_long_sleep_inside_mpi_is_the_users(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(2), *program(build, "inside.c", OPENMPI4, "-O2"), "sleeping_operation"],
                        *QUICK)
    assert (job.wait(), job.stdout) == (0, "finished\n")


def test_a_long_sleep_of_mpis_progress_thread_is_the_users(sandbox, build):
    ranks = [*MPICH4.launch(2), *program(build, "inside.c", MPICH4, "-O2"), "sleeping_operation_in_the_background"]
    job = sandbox.watch(ranks, *QUICK, env={"MPIR_CVAR_ASYNC_PROGRESS": "1"})
    assert (job.wait(), job.stdout) == (0, "finished\n")


@pytest.mark.parametrize("case", ["handler_computes", "handler_asks_the_time"])
def test_a_callback_without_line_numbers_is_at_work_whatever_the_proof(sandbox, build, case):
    (library,) = program(build, "slow_handlers.c", OPENMPI4, "-g0", "-shared", "-fPIC")
    ranks = [*OPENMPI4.launch(2), *program(build, "callbacks.c", OPENMPI4, library), case]
    job = sandbox.watch(ranks, *QUICK)
    assert (job.wait(), job.stdout) == (0, "finished\n")


def test_a_message_that_a_callback_sends_spoils_the_proof(sandbox, build):
    (library,) = program(build, "slow_handlers.c", OPENMPI4, "-g0", "-shared", "-fPIC")
    ranks = [*OPENMPI4.launch(2), *program(build, "callbacks.c", OPENMPI4, library), "deadlock_after_a_farewell"]
    job = sandbox.watch(ranks, "--patience", "2s")
    assert_ended(job)
    assert not job.report()["proven"]


def watch_a_chain_of_tasks(sandbox, build, seconds, **options):
    ranks = [*OPENMPI4.launch(2), *program(build, "chain_of_tasks.c", OPENMPI4, "-fopenmp"), seconds]
    return sandbox.watch(ranks, *QUICK, **options)


def test_a_thread_that_is_found_between_two_short_tasks_is_at_work(sandbox, build):
    job = watch_a_chain_of_tasks(sandbox, build, 12)
    assert (job.wait(), job.stdout) == (0, "finished\n")


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_a_thread_that_has_no_task_is_idle(sandbox, build, policy):
    job = watch_a_chain_of_tasks(sandbox, build, 0, env={"OMP_WAIT_POLICY": policy})
    assert_ended(job)
    assert "idle-helper-thread" in job.report()["exemptions"]


def watch_a_client(sandbox, build, case):
    command = [*MPICH5.launch(1), "nice", *program(build, "coupled.c", MPICH5), case]
    network = {"MPIR_CVAR_CH4_NETMOD": "ofi"}
    sandbox.start(command, env=network | {"SERVER": "1"})
    return sandbox.watch(command, *QUICK, env=network)


@pytest.mark.parametrize("case", ["bridge", "many_requests"])
def test_a_wait_that_is_not_fully_on_record_may_be_for_another_world(sandbox, build, case):
    job = watch_a_client(sandbox, build, case)
    assert (job.wait(), job.stdout) == (0, "finished\n")
    assert_vetoed(job, "outside")


def test_a_deadlock_beside_another_world_is_ended(sandbox, build):
    assert_ended(watch_a_client(sandbox, build, "own_deadlock"))


SENDER = """import select, socket, sys
server = socket.create_server(("127.0.0.1", 0))
sender = socket.socket()
sender.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(sys.argv[1]))
sender.connect(server.getsockname())
reader = server.accept()
server.close()
try:
    exec(sys.argv[2])
except TimeoutError:
    print("dropped")
"""


@pytest.mark.parametrize("wait", [
    "sender.sendall(bytes(50_000_000))", "sender.sendall(bytes(500_000)); sender.recv(1)",
    "sender.sendall(bytes(500_000)); select.select([sender], [], []); sender.recv(1)"], ids=["send", "recv", "select"])
def test_a_send_that_the_kernel_will_give_up_is_left_to_that(sandbox, wait):
    hang, twin = (sandbox.watch([PYTHON, "-c", SENDER, milliseconds, wait], *QUICK) for milliseconds in (0, 6000))
    assert (twin.wait(), twin.stdout) == (0, "dropped\n")
    assert_ended(hang)


LOCKS = """import fcntl, os, struct, sys
file = os.open(sys.argv[1], os.O_RDWR)
for kind, first in zip(sys.argv[2::2], sys.argv[3::2]):
    fcntl.fcntl(file, fcntl.F_OFD_SETLKW, struct.pack("hhqqi", getattr(fcntl, kind), 0, int(first), 5, 0))
print("locked", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("theirs, ours", [("F_WRLCK 10", "F_WRLCK 0"), ("F_RDLCK 10", "F_RDLCK 10")])
def test_a_lock_of_the_jobs_own_is_not_taken_for_an_unseen_holders(sandbox, theirs, ours):
    (sandbox.folder / "data").touch()
    (sandbox.folder / "data").chmod(0o666)
    os.link(sandbox.folder / "data", sandbox.folder / "link")
    outsider = sandbox.start([PYTHON, "-c", LOCKS, "link", *theirs.split()], stdin=subprocess.PIPE)
    outsider.wait_for_output("locked")
    job = sandbox.watch([PYTHON, "-c", LOCKS, "data", *ours.split(), "F_WRLCK", "10"], *QUICK)
    assert_vetoed(job, "outside")
    outsider.process.stdin.close()
    assert (job.wait(), job.stdout) == (0, "locked\n")


def test_input_may_wake_a_job_that_has_asked_for_a_signal(sandbox):
    step = ("import fcntl, os, threading; fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid());"
            "fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC); threading.Event().wait()")
    job = sandbox.watch(["bash", "-c", '"$@"; echo went on', "bash", PYTHON, "-c", step], *QUICK, stdin=subprocess.PIPE)
    assert_vetoed(job, "outside")
    job.process.stdin.close()
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_a_timer_of_cpu_time_counts_though_it_has_a_handler(sandbox):
    (sandbox.folder / "step.py").write_text(
        "import signal\nfrom mpi4py import MPI\nsignal.signal(signal.SIGPROF, print)\n"
        "signal.setitimer(signal.ITIMER_PROF, 600)\nMPI.COMM_WORLD.Recv(bytearray(1), 1 - MPI.COMM_WORLD.rank)")
    wait_for_veto(sandbox.watch([*OPENMPI4.launch(2), PYTHON, "step.py"], *QUICK), "timer")
