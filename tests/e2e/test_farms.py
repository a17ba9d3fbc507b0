"""Task farms on one node. TACC Launcher is a stand-in (tests/programs/farm/paramrun.sh); the others are real."""
import json
import os
import signal

import pytest

from harness.cluster import shell
from harness.programs import (STUCK_TASKS, assert_at, commands_to_rerun, finished_tasks, hangs, monte_carlo_farm,
                              tacc_launcher)
from harness.tools import PYTHON, wait_for

HEALTHY_TASKS = [number for number in range(1, 17) if number not in STUCK_TASKS]
LAUNCHER = {"LAUNCHER_JOB_FILE": "tasks.txt", "LAUNCHER_PPN": "8"}


def farm_command(sandbox, launcher):
    return {
        "launcher": tacc_launcher(sandbox.folder),
        "parallel": ["parallel", "-j8", "-a", "tasks.txt"],
        "xargs": ["sh", "-c", "cat tasks.txt | xargs -P8 -I{} sh -c {}"],
    }[launcher]


@pytest.mark.founding
def test_looping_tasks_are_only_suspects_by_default(sandbox, build):
    monte_carlo_farm(sandbox.folder, build)
    job = sandbox.watch(tacc_launcher(sandbox.folder), "--patience", "2s", env=LAUNCHER)
    wait_for(lambda: finished_tasks(sandbox.folder) == HEALTHY_TASKS, "thirteen finished tasks")
    wait_for(lambda: job.report()["culprits"]["tasks"] == STUCK_TASKS, "three suspects")
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "endless-loop")
    assert_at(report, "farm/transport.cpp", "STUCK")
    assert [(seen["kind"], seen["at_fault"]) for seen in report["observations"][-4:]] == [
        ("is-it-the-code", True), ("is-it-storage", False), ("is-it-crowding", False), ("is-it-memory", False)]
    assert job.running and not (job.out / "rerun.txt").exists()

    why = sandbox.call("why", "--pid", job.pid, "--watch", "1s", "--json")
    assert [task["number"] for task in json.loads(why.stdout)["tasks"] if task["state"] == "suspect"] == STUCK_TASKS


@pytest.mark.parametrize("launcher", ["launcher", "parallel", "xargs"])
@pytest.mark.founding
def test_max_silence_ends_the_looping_tasks_and_lists_them(sandbox, build, launcher):
    lines = monte_carlo_farm(sandbox.folder, build)
    job = sandbox.watch(farm_command(sandbox, launcher), "--max-silence", "3s",
                        env=LAUNCHER if launcher == "launcher" else {})
    assert job.wait() == 124
    assert finished_tasks(sandbox.folder) == HEALTHY_TASKS
    assert (job.report()["state"], job.report()["culprits"]["tasks"]) == ("hung", STUCK_TASKS)
    assert commands_to_rerun(job.out) == [lines[number - 1] for number in STUCK_TASKS]
    assert not job.processes()

    if launcher == "launcher":
        again = sandbox.watch(farm_command(sandbox, launcher), "--max-silence", "3s",
                              env=LAUNCHER | {"LAUNCHER_JOB_FILE": str(job.out / "rerun.txt")})
        assert (again.wait(), again.report()["culprits"]["tasks"]) == (124, STUCK_TASKS)


def test_xargs_goes_on_after_an_ended_task(sandbox, build):
    task = f'[ "$0" -gt 2 ] || exec {shell(hangs(build, "lost_wakeup"))}; touch "done$0"'
    job = sandbox.watch(["sh", "-c", 'seq 5 | xargs -P2 -n1 sh -c "$0"', task], "--patience", "1s")
    assert job.wait() == 124
    assert sorted(path.name for path in sandbox.folder.glob("done*")) == ["done3", "done4", "done5"]


def test_xargs_tasks_that_are_slow_to_start_keep_their_numbers_and_commands(sandbox, build):
    (delay,) = build("farm/slow_exec.c", None, ("-shared", "-fPIC"))
    lines = ["sleep 0.9", "sleep 601", "sleep 0.8", "sleep 602", "sleep 0.7"]
    (sandbox.folder / "tasks.txt").write_text("\n".join(lines) + "\n")
    job = sandbox.watch(["sh", "-c", f"LD_PRELOAD={delay} xargs -P5 -a tasks.txt -I{{}} sh -c {{}}"],
                        "--max-silence", "3s", "--patience", "2s")
    assert (job.wait(), job.report()["culprits"]["tasks"]) == (124, [2, 4])
    assert commands_to_rerun(job.out) == ["sleep 601", "sleep 602"]


def test_declared_tasks(sandbox, build):
    script = f"sh -c 'sleep 3; touch first' & {shell(hangs(build, 'lost_wakeup'))} & wait; touch second"
    job = sandbox.watch(["bash", "-c", script], "--tasks", "--patience", "1s")
    assert job.wait() == 124
    assert job.report()["culprits"]["tasks"] == [2]
    assert (sandbox.folder / "first").exists() and (sandbox.folder / "second").exists()


def test_pylauncher_scripts_are_tasks(sandbox, build):
    scripts = sandbox.folder / "pylauncher_tmp77"
    scripts.mkdir()
    (scripts / "exec0").write_text("sleep 3; touch first\n")
    (scripts / "exec1").write_text(f"{shell(hangs(build, 'lost_wakeup'))}; true\n")
    job = sandbox.watch(["sh", "-c", "for n in 0 1; do bash pylauncher_tmp77/exec$n & done; wait"], "--patience", "1s")
    assert (job.wait(), job.report()["culprits"]["tasks"]) == (124, [2])
    assert (sandbox.folder / "first").exists()


