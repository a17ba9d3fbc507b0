"""A report names the cause that the user can act on, and claims no more than was seen."""
import os
import pty
import re
import shlex
import signal
import subprocess
from contextlib import closing

import pytest

from harness.fuse import Mount
from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.reports import observations, observed
from harness.tools import PYTHON, line_of, require, wait_for

SERVER = "import socket; socket.create_server(('127.0.0.1', 0)).accept()"


def with_mpi4py(sandbox, ranks, code, *options):
    return sandbox.watch([*OPENMPI4.launch(ranks), PYTHON, "-c", f"from mpi4py import MPI\nw = MPI.COMM_WORLD\n{code}"],
                         *options)


def test_a_script_that_waits_for_its_own_server_and_the_advice_for_it(sandbox):
    start = f'{PYTHON} -c "{SERVER}" & server=$!; echo work & worker=$!'
    job = sandbox.watch(["bash", "-c", f"{start}; wait; echo done"], "--patience", "1s")
    assert (job.report()["state"], job.report()["cause"], job.running) == ("suspect", "leftover", True)
    assert sandbox.watch(["bash", "-c", f"{start}; wait $worker; kill $server"], "--patience", "1s").wait() == 0


@pytest.mark.parametrize("helper", ["touch log; tail -f log", "while true; do sleep 0.3; done"])
def test_a_script_that_waits_for_its_own_monitor(sandbox, helper):
    job = sandbox.watch(["bash", "-c", f"{helper} & echo work & wait; echo done"], "--patience", "3s")
    wait_for(lambda: observations(job.report(), "only-a-monitor-is-left"), "the monitor to be known")
    assert (job.report()["cause"], job.running) == ("leftover", True)


def test_a_python_script_whose_worker_waits_for_more_work(sandbox):
    code = ("import queue, threading; work = queue.Queue()\n"
            "threading.Thread(target=lambda: [print(item) for item in iter(work.get, None)]).start(); work.put(1)")
    job = sandbox.watch([PYTHON, "-c", code], "--patience", "2s")
    assert job.wait() == 124 and job.report()["observations"][0]["kind"] == "idle-threads-are-left"


def test_a_server_in_the_foreground_is_no_leftover(sandbox):
    job = sandbox.watch(["bash", "-c", f'{PYTHON} -c "{SERVER}"; echo done'], "--patience", "1s")
    assert job.report()["cause"] == "outside-wait"


def test_a_python_script_that_has_left_a_server_thread(sandbox):
    code = f"import threading; threading.Thread(target=exec, args=({SERVER!r},)).start()"
    assert sandbox.watch([PYTHON, "-c", code], "--patience", "1s").report()["cause"] == "leftover"


@pytest.mark.runtimes
@pytest.mark.parametrize("task, is_left_over", [("", True), ("Thread.sleep(99000);", False)])
def test_a_jvm_whose_executor_was_never_shut_down(sandbox, task, is_left_over):
    (sandbox.folder / "Pool.java").write_text(
        "class Pool { public static void main(String[] words) {"
        "java.util.concurrent.Executors.newFixedThreadPool(1).submit(() -> {" + task + "return 1; }); }}")
    job = sandbox.watch(["java", "Pool.java"], "--patience", "6s")
    assert (job.report()["state"], job.report()["cause"] == "leftover") == ("suspect", is_left_over)


def test_a_child_that_a_rank_has_left_behind_and_the_advice_for_it(sandbox):
    job = with_mpi4py(sandbox, 2, "import os, time\nif w.rank and os.fork() == 0: time.sleep(600)\nw.Barrier()",
                      "--patience", "3s")
    report = job.report()
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("suspect", "leftover", [])
    os.kill(observed(report, "children-of-ranks-are-left")["pid"], signal.SIGTERM)
    assert job.wait() == 0


@pytest.mark.parametrize("child", [
    "os.wait() if os.fork() else time.sleep(600)", "os.system('sleep 600; true')",
    # This runs no fork handlers, so the child keeps the rank's record, as every child does at first.
    "os.wait() if ctypes.PyDLL(None)._Fork() else time.sleep(600)"])
def test_a_ranks_child_is_not_called_the_rank(sandbox, child):
    code = f"import ctypes, os, time\nif w.rank: {child}\nw.Barrier()"
    job = with_mpi4py(sandbox, 2, code, "--patience", "3s")
    report = job.report()
    assert report["culprits"]["ranks"] == [1] and observed(report, "child-of-rank")["rank"] == 1
    assert observed(report, "awaits-timer")["who"]["pids"] == report["culprits"]["pids"]


