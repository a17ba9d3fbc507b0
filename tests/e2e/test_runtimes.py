"""Dask, JAX, Julia, R, Java and coarrays: their helpers are no culprits, and their chatter is no progress."""
import re
import shutil
import subprocess

import pytest

from harness.mpi import OPENMPI4
from harness.reports import observations, observed
from harness.tools import PROGRAMS, conda, line_of, wait_for
from harness.torch import free_port

pytestmark = pytest.mark.runtimes


def watch(sandbox, interpreter, source, *arguments, options=()):
    command = [interpreter, shutil.copy(PROGRAMS / "runtimes" / source, sandbox.folder), *arguments]
    return sandbox.watch(command, "--patience", "3s", *options, env={"JAX_PLATFORMS": "cpu"})


def report_after(job, output):
    wait_for(lambda: output in job.stdout, f"{output!r} in the output", 150)
    notices = job.stderr.count("hangdog: suspect")
    wait_for(lambda: job.stderr.count("hangdog: suspect") > notices or not job.running, "a notice", 40)
    return job.report()


def assert_lines_are_said_to_be_unread(job, language):
    report = job.report()
    assert observed(report, "lines-unread")["language"] == language
    assert report["where"] is None and not re.search(r" -g\b|\.(c|cpp|h):\d", (job.out / "report.txt").read_text())


def test_a_dask_task_that_waits_for_a_task(sandbox):
    report = report_after(watch(sandbox, conda("jax") / "bin/python", "nested_tasks.py", "nested"), "ready")
    assert (report["state"], report["cause"]) == ("suspect", "deadlock")
    assert report["where"]["line"] == line_of("runtimes/nested_tasks.py")


def test_dask_that_pauses_and_follows_the_advice_finishes(sandbox):
    job = watch(sandbox, conda("jax") / "bin/python", "nested_tasks.py", "pauses")
    assert job.wait() == 0 and "finished 3" in job.stdout and "waits for another task" not in job.stderr


def test_dasks_short_tasks_are_progress_and_its_heartbeats_are_not(sandbox):
    python = conda("jax") / "bin/python"
    healthy, stuck = (watch(sandbox, python, "nested_tasks.py", case, options=["--max-silence", "5s"])
                      for case in ("short", "nested"))
    assert (healthy.wait(), stuck.wait()) == (0, 124)


def test_the_jax_process_that_is_not_in_the_collective(sandbox):
    job = watch(sandbox, conda("jax") / "bin/python", "jax_steps.py", free_port())
    report = report_after(job, "sum [[2.0")
    assert (report["state"], report["culprits"]["pids"]) == ("suspect", [int(job.stdout.split()[2])])
    assert report["where"]["line"] == line_of("runtimes/jax_steps.py", "INPUT")
    assert observed(report, "others-wait-in-collective")["where"]["line"] == line_of("runtimes/jax_steps.py", "SUMS")


def test_jax_that_compiles_is_left_to_finish(sandbox):
    job = watch(sandbox, conda("jax") / "bin/python", "jax_steps.py", "compile")
    assert job.wait(200) == 0 and "finished" in job.stdout
    for notice in re.findall("hangdog: suspect.*", job.stderr):
        assert f"compiling in <module> (jax_steps.py:{line_of('runtimes/jax_steps.py', 'COMPILES')})" in notice


def test_julia_waits_for_a_stale_pid_file(sandbox):
    job = watch(sandbox, conda("julia") / "bin/julia", "stale_pidfile.jl")
    report = report_after(job, "ready")
    assert (report["cause"], report["culprits"]["paths"]) == ("lock", [str(sandbox.folder / "cache.pidfile")])
    assert [observed(report, "lock-file-owner")[key] for key in ("pid", "host")] == [70001, "node9"]
    assert_lines_are_said_to_be_unread(job, "Julia")


def test_julias_master_and_worker_wait_for_each_other(sandbox):
    job = watch(sandbox, conda("julia") / "bin/julia", "unfetched_error.jl")
    report = report_after(job, "ready")
    assert (report["cause"], len(report["culprits"]["pids"])) == ("deadlock", 2)
    assert "signal" not in report["summary"]
    assert_lines_are_said_to_be_unread(job, "Julia")


def test_r_reads_a_named_pipe_that_its_worker_never_writes(sandbox):
    job = watch(sandbox, "Rscript", "silent_worker.R")
    report = report_after(job, "ready")
    assert (report["cause"], report["culprits"]["paths"]) == ("pipe", [str(sandbox.folder / "news")])
    assert "timer" not in report["summary"]
    assert_lines_are_said_to_be_unread(job, "R")


def test_a_jvms_housekeeping_is_neither_progress_nor_to_blame(sandbox):
    job = watch(sandbox, "java", "Ticking.java")
    assert report_after(job, "ready")["cause"] == "lock"
    assert_lines_are_said_to_be_unread(job, "Java")


@pytest.mark.parametrize("posted", [False, True], ids=["lost", "late"])
def test_a_coarray_event(sandbox, posted):
    program = sandbox.folder / "lost_event"
    subprocess.run(["caf.openmpi", "-g", PROGRAMS / "runtimes/lost_event.f90", "-o", program], check=True)
    job = sandbox.watch([*OPENMPI4.launch(3), program, *["late"] * posted], "--patience", "2s", "--max-silence", "8s")
    assert job.wait() == (0 if posted else 124)
    if posted:
        assert not observations(job.report(), "kept-from-collective")
    else:
        report = job.report()
        assert (report["culprits"]["ranks"], report["where"]["line"]) == ([1], line_of("runtimes/lost_event.f90"))