def test_tasks_that_wait_their_turn_are_not_ended(sandbox):
    work = "for n in $(seq 30); do echo $n; sleep 0.1; done"
    job = sandbox.watch(["parallel", "-j3", f"flock turn sh -c '{work}' > out{{}}", ":::", "1", "2", "3"],
                        "--max-silence", "2s")
    assert (job.wait(), job.stderr) == (0, "")


def test_a_task_that_its_launcher_pauses_is_not_ended(sandbox):
    launcher = """
import os, signal, subprocess
work = ["sh", "-c", "for n in $(seq 40); do echo $n; sleep 0.1; done"]
paused = subprocess.Popen(work, start_new_session=True)
os.killpg(paused.pid, signal.SIGSTOP)
subprocess.call(work)
os.killpg(paused.pid, signal.SIGCONT)
exit(paused.wait())
"""
    job = sandbox.watch([PYTHON, "-c", launcher], "--tasks", "--max-silence", "1.5s")
    assert (job.wait(), job.stderr) == (0, "")


def test_at_the_end_unfinished_and_unstarted_tasks_are_listed(sandbox):
    lines = ["true", "sleep 101", "sleep 102", "touch late", "touch later"]
    (sandbox.folder / "tasks.txt").write_text("\n".join(lines) + "\n")
    job = sandbox.watch(["sh", "-c", 'trap "sleep 2" TERM; "$@" & wait', "sh", *tacc_launcher(sandbox.folder)],
                        "--patience", "1s",
                        env=LAUNCHER | {"LAUNCHER_PPN": "2", "LSB_JOBID": "9"})
    wait_for(lambda: job.report()["culprits"]["tasks"] == [2, 3], "two suspects")
    os.kill(job.pid, signal.SIGTERM)
    job.wait()
    assert job.report()["state"] == "timed-out"
    assert commands_to_rerun(job.out) == lines[1:]


def test_launchers_own_helper_does_not_name_the_task(sandbox):
    """While it reads a task's line, it has that task's number and still the command of the one before."""
    (sandbox.folder / "sed").write_text('#!/bin/sh\nsleep 1; exec /usr/bin/sed "$@"\n')
    (sandbox.folder / "sed").chmod(0o755)
    (sandbox.folder / "tasks.txt").write_text("true\nsleep 600\n")
    job = sandbox.watch(tacc_launcher(sandbox.folder), "--max-silence", "4s",
                        env=LAUNCHER | {"LAUNCHER_PPN": "1", "PATH": f"{sandbox.folder}:/usr/bin"})
    assert job.wait() == 124
    assert commands_to_rerun(job.out) == ["sleep 600"]


def test_the_step_after_the_tasks_is_judged(sandbox, build):
    script = f"parallel sleep ::: 1 1; {shell(hangs(build, 'mutex_cycle'))}; touch after"
    job = sandbox.watch(["sh", "-c", script], "--patience", "2s")
    assert (job.wait(), job.report()["cause"], job.report()["culprits"]["tasks"]) == (124, "lock", [])
    assert not (sandbox.folder / "after").exists()


def test_work_beside_the_tasks_is_told_of_at_once_and_ended_after_them(sandbox, build):
    work = "until [ -e enough ]; do date +%N | tee -a begun; sleep 0.1; done; touch done"
    hang = f"(until [ -e begun ]; do sleep 0.1; done; exec {shell(hangs(build, 'mutex_cycle'))})"
    script = f"{hang} & parallel -u {shell([work + '{}'])} ::: 1 2; wait"
    job = sandbox.watch(["sh", "-c", script], "--patience", "2s")
    assert (job.report()["cause"], job.report()["veto"]["reason"]) == ("lock", "tasks-run")
    (sandbox.folder / "enough").touch()
    assert (job.wait(), len(list(sandbox.folder.glob("done?")))) == (124, 2)


def test_suspects_with_one_cause_and_line_share_a_notice(sandbox):
    job = sandbox.watch(["sh", "-c", "seq 600 639 | xargs -P40 -n1 sleep"], "--patience", "2s")
    wait_for(lambda: len(job.report()["culprits"]["tasks"]) == 40, "forty suspects")
    job.wait_for_output("Report:")
    assert job.stderr.count("Left running") == 1 and job.stderr.count("\n") < 15


def test_a_line_that_leaves_its_folder_comes_back_for_the_next(sandbox, build):
    hang = shell(hangs(build, "lost_wakeup"))
    (sandbox.folder / "tasks.txt").write_text(f"mkdir x; cd x; {hang}; {hang} | sort; cd ..\ntouch second\n")
    job = sandbox.watch(tacc_launcher(sandbox.folder), "--patience", "2s", env=LAUNCHER | {"LAUNCHER_PPN": "1"})
    assert (job.wait(), (sandbox.folder / "second").exists()) == (124, True)
    assert len((job.out / "rerun.txt").read_text().splitlines()) == 1


def test_a_hang_that_feeds_sort_is_ended(sandbox, build):
    assert sandbox.watch(["sh", "-c", f"{shell(hangs(build, 'lost_wakeup'))} | sort"], "--patience", "1s").wait() == 124