@pytest.mark.parametrize("code", [
    "threading.Event().wait(60)", "asyncio.run(asyncio.sleep(60))",
    "worker = threading.Thread(target=lambda: [time.sleep(0.1) for _ in range(600)]); worker.start(); worker.join()",
    *(f"it = {kind}(); threading.Thread(target=lambda: [time.sleep(0.1) for _ in range(600)]).start(); it.{wait}()"
      for kind, wait in [("queue.Queue", "get"), ("threading.Event", "wait")]),
    "done = threading.Event(); threading.Timer(60, done.set).start(); done.wait()"])
def test_a_sleep_is_not_called_a_lock_or_a_server(sandbox, code):
    (sandbox.folder / "naps.py").write_text(f"import asyncio, queue, threading, time\n{code}")
    job = sandbox.watch([PYTHON, "naps.py"], "--patience", "2s")
    report = job.report()
    assert (report["cause"], report["where"]["line"]) == ("outside-wait", 2)
    assert not re.search(r"\block\b|socket", (job.out / "report.txt").read_text())


@pytest.mark.parametrize("wait, cause", [("ready.wait(held)", "outside-wait"),
                                         ("table.lock_shared(); table.lock()", "lock")])
def test_only_a_lock_beside_a_sleeping_thread_is_called_one(sandbox, wait, cause):
    (sandbox.folder / "naps.cpp").write_text(
        "#include <condition_variable>\n#include <shared_mutex>\n#include <thread>\n#include <unistd.h>\n"
        "std::mutex guard; std::shared_mutex table; std::condition_variable ready;\n"
        "int main() { std::thread naps([] { for (;;) usleep(100000); });\n"
        f"std::unique_lock held(guard); {wait}; }}")
    subprocess.run(["g++", "-g", "-pthread", "naps.cpp", "-o", "naps"], cwd=sandbox.folder, check=True, timeout=300)
    assert sandbox.watch(["./naps"], "--patience", "2s").report()["cause"] == cause


@pytest.mark.parametrize("script", ["flock own.lock sleep 60", "mkdir own.lock; sleep 60; true"])
def test_a_job_does_not_wait_for_a_lock_that_it_holds(sandbox, script):
    if script.startswith("flock"):
        assert sandbox.start(["touch", "-d", "yesterday", "own.lock"]).wait() == 0
    assert sandbox.watch(["bash", "-c", script], "--patience", "1s").report()["cause"] == "outside-wait"


def test_a_shell_that_sleeps_in_short_naps(sandbox):
    job = sandbox.watch(["bash", "-c", "while true; do sleep 0.2; done"], "--patience", "1s")
    wait_for(lambda: observations(job.report(), "awaits-timer"), "the sleeps to be seen")


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_an_openmp_critical_section_that_is_entered_twice(sandbox, flags):
    (sandbox.folder / "twice.c").write_text(
        "int count;\n__attribute__((noinline)) void add(void) {\n#pragma omp critical\n++count; __asm__(\"\"); }\n"
        "int main(void) {\n#pragma omp parallel num_threads(3)\n#pragma omp critical\nadd(); }")
    subprocess.run(["gcc", "-g", "-fopenmp", flags, "twice.c", "-o", "twice"], cwd=sandbox.folder, check=True)
    report = sandbox.watch(["env", "OMP_WAIT_POLICY=passive", "./twice"], "--patience", "2s").report()
    assert "OpenMP critical section" in report["summary"] and report["where"]["function"] == "add"


@pytest.mark.parametrize("call", ["first.Post(w.group.Incl([0])); first.Wait()",
                                  "first.Start(w.group.Incl([0])); first.Put(b'x', 0); first.Complete()"])
def test_a_rank_in_a_one_sided_call_while_the_others_are_in_a_fence(sandbox, call):
    code = f"first, second = (MPI.Win.Allocate(8, comm=w) for _ in 'ab')\nif w.rank == 1: {call}\nsecond.Fence()"
    report = with_mpi4py(sandbox, 3, code, "--patience", "3s").report()
    assert (report["cause"], report["culprits"]["ranks"]) == ("deadlock", [1])


@pytest.mark.runtimes
@pytest.mark.parametrize("body, kind", [
    ("Thread.sleep(90000);", "java-sleeps"),
    ("var pool = java.util.concurrent.Executors.newFixedThreadPool(1);"
     "pool.submit(() -> { Thread.sleep(90000); return 1; }); pool.shutdown();", "java-sleeps"),
    ("var both = new java.util.concurrent.Phaser(2); Object[] locks = {new Object(), new Object()};"
     "for (int first : new int[] {0, 1}) new Thread(() -> { synchronized (locks[first]) {"
     "both.arriveAndAwaitAdvance(); synchronized (locks[1 - first]) {} } }).start();", "in-java-monitor")])
def test_a_sleep_and_a_monitor_in_java(sandbox, body, kind):
    (sandbox.folder / "Waits.java").write_text(
        f"class Waits {{ public static void main(String[] words) throws Exception {{ {body} }}}}")
    job = sandbox.watch(["java", "Waits.java"], "--patience", "2s")
    wait_for(lambda: observations(job.report(), kind), kind)


