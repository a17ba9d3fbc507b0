"""Output and traffic that are no progress, and the same that are."""
import pytest

from harness.reports import observed, parse_report
from harness.tools import line_of

SOURCE = "runtimes/chatter.py"


def test_a_heartbeat_hides_no_wait_and_max_silence_leaves_it_be(sandbox, build):
    job = sandbox.watch([*build(SOURCE), "heartbeat"], "--patience", "2s", "--max-silence", "2s")
    report = job.report()
    assert (report["state"], report["cause"], report["where"]["line"]) == ("suspect", "lock", line_of(SOURCE, "WAITS"))
    assert observed(report, "only-a-side-thread-writes")["where"]["file"].endswith("chatter.py")
    job.wait_for_output("heartbeat 40")
    assert job.running and "--progress" in job.stderr and "moving again" not in job.stderr


def test_a_timer_that_sets_itself_again_is_chatter_too(sandbox, build):
    report = sandbox.watch([*build(SOURCE), "timer"], "--patience", "2s").report(30)
    assert (report["state"], report["where"]["line"]) == ("suspect", line_of(SOURCE, "WAITS"))


def test_the_advised_pattern_ends_it_and_the_frozen_value_is_named(sandbox, build):
    job = sandbox.watch([*build(SOURCE), "heartbeat"], "--progress", r"step (\d+)", "--max-silence", "3s")
    assert job.wait() == 124
    frozen = observed(job.report(), "value-frozen")
    assert frozen["value"] == "2" and frozen["since"] >= 3


@pytest.mark.parametrize("asked", [False, True], ids=["run", "why"])
def test_output_that_only_repeats_itself_is_quoted(sandbox, build, asked):
    command = [*build(SOURCE), "repeats"]
    if asked:
        job = sandbox.start(command)
        job.wait_for_output("opening the next file\nnothing there\n" * 10)
        report = parse_report(sandbox.call("why", "--pid", job.pid, "--watch", "2s", "--json").stdout)
    else:
        report = sandbox.watch(command, "--patience", "2s").report()
    assert (report["state"], report["cause"]) == ("suspect", "endless-loop")
    assert sorted(observed(report, "output-repeats")["lines"]) == ["nothing there", "opening the next file"]


@pytest.mark.parametrize("case", ["works-beside-a-heartbeat", "thread-is-the-work", "counts", "dots",
                                  "repeats-and-saves", "thread-drains-a-queue"])
def test_a_healthy_writer_gets_no_notice(sandbox, build, case):
    job = sandbox.watch([*build(SOURCE), case, "6"], "--patience", "2s", "--max-silence", "3s")
    assert (job.wait(), job.stdout.endswith("finished\n"), job.stderr) == (0, True, "")


def test_max_silence_does_not_end_a_job_that_repeats_itself(sandbox, build):
    job = sandbox.watch([*build(SOURCE), "repeats", "6"], "--patience", "1s", "--max-silence", "2s")
    assert (job.wait(), job.stdout.endswith("finished\n")) == (0, True)
