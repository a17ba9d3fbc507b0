"""The report folder: whose files are in it, how many are kept, and what is masked there."""
import json
import shutil
from pathlib import Path

import pytest

from harness.tools import PYTHON, ROOT

NAMES = ["report.txt", "report.html", "report.json", "evidence.json", "rerun.txt", "admins.txt", "earlier"]


def explain_into(sandbox, folder):
    job = sandbox.call("explain", shutil.copy(ROOT / "tests/logs/written/launcher.out", sandbox.folder), "--out",
                       folder)
    assert job.status == 0
    return job


@pytest.mark.parametrize("name", NAMES)
def test_a_file_of_the_users_under_a_reports_name_stays(sandbox, name):
    sandbox.start(["sh", "-c", f"mkdir results; echo mine > results/{name}"]).wait()
    job = sandbox.call("run", "--out", "results", "--max-silence", "0.5s", "--", "sleep", "60")
    assert (job.status, (sandbox.folder / "results" / name).read_text()) == (124, "mine\n")
    inside = sandbox.folder / job.stderr.split("the report goes to ")[1].split()[0]
    assert json.loads((inside / "report.json").read_text())["state"] == "hung"
    assert sorted(path.name for path in inside.parent.iterdir()) == sorted([name, inside.name])


def test_a_list_that_the_user_has_edited_is_theirs(sandbox):
    explain_into(sandbox, "saved")
    (sandbox.folder / "saved/rerun.txt").write_text("only this one\n")
    assert "did not write" in explain_into(sandbox, "saved").stderr
    assert (sandbox.folder / "saved/rerun.txt").read_text() == "only this one\n"


def test_earlier_reports_are_bounded_in_number_and_age(sandbox):
    for _ in range(24):
        explain_into(sandbox, "saved")
    earlier = sandbox.folder / "saved/earlier"
    assert sorted(int(path.name) for path in earlier.iterdir()) == list(range(4, 24))
    sandbox.start(["sh", "-c", "touch -d '1 year ago' saved/earlier/*/*; echo mine > saved/earlier/9/notes"]).wait()
    explain_into(sandbox, "saved")
    assert sorted(str(path.relative_to(earlier)) for path in earlier.glob("*/[en]*")) == ["24/evidence.json", "9/notes"]


def test_a_report_that_has_no_folder_goes_to_the_fallback(sandbox):
    job = sandbox.call("run", "--out", "/usr/report", "--max-silence", "0.5s", "--", "sleep", "60")
    elsewhere = Path(job.stderr.split("the report goes to ")[1].split()[0])
    assert (job.status, (elsewhere / "report.json").exists()) == (124, True)
    shutil.rmtree(elsewhere)


LEAKY = """import os, threading
API_KEY = "MADEUP_1"
print("Error: cannot fetch https://me:MADEUP_2@data.invalid/x with", os.environ["SERVICE_TOKEN"], flush=True)
threading.Event().wait()
"""


@pytest.mark.parametrize("command", ["run", "farm", "restart", "why"])
def test_no_secret_is_stored_or_shown(sandbox, command):
    (sandbox.folder / "leaky.py").write_text(LEAKY)
    line = f"{PYTHON} leaky.py --token MADEUP_3 --db=mysql://me:MADEUP_4@db.invalid MADEUP_5"
    script = "echo 1 | xargs -P2 -n1 " if command == "farm" else ""
    job = ["sh", "-c", f"export SERVICE_TOKEN=MADEUP_$((2 * 3)); {script}{line} > log; true"]
    variables = {"DB_PASSWORD": "MADEUP_5", "DATA_PATH": "https://data.invalid/d?sig=MADEUP_7", "LSB_JOBID": "7",
                 "HANGDOG_HOME": "home"}
    if command == "why":
        stuck = sandbox.start(job, env=variables)
        stuck.wait_until_still()
        shown = sandbox.call("why", "--pid", stuck.pid, "--watch", "1s", "--out", "out")
    else:
        shown = sandbox.call("run", "--out", "out", "--patience", "1s", "--retries", "1", "--on-hang",
                             "restart" if command == "restart" else "kill", "--", *job, env=variables)
    assert shown.status in (1, 124) and "leaky.py" in shown.stdout + shown.stderr
    texts = {path.name: path.read_text() for folder in ("out", "home") for path in (sandbox.folder / folder).rglob("*")
             if path.is_file() and "attempt-1" not in path.parts} | {"output": shown.stdout + shown.stderr}
    assert "API_KEY" in texts["report.html"] and "data.invalid" in texts["evidence.json"]
    assert [name for name, text in texts.items() if "MADEUP" in text] == (["rerun.txt"] if command == "farm" else [])
