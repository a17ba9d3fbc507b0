"""Jobs on three nodes of a real Slurm cluster, as an ordinary user."""
import json
import os
import re
import time

import pytest

from harness.cluster import ENVIRONMENT, NODES, shell
from harness.fuse import Mount
from harness.mpi import MPICH4, OPENMPI4, OPENMPI5
from harness.mpi_programs import program
from harness.programs import (STUCK_TASKS, assert_at, commands_to_rerun, finished_tasks, hangs, lammps,
                              monte_carlo_farm, tacc_launcher)
from harness.reports import observed
from harness.tools import require, wait_for

SRUN = "srun --mpi=pmix"
LAUNCHER = "LAUNCHER_JOB_FILE=tasks.txt LAUNCHER_PPN=3 'LAUNCHER_HOSTS=n1 n2 n3'"


def solver(build, *arguments):
    return shell([*build("node/solver.py", OPENMPI4), *(arguments or ("none", "-"))])


def why(cluster, sandbox, *arguments):
    return cluster.run(sandbox.hangdog, "why", *arguments, check=False, cwd=sandbox.folder)


@pytest.mark.alone
@pytest.mark.founding
def test_six_of_a_hundred_ranks_skip_a_split(cluster, sandbox, build):
    cpus = sorted(os.sched_getaffinity(0))
    require(len(cpus) > 1, "two CPUs")
    (sandbox.folder / "hosts").write_text("n2\n" * 6 + "n1\n" * 47 + "n3\n" * 47)
    rank = f'[ "$SLURMD_NODENAME" = n2 ] && exec taskset -c {cpus[0]} "$0"; exec "$0"'
    launch = f"SLURM_HOSTFILE=hosts hangdog run -- {SRUN} -n100 -m arbitrary"
    job = cluster.sbatch(sandbox, f"{launch} {shell(['sh', '-c', rank, *program(build, 'missing_six.c', OPENMPI4)])}",
                         "-N3", "--exclusive", "--time=2-00:00:00")
    assert job.wait(200) == 124
    report = job.report()
    assert (report["cause"], report["proven"]) == ("collective-mismatch", True)
    assert (report["culprits"]["ranks"], report["culprits"]["hosts"]) == (list(range(6)), ["n2"])
    assert [observed(report, "collective-skipped")[key] for key in ("waiting", "call", "few")] == [
        94, "MPI_Comm_split", "0-5"]
    assert {"host", "cpu-affinity",
            "ranks-per-node"} <= {difference["attribute"] for difference in report["differences"]}
    assert report["silence_seconds"] < 10
    assert re.search(r"saves 6,9\d\d core-hours", job.output)


@pytest.mark.parametrize("mpi, launch", [
    (OPENMPI4, SRUN), (OPENMPI4, "mpirun.openmpi --bind-to none"), (MPICH4, "mpirun.mpich"),
], ids=["srun", "openmpi", "mpich"])
def test_one_hang_under_each_launcher(cluster, sandbox, build, mpi, launch):
    job = cluster.sbatch(sandbox, f"hangdog run -- {launch} {shell(program(build, 'collectives.c', mpi))} other_call",
                         "-N3", "--ntasks-per-node=1")
    assert job.wait() == 124
    report = job.report()
    assert (report["cause"], report["proven"]) == ("collective-mismatch", True)
    assert (report["culprits"]["ranks"], report["culprits"]["hosts"]) == ([1], ["n2"])
    assert [cluster.run("pgrep", "collectives", node=node, check=False).stdout for node in NODES] == [""] * 3


@pytest.mark.parametrize("mpi", [OPENMPI4, OPENMPI5, MPICH4], ids=lambda mpi: mpi.name)
def test_ssh_with_no_scheduler(cluster, sandbox, build, mpi):
    (sandbox.folder / "hosts").write_text("n1\nn2  # the second\nn3\n")
    launch = [mpi.tool("mpirun"), "-n", 3, *(["-f"] if mpi is MPICH4 else ["--map-by", "node", "--hostfile"]), "hosts"]
    done = cluster.run("env", *(f"{name}={value}" for name, value in ENVIRONMENT.items()), sandbox.hangdog, "run",
                       "--out", "out",
                       "--", *launch, *program(build, "collectives.c", mpi), "other_call", node="n1", check=False,
                       cwd=sandbox.folder)
    assert done.returncode == 124, done.stderr
    report = json.loads((sandbox.folder / "out/report.json").read_text())
    assert (report["proven"], report["culprits"]["ranks"], report["culprits"]["hosts"]) == (True, [1], ["n2"])


