"""--max-silence auto."""
import os
import re

import pytest

from harness.reports import observed
from harness.sandbox import USER_ID

AUTO = ["--patience", "1s", "--max-silence", "auto"]


@pytest.fixture
def run(sandbox, build):
    (sandbox.folder / "input.txt").write_text("0 0")
    command = [*build("node/phases.py"), "result.txt"]
    return lambda *options, **variables: sandbox.watch(command, *options, env=variables)


def limit_of(job):
    """In seconds, from what it says at the start."""
    job.wait_for_output("--max-silence auto sets")
    found = re.search(r"sets the limit at (\d+) s", job.stderr)
    return found and int(found[1])


@pytest.mark.parametrize("silences", ["1.5 0", "0 1.5"], ids=["start-up", "last-phase"])
def test_the_fourth_run_is_held_to_the_first_three(sandbox, run, silences):
    (sandbox.folder / "input.txt").write_text(silences)
    assert [run(*AUTO).wait() for _ in range(3)] == [0, 0, 0]
    looping = run(*AUTO, FAULT="1")
    limit = limit_of(looping)
    assert limit >= 5 and looping.wait() == 124
    report = looping.report()
    assert (report["cause"], observed(report, "past-max-silence")["learned"]) == ("endless-loop", True)
    assert report["silence_seconds"] >= limit - 1
    healthy = run(*AUTO)
    assert (limit_of(healthy), healthy.wait()) == (limit, 0)
    assert "in 3 earlier runs" in healthy.stderr


def test_with_too_little_history_a_loop_is_only_a_suspect(run):
    assert [run(*AUTO).wait() for _ in range(2)] == [0, 0]
    job = run(*AUTO, FAULT="1")
    assert limit_of(job) is None and "knows of 2" in job.stderr
    job.wait_for_output("has set no limit")
    assert job.report()["state"] == "suspect" and job.running


def test_another_input_or_size_is_another_job(sandbox, run):
    assert [run(*AUTO).wait() for _ in range(3)] == [0, 0, 0]
    larger = run(*AUTO, OMP_NUM_THREADS="8")
    assert (limit_of(larger), larger.wait()) == (None, 0)
    (sandbox.folder / "input.txt").write_text("0 6")
    slower = run(*AUTO)
    assert (limit_of(slower), slower.wait()) == (None, 0) and "3 more had other files" in slower.stderr
    (sandbox.folder / "input.txt").write_text("0 0")
    assert limit_of(run(*AUTO)) is not None


def in_a_folder_of_its_own(sandbox, argument):
    """Gives a function that runs a job, which names ../data and writes into it, and tells whether it has a limit."""
    for folder in ("run", "data", "data/a/b/c"):
        (sandbox.folder / folder).mkdir(parents=True)
        os.chown(sandbox.folder / folder, USER_ID, -1)
    (sandbox.folder / "data/a/b/c/size").write_text("1")

    def has_a_limit():
        job = sandbox.watch(["sh", "-c", "date +%N | tee $D/log > $D/log.$$", argument], *AUTO,
                            cwd=sandbox.folder / "run", env={"D": "../data"})
        assert job.wait() == 0
        return limit_of(job) is not None
    return has_a_limit


@pytest.mark.parametrize("argument", ["../data", "--input=../data", "-I../data", "../data/*/b"])
def test_any_change_in_a_named_folder_makes_another_job(sandbox, argument):
    has_a_limit = in_a_folder_of_its_own(sandbox, argument)
    assert [has_a_limit() for _ in range(4)] == [False, False, False, True]
    size, new = sandbox.folder / "data/a/b/c/size", sandbox.folder / "data/a/.new"
    size.write_text("2")
    assert not has_a_limit()
    size.unlink()
    assert not has_a_limit()
    size.write_text("1")
    new.touch()
    assert not has_a_limit()
    new.unlink()
    assert has_a_limit()


def test_a_folder_that_is_too_large_to_compare_sets_no_limit(sandbox):
    has_a_limit = in_a_folder_of_its_own(sandbox, "../data")
    for number in range(2001):
        (sandbox.folder / f"data/a/{number}").touch()
    assert not any(has_a_limit() for _ in range(4))
    assert "../data holds too many files" in sandbox.jobs[-1].stderr


@pytest.mark.parametrize("options, expected", [([], []), (AUTO, ["on-disk"])], ids=["default", "auto"])
def test_files_are_read_only_under_auto_and_only_from_disk(sandbox, options, expected):
    files = [sandbox.folder / "on-disk", sandbox.folder / "on-tape"]
    for path in files:
        path.write_text("input")
    # Like a file on tape, it has fewer blocks than its size needs.
    os.truncate(files[1], 60000)
    for path in files:
        os.utime(path, (1, 2))
    assert sandbox.watch(["true", "on-disk", "on-tape"], *options).wait() == 0
    assert [path.name for path in files if path.stat().st_atime > 1] == expected


def test_a_notice_offers_no_guess(run):
    job = run("--patience", "1s", FAULT="1")
    job.wait_for_output("Left running")
    assert re.findall(r"add --max-silence (\w+)", job.stderr) == ["auto"]


def farm(sandbox, *tasks):
    (sandbox.folder / "task.sh").write_text('for step in $(seq $1); do echo $step; sleep 0.1; done\neval "$2"\n')
    (sandbox.folder / "tasks.txt").write_text("".join(f"{task}\n" for task in tasks))
    return sandbox.watch(["parallel", "--will-cite", "-u", "-j", "5", "-a", "tasks.txt"], "--patience", "2s",
                         "--max-silence", "auto")


def test_a_task_is_ended_on_its_siblings_evidence_and_a_long_one_that_writes_is_not(sandbox):
    job = farm(sandbox, *["sh task.sh 10"] * 3, "sh task.sh 3 'sleep 600'", "sh task.sh 400 'touch finished'")
    assert job.wait(150) == 124 and (sandbox.folder / "finished").exists()
    report = job.report()
    assert report["culprits"]["tasks"] == [4] and observed(report, "past-max-silence")["from_tasks"]
    assert "sets the limit for a task" in job.stderr


def test_run_time_alone_convicts_no_silent_task(sandbox):
    assert farm(sandbox, *["sleep 1.5"] * 3, "sleep 12").wait() == 0


def test_one_farm_teaches_no_limit_for_the_next(sandbox):
    writes = "for step in $(seq 10); do echo $step; sleep 0.1; done; : {}"
    script = f"parallel -u -j3 '{writes}' ::: 1 2 3; parallel sleep ::: 9"
    assert sandbox.watch(["sh", "-c", script], *AUTO).wait() == 0
