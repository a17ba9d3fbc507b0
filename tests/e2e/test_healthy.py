"""Healthy jobs that look hung. Each outlasts twenty times the patience, with its output unchanged."""
import os
import re
import shutil
import signal
import time

import pytest

from harness.mpi import OPENMPI4
from harness.programs import gromacs, lammps
from harness.sandbox import program_of
from harness.tools import PYTHON, require, wait_for

PATIENCE, SECONDS = "0.5s", "10"
QUIET_BY_DESIGN = ["buffered_output", "registers_only", "clock_wait", "child_works", "alarm_ends_a_loop"]
MAY_BE_SUSPECTS = ["long_sleep", "polls_for_a_file", "slow_pipe", "held_mutex", "timed_self_lock", "late_wakeup",
                   "held_file_lock", "alarm_ends_a_read", "paused_child", "fragile_calls", "alarm_beside_a_child",
                   "mutex_as_a_gate", "random_bytes"]


@pytest.mark.parametrize("cases", [QUIET_BY_DESIGN, MAY_BE_SUSPECTS], ids=["quiet", "waiting"])
def test_look_alikes_run_to_their_end(sandbox, build, cases):
    jobs = {case: sandbox.watch([*build("node/healthy.c"), case, SECONDS], "--patience", PATIENCE) for case in cases}
    for case, job in jobs.items():
        assert (case, job.wait(), job.stdout.splitlines()[-1]) == (case, 0, "done")
        assert job.stderr.count("suspect:") <= 1


def test_silent_computing_draws_no_notice(sandbox, build):
    job = sandbox.watch([*build("node/healthy.c"), "registers_only", "4"], "--patience", PATIENCE)
    assert (job.wait(), job.stderr) == (0, "")


def test_continuous_snapshots_break_no_call(sandbox, build):
    job = sandbox.start([*build("node/healthy.c"), "fragile_calls", SECONDS])
    looks = 0
    while job.running:
        looks += sandbox.call("why", "--pid", job.pid, "--watch", "0.05s").status != 2
    assert (job.wait(), job.stdout) == (0, "done\n") and looks > 2


def test_a_workflow_that_polls(sandbox):
    script = f"(sleep {SECONDS}; touch ready) & until [ -e ready ]; do sleep 0.3; done; echo done"
    job = sandbox.watch(["bash", "-c", script], "--patience", PATIENCE)
    assert (job.wait(), job.stdout) == (0, "done\n")


@pytest.mark.parametrize("with_hangdog", [True, False])
def test_suspended_time_does_not_count(sandbox, with_hangdog):
    job = sandbox.watch(["bash", "-c", "until [ -e finish ]; do echo .; read -rt 0.1 <> <(:); done; true"],
                        "--max-silence", "1s")
    job.wait_for_output(".")
    stopped = [pid for pid in job.processes() if with_hangdog or "hangdog" not in program_of(pid)]
    for number in (signal.SIGSTOP, signal.SIGCONT):
        for pid in filter(lambda pid: os.path.exists(f"/proc/{pid}"), stopped):
            os.kill(pid, number)
        time.sleep(3 if number == signal.SIGSTOP else 1)
    (sandbox.folder / "finish").touch()
    assert job.wait() == 0


def test_the_patience_stretches(sandbox):
    script = "echo a; sleep 0.5; echo b; sleep 1.5; echo c; sleep 4; echo d"
    job = sandbox.watch(["bash", "-c", script], "--patience", "2.5s")
    assert (job.wait(), job.stderr) == (0, "")


def run_twice(sandbox, command, result):
    """The results without hangdog and with it."""
    results = []
    for start in (sandbox.start, lambda words: sandbox.watch(words, "--patience", "2s")):
        job = start([*OPENMPI4.launch(2), *command])
        assert job.wait(200) == 0
        results.append(result(job))
    return results


def test_lammps_gives_the_same_results(sandbox):
    bare, watched = run_twice(sandbox, lammps(sandbox.folder, 1500),
                              lambda job: re.findall(r"(?m)^ +\d+00 .*", job.stdout))
    assert bare == watched and len(bare) == 15


def test_gromacs_gives_the_same_results(sandbox):
    bare, watched = run_twice(sandbox, gromacs(sandbox, 600),
                              lambda job: (sandbox.folder / "confout.gro").read_text())
    assert bare == watched


def test_hpcc_gives_the_same_results(sandbox):
    require(shutil.which("hpcc"), "HPCC")
    example = open("/usr/share/doc/hpcc/examples/_hpccinf.txt").read()
    (sandbox.folder / "hpccinf.txt").write_text(re.sub(r"2( +Ps)", r"1\1", example))

    def result(job):
        text = (sandbox.folder / "hpccoutf.txt").read_text()
        (sandbox.folder / "hpccoutf.txt").unlink()
        return re.findall(r"(?m)^(?:Success|HPL_RnormI|PTRANS_residual|MPIFFT_maxErr)=.*", text)
    bare, watched = run_twice(sandbox, ["hpcc"], result)
    assert bare == watched and "Success=1" in bare


@pytest.mark.parametrize("options", [[], ["--no-recorder"]])
def test_a_stopped_lammps_rank_is_named(sandbox, options):
    job = sandbox.watch([*OPENMPI4.launch(4), *lammps(sandbox.folder, 10**7)], "--max-silence", "2s", *options)
    wait_for(lambda: re.search(r"(?m)^ +100 ", job.stdout), "a hundred steps")
    os.kill(job.pid_of_rank(2), signal.SIGSTOP)
    assert job.wait() == 124
    assert (job.report()["cause"], job.report()["culprits"]["ranks"]) == ("stopped", [2])
    assert not job.processes()


WOKEN_FROM_OUTSIDE = """
import ctypes, os, signal, sys
libc = ctypes.CDLL(None)
libc.sem_open.restype = ctypes.c_void_p
semaphore = ctypes.c_void_p(libc.sem_open(sys.argv[1].encode(), os.O_CREAT, 0o600, 0))
if sys.argv[2] == "signal":
    libc.sem_unlink(sys.argv[1].encode())
    signal.signal(signal.SIGUSR1, lambda *_: None)
libc.sem_post(semaphore) if sys.argv[2] == "post" else libc.sem_wait(semaphore)
libc.sem_unlink(sys.argv[1].encode())
"""


@pytest.mark.parametrize("waker", ["semaphore", "signal"])
def test_what_an_outsider_may_wake_is_not_ended(sandbox, waker):
    command = [PYTHON, "-c", WOKEN_FROM_OUTSIDE, f"/hangdog-test-{sandbox.tag}"]
    job = sandbox.watch([*command, waker], "--patience", PATIENCE)
    assert job.report()["state"] == "suspect"
    os.kill(job.pid, signal.SIGUSR1) if waker == "signal" else sandbox.start([*command, "post"])
    assert job.wait() == 0


def test_a_starved_job_is_not_ended(sandbox, build):
    cpu = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    sandbox.start([*cpu, "sh", "-c", "while :; do :; done"])
    job = sandbox.watch([*cpu, "nice", "-n", "19", *build("node/healthy.c"), "clock_wait", "6"], "--patience", PATIENCE)
    assert (job.wait(), job.stdout.splitlines()[-1]) == (0, "done")
