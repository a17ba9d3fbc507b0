"""Python's pools of workers: the task is the culprit, and not whoever waits for it."""
import shutil

import pytest

from harness.programs import assert_at
from harness.reports import observations, observed, parse_report
from harness.tools import PROGRAMS, PYTHON, conda, line_of, wait_for

SOURCE = "runtimes/pools.py"
POOLS = [("fork", "multiprocessing"), ("spawn", "multiprocessing"), ("processes", "concurrent.futures"),
         ("threads", "concurrent.futures"), pytest.param("joblib", "joblib", marks=pytest.mark.programs),
         pytest.param("dask", "Dask", marks=pytest.mark.runtimes)]


def command(sandbox, pool, case):
    python = conda("jax") / "bin/python" if pool == "dask" else PYTHON
    return [python, shutil.copy(PROGRAMS / SOURCE, sandbox.folder), pool, case]


def report_with(job, kind):
    """On a busy machine, the start of the workers may get a notice of its own."""
    wait_for(lambda: observations(job.report(), kind) or not job.running, kind)
    return job.report()


@pytest.mark.parametrize("case, cause", [("lock", "lock"), ("fifo", "pipe")])
@pytest.mark.parametrize("pool, name", POOLS)
def test_the_worker_its_wait_and_the_tasks_line_are_named(sandbox, pool, name, case, cause):
    report = report_with(sandbox.watch(command(sandbox, pool, case), "--patience", "2s"), "in-pool-worker")
    worker = observed(report, "in-pool-worker")
    assert (report["cause"], worker["pool"], report["culprits"]["pids"]) == (cause, name, [worker["pid"]])
    assert_at(report, SOURCE, case.upper())


@pytest.mark.parametrize("pool, case, signal, status", [
    ("fork", "killed", "SIGKILL", None), ("spawn", "killed", "SIGKILL", None), ("fork", "exits", None, 7)])
def test_a_dead_worker_is_the_first_news(sandbox, pool, case, signal, status):
    report = report_with(sandbox.watch(command(sandbox, pool, case), "--patience", "2s"), "worker-died")
    first = report["observations"][0]
    assert (first["kind"], first["signal"], first["status"]) == ("worker-died", signal, status)
    assert report["where"]["line"] == line_of(SOURCE, "POOL_WAITS")


def test_why_tells_a_dead_worker_by_its_replacement(sandbox):
    job = sandbox.start(command(sandbox, "fork", "killed"))

    def seen():
        return observations(parse_report(sandbox.call("why", "--pid", job.pid, "--watch", "1s", "--json").stdout),
                            "worker-died")
    assert wait_for(seen, "the dead worker")[0]["signal"] is None


@pytest.mark.parametrize("pool", ["recycled", "processes"])
def test_a_task_that_sleeps_is_left_to_finish(sandbox, pool):
    job = sandbox.watch(command(sandbox, pool, "sleeps"), "--patience", "1s")
    assert (job.wait(), job.stdout) == (0, "sum 28\n")
    assert "worker of the pool" not in job.stderr and "lock" not in job.stderr
    assert_at(job.report(), SOURCE, "SLEEPS")


def test_a_pool_that_deadlocks_in_its_own_shutdown_has_lost_no_worker(sandbox):
    script = ("import multiprocessing, threading, time\ngot = threading.Event()\n"
              "def numbers():\n    yield 1; got.wait(); time.sleep(2)\n"
              "for _ in multiprocessing.Pool(2, maxtasksperchild=1).imap(abs, numbers()): got.set()")
    job = sandbox.watch([PYTHON, "-c", script], "--patience", "3s")
    assert job.wait() == 124 and not observations(job.report(), "worker-died")
    assert not observations(job.report(), "only-a-side-thread-writes")


@pytest.mark.parametrize("pause", [0, 0.7], ids=["at once", "fed between sleeps, like a logger"])
def test_workers_that_retire_have_not_died(sandbox, pause):
    script = ("import multiprocessing, os, time\ndef numbers():\n"
              f"    time.sleep({pause}); yield 1; time.sleep(6); yield 2\n"
              # With no name, the pool may be finalized in one of its own threads, where CPython deadlocks.
              "pool = multiprocessing.Pool(2, maxtasksperchild=1)\n"
              # What print() has buffered is written again by a worker that is forked just then.
              "os.write(1, b'%a\\n' % list(pool.imap(abs, numbers())))")
    job = sandbox.watch([PYTHON, "-c", script], "--patience", "1s")
    assert (job.wait(), job.stdout) == (0, "[1, 2]\n") and "worker of the pool" not in job.stderr