@pytest.mark.runtimes
def test_a_jvm_whose_consumer_has_died(sandbox):
    (sandbox.folder / "Feeds.java").write_text(
        "class Feeds { public static void main(String[] words) throws Exception {"
        "var queue = new java.util.concurrent.ArrayBlockingQueue<Integer>(1);"
        'new Thread(() -> { throw new IllegalStateException("no such read"); }).start();'
        "for (;;) queue.put(1); }}")
    report = sandbox.watch(["java", "Feeds.java"], "--patience", "6s").report()
    assert report["cause"] == "lock" and any("no such read" in quote["text"] for quote in report["quotes"])


@pytest.mark.parametrize("pause", ["time.sleep(0.5)", "pass"])
def test_a_full_disk(sandbox, pause):
    require(os.geteuid() == 0, "root, to mount a file system")
    small = sandbox.folder / "small"
    small.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "none", small], check=True)
    try:
        (small / "old").write_bytes(bytes(64 << 10))
        code = ("import time\nfile = open('small/plot', 'wb', 0)\nwhile True:\n"
                f"    try: file.write(b'x'); break\n    except OSError: {pause}")
        job = sandbox.watch([PYTHON, "-c", code], "--patience", "1s")
        report = job.report()
        assert (report["state"], report["cause"]) == ("suspect", "file-system")
        assert report["culprits"]["paths"] == [f"{small}/plot"]
        (small / "old").unlink()
        assert job.wait() == 0
    finally:
        subprocess.run(["umount", "--lazy", small], check=True)


@pytest.mark.parametrize("write", ["file.write(b'x')", "open('scratch/plot', 'wb', 0).write(b'x')"])
def test_a_quota(sandbox, build, write):
    with closing(Mount(build, sandbox.folder)) as mount:
        (mount.backing / "over-quota").touch()
        code = ("import time\nfile = open('scratch/plot', 'wb', 0)\nwhile True:\n"
                f"    try: {write}; break\n    except OSError: time.sleep(0.5)")
        job = sandbox.watch([PYTHON, "-c", code], "--patience", "1s")
        assert job.report()["cause"] == "file-system" and observed(job.report(), "write-found-no-room")["quota"]
        (mount.backing / "over-quota").unlink()
        assert job.wait() == 0


@pytest.mark.parametrize("command", [[PYTHON, "-c", "import os\nwhile not os.path.exists('mesh.done'): pass"],
                                     ["bash", "-c", "until [ -e ./mesh.done ]; do :; done"],
                                     ["bash", "-c", "while ! test -f mesh.done; do true; done"]],
                         ids=["Python", "bash", "bash, in words"])
def test_a_busy_loop_on_a_file(sandbox, command):
    job = sandbox.watch(command, "--patience", "3s")
    # On a crowded machine, a look may get too few samples.
    wait_for(lambda: observations(job.report(), "polls-for-file"), "the name of the file")
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "outside-wait")
    assert report["culprits"]["paths"] == [f"{sandbox.folder}/mesh.done"]
    (sandbox.folder / "mesh.done").touch()
    assert job.wait() == 0


@pytest.mark.parametrize("rest", ["> /dev/null", ""])
def test_a_traceback_that_went_through_tee_is_quoted_once(sandbox, rest):
    code = "from mpi4py import MPI\nw = MPI.COMM_WORLD\nif w.rank: raise ValueError('negative density')\nw.Barrier()"
    line = shlex.join(map(str, [*OPENMPI4.launch(2), PYTHON, "-c", code]))
    report = sandbox.watch(["bash", "-c", f"{line} 2>&1 | tee run.log {rest}"], "--patience", "2s").report()
    assert [quote["text"] for quote in report["quotes"]].count("ValueError: negative density") == 1


@pytest.mark.parametrize("wait, is_a_lock", [("lock = threading.Lock(); lock.acquire(); lock.acquire()", True),
                                             ("threading.Event().wait()", False)])
def test_a_lock_of_pythons(sandbox, wait, is_a_lock):
    (sandbox.folder / "waits.py").write_text(f"import threading\n{wait}")
    report = sandbox.watch([PYTHON, "waits.py"], "--patience", "1s").report()
    assert (report["cause"], report["where"]["line"]) == ("lock", 2)
    assert bool(observations(report, "in-python-lock")) == is_a_lock


def test_a_question_on_the_terminal(sandbox):
    ours, theirs = pty.openpty()
    job = sandbox.start(["setsid", "-cw", sandbox.hangdog, "run", "--out", "job0.report", "--patience", "1s", "--",
                         "sh", "-c", "head -n1 /dev/tty </dev/null"], stdin=theirs, start_new_session=False)
    assert observed(job.report(), "awaits-prompt") and "/dev/null" not in " ".join(job.report()["advice"])
    os.close(ours)
    os.close(theirs)


