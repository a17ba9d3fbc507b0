"""An ended task is over, all of its line, and its line in rerun.txt does what it would have done."""
import json

import pytest

from harness.programs import tacc_launcher
from harness.tools import PYTHON

TASK = """import json, os, sys, threading
if "stuck" in " ".join(sys.argv) and "HANGDOG_MARK" in os.environ:
    threading.Event().wait()
variables = {name: os.environ.get(name) for name in os.environ["SHOW"].split()}
with open(os.environ["RESULTS"], "a") as results:
    print(json.dumps([os.getcwd(), sys.argv[1:], variables]), file=results)
"""
ODD = "stuck\n  two  spaces\t* 'it' \\ 100%\n"
RUNNERS = ["sh {list}", "parallel -a {list}", "xargs -d '\\n' -n1 -P2 -a {list} bash -c",
           "LAUNCHER_JOB_FILE={list} LAUNCHER_PPN=1 bash {folder}/paramrun"]


@pytest.mark.parametrize("farm, variables", [
    ("LAUNCHER_JOB_FILE=$PWD/list LAUNCHER_PPN=1 bash paramrun", "LAUNCHER_JID LAUNCHER_NJOBS LAUNCHER_TSK_ID"),
    ("parallel -j1 'cd sub && SEED={#} TASK {}' ::: a stuck", "SEED PARALLEL_SEQ"),
    ("parallel -j1 'cd sub && TASK {} > out{#}' ::: a stuck", "PARALLEL_SEQ"),
    ("cd sub; printf 'a\\0%s\\0' \"$ODD\" | xargs -0 -P2 -n1 TASK", ""),
    ("export CASE=7 SHELL=/bin/bash; f() { TASK $1; true; }; export -f f; parallel -j1 f ::: a stuck", "CASE"),
], ids=["launcher", "parallel", "parallel with a shell", "xargs", "exported"])
def test_a_line_does_what_its_task_did(sandbox, farm, variables):
    folder, task = sandbox.folder, f"{PYTHON} {sandbox.folder}/task.py"
    (folder / "task.py").write_text(TASK)
    (folder / "list").write_text(f"{task} a\n{task} stuck out$LAUNCHER_JID {{1..2}} 'x y'\n")
    tacc_launcher(folder)
    command = ["bash", "-c", "mkdir -p sub other; touch other/file; " + farm.replace("TASK", task)]

    def results_of(start, name):
        job = start({"SHOW": variables, "RESULTS": str(folder / name), "ODD": ODD})
        return job, job.wait(), [json.loads(line) for line in (folder / name).read_text().splitlines()]
    _, _, bare = results_of(lambda env: sandbox.start(command, env=env), "bare")
    job, status, finished = results_of(lambda env: sandbox.watch(command, "--patience", "1s", env=env), "watched")
    assert (status, len(finished)) == (124, 1)
    for number, runner in enumerate(RUNNERS):
        line = runner.format(list=job.out / "rerun.txt", folder=folder)
        _, _, again = results_of(lambda env: sandbox.start(["sh", "-c", line], env=env, cwd=folder / "other"),
                                 f"again{number}")
        assert again == [result for result in bare if result not in finished], runner


def test_a_declared_task_gets_its_variables_and_redirections(sandbox):
    (sandbox.folder / "task.py").write_text(TASK + "print(input())\n")
    variables = {"SHOW": "SEED", "RESULTS": str(sandbox.folder / "results")}
    script = f"echo given > in; SEED=7 {PYTHON} task.py stuck < in > out 2>&1 & (sleep 600; true) & wait"
    job = sandbox.watch(["bash", "-c", script], "--tasks", "--max-silence", "2s", env=variables)
    assert job.wait() == 124 and "cannot tell the command of task 2" in (job.out / "rerun.txt").read_text()
    assert sandbox.start(["sh", job.out / "rerun.txt"], env=variables, cwd="/").wait() == 0
    assert (sandbox.folder / "out").read_text() == "given\n"
    assert '"SEED": "7"' in (sandbox.folder / "results").read_text()


LINES = ["sleep 600; echo > on1", "for n in 1 2; do sleep 600; touch on2; done", "while :; do sleep 600; done",
         "(sleep 600; touch on4); touch on4", "for n in 1 2; do sleep 600; done | cat || touch on5",
         "result=$(sleep 600); touch on6", "{ sleep 600; touch on7; } > log7", "sleep 600 & wait; touch on8"]


def test_launcher_gives_up_the_rest_of_a_line_and_goes_on_to_the_next(sandbox):
    (sandbox.folder / "list").write_text("\n".join([*LINES, *["echo healthy; sleep 0.1"] * 8]) + "\n")
    job = sandbox.watch(tacc_launcher(sandbox.folder), "--max-silence", "2s",
                        env={"LAUNCHER_JOB_FILE": "list", "LAUNCHER_PPN": "8"})
    assert (job.wait(), job.report()["culprits"]["tasks"], job.processes()) == (124, list(range(1, 9)), [])
    assert (list(sandbox.folder.glob("on*")), job.stdout.splitlines().count("healthy")) == ([], 8)
    assert job.stdout.count("completed") == 16


def test_a_variable_that_only_looks_like_a_launchers_is_repeated(sandbox):
    job = sandbox.watch(["bash", "-c", "HYDRA_FULL_ERROR=1 PMI_FD=9 sleep 60 & wait"], "--tasks", "--max-silence", "1s")
    assert job.wait() == 124
    line = (job.out / "rerun.txt").read_text()
    assert "HYDRA_FULL_ERROR=1" in line and "PMI_FD" not in line
