"""Each cause on one node, with a real program that hangs that way."""
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness.mpi import OPENMPI4
from harness.programs import MemoryLimit, assert_at, hangs
from harness.reports import observed
from harness.sandbox import USER_ID, program_of
from harness.tools import wait_for

C, PY = "node/hangs.c", "node/hangs.py"


def text_of(job):
    return " ".join((job.out / "report.txt").read_text().split())


@pytest.mark.parametrize("case, cause", [("mutex_cycle", "lock"), ("fixed_point", "endless-loop")])
def test_a_proof_needs_no_patience(sandbox, build, case, cause):
    job = sandbox.watch(hangs(build, case))
    assert job.wait(30) == 124
    report = job.report()
    assert (report["state"], report["cause"], report["proven"]) == ("hung", cause, True)
    assert_at(report, C, case.upper())
    assert not job.processes()


@pytest.mark.parametrize("case, cause, words", [
    ("abandoned_mutex", "lock", "no longer there"),
    ("lost_wakeup", "lock", "condition"),
    ("own_file_lock", "lock", "/data, which hangs"),
    ("full_pipe", "pipe", "other end is held by hangs"),
    ("unclosed_pipe", "pipe", "holds the other end itself"),
])
def test_hung_after_the_patience(sandbox, build, case, cause, words):
    job = sandbox.watch(hangs(build, case), "--patience", "1s")
    assert job.wait() == 124
    report = job.report()
    assert (report["state"], report["cause"], report["proven"]) == ("hung", cause, False)
    assert_at(report, C, case.upper())
    assert words in text_of(job)


def test_fork_after_openmp(sandbox, build):
    job = sandbox.watch(hangs(build, "fork_after_openmp"), "--patience", "1s")
    assert job.wait() == 124
    assert observed(job.report(), "orphaned-by-fork")["openmp"]


@pytest.mark.parametrize("case, cause, words", [
    ("never_converges", "endless-loop", "NaN"),
    ("standard_input", "outside-wait", "standard input"),
    ("lock_file", "lock", "older than this job"),
    ("stopped_child", "stopped", "kill -CONT"),
])
def test_suspects_are_left_alone(sandbox, build, case, cause, words):
    (sandbox.folder / "cache.lock").touch()
    os.utime(sandbox.folder / "cache.lock", (0, time.time() - 7200))
    job = sandbox.watch(hangs(build, case), "--patience", "1s", stdin=subprocess.PIPE)
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", cause)
    assert_at(report, C, case.upper())
    assert words in text_of(job)
    job.wait_for_output("--max-silence")
    assert job.running


def test_a_heavy_step_after_light_ones_is_a_suspect(sandbox, build):
    # Silent computing is suspect only after three pulses with output, however late the agent is with them.
    (sandbox.folder / "light-steps").touch()
    job = sandbox.watch(hangs(build, "heavy_step"), "--patience", "1s")
    job.wait_for_output("step 0")
    job.wait_for_pulses(8)
    (sandbox.folder / "light-steps").unlink()
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "slow")
    assert_at(report, C, "HEAVY_STEP")
    assert "data is changing" in text_of(job)
    job.wait_for_output("--max-silence")
    assert job.running


def test_a_shell_that_waits_for_a_lock_folder(sandbox):
    (sandbox.folder / "build.lock").mkdir()
    os.utime(sandbox.folder / "build.lock", (0, 0))
    job = sandbox.watch(["bash", "-c", "while [ -d build.lock ]; do sleep 5; done"], "--patience", "1s")
    assert job.report()["culprits"]["paths"] == [str(sandbox.folder / "build.lock")]


def test_a_suspect_moves_again_and_its_report_stays(sandbox, build):
    path = sandbox.folder / "shared.db"
    path.touch(0o666)
    path.chmod(0o666)
    with open(path) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        job = sandbox.watch(["sh", "-c", '"$@"; while [ ! -e finish ]; do echo .; sleep 0.1; done', "sh",
                             *hangs(build, "file_lock", path)], "--patience", "1s")
        report = job.report()
        assert (report["state"], report["cause"], report["culprits"]["paths"]) == ("suspect", "lock", [str(path)])
        assert observed(report, "waits-for-file-lock")["holder"][0]["pid"] == os.getpid()
    job.wait_for_output("moving again")
    (sandbox.folder / "finish").touch()
    assert job.wait() == 0
    assert job.report() == report
    assert job.stderr.count("suspect:") == 1


