"""What holds a moving job back. A share of time means something only on idle cores, so most of these run alone."""
import os
import re
import subprocess

import pytest

from harness import torch
from harness.browser import open_report
from harness.cluster import shell
from harness.fuse import Mount
from harness.hardware import Gpus
from harness.mpi import MPICH4, OPENMPI4
from harness.mpi_programs import program
from harness.programs import MemoryLimit, assert_at
from harness.reports import observed, parse_report, read_report
from harness.sandbox import USER_ID
from harness.tools import BUILD, PYTHON, line_of, require, wait_for

CPUS = sorted(os.sched_getaffinity(0))
SOURCE = "mpi/uneven.c"


@pytest.fixture
def start(sandbox, build):
    """Two ranks, each on the CPU that `cpus` gives it."""
    def started(*arguments, cpus=(0, 1), recorder=False, mpi=OPENMPI4):
        require(len(CPUS) > 1, "two CPUs")
        pin = ('set -- $0 "$@"; cpu=$1; [ ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} = 0 ] || cpu=$2; shift 2; '
               'exec taskset -c $cpu "$@"')
        command = [*mpi.launch(2), "sh", "-c", pin, " ".join(str(CPUS[cpu]) for cpu in cpus),
                   *program(build, "uneven.c", mpi), *arguments]
        job = sandbox.watch(command) if recorder else sandbox.start(command)
        job.wait_for_output("running")
        return job
    return started


def why(sandbox, job, *options, watch="2s", **more):
    answer = sandbox.call("why", "--pid", job.pid, "--watch", watch, "--json", *options, **more)
    report = parse_report(answer.stdout)
    assert (answer.status, report["state"], report["cause"], job.running) == (0, "moving", None, True)
    return report


def held(report):
    return report["held_back"] and (report["held_back"]["by"], report["held_back"]["ranks"])


@pytest.mark.alone
@pytest.mark.parametrize("recorder, mpi", [(True, OPENMPI4), (False, MPICH4)], ids=["recorded", "by-stacks"])
def test_the_rank_with_more_work_is_named_at_its_line(sandbox, start, recorder, mpi):
    report = why(sandbox, start("works", recorder=recorder, mpi=mpi), "--out", "saved")
    assert held(report) == ("imbalance", [1]) and 0.7 < report["held_back"]["waiting"] <= 1
    assert_at(report["held_back"], SOURCE, "CHEMISTRY")
    assert re.search(r"Rank 0 spends \d+% of its time waiting for rank 1, which is in chemistry \(uneven.c:\d+\)",
                     report["summary"])
    assert "waiting in MPI_Barrier" in report["groups"][0]["doing"]
    assert read_report(sandbox.folder / "saved") == report
    assert parse_report(sandbox.call("explain", "saved", "--json").stdout) == report


@pytest.mark.alone
@pytest.mark.parametrize("deed, most", [("even", "computing"), ("talks", "waiting")])
def test_nothing_holds_a_balanced_job_back(sandbox, start, deed, most):
    report = why(sandbox, start(deed))
    assert report["held_back"] is None and "Nothing holds it back" in report["summary"]
    assert observed(report, "where-time-goes")["shares"][0]["use"] == most


@pytest.mark.alone
def test_ranks_that_are_pinned_to_one_cpu(sandbox, start):
    report = why(sandbox, start("even", cpus=(0, 0)))
    assert held(report) == ("shared-cpus", [0, 1]) and "--bind-to core" in report["advice"][0]


@pytest.mark.alone
def test_another_program_on_a_ranks_cpu(sandbox, start):
    job = start("even", recorder=True)
    rivals = [sandbox.start(["taskset", "-c", CPUS[0], "sha1sum", "/dev/zero"]).pid for _ in range(2)]
    report = why(sandbox, job)
    assert held(report) == ("shared-cpus", [0]) and observed(report, "rival-takes-cpus")["pid"] in rivals


@pytest.mark.alone
def test_threads_on_one_cpu_and_the_advice_for_them(sandbox):
    def run(threads):
        code = ("import hashlib, os, threading\n"
                "def work():\n    while True: hashlib.sha1(b'x' * 10**7); os.write(1, b'.')\n"
                "for _ in range(int(os.environ['OMP_NUM_THREADS']) - 1): threading.Thread(target=work).start()\nwork()")
        job = sandbox.start(["taskset", "-c", CPUS[0], PYTHON, "-c", code],
                            env={"OMP_NUM_THREADS": threads})
        job.wait_for_output("..")
        report = why(sandbox, job)
        job.end()
        return report
    crowded = run("4")
    assert held(crowded) == ("shared-cpus", []) and observed(crowded, "threads-share-cpus")["threads"] == 4
    assert run(re.search(r"OMP_NUM_THREADS=(\d+)", crowded["advice"][0])[1])["held_back"] is None


