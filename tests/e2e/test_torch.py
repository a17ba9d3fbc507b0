"""PyTorch jobs that hang, and their healthy twins."""
import re
import time

import pytest

from harness.cluster import shell
from harness.mpi import OPENMPI4
from harness.reports import observed, parse_report, read_report
from harness.tools import conda, line_of, wait_for
from harness.torch import ENVIRONMENT, assert_blames, free_port, script, torchrun, training

PATIENCE = 3
HANGS = {
    "fewer": ("collective-mismatch", "END_OF_EPOCH"),
    "barrier": ("collective-mismatch", "LONE_BARRIER"),
    "group": ("collective-mismatch", "OTHER_GROUP"),
    "raises": ("rank-exited", "RAISES"),
    "exits": ("rank-exited", None),
    "loader": ("lock", "LOADER"),
    "fifo": ("pipe", "FIFO"),
}


def watch(sandbox, command, *options):
    return sandbox.watch(command, "--patience", f"{PATIENCE}s", *options, env=ENVIRONMENT)


def report_after(job, output):
    """On a busy machine, the start of the ranks may get a notice of its own."""
    job.wait_for_output(output, 150)
    since = time.time()
    path = job.out / "report.json"
    wait_for(lambda: path.exists() and path.stat().st_mtime > since + 1, "a report", 90)
    report = read_report(job.out)
    assert "MPI" not in (job.out / "report.txt").read_text()
    return report


@pytest.mark.parametrize("logs", [False, True], ids=["quiet", "logging"])
@pytest.mark.parametrize("case", HANGS)
def test_the_rank_and_its_line_are_named(sandbox, case, logs):
    # multiprocessing keeps a traceback to itself, and hangdog learns its ranks only once they have lived for a pulse.
    start = "torchrun" if case in ("raises", "exits") else "fork"
    job = watch(sandbox, training(sandbox, start, case, *["--log"] * logs, ranks=2 if start == "torchrun" else 3))
    report = report_after(job, "step 2")
    assert_blames(report, HANGS[case][0], [1], HANGS[case][1])
    waiting = next(group for group in report["groups"] if group["ranks"] in ("0", "0,2"))
    assert waiting["where"]["line"] == line_of("torch/train.py", "BACKWARD") and "backward()" in waiting["doing"]
    assert job.running
    if logs:
        assert observed(report, "only-a-side-thread-writes")["where"]["function"] == "log"
    if case == "loader":
        assert observed(report, "waits-for-loader")["worker"] == 1
    if case == "fewer":
        assert "join()" in report["advice"][1] and "drop_last" in report["advice"][1]


@pytest.mark.alone
def test_the_report_comes_within_ten_seconds_of_the_patience(sandbox):
    """On a busy machine, a slow step lengthens the patience."""
    job = watch(sandbox, training(sandbox, "fork", "barrier", "--log", ranks=3))
    job.wait_for_output("step 2", 150)
    since = time.monotonic()
    assert report_after(job, "step 2")["cause"] == "collective-mismatch"
    assert time.monotonic() - since < PATIENCE + 10


@pytest.mark.parametrize("logs", [False, True], ids=["quiet", "logging"])
def test_a_rank_that_is_stuck_on_a_file(sandbox, mount, logs):
    mount.stall()
    job = watch(sandbox, training(sandbox, "fork", "file", "--path", mount.point / "sample", *["--log"] * logs))
    assert_blames(report_after(job, "step 2"), "file-system", [1], "OPENS")


def test_of_two_ranks_the_one_that_leaves_the_routine_is_blamed(sandbox):
    job = watch(sandbox, training(sandbox, "spawn", "broadcast", "--rank", "0", ranks=2))
    report = report_after(job, "step 2")
    assert_blames(report, "collective-mismatch", [0], "LONE_BROADCAST")
    assert "if rank == 0" in report["advice"][0]


def test_ranks_that_mpirun_starts(sandbox):
    command = [conda("torch") / "bin/python", script(sandbox), "recv", "--ranks", "2", "--store",
               f"tcp://127.0.0.1:{free_port()}"]
    report = report_after(watch(sandbox, [*OPENMPI4.launch(2), *command]), "step 2")
    assert (report["cause"], report["culprits"]["ranks"]) == ("deadlock", [0, 1])


def test_why_sees_through_a_logging_thread(sandbox):
    job = sandbox.start(training(sandbox, "torchrun", "barrier", "--log", ranks=2), env=ENVIRONMENT)
    job.wait_for_output("step 2", 150)
    asked = sandbox.call("why", "--pid", job.pid, "--watch", "3s", "--json")
    assert asked.status == 1
    assert_blames(parse_report(asked.stdout), "collective-mismatch", [1], "LONE_BARRIER")


def test_why_says_what_it_took_for_progress(sandbox):
    job = sandbox.start(training(sandbox, "fork", "none", "--steps", "10000000", ranks=2), env=ENVIRONMENT)
    job.wait_for_output("step 2", 150)
    asked = sandbox.call("why", "--pid", job.pid, "--watch", "2s")
    assert asked.status == 0 and "operations between its ranks" in asked.stdout


