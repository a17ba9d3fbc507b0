"""Wakers that no stack shows: another process's signal handler, code without a frame, another MPI, TCP."""
import os
import signal

import pytest

from harness.mpi import MPICH5, OPENMPI4
from harness.mpi_programs import program
from harness.reports import assert_ended, assert_vetoed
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
RELEASED_BY_A_PARENT = {
    "semaphore": [PYTHON, "-c", WORKERS],
    "pipe": [PYTHON, "-c", READER],
    "coprocess": ["bash", "-c", "coproc sort; trap 'exec {COPROC[1]}>&-' USR1; wait; wait"],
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


def test_a_long_sleep_inside_mpi_is_the_users(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(2), *program(build, "inside.c", OPENMPI4, "-O2"), "sleeping_operation"],
                        *QUICK)
    assert (job.wait(), job.stdout) == (0, "finished\n")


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