def test_a_file_that_python_has_only_listed_is_no_lock(sandbox):
    (sandbox.folder / "other.pid").touch()
    (sandbox.folder / "sleeps.py").write_text("import json, time; time.sleep(60)")
    assert sandbox.watch([PYTHON, "sleeps.py"], "--patience", "1s").report()["cause"] == "outside-wait"


def test_a_record_that_has_overflowed_says_nothing_of_tags(sandbox):
    job = with_mpi4py(sandbox, 2, "pending = [w.Irecv(bytearray(1), 1) for _ in range(10000 * (w.rank == 0))]\n"
                      "w.Barrier()\nfor _ in range(10000 * w.rank): w.Send(b'x', 0)\n"
                      "MPI.Request.Waitall(pending)\nw.Recv(bytearray(1), 1 - w.rank, 5)", "--patience", "3s")
    assert job.report()["cause"] == "deadlock" and not observations(job.report(), "tags-differ")
    assert job.wait() == 124


def test_a_message_with_another_tag_is_the_news(sandbox):
    job = with_mpi4py(sandbox, 2, "w.Send(b'x', 0, 7) if w.rank else w.Recv(bytearray(1), 1, 8)")
    assert job.report()["observations"][0]["kind"] == "message-unmatched" and observed(job.report(), "tags-differ")


@pytest.mark.parametrize("case", ["other_tag_then_finalize", "other_tag_for_anyone"])
def test_both_lines_of_an_unmatched_message_are_given(sandbox, build, case):
    report = sandbox.watch([*OPENMPI4.launch(3), *program(build, "messages.c", OPENMPI4), case]).report()
    assert report["observations"][0]["kind"] == "message-unmatched" and report["culprits"]["ranks"] == [2]
    assert observed(report, "last-sent-at")["where"]["line"] == line_of("mpi/messages.c", "at:unmatched_send")
    assert line_of("mpi/messages.c", "at:unmatched_receive") in [group["where"]["line"] for group in report["groups"]]


def test_of_two_even_sides_both_are_shown(sandbox):
    report = with_mpi4py(sandbox, 4, "w.Barrier() if w.rank < 2 else w.Allgather(b'x', bytearray(4))").report()
    assert report["culprits"]["ranks"] == [0, 1, 2, 3] and observed(report, "sides-are-even")


def test_the_call_that_was_skipped_is_the_users_own(sandbox, build):
    solver = program(build, "hdf5_empty.c", OPENMPI4, "-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi")
    report = sandbox.watch([*OPENMPI4.launch(3), *solver]).report()
    assert report["culprits"]["ranks"] == [2] and observed(report, "library-call-skipped")["call"] == "H5Dwrite"
    assert sandbox.watch([*OPENMPI4.launch(3), *solver, "selects-nothing"]).wait() == 0


def test_a_call_that_one_rank_makes_alone_is_the_users_own(sandbox, build):
    solver = program(build, "hdf5_empty.c", OPENMPI4, "-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi")
    report = sandbox.watch([*OPENMPI4.launch(3), *solver, "selects-nothing", "flushes-alone"]).report()
    assert report["culprits"]["ranks"] == [0] and observed(report, "library-call-made-alone")["call"] == "H5Fflush"


def test_fortran_io_that_is_entered_twice(sandbox, build):
    report = sandbox.watch(build("node/recursive_print.f90"), "--patience", "1s").report()
    assert observed(report, "fortran-io-twice")["where"]["file"].endswith("recursive_print.f90")


def test_an_ended_job_gets_no_advice_that_needs_it_alive(sandbox):
    job = sandbox.watch(["sh", "-c", "sh -c 'kill -STOP $$'; true"], "--max-silence", "1s")
    assert job.wait() == 124 and job.report()["cause"] == "stopped"
    assert not any(words in job.stderr.split("is hung")[1] for words in ("-CONT", "checkpoint", " -g"))


@pytest.mark.parametrize("arguments, words", [
    ("run --hosts hosts.txt -- true", "cannot read any host"), ("explain /dev/zero", "device"),
    ("run --hosts empty -- true", "cannot read any host"),
    ("explain nonsense", "damaged")])
def test_odd_input_is_refused_at_once(sandbox, arguments, words):
    (sandbox.folder / "empty").touch()
    (sandbox.folder / "nonsense").mkdir()
    (sandbox.folder / "nonsense/evidence.json").write_text('{"format": 1, "shared": [], "incident": [[7]]}')
    answer = sandbox.call(*arguments.split(), timeout=20)
    assert answer.status in (2, 125) and words in answer.stderr
