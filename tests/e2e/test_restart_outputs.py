"""After a restart, no result holds two attempts' output for the same steps."""
import gzip
import re

import pytest

from harness.cluster import shell
from harness.tools import PYTHON

# Crashes after the steps in $CRASHES, once each. With $SAVES it has a checkpoint every 3 steps.
TABLE = """import os, random, signal, sys, time
saves = os.getenv("SAVES")
first = int(open("state").read()) if saves and os.path.exists("state") else 0
def write(text):
    if len(sys.argv) < 2:
        return print(text, flush=True)
    with open(sys.argv[1], "a") as file:
        print(text, file=file)
write("step,value")
for step in range(first, 9):
    write(os.getenv("ROW", "{step},{square}").format(step=step, square=step * step, noise=random.random(),
                                                     name="abcdefghi"[step]))
    if saves and step % 3 == 2:
        with open("state", "w") as file:
            file.write(str(step + 1))
    if str(step) in os.getenv("CRASHES", "4") and not os.path.exists(f"crashed{step}"):
        open(f"crashed{step}", "w").close()
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGSEGV)
"""
WHOLE = "step,value\n" + "".join(f"{step},{step * step}\n" for step in range(9))
STARTS = {"begins again": "", "resumes by itself": "SAVES=1", "twice": "SAVES=1 CRASHES=47",
          "at once": "SAVES=1 CRASHES=5"}


@pytest.fixture
def run(sandbox):
    """Runs a script in which WATCH is hangdog and TABLE the program. Gives hangdog's status and the file `result`."""
    (sandbox.folder / "table.py").write_text(TABLE)

    def run(script, *options):
        watch = shell([sandbox.hangdog, "run", "--out", "out", "--on-hang", "restart", *options, "--"])
        script = script.replace("WATCH", watch).replace("TABLE", f"{PYTHON} table.py")
        status = sandbox.start(["bash", "-c", f"set -o pipefail; ulimit -c 0; {script}"]).wait()
        assert (sandbox.folder / "out").exists(), "there was no restart"
        return status, (sandbox.folder / "result").read_text()
    return run


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("line", ["TABLE > result", "TABLE | cat > result", "TABLE result"])
def test_each_step_is_there_once(run, start, line):
    assert run(f"{STARTS[start]} WATCH {line}") == (0, WHOLE)


@pytest.mark.parametrize("line", ["TABLE >> result", "TABLE result", "sh -c 'TABLE >&5' 5>> result"])
def test_what_was_there_before_the_job_stays(sandbox, run, line):
    assert run(f"CRASHES= TABLE > result; WATCH {line}") == (0, WHOLE * 2)
    assert (sandbox.folder / "out/attempt-all/result").read_text().count("step") == 3


@pytest.mark.parametrize("target", ["> result 2>&1", "2>&1 | cat > result"])
def test_a_log_keeps_the_verdict_and_what_others_write(run, target):
    status, log = run(f"(echo before; WATCH sh -c 'TABLE || kill -SEGV $$'; echo after) {target}")
    lines = re.findall(r"(?m)^(?:\d,\d+|step,value|before|after)$", log)
    assert (status, lines) == (0, ["before", *WHOLE.split(), "after"])
    assert "crashed" in log and "restarting, attempt 2" in log


@pytest.mark.parametrize("start", ["", "SAVES=1"])
@pytest.mark.parametrize("target", ["> result", "| cat > result"])
def test_steps_are_known_by_their_numbers_where_the_values_differ(run, start, target):
    status, result = run(f"{start} ROW='{{step}},{{noise}}' WATCH TABLE {target}")
    assert (status, [row.split(",")[0] for row in result.split()]) == (0, ["step", *"012345678"])


def test_rows_with_names_are_resumed_by_a_command(run):
    status, result = run("export SAVES=1 ROW={name}; WATCH TABLE > result", "--checkpoint", "state", "--resume",
                         f"{PYTHON} table.py")
    assert (status, result.split()) == (0, ["step,value", *"abcdefghi"])


@pytest.mark.parametrize("target, status, rows", [("> result", 0, 10), ("| cat > result", 124, 16)])
def test_rows_that_never_come_again_go_from_a_file_and_spoil_a_pipe(run, target, status, rows):
    got, result = run(f"ROW={{noise}} WATCH TABLE {target}")
    assert (got, len(result.split())) == (status, rows)


def test_a_result_that_was_made_from_doubled_steps_is_no_success(run):
    assert run("WATCH sh -c 'TABLE result || kill -SEGV $$; wc -l result > count; sleep 0.2'") == (124, WHOLE)


def test_a_file_that_is_written_anew_is_left_as_it_is(run):
    script = "exec > result; sleep 0.2; seq 3; mkdir tried || exec seq 3; sleep 0.3; kill -SEGV $$"
    assert run(f"WATCH sh -c '{script}'") == (0, "1\n2\n3\n" * 2)


def test_a_script_may_count_its_attempts_in_a_file(run):
    script = "echo again >> result; sleep 0.3; [ $(wc -l < result) = 2 ] || kill -SEGV $$"
    assert run(f"WATCH sh -c '{script}'") == (0, "again\n" * 2)


@pytest.mark.parametrize("target", ["> packed", "| cat > packed"])
def test_binary_output(sandbox, run, target):
    script = "seq 9999 | gzip > whole; mkdir tried || exec cat whole; head -c 999 whole; sleep 0.3; kill -SEGV $$"
    assert run(f"touch result; WATCH sh -c '{script}' {target}")[0] == 0
    assert len(gzip.decompress((sandbox.folder / "packed").read_bytes()).split()) == 9999


def test_a_job_still_learns_that_its_reader_has_gone(sandbox):
    script = f"{sandbox.hangdog} run --on-hang restart -- yes | head -n 1; echo ${{PIPESTATUS[0]}}"
    job = sandbox.start(["bash", "-c", script])
    assert (job.wait(), job.stdout) == (0, "y\n141\n")
