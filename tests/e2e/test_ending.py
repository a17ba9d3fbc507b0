"""The ending itself: what is confirmed first, who gets which signal, and what is left to finish."""
import os
import socket

import pytest

from harness.programs import hangs
from harness.tools import PYTHON

QUICK = ("--patience", "0.5s")
COPY = "for n in 1 2 3 4; do sleep 1; echo part >> results; done"


def in_script(sandbox, build, script, *options):
    return sandbox.watch(["bash", "-c", script, "bash", *hangs(build, "lost_wakeup")], *QUICK, *options)


@pytest.mark.parametrize("ground", ["closed-world", "max-silence"])
def test_a_job_that_moves_after_the_verdict_is_not_signalled(sandbox, ground):
    """hangdog asks the scheduler for the time left between the two, and here that wakes the job, unseen."""
    (sandbox.folder / "squeue").write_text(
        '#!/bin/sh\ncd\n[ -e asked ] && echo > "/proc/$(cat pipe)" && until [ -e woke ]; do sleep 0.1; done\n'
        "touch asked; echo 1:00:00\n")
    (sandbox.folder / "squeue").chmod(0o755)
    wait = "os.read(ours, 1)" if ground == "closed-world" else "select.select([ours], [], [], 600)"
    script = f"""
import os, select, time
while not os.path.exists("asked"):
    print(flush=True)
    time.sleep(0.1)
ours, theirs = os.pipe()
print(os.getpid(), "fd", theirs, sep="/", file=open("pipe", "w"), flush=True)
{wait}
if {ground == "max-silence"}:
    print("woke", flush=True)
open("woke", "w")
time.sleep(1)
"""
    slurm = {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": socket.gethostname(), "PATH": f"{sandbox.folder}:/usr/bin"}
    job = sandbox.watch([PYTHON, "-c", script], *QUICK, "--max-silence", "3s", env=slurm)
    assert job.wait() == 0
    assert (sandbox.folder / "woke").exists() and "Ended" not in job.stderr


def test_notify_runs_once_the_signalled_processes_are_gone(sandbox, build):
    job = in_script(sandbox, build, '"$@" & echo $! > pid; wait', "--notify",
                    'grep State /proc/$(cat pid)/status > seen; :')
    assert job.wait() == 124
    assert "sleeping" not in (sandbox.folder / "seen").read_text()


@pytest.mark.parametrize("script", ['"$@"; touch next', 'trap "" TERM; "$@"; touch next', '("$@"; touch next) | cat'])
def test_a_script_does_not_run_on_past_the_step(sandbox, build, script):
    job = in_script(sandbox, build, script)
    assert (job.wait(), job.processes()) == (124, [])
    assert not (sandbox.folder / "next").exists()


HANDLER = """
import signal, sys, threading, time
def save(*_):
    time.sleep(3)
    open("results", "w").write("part\\n" * 4)
    sys.exit()
signal.signal(signal.SIGTERM, save)
threading.Event().wait()
"""


@pytest.mark.parametrize("script", [
    f'trap \'{COPY}\' EXIT; "$@"; true',
    f'trap \'{COPY}; exit\' TERM; "$@"; true',
    f'exec > >(tee results); trap \'{COPY.replace(">> results", "")}\' EXIT; "$@"; true',
    f"exec {PYTHON} -c '{HANDLER}'",
], ids=["exit", "term", "through-tee", "handler"])
def test_a_clean_up_is_left_to_finish(sandbox, build, script):
    job = in_script(sandbox, build, script)
    assert (job.wait(), job.processes()) == (124, [])
    assert (sandbox.folder / "results").read_text() == "part\n" * 4


def test_a_clean_up_goes_on_while_it_makes_progress_and_no_longer(sandbox, build):
    slow = in_script(sandbox, build, "trap 'for n in 1 2 3; do sleep 11; echo part; done' EXIT; \"$@\"; true")
    stuck = in_script(sandbox, build, 'trap "sleep 600" EXIT; "$@"; true')
    chatty = sandbox.watch(["bash", "-c", "trap : TERM; while :; do echo step 1; sleep 0.2; done"],
                           "--progress", r"step (\d)", "--max-silence", "1s")
    for job in (slow, stuck, chatty):
        assert (job.wait(), job.processes()) == (124, [])
    assert slow.stdout == "part\n" * 3


def test_a_handler_that_only_sets_a_flag_does_not_delay_the_end(sandbox):
    script = "import signal, threading; signal.signal(signal.SIGTERM, lambda *_: None); threading.Event().wait()"
    job = sandbox.watch([PYTHON, "-c", script], *QUICK)
    assert (job.wait(), job.processes()) == (124, [])
    assert "clean-up" not in job.stderr


def test_a_tasks_clean_up_does_not_hold_up_the_watch(sandbox, build):
    task = "bash -c 'trap \"until [ -e second ]; do sleep 0.1; done; touch first\" EXIT; \"$@\"; true' bash \"$@\""
    job = in_script(sandbox, build, f'{task} & sh -c \'sleep 2; exec "$@"\' sh "$@"; touch second; wait', "--tasks")
    assert (job.wait(), job.report()["culprits"]["tasks"]) == (124, [1, 2])
    assert os.path.exists(sandbox.folder / "first")