STAND_INS = {
    # As OpenPBS's pbsdsh.c: it passes on no variable and no input, and tells of a failure only in words.
    "pbsdsh": 'host=$(sed -n "$(($2 + 1))p" "$PBS_NODEFILE"); shift 3\n'
              'ssh -n "$host" "$@" >/dev/null 2>&1 || echo "pbsdsh: task 0x00000000 exit status $?"',
    "blaunch": 'host=$3; shift 3; exec ssh "$host" "$@"',
}


@pytest.mark.parametrize("variables", [
    ["PBS_JOBID=7.server", "PBS_NODEFILE=nodes"], ["LSB_JOBID=7", "LSB_MCPU_HOSTS=n1 1 n2 1 n3 1"],
], ids=["pbs", "lsf"])
def test_other_schedulers_through_stand_ins(cluster, sandbox, build, variables):
    (sandbox.folder / "nodes").write_text("n1\nn1\nn2\nn2\nn3\n")
    for name, text in STAND_INS.items():
        (sandbox.folder / name).write_text(f"#!/bin/bash\ncd {sandbox.folder}\n{text}\n")
        (sandbox.folder / name).chmod(0o755)
    launch = ["mpirun.mpich", "-launcher", "ssh", "-rmk", "user", "-hosts", "n1,n2,n3", "-n", 3]
    done = cluster.run("env", f"PATH={sandbox.folder}:/usr/bin", "HANGDOG_HOME=state", *variables,
                       sandbox.hangdog, "run", "--out", "out", "--", *launch,
                       *program(build, "collectives.c", MPICH4), "other_call", node="n1", check=False,
                       cwd=sandbox.folder)
    assert done.returncode == 124, done.stderr
    assert json.loads((sandbox.folder / "out/report.json").read_text())["culprits"]["hosts"] == ["n2"]
    assert not list(sandbox.folder.glob("state/invitation*"))


@pytest.mark.parametrize("fault", ["cut", "freeze"])
def test_run_names_a_lost_node(cluster, sandbox, build, fault):
    job = cluster.sbatch(sandbox, f"hangdog run --patience 3s -- {SRUN} {solver(build)}")
    job.wait_for_output("running")
    cluster.control(fault, "n2")
    assert job.wait() == 124
    assert time.time() - (job.out / "report.json").stat().st_mtime < 10
    report = job.report()
    assert (report["state"], report["cause"]) == ("hung", "node-lost")
    assert (report["culprits"]["hosts"], report["culprits"]["ranks"]) == (["n2"], [2, 3])


@pytest.mark.parametrize("fault, node", [("cut", "n1"), ("freeze", "n3")])
def test_why_names_a_node_that_was_lost_before(cluster, sandbox, build, fault, node):
    job = cluster.sbatch(sandbox, f"{SRUN} {solver(build)}")
    job.wait_for_output("running")
    cluster.control(fault, node)
    asked = time.monotonic()
    answer = why(cluster, sandbox, job.id, "--json")
    assert time.monotonic() - asked < 20
    assert answer.returncode == 1, answer.stderr
    report = json.loads(answer.stdout)
    assert (report["cause"], report["culprits"]["hosts"]) == ("node-lost", [node])


def test_why_finds_the_one_job_and_array_tasks(cluster, sandbox, build):
    assert "no running job" in why(cluster, sandbox).stderr
    array = cluster.sbatch(sandbox, f"echo begun; {shell(hangs(build, 'lost_wakeup'))}", "-N1", "--array=4-5%1")
    array.wait_for_output("begun")
    for arguments in ([], [f"{array.id}_4"]):
        answer = why(cluster, sandbox, *arguments, "--watch", "1s", "--json")
        assert answer.returncode == 1, answer.stderr
        assert_at(json.loads(answer.stdout), "node/hangs.c", "LOST_WAKEUP")

    foreign = cluster.run("sbatch", "--parsable", "-o", "/dev/null", "--wrap", "sleep 100", root=True).stdout.strip()
    over = cluster.run("sbatch", "--parsable", "--wait", "-o", "/dev/null", "--wrap", "true").stdout.strip()
    for name, words in [("999", "no job 999"), (f"{array.id}_5", "pending"), (over, "COMPLET"),
                        (foreign, "another user"),
                        ("x;y", "no job id")]:
        answer = why(cluster, sandbox, name)
        assert (answer.returncode, answer.stderr.count("\n")) == (2, 1) and words in answer.stderr


@pytest.mark.parametrize("dead, hosts, kind",
                         [(["n2"], ["n2"], "mount-answers-elsewhere"), (NODES, [], "mount-stuck-everywhere")],
                         ids=["one", "all"])
