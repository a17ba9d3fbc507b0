"""Other scheduler jobs that are submitted from inside the watched one, and inherit its mark."""
import pytest

from harness.cluster import Cluster, shell
from harness.tools import wait_for

WORK = "until [ -e finish ]; do echo working; sleep 0.1; done; echo $0 >> finished"
# The second keeps only the mark, and the third is an orphan too.
OTHER_JOB = f"""#!/bin/bash
sh -c '{WORK}' plain &
env -i HANGDOG_MARK=$HANGDOG_MARK sh -c '{WORK}' cleared &
(env -i HANGDOG_MARK=$HANGDOG_MARK sh -c '{WORK}' orphan &)
touch started
until [ "$(wc -l < finished)" = 3 ]; do sleep 0.1; done 2> /dev/null
"""
HANG = "until [ -e started ]; do echo waiting; sleep 0.1; done; exec sleep 600"


@pytest.fixture
def other_job(sandbox):
    path = sandbox.folder / "other.sh"
    path.write_text(OTHER_JOB)
    path.chmod(0o755)
    return path


def assert_the_other_job_finishes(sandbox):
    (sandbox.folder / "finish").touch()
    finished = sandbox.folder / "finished"
    wait_for(lambda: finished.exists() and len(finished.read_text().split()) == 3, "the other job's end", 20)


@pytest.mark.parametrize("inside_a_job", [True, False])
def test_a_slurm_job_on_the_same_node(cluster, sandbox, other_job, inside_a_job):
    watch = [sandbox.hangdog, "run", "--max-silence", "2s", "--", "sh", "-c", f"sbatch -w n1 {other_job}; {HANG}"]
    if inside_a_job:
        status = cluster.sbatch(sandbox, shell(watch), "-w", "n1", "--array=1").wait(40)
    else:
        status = cluster.run(*watch, node="n1", check=False, cwd=sandbox.folder, timeout=40).returncode
    assert status == 124
    assert_the_other_job_finishes(sandbox)


def test_the_components_of_a_heterogeneous_job_are_one_job(sandbox):
    # Only the backfill scheduler starts such a job.
    cluster = Cluster("SchedulerParameters=batch_sched_delay=0,bf_interval=1")
    try:
        work = "for n in $(seq 50); do echo $n > count; sleep 0.1; done; echo done; exec sleep 600"
        watch = ["hangdog", "run", "--max-silence", "3s", "--", "srun", "--het-group=1", "sh", "-c", work]
        job = cluster.sbatch(sandbox, shell(watch), "-N3", ":", "-N1")
        assert job.wait() == 124
        assert "done\n" in job.output
    finally:
        cluster.close()


@pytest.mark.parametrize("variable", ["PBS_JOBID", "LSB_JOBID"])
def test_jobs_of_other_schedulers(sandbox, other_job, variable):
    job = sandbox.watch(["sh", "-c", f"echo $HANGDOG_MARK; {HANG}"], "--max-silence", "2s", env={variable: "7"})
    job.wait_for_output("waiting")
    mark = {"HANGDOG_MARK": job.stdout.split()[0]}
    sandbox.start([other_job], env=mark | {variable: "8"})
    own_task = sandbox.start(["sleep", "600"], env=mark | {variable: "7"})
    assert job.wait(40) == 124
    assert own_task.wait(5) < 0
    assert_the_other_job_finishes(sandbox)


def test_a_descendant_that_sets_the_variable_by_hand_is_a_member(sandbox):
    work = "for n in $(seq 40); do echo $n; sleep 0.1; done; exec sleep 600"
    job = sandbox.watch(["sh", "-c", f"(SLURM_JOB_ID=8 sh -c '{work}' &); SLURM_JOB_ID=9 sleep 600"],
                        "--max-silence", "2s")
    assert (job.wait(), job.stdout.split()[-1], job.processes()) == (124, "40", [])
