"""--on-hang restart: on one node, and around a bad node of the Slurm cluster."""
import json
import os
import re
import signal
import time

import pytest

from harness.cluster import shell
from harness.mpi import OPENMPI4
from harness.programs import gromacs, hangs, lammps
from harness.tools import wait_for

RESTART = ["--on-hang", "restart", "--patience", "1s"]


def stepper(sandbox, build, fault, *options):
    command = [*build("node/stepper.py"), fault]
    return sandbox.watch(command, *RESTART, "--checkpoint", "*.chk", "--resume", f"{shell(command)} {{checkpoint}}",
                         *options)


def starts(job):
    return [int(step) for step in re.findall(r"from (\d+)\n", job.stdout)]


@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_it_resumes_from_the_last_closed_checkpoint(sandbox, build, fault):
    job = stepper(sandbox, build, fault)
    assert (job.wait(), starts(job)) == (0, [0, 10])
    assert "10.chk" in " ".join(job.report()["checkpoints"])
    history = json.loads(sandbox.call("history", "--json").stdout)
    assert (history["runs"], history["failures"], history["suspects"]) == (2, 1, [])


def test_retries_count_attempts_without_a_newer_checkpoint(sandbox, build):
    job = stepper(sandbox, build, "crash!", "--retries", "2")
    assert job.wait() == 128 + signal.SIGSEGV
    assert starts(job) == [0, 10, 10]


def test_an_error_exit_is_not_retried(sandbox, build):
    job = stepper(sandbox, build, "error")
    assert (job.wait(), starts(job)) == (3, [0])


def test_a_proven_bug_is_retried_once(sandbox, build):
    job = sandbox.watch(hangs(build, "mutex_cycle"), *RESTART)
    assert (job.wait(), job.stderr.count("restarting, attempt")) == (124, 1)
    assert "beginning" in job.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_causes_no_restart(sandbox, number):
    job = sandbox.watch(["bash", "-c", "trap 'kill -SEGV $$' INT TERM; echo begun; sleep 100 & wait"], *RESTART)
    job.wait_for_output("begun")
    os.kill(job.pid, number)
    assert (job.wait(), job.stdout) == (-signal.SIGSEGV, "begun\n")


@pytest.mark.parametrize("options", [["--resume", "./solver {checkpoint}"], ["--spare-nodes", "1"], ["--resubmit"]])
def test_what_cannot_work_is_refused_at_the_start(sandbox, options):
    job = sandbox.call("run", *RESTART, *options, "--", "touch", "ran")
    assert (job.status, job.stderr.count("\n")) == (125, 1)
    assert not (sandbox.folder / "ran").exists()


def test_lammps_resumes_and_reaches_its_last_step(sandbox):
    command = lammps(sandbox.folder, 2000)
    script = sandbox.folder / "in.melt"
    script.write_text(script.read_text().replace("run 2000", "restart 200 melt.*.restart\nrun 2000"))
    (sandbox.folder / "in.resume").write_text("read_restart ${file}\nfix 1 all nve\nthermo 100\nrun 2000 upto\n")
    launch = OPENMPI4.launch(2)
    job = sandbox.watch([*launch, *command], "--on-hang", "restart", "--max-silence", "3s",
                        "--resume", f"{shell(launch)} lmp -in in.resume -var file {{checkpoint}}")
    wait_for((sandbox.folder / "melt.400.restart").exists, "a checkpoint")
    os.kill(job.pid_of_rank(1), signal.SIGSTOP)
    job.wait_for_output("restarting")
    assert time.time() - (job.out / "report.json").stat().st_mtime < 5
    assert job.wait() == 0
    steps = re.findall(r"(?m)^ +(\d+) ", job.stdout)
    assert (steps.count("0"), steps[-1]) == (1, "2000")


@pytest.mark.alone
@pytest.mark.timeout(400)
def test_gromacs_survives_three_faults_bit_for_bit(cluster, sandbox):
    command = f"srun --mpi=pmix {shell(gromacs(sandbox, 6000))} -cpt 0.01"
    assert cluster.sbatch(sandbox, f"{command} -deffnm bare -s topol.tpr", "-N2", "-n2").wait() == 0
    job = cluster.sbatch(sandbox, f"hangdog run --on-hang restart --max-silence 5s --spare-nodes 1 -- {command}",
                         "-N3", "--ntasks-per-node=1", "--no-kill")
    checkpoint = sandbox.folder / "state.cpt"

    def strike(attempt, *signal_option):
        wait_for(lambda: job.output.count("restarting") == attempt, "the next attempt", 90)
        for _ in range(2):
            seen = time.time()
            wait_for(lambda: checkpoint.exists() and checkpoint.stat().st_mtime > seen, "a new checkpoint")
        if signal_option:
            cluster.run("kill", *signal_option, *cluster.run("pgrep", "gmx_mpi", node="n2").stdout.split(), node="n2")
    strike(0, "-STOP")
    time.sleep(0.5)
    os.truncate(checkpoint, 1000)
    strike(1, "-SEGV")
    strike(2)
    cluster.control("freeze", "n2")
    assert job.wait(200) == 0
    assert "state_prev.cpt" in job.output and "leaving out node n2" in job.output
    assert (sandbox.folder / "confout.gro").read_text() == (sandbox.folder / "bare.gro").read_text()
    history = cluster.run("env", f"HANGDOG_HOME={sandbox.folder}/state", sandbox.hangdog, "history", "--exclude-list")
    assert history.stdout == "n2\n"


RANK = """
import os, socket, time
from mpi4py import MPI
print("on", socket.gethostname(), "of", MPI.COMM_WORLD.size, flush=True)
second_attempt = os.path.exists("struck")
while not second_attempt:
    MPI.COMM_WORLD.Barrier()
    time.sleep(0.02)
"""


@pytest.mark.parametrize("launch, options", [
    ("mpirun.openmpi --bind-to none", ["-N3"]), ("srun --mpi=pmix", ["-N3"]), ("srun --mpi=pmix", ["-N2"]),
], ids=["spare under mpirun", "spare under srun", "resubmit"])
def test_the_next_attempt_avoids_a_lost_node(cluster, sandbox, launch, options):
    (sandbox.folder / "rank.py").write_text(RANK)
    way_out = "--spare-nodes 1" if options == ["-N3"] else "--resubmit"
    job = cluster.sbatch(sandbox,
                         f"hangdog run --on-hang restart --patience 3s {way_out} -- sh -c '{launch} python3 rank.py'",
                         *options, "--ntasks-per-node=1")
    job.wait_for_output("on n1 of 2")
    job.wait_for_output("on n2 of 2")
    (sandbox.folder / "struck").touch()
    cluster.control("cut", "n2")
    assert job.wait() == 0 or "again as job" in job.output
    wait_for(lambda: "on n3 of 2" in job.output
             or any("on n3 of 2" in log.read_text() for log in sandbox.folder.glob("slurm-*.out")),
             "the next attempt")