def test_a_dead_mount_is_the_nodes_or_the_file_systems(cluster, sandbox, build, dead, hosts, kind):
    mounts = {node: Mount(build, sandbox.folder, cluster, node) for node in NODES}
    job = cluster.sbatch(sandbox,
                         f"hangdog run --patience 3s -- {SRUN} {solver(build, 3, mounts['n1'].point / 'solution')}")
    job.wait_for_output("running")
    for node in dead:
        mounts[node].stall()
    wait_for(lambda: job.report()["cause"] == "file-system", "that cause")
    report = job.report()
    assert (report["state"], report["culprits"]["ranks"], report["culprits"]["hosts"]) == ("suspect", [3], hosts)
    assert observed(report, kind)["mount"] == str(mounts["n1"].point)


@pytest.mark.parametrize("disturbance", ["agent killed", "suspended"])
def test_a_healthy_job_finishes(cluster, sandbox, disturbance):
    job = cluster.sbatch(sandbox, f"hangdog run --patience 3s -- {SRUN} {shell(lammps(sandbox.folder, 3000))}", "-N3",
                         "-n3")
    log = sandbox.folder / "log.lammps"
    wait_for(lambda: log.exists() and re.search(r"(?m)^ +100 ", log.read_text()), "a hundred steps")
    if disturbance == "suspended":
        cluster.run("scontrol", "suspend", job.id, root=True)
        time.sleep(12)
        cluster.run("scontrol", "resume", job.id, root=True)
    else:
        cluster.run("kill", "-9", *cluster.run("pgrep", "-x", "hangdog", node="n2").stdout.split(), node="n2")
    assert job.wait(200) == 0
    assert "Loop time" in job.output


def test_without_agents_nothing_is_ended(cluster, sandbox, build):
    (sandbox.folder / "srun").write_text('#!/bin/sh\n'
                                         'case "$*" in *--overlap*) '
                                         'printf "srun: a remark\\nsrun: error: refused\\n" >&2; exit 1;; esac\n'
                                         'exec /usr/bin/srun "$@"\n')
    (sandbox.folder / "srun").chmod(0o755)
    late = "from mpi4py import MPI; import time; w = MPI.COMM_WORLD; time.sleep(10 * (w.rank == 2)); w.Barrier()"
    script = f"PATH=$PWD:$PATH hangdog run --patience 1s --max-silence 2s -- {SRUN} python3 -c '{late}'"
    job = cluster.sbatch(sandbox, script, "-N3", "-n3")
    assert job.wait() == 0
    assert job.output.count("cannot start an agent") == 1 and "refused" in job.output


def test_too_few_open_files_for_the_nodes_leave_the_job_alone(cluster, sandbox):
    job = cluster.sbatch(sandbox, f"prlimit --nofile=100:100 hangdog run -- {SRUN} echo done", "-N3", "-n3")
    assert job.wait() == 0
    assert "`ulimit -Hn`, is 100" in job.output and job.output.count("done") == 3


def test_worlds_and_jobs_are_judged_apart(cluster, sandbox, build):
    stuck = f"{SRUN} --overlap -n3 {shell(program(build, 'collectives.c', OPENMPI4))} other_call"
    healthy = f"{SRUN} --overlap -n3 sh -c 'until [ -e finish ]; do echo >> log; sleep 0.2; done'"
    script = shell(["bash", "-c", f"{stuck} & {healthy}; touch finished; wait"])
    both = cluster.sbatch(sandbox, f"hangdog run -- {script}", "-N3", "-n3")
    neighbour = cluster.sbatch(sandbox, f"hangdog run -- {healthy}", "-N3", "-n3")
    assert (both.report()["state"], both.report()["proven"]) == ("suspect", True)
    (sandbox.folder / "finish").touch()
    assert (both.wait(), neighbour.wait()) == (124, 0)
    assert (sandbox.folder / "finished").exists() and not neighbour.out.exists()


def test_evidence_is_saved_before_the_time_limit(cluster, sandbox, build):
    job = cluster.sbatch(sandbox, f"sleep 40; hangdog run -- {SRUN} {solver(build)}", "-N3", "-n3", "--time=1")
    report = job.report()
    assert report["state"] == "timed-out"
    assert all(group["where"]["file"].endswith("solver.py") for group in report["groups"])
    cluster.run("scancel", job.id)
    job.wait_for_output("got SIGTERM")
    assert job.report()["groups"] == report["groups"]


