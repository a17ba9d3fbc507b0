"""Secrets in forms that no mask lists. They are made up, and the commands that hold them are never run."""
import json

import pytest

from harness.cluster import shell
from harness.mpi import OPENMPI4
from harness.tools import PYTHON

HANG = shell([PYTHON, "-c", "import queue; queue.Queue().get()"])
NEVER_RUN = """lftp -u me,MADEUPlftp1 localhost
smbclient //localhost/s -U me%MADEUPsmb1; zip -P madeup1 out.zip; echo madeup2 | kinit
tool configure set aws_secret_access_key madeup3; curl https://chat.invalid/bot1:MADEUPbot1/send
export STORE=abc/def/MADEUPtail"""
WORDS = ["inputs/case7.dat", "me,MADEUPword1", "-pMADEUP", "abc/def/MADEUPtail"]
JOBS = {
    "script": ["bash", "-lc", f"{HANG} inputs/case7.dat && exit; exit\n{NEVER_RUN}"],
    "perl": ["perl", "-e", 'pipe R,W; <R>; $p="madeup"; # inputs/case7.dat x/MADEUPtail'],
    "title": ["perl", "-e", '$0="w MADEUPx1/MADEUPx2"; pipe R,W; <R>', "inputs/case7.dat"],
    "words": [PYTHON, "-Bc", "import queue; queue.Queue().get()", *WORDS],
    "ranks": [*OPENMPI4.launch(2), PYTHON, "-c", "import queue; queue.Queue().get()", *WORDS],
    "farm": ["sh", "-c", f"seq 3 | xargs -P3 -n1 {HANG} {shell(WORDS)}"],
    "suspects": ["sh", "-c", f"seq 3 | xargs -P3 -n1 sh -c 'sleep 3; true' {shell(WORDS)}"],
}


def leaks(sandbox, *printed):
    texts = {path.name: path.read_text() for folder in ("out", "home") for path in (sandbox.folder / folder).rglob("*")
             if path.is_file() and path.name != "rerun.txt"} | dict(enumerate(printed))
    return [name for name, text in texts.items() if "madeup" in text.lower()]


@pytest.mark.parametrize("job, options", [*((job, []) for job in JOBS),
                                          ("script", ["--on-hang", "restart", "--retries", "1"])])
def test_run_shows_and_stores_no_secret(sandbox, job, options):
    (sandbox.folder / "inputs").mkdir()
    shown = sandbox.call("run", "--out", "out", "--patience", "1s", "--notify", "env > out/told; true", *options, "--",
                         *JOBS[job], env={"HANGDOG_HOME": "home", "LSB_JOBID": "7"})
    assert shown.status == (0 if job == "suspects" else 124)
    assert "inputs/case7.dat" in (sandbox.folder / "out/report.json").read_text()
    assert "HANGDOG_SUMMARY" in (sandbox.folder / "out/told").read_text()
    assert leaks(sandbox, shown.stderr) == []
    if job == "farm":
        assert "MADEUPword1" in (sandbox.folder / "out/rerun.txt").read_text()


def test_why_shows_and_stores_no_secret(sandbox):
    stuck = sandbox.start(JOBS["script"])
    stuck.wait_until_still()
    shown = sandbox.call("why", "--pid", stuck.pid, "--watch", "1s", "--out", "out", "--json")
    assert (shown.status, json.loads(shown.stdout)["job"]["command"][:2]) == (1, ["bash", "-lc"])
    assert leaks(sandbox, shown.stdout, shown.stderr) == []


def test_a_command_that_cannot_run(sandbox):
    shown = sandbox.call("run", "--", "lftp -u me,MADEUP1 x/MADEUPtail", env={"HANGDOG_HOME": "home"})
    assert (shown.status, leaks(sandbox, shown.stderr)) == (127, [])


def test_status_filters_a_jobs_name(cluster, sandbox):
    names = {"Fe2O3_xK9_run": "Fe2O3_xK9_run", "up -P madeup": "up -P ***", "hf_MADEUPMADEUPMADEUP": "***"}
    for name in names:
        cluster.run("sbatch", "--hold", "-J", name, "--wrap", "true", cwd=sandbox.folder)
    ids = cluster.run("squeue", "-h", "-o", "%i").stdout.split()
    answer = cluster.run(sandbox.hangdog, "status", "--json", *ids, check=False, cwd=sandbox.folder)
    assert {job["name"] for job in json.loads(answer.stdout)["jobs"]} == set(names.values())