def test_torchrun_across_nodes(cluster, sandbox):
    launch = [conda("torch") / "bin/torchrun", "--nnodes", "3", "--rdzv-backend", "c10d", "--rdzv-endpoint", "n1:29400"]
    job = cluster.sbatch(sandbox, "export GLOO_SOCKET_IFNAME=eth0 OMP_NUM_THREADS=1\n"
                         f"hangdog run --patience 3s -- srun {shell([*launch, script(sandbox)])} fewer --log",
                         "-N3", "--ntasks-per-node=1")
    job.wait_for_output("step 4", 180)
    wait_for(lambda: "hangdog: suspect" in job.output.partition("step 4")[2], "a notice", 90)
    report = job.report()
    assert_blames(report, "collective-mismatch", [1], "END_OF_EPOCH")
    assert len(report["culprits"]["hosts"]) == 1


@pytest.mark.parametrize("kind", ["too-few-ranks", "wrong-port", "too-few-nodes"])
def test_a_rendezvous_that_never_fills(sandbox, kind):
    nowhere = f"127.0.0.1:{free_port()}"
    launch = torchrun(2, *["--nnodes", "2", "--node-rank", "0"] * (kind == "too-few-nodes"))
    job = watch(sandbox, [*launch, script(sandbox, "joins.py"), "4", *[f"tcp://{nowhere}"] * (kind == "wrong-port")])
    if kind != "too-few-nodes":
        wait_for(lambda: job.stdout.count("joining") == 2, "both ranks", 150)
    wait_for(lambda: re.search("suspect.* for (2 nodes|4 ranks, and 2)", job.stderr), "a notice")
    report = job.report()
    seen = observed(report, "nodes-missing" if kind == "too-few-nodes" else "ranks-missing")
    assert (report["state"], report["cause"]) == ("suspect", "launch")
    assert (seen["expected"], seen["came"]) == ((2, 1) if kind == "too-few-nodes" else (4, 2))
    assert seen["address"].endswith(nowhere if kind == "wrong-port" else f":{launch[4]}")


def test_the_crash_after_a_time_out_leads_with_the_diagnosis(sandbox):
    job = sandbox.watch(training(sandbox, "fork", "sleeps", "--seconds", "600", "--timeout", "20"),
                        "--patience", "2s", env=ENVIRONMENT)
    assert job.wait(150) == 1
    report = job.report()
    assert (report["state"], report["culprits"]["ranks"]) == ("crashed", [1])
    assert report["where"]["line"] == line_of("torch/train.py", "SLEEPS")


def test_progress_ends_a_job_whose_thread_keeps_logging(sandbox):
    command = training(sandbox, "fork", "fewer", "--log")
    job = watch(sandbox, command, "--progress", r"step (\d+)", "--max-silence", "8s")
    assert (job.wait(150), job.processes()) == (124, [])
    report = job.report()
    assert (report["ground"], report["culprits"]["ranks"]) == ("max-silence", [1])
    assert observed(report, "value-frozen")["value"] == "4"


def test_a_restart_under_torchrun_passes_over_a_checkpoint_that_was_cut_short(sandbox):
    bare = sandbox.start(training(sandbox, "fork", "none", ranks=2), env=ENVIRONMENT)
    assert bare.wait(150) == 0
    command = training(sandbox, "torchrun", "barrier", "--save", ranks=2)
    job = watch(sandbox, command, "--max-silence", "10s", "--on-hang", "restart", "--checkpoint", "step*.pt",
                "--resume", shell(command) + " --resume {checkpoint}")
    assert job.wait(200) == 0
    assert re.findall(r"step (\d)", job.stdout) == list("012345")
    assert re.findall("finished.*", job.stdout) == re.findall("finished.*", bare.stdout)


@pytest.mark.parametrize("case, cause, mark", [
    ("evaluates", "slow", None), ("sleeps", "outside-wait", "SLEEPS"), ("slow-loader", "outside-wait", "SLOW_LOAD"),
    ("probes", "collective-mismatch", "PROBES"), ("saves", None, None), ("join", None, None),
    pytest.param("compiles", "slow", None, marks=pytest.mark.runtimes)])
def test_a_healthy_twin_finishes_and_any_notice_is_true(sandbox, case, cause, mark):
    job = sandbox.watch(training(sandbox, "fork", case, "--rank", "0"), "--patience", "2s", env=ENVIRONMENT)
    assert job.wait(200) == 0 and "finished" in job.stdout
    if (job.out / "report.json").exists():
        report = job.report()
        # On a busy machine, the start is such a silence too.
        if report["cause"] in ("slow", "starved") and cause != "slow":
            assert any(group["culprit"] and group["doing"] == "computing" for group in report["groups"])
        elif report["culprits"]["ranks"] and report["cause"] != "launch":
            assert_blames(report, cause, [0], mark)


@pytest.mark.runtimes
@pytest.mark.parametrize("case", ["fewer", "loader"])
def test_a_release_whose_gloo_keeps_no_flight_record(sandbox, case):
    job = watch(sandbox, training(sandbox, "spawn", case, release="torch2.3"))
    assert_blames(report_after(job, "step 2"), HANGS[case][0], [1], HANGS[case][1])
