"""A farm that runs an ended task again has succeeded. One that does not has not, whatever its status."""
import pytest

from harness.tools import PYTHON

# Task 2 hangs as often as $HANGS says. With $SLOW, a try that works lasts long enough to be seen.
TASK = """import os, signal, sys, threading, time
if os.getenv("HANDLER"):
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
for hang in range(int(os.getenv("HANGS", 1)) if sys.argv[1] == "2" else 0):
    if not os.path.exists(f"hang{hang}"):
        open(f"hang{hang}", "w").close()
        threading.Event().wait()
time.sleep(float(os.getenv("SLOW", 0)))
open(f"done{sys.argv[1]}", "w").close()
"""
RUN = f"{PYTHON} task.py"
XARGS = f"xargs -P2 -n1 {RUN}"


@pytest.mark.parametrize("script, status, done", [
    (f"exec parallel --retries 2 {RUN} ::: 1 2", 0, 2),
    (f"HANGS=2 HANDLER=1 parallel --retries=3 {RUN} ::: 1 2 && true", 0, 2),
    (f"HANGS=2 parallel --retries 2 {RUN} ::: 1 2; true", 124, 1),
    (f"HANDLER=1 exec parallel {RUN} ::: 1 2", 124, 1),
    (f"parallel --joblog log {RUN} ::: 1 2 || SLOW=1 parallel --joblog log --retry-failed", 0, 2),
    (f"export SLOW=1; seq 2 | {XARGS} || echo 2 | {XARGS}", 0, 2),
    (f"export SLOW=1; echo 2 2 2 | {XARGS}; true", 124, 1),
    ("export SLOW=1; make -j2 || make -j2", 0, 2),
], ids=["parallel", "twice, with a handler", "out of tries", "no retry", "joblog", "xargs", "twins", "make"])
def test_the_status_tells_whether_the_task_was_made_good(sandbox, script, status, done):
    (sandbox.folder / "task.py").write_text(TASK)
    (sandbox.folder / "Makefile").write_text(f"all: done1 done2\ndone%:\n\t{RUN} $*\n")
    job = sandbox.watch(["bash", "-c", script], "--patience", "1s")
    assert (job.wait(), len(list(sandbox.folder.glob("done?")))) == (status, done)
    assert job.stderr.count("ended task") >= 1


@pytest.mark.parametrize("options, config", [("--memfree 1M --retries 2", ""), ("", "--retries 2")])
def test_parallels_retries_count_wherever_they_are_given(sandbox, options, config):
    (sandbox.folder / "task.py").write_text(TASK)
    (sandbox.folder / "config").write_text(config)
    script = f"HANDLER=1 PARALLEL_HOME=$PWD exec parallel {options} {RUN} ::: 1 2"
    job = sandbox.watch(["bash", "-c", script], "--patience", "1s", "--max-silence", "4s")
    assert (job.wait(), len(list(sandbox.folder.glob("done?")))) == (0, 2)
    assert job.stderr.count("hangdog: ended task 2") == 1