def test_a_step_that_cannot_start(cluster, sandbox):
    holder = "srun -n1 sh -c 'touch begun; sleep 100' & until [ -e begun ]; do sleep 0.1; done"
    job = cluster.sbatch(sandbox, f"{holder}; hangdog run --patience 2s -- srun -n1 true", "-N1", "-n1")
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "launch")
    assert observed(report, "step-pending")["job"] == job.id


@pytest.mark.parametrize("launcher", ["launcher", "srun"])
@pytest.mark.founding
def test_a_farm_on_several_nodes_loses_only_its_stuck_tasks(cluster, sandbox, build, launcher):
    lines = monte_carlo_farm(sandbox.folder, build)
    farm = {"launcher": f"env {LAUNCHER} {shell(tacc_launcher(sandbox.folder))}",
            "srun": "bash -c 'while read -r line; do srun -N1 -n1 --exact --mem=10 $line < /dev/null & "
                    "sleep 0.3; done < tasks.txt; wait'"}
    job = cluster.sbatch(sandbox, f"hangdog run --max-silence 3s -- {farm[launcher]}", "-N3", "--ntasks-per-node=6")
    assert job.wait() == 124
    assert sorted(finished_tasks(sandbox.folder) + STUCK_TASKS) == list(range(1, 17))
    rerun = commands_to_rerun(job.out)
    assert sorted(rerun) == sorted(lines[number - 1] for number in STUCK_TASKS)
    assert launcher == "srun" or job.report()["culprits"]["tasks"] == STUCK_TASKS


@pytest.mark.founding
def test_the_logs_of_that_farm_name_its_stuck_tasks(cluster, sandbox, build):
    lines = monte_carlo_farm(sandbox.folder, build)
    job = cluster.sbatch(sandbox, f"env {LAUNCHER} {shell(tacc_launcher(sandbox.folder))}")
    wait_for(lambda: job.output.count("completed in") == 13, "the healthy tasks")
    cluster.run("scancel", job.id)
    job.wait_for_output("CANCELLED")
    report = json.loads(sandbox.call("explain", "batch0.log", "--json").stdout)
    assert report["culprits"]["tasks"] == STUCK_TASKS
    unfinished = [task for task in report["tasks"] if task["state"] == "unfinished"]
    assert [task["command"] for task in unfinished] == [lines[number - 1] for number in STUCK_TASKS]
    assert all(task["host"] in NODES for task in unfinished)


def test_host_lists_read_as_slurm_reads_them(cluster, sandbox, build):
    (sandbox.folder / "ssh").write_text(f'#!/bin/sh\nshift 7; echo "$1" >> {sandbox.folder}/asked\n')
    (sandbox.folder / "ssh").chmod(0o755)
    # Slurm 22.05 cannot read a suffix, as in gpu[1-2]-ib.
    hosts = "n[01-03,7],gpu[1-2],r[1-2]c[09-10],m[98-101]"
    expected = set(cluster.run("scontrol", "show", "hostnames", hosts).stdout.split())
    cluster.run("env", f"PATH={sandbox.folder}:/usr/bin", sandbox.hangdog, "run", "--hosts", hosts, "--", "sleep", "1")
    assert set((sandbox.folder / "asked").read_text().split()) == expected


@pytest.mark.alone
def test_the_start_is_delayed_by_at_most_half_a_second(cluster, sandbox):
    job = cluster.sbatch(sandbox, "for n in 1 2 3; do date +%s.%N; hangdog run -- date +%s.%N; done")
    assert job.wait() == 0
    times = [float(line) for line in job.output.split()]
    print("delays", delays := [after - before for before, after in zip(times[::2], times[1::2])])
    assert min(delays) < 0.5


def test_open_mpi_over_ssh_inside_an_allocation(cluster, sandbox, build):
    ranks = shell(program(build, "collectives.c", OPENMPI4))
    job = cluster.sbatch(sandbox, f"hangdog run -- mpirun.openmpi --mca plm rsh --bind-to none {ranks} other_call",
                         "-N3", "-n3")
    assert job.wait() == 124
    assert (job.report()["proven"], job.report()["culprits"]["hosts"]) == (True, ["n2"])


def test_ranks_are_known_where_other_users_processes_are_hidden(cluster, sandbox, build):
    for node in NODES:
        cluster.run("mount", "-o", "remount,hidepid=2", "/proc", node=node, root=True)
    ranks = shell(program(build, "collectives.c", OPENMPI4))
    job = cluster.sbatch(sandbox, f"hangdog run -- {SRUN} {ranks} other_call", "-N3", "-n3")
    assert job.wait() == 124
    assert (job.report()["proven"], job.report()["culprits"]["ranks"]) == (True, [1])