def test_a_deadlock_beside_work_is_only_a_suspect(sandbox, build):
    job = sandbox.watch(hangs(build, "mutex_cycle_beside_work"))
    report = job.report(30)
    assert (report["state"], report["cause"], report["proven"]) == ("suspect", "lock", True)
    (sandbox.folder / "finish").touch()
    assert job.wait() == 0


def test_max_silence_ends_a_suspect(sandbox, build):
    job = sandbox.watch(hangs(build, "never_converges"), "--patience", "1s", "--max-silence", "3s")
    assert job.wait() == 124
    assert (job.report()["state"], job.report()["cause"]) == ("hung", "endless-loop")
    assert (job.out / "earlier/1/report.json").exists()


@pytest.mark.parametrize("output", ["file", "pipe"])
def test_progress_pattern(sandbox, build, output):
    streams = {"stdout": subprocess.PIPE} if output == "pipe" else {}
    job = sandbox.watch(hangs(build, "keeps_printing"), "--progress", r"step (\d+)", "--max-silence", "2s", **streams)
    printed = job.process.communicate(timeout=60)[0]
    assert job.wait() == 124
    assert (printed.decode() if printed else job.stdout).startswith("step 0: retrying\nstep 1")


def test_starved(sandbox, build):
    cpu = str(min(os.sched_getaffinity(0)))
    hogs = "for n in 1 2 3 4; do (while :; do :; done) & done; exec \"$@\""
    job = sandbox.start(["taskset", "-c", cpu, "sh", "-c", hogs, "sh", *build("node/healthy.c"), "clock_wait", "100"])
    # Only once it is in its loop: starved earlier, it would still be loading, which is progress.
    wait_for(lambda: int(Path(f"/proc/{job.pid}/stat").read_text().split()[13]) > 5, "five ticks of CPU time")
    os.setpriority(os.PRIO_PROCESS, job.pid, 19)
    why = sandbox.call("why", "--pid", job.pid, "--watch", "1s", "--out", "why.report")
    assert why.status == 1 and "ready to work" in why.stdout


def test_python_child_that_nobody_drains(sandbox, build):
    job = sandbox.watch([*build(PY), "undrained_child"], "--patience", "1s")
    assert job.wait() == 124
    assert job.report()["cause"] == "pipe"
    assert_at(job.report(), PY, "UNDRAINED_CHILD")


def test_the_traceback_comes_first(sandbox, build):
    job = sandbox.watch([*build(PY), "worker_raises"], "--patience", "1s")
    assert job.wait() == 124
    assert job.report()["quotes"][-1]["text"].startswith("ZeroDivisionError")
    assert_at(job.report(), PY, "WORKER_RAISES")


def test_an_error_from_before_the_job_is_not_quoted(sandbox, build):
    job = sandbox.start(["sh", "-c", 'echo "Error: of an earlier step"; exec "$@"', "sh", sandbox.hangdog, "run",
                         "--out",
                         "job0.report", "--patience", "1s", "--", *hangs(build, "lost_wakeup")])
    assert job.report()["quotes"] == []


def test_a_server_that_does_not_answer(sandbox, build):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        report = sandbox.watch([*build(PY), "silent_server", port], "--patience", "1s").report()
    assert (report["state"], report["cause"]) == ("suspect", "outside-wait")
    assert observed(report, "awaits-answer")["address"] == f"127.0.0.1:{port}"


@pytest.fixture
def watch_in_300_mb(sandbox):
    limit = MemoryLimit(f"hangdog-test-{os.getpid()}", 300)
    # The kernel may kill again before the memory of its first victim is free. It then takes the next largest: this.
    decoy = "import time; held = b'x' * (60 << 20); print('holding', flush=True); time.sleep(300)"
    sandbox.start(limit.around([OPENMPI4.python, "-c", decoy], USER_ID), user=0).wait_for_output("holding")
    watch = [sandbox.hangdog, "run", "--out", "job1.report", "--patience", "1s", "--"]
    yield lambda command: sandbox.start(limit.around([*watch, *command], USER_ID), user=0)
    for job in sandbox.jobs:
        job.end()
    wait_for(lambda: not (limit.folder / "cgroup.procs").read_text(), "the group to empty")
    limit.folder.rmdir()


def test_a_worker_killed_for_memory(watch_in_300_mb, build):
    job = watch_in_300_mb([*build(PY), "killed_worker"])
    report = job.report()
    assert report["cause"] == "memory"
    assert "memory limit" in text_of(job)
    assert_at(report, PY, "KILLED_WORKER")


