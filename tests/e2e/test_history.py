"""`hangdog history` on imported jobs."""
import json
import random
import time

import pytest

HEADER = "NodeList|JobID|JobName|State|ExitCode|End"


def days_ago(days):
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - days * 86400))


def jobs(bad_node, age=1):
    """150 jobs on 64 of 400 nodes each, which fail in all three ways."""
    dice = random.Random(1)
    rows = []
    for job in range(150):
        nodes = sorted(dice.sample(range(400), 64))
        hosts = f"n[{','.join(f'{node:03}' for node in nodes)}]"
        failed = dice.random() < (0.7 if bad_node in nodes else 0.05)
        state, step = dice.choice([("TIMEOUT", "0:15"), ("NODE_FAIL", "0:0"), ("FAILED", "0:11")])
        if not failed:
            state, step = "COMPLETED", "0:0"
        rows += [f"{hosts}|{job}|a|b|{state}|0:0|{days_ago(age)}", f"{hosts}|{job}.0|namd|X|{step}|{days_ago(age)}"]
    return rows


def imported(sandbox, rows, *options, header=HEADER):
    (sandbox.folder / "sacct.txt").write_text("\r\n".join([header, *rows]))
    return sandbox.call("history", "--import", "sacct.txt", *options)


def history(sandbox, *options):
    done = sandbox.call("history", "--json", *options)
    assert done.status == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.founding
def test_the_node_that_the_failures_share(sandbox):
    assert "n017" in imported(sandbox, jobs(17)).stdout
    assert "150 known already" in imported(sandbox, jobs(17)).stderr
    found = history(sandbox)
    assert found["runs"] == 150 and [suspect["host"] for suspect in found["suspects"]] == ["n017"]
    assert sandbox.call("history", "--exclude-list").stdout == "n017\n"


@pytest.mark.founding
def test_failures_that_share_no_node(sandbox):
    assert "share no node" in imported(sandbox, jobs(None)).stdout
    assert sandbox.call("history", "--exclude-list").stdout == ""


def test_a_job_name_with_a_line_break(sandbox):
    done = imported(sandbox, [f"n5|1|two\nlines|NODE_FAIL|0:0|{days_ago(1)}", f"n6|2|b|COMPLETED|0:0|{days_ago(1)}"])
    assert done.status == 0 and history(sandbox)["runs"] == 2


def test_evidence_expires(sandbox):
    assert "150 older than 30 days" in imported(sandbox, jobs(17, age=40)).stderr
    imported(sandbox, jobs(17, age=40), "--expire", "60d")
    assert history(sandbox)["suspects"] == []
    assert len(history(sandbox, "--expire", "60d")["suspects"]) == 1


def test_a_damaged_record_is_skipped_and_named(sandbox):
    imported(sandbox, [f"n5|1|a|NODE_FAIL|0:0|{days_ago(1)}", "None assigned|2|a|CANCELLED by 7|0:0|None"])
    (sandbox.folder / ".local/state/hangdog/history/torn.run").write_text("hangdog-run 1\njob 9\nhosts n")
    done = sandbox.call("history", "--exclude-list")
    assert (done.status, done.stdout) == (0, "n5\n")
    assert "torn.run: it is cut short" in done.stderr


@pytest.mark.parametrize("header, row, complaint", [
    ("JobID|State", "1|TIMEOUT", "no column NodeList"),
    ("JobID     State   NodeList", "1   TIMEOUT  n[1-+", "without -P"),
    (HEADER, "n1|1|a|TIMEOUT|0:0|01/02/25", 'line 2: the time "01/02/25"'),
    (HEADER, "n[1-|1|a|TIMEOUT|0:0|Unknown", "no list of nodes"),
])
def test_a_wrong_import_says_why(sandbox, header, row, complaint):
    done = imported(sandbox, [row], header=header)
    assert done.status == 2 and "sacct.txt" in done.stderr and complaint in done.stderr


def test_an_empty_history(sandbox):
    assert history(sandbox)["suspects"] == []
    assert "No runs are recorded" in sandbox.call("history").stdout


@pytest.mark.parametrize("code, outcome, words", [
    ("139:0", "crashed", "died of SIGSEGV"), ("11:0", "crashed", "most likely died of SIGSEGV"),
    ("0:11", "crashed", "died of SIGSEGV"), ("7:0", "error", "exited"), ("0:53", "error", "output file")])
def test_exit_codes_as_sacct_shows_them(sandbox, code, outcome, words):
    now = time.strftime("%FT%T")
    (sandbox.folder / "rows").write_text("JobID|JobName|State|ExitCode|End|NodeList\n" + "".join(
        f"{name}|job|FAILED|{code}|{now}|n1\n" for name in ("7", "7.batch")))
    assert words in json.loads(sandbox.call("explain", "--json", "rows").stdout)["summary"]
    sandbox.call("history", "--import", "rows", env={"HANGDOG_HOME": "home"})
    assert f"outcome {outcome}\n" in "".join(
        path.read_text() for path in (sandbox.folder / "home").rglob("*") if path.is_file())
