"""Other scheduler jobs that are submitted from inside the watched one, and inherit its mark."""
import pytest

from harness.cluster import shell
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
    variables = {"SLURM_JOB_ID": "7", "SLURM_JOB_ID_HET_GROUP_0": "7", "SLURM_JOB_ID_HET_GROUP_1": "8"}
    job = sandbox.watch(["sh", "-c", "echo $HANGDOG_MARK; until [ -e started ]; do echo waiting; sleep 0.1; done; "
                         "exec sleep 600"], "--max-silence", "2s", env=variables)
    job.wait_for_output("waiting")
    component = sandbox.start(["sh", "-c", "touch started; exec sleep 600"],
                              env={"HANGDOG_MARK": job.stdout.split()[0], "SLURM_JOB_ID": "8"})
    assert job.wait(40) == 124
    assert component.wait(5) < 0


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