def test_a_job_that_gets_over_a_kill_for_memory_is_not_ended(watch_in_300_mb, build):
    script = 'head -c 600M /dev/zero | tail >/dev/null; echo $?; exec "$@"'
    job = watch_in_300_mb(["sh", "-c", script, "sh", *build("node/healthy.c"), "late_wakeup", "6"])
    assert (job.wait(), job.stdout.split()) == (0, ["137", "done"])


@pytest.mark.parametrize("start", ["exec", ""], ids=["the command itself", "in a script"])
def test_a_crash_for_lack_of_memory(watch_in_300_mb, start):
    job = watch_in_300_mb(["sh", "-c", f"sleep 0.5; {start} tail /dev/zero; exit $?"])
    job.wait()
    assert job.report()["state"] == "crashed" and observed(job.report(), "died-for-memory")
    assert observed(job.report(), "memory-kills")["kills"] >= 1


def test_a_kill_from_outside_is_not_laid_on_memory(watch_in_300_mb):
    job = watch_in_300_mb(["sh", "-c", "sleep 0.5; kill -KILL $$"])
    job.wait()
    assert [seen["kind"] for seen in job.report()["observations"]] == ["died-of-signal"]


def test_crash(sandbox, build):
    job = sandbox.watch(hangs(build, "segfault"))
    assert job.wait() == -signal.SIGSEGV
    report = job.report()
    assert (report["state"], report["cause"]) == ("crashed", "crash")
    assert "negative volume" in report["quotes"][0]["text"]


def test_the_first_rank_to_die_is_named(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(3), *build("node/solver.py", OPENMPI4), "none", "-"])
    job.wait_for_output("running")
    os.kill(job.pid_of_rank(1), signal.SIGSEGV)
    assert job.wait() not in (0, 124)
    assert job.report()["culprits"]["ranks"] == [1]
    assert observed(job.report(), "died-of-signal")["signal"] == "SIGSEGV"


def test_an_error_exit_of_a_rank_is_no_crash(sandbox):
    job = sandbox.watch([*OPENMPI4.launch(3), OPENMPI4.python, "-c",
                         "from mpi4py import MPI; w = MPI.COMM_WORLD; w.Abort(3) if w.rank == 1 else w.Barrier()"])
    assert job.wait() == 3
    assert not job.out.exists()


def test_a_rank_that_never_reaches_mpi_init(sandbox, build):
    late = '[ "$OMPI_COMM_WORLD_RANK" = 2 ] && sleep 100; exec "$@"'
    job = sandbox.watch([*OPENMPI4.launch(3), "sh", "-c", late, "sh", *build("node/solver.py", OPENMPI4), "none", "-"],
                        "--patience", "3s")
    report = job.report()
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("suspect", "launch", [2])


@pytest.mark.parametrize("case", ["many_threads", "deep_stack"])
def test_extreme_programs_get_a_report(sandbox, build, case):
    job = sandbox.watch(hangs(build, case, flags=("-g", "-O0")), "--patience", "1s")
    assert job.wait() == 124
    assert_at(job.report(), C, "LOST_WAKEUP")


def test_a_corrupt_python_heap_gets_a_report(sandbox, build):
    assert sandbox.watch([*build(PY), "corrupt_heap"], "--patience", "1s").report()["cause"] == "outside-wait"


def test_a_deleted_binary_keeps_its_lines(sandbox, build):
    program = shutil.copy(hangs(build, "")[0], sandbox.folder / "gone")
    job = sandbox.watch([program, "standard_input"], "--patience", "2s", stdin=subprocess.PIPE)
    wait_for(lambda: str(program) in map(program_of, job.processes()), "its start")
    os.unlink(program)
    assert_at(job.report(), C, "STANDARD_INPUT")


def test_with_ptrace_refused_it_says_what_is_missing(sandbox):
    undumpable = "import ctypes, time; ctypes.CDLL(None).prctl(4, 0); time.sleep(100)"
    report = sandbox.watch([OPENMPI4.python, "-c", undumpable], "--patience", "1s").report()
    assert report["state"] == "suspect"
    assert any("ptrace" in line for line in report["unseen"])


def test_a_script_with_an_exit_trap_can_be_hung(sandbox, build):
    command = ["bash", "-c", 'trap "echo bye" EXIT; "$@"; true', "bash", *hangs(build, "lost_wakeup")]
    assert sandbox.watch(command, "--patience", "1s").wait() == 124


def test_what_is_only_named_like_a_lock_is_not_blamed(sandbox):
    script = "mkdir data.lock; cd data.lock; touch -d 2001-01-01 uv.lock .; until [ -e uv.lock/x ]; do sleep 9; done"
    assert sandbox.watch(["bash", "-c", script], "--patience", "1s").report()["cause"] == "outside-wait"