@pytest.mark.alone
def test_a_rank_that_writes_to_a_slow_mount(sandbox, build, start):
    mount = Mount(build, sandbox.folder, milliseconds=20)
    try:
        report = why(sandbox, start("writes", 0, mount.point / "state"))
    finally:
        mount.close()
    assert held(report) == ("file-system", [1])
    assert [observed(report, "slowed-by-files")[key] for key in ("path", "mount")] == [
        f"{mount.point}/state", str(mount.point)]
    assert_at(report["held_back"], SOURCE, "SAVES")


@pytest.mark.alone
def test_a_throttled_node(sandbox, build, cluster):
    job = cluster.sbatch(sandbox, f"srun --mpi=pmix {shell(program(build, 'uneven.c', OPENMPI4))} even", "-N2", "-n2")
    job.wait_for_output("running")
    cluster.control("throttle", "n2", "30")
    report = parse_report(cluster.run(sandbox.hangdog, "why", job.id, "--watch", "3s", "--json").stdout)
    assert (held(report), report["held_back"]["hosts"]) == (("slow-node", [1]), ["n2"])
    assert report["advice"][0].endswith("sbatch --exclude=n2")


@pytest.mark.alone
def test_a_serial_job_that_pages(sandbox):
    limit = MemoryLimit(f"hangdog-test-{os.getpid()}", 40)
    code = ("import mmap, os, random\nwith open('table', 'wb+') as file:\n"
            "    for _ in range(160): file.write(b'x' * 2**20); os.fsync(file.fileno())\n"
            "    table = mmap.mmap(file.fileno(), 0); table.madvise(mmap.MADV_RANDOM)\n"
            "    while True: print(sum(table[random.randrange(len(table))] for _ in range(500)), flush=True)")
    try:
        job = sandbox.start(limit.around([PYTHON, "-c", code], USER_ID), user=0)
        job.wait_for_output("\n")
        assert held(why(sandbox, job)) == ("memory", [])
    finally:
        job.end()
        wait_for(lambda: not (limit.folder / "cgroup.procs").read_text(), "the group to empty")
        limit.folder.rmdir()


@pytest.mark.alone
def test_a_pytorch_rank_with_more_work(sandbox):
    job = sandbox.start(torch.training(sandbox, "fork", "augments", "--always", "--steps", 10**6, ranks=2),
                        env=torch.ENVIRONMENT)
    job.wait_for_output("step 9")
    report = why(sandbox, job)
    assert held(report) == ("imbalance", [1])
    assert report["held_back"]["where"]["line"] == line_of("torch/train.py", "# AUGMENTS")


@pytest.mark.alone
def test_a_job_that_slows_down_gets_one_report_and_runs_on(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(2), *program(build, "uneven.c", OPENMPI4), "sleeps", 3], "--patience", "2s",
                        "--notify", 'echo "$HANGDOG_STATE $HANGDOG_SUMMARY" >> told; :')
    job.wait_for_output("Left running")
    report = job.report()
    assert (report["state"], held(report)) == ("moving", ("imbalance", [1]))
    assert observed(report, "rate-fell")["to"] < 1 / 3
    assert_at(report["held_back"], SOURCE, "SLEEPS")
    assert (sandbox.folder / "told").read_text() == f"moving {report['summary']}\n" and job.running


@pytest.mark.alone
def test_a_script_of_short_commands_is_not_asleep(sandbox):
    job = sandbox.start(["bash", "-c", "while :; do head -c 20M /dev/zero | sha1sum; done"])
    assert "computing" in [share["use"] for share in observed(why(sandbox, job), "where-time-goes")["shares"]]


def test_a_throttled_gpu_is_named_and_a_capped_one_is_not(sandbox, build):
    gpus = Gpus(build, sandbox.folder)
    gpus.set(0, "hot")
    gpus.set(1, "hot", "overheated")
    job = sandbox.start([*OPENMPI4.launch(2), *build("hardware/flow.py", OPENMPI4), 2], env=gpus.environment)
    job.wait_for_output("step 10")
    report = why(sandbox, job, watch="4s", env=gpus.environment)
    assert held(report) == ("gpu", [1]) and observed(report, "gpu-throttled")["too_hot"]


def test_the_picture_of_10000_ranks_keeps_the_slow_one_in_view(tmp_path):
    subprocess.run([BUILD / "tests/unit/sample_report", "slow", tmp_path, "text"], check=True)
    picture = open_report(tmp_path / "report.html")["time"]
    assert "rank 7777◀ holds it back" in picture and "-9999" in picture and picture.count("rank") < 40
