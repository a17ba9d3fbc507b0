"""Each way of submitting a Slurm job. scripts/check-slurm runs these on other releases too."""
import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from harness.cluster import ENVIRONMENT, Cluster
from harness.mpi import MPICH5
from harness.tools import PROGRAMS, conda, wait_for

SIX_RANKS = "-N3 --ntasks-per-node=2"


@dataclass(frozen=True)
class Way:
    options: str
    submitter: str = "sbatch"
    launch: str = "srun {0}"


WAYS = {
    "plain": Way(SIX_RANKS),
    "export-none": Way(f"{SIX_RANKS} --export=NONE"),
    "gpus": Way(f"{SIX_RANKS} --gpus=6"),
    "gpus-per-task": Way(f"{SIX_RANKS} -n6 --gpus-per-task=1"),
    "exclusive": Way(f"{SIX_RANKS} --exclusive"),
    "heterogeneous": Way("-N1 -n2 -wn1 --gpus=1 : -N2 --ntasks-per-node=2 -wn[2-3]",
                         launch="srun -n2 {0} : -n4 {0}"),
    "salloc": Way(SIX_RANKS, "salloc"),
    "array": Way(f"{SIX_RANKS} --array=3"),
}


@pytest.fixture
def cluster(sandbox):
    nodes = Cluster(gpus=2)
    nodes.release = tuple(map(int, re.search(r"(\d+)\.(\d+)", nodes.run("srun", "--version").stdout).groups()))
    listing = nodes.run("srun", "--mpi=list")
    nodes.pmi = "pmix" if "pmix" in listing.stdout + listing.stderr else "pmi2"
    yield nodes
    nodes.close()


@pytest.fixture
def ranks(cluster, sandbox, build):
    """A command that sets what the test cluster's MPI needs, since no variable may be exported to it."""
    if cluster.pmi == "pmix":
        source = shutil.copy(PROGRAMS / "mpi/submitted.c", sandbox.folder)
        cluster.run("mpicc.openmpi", "-g", source, "-o", "submitted", cwd=sandbox.folder)
    else:
        shutil.copy(*build("mpi/submitted.c", MPICH5, ("-g", f"-Wl,-rpath,{conda('mpich5')}/lib")), sandbox.folder)
    settings = ENVIRONMENT | {"PMIX_MCA_psec": "native", "OMPI_MCA_btl": "self,tcp", "HOME": sandbox.folder}
    return f"/usr/bin/env {' '.join(f'{name}={value}' for name, value in settings.items())} {sandbox.folder}/submitted"


def submit(cluster, sandbox, way, script):
    """Runs it to its end, and returns its output."""
    (sandbox.folder / "job.sh").write_text(f"#!/bin/bash\nexec >job.log 2>&1\nPATH={sandbox.hangdog.parent}:$PATH\n"
                                           f"export SET_IN_THE_SCRIPT=exported\n{script}\necho over\n")
    (sandbox.folder / "job.sh").chmod(0o755)
    log = sandbox.folder / "job.log"
    log.unlink(missing_ok=True)
    try:
        cluster.run(way.submitter, *way.options.split(), "./job.sh", cwd=sandbox.folder)
        wait_for(lambda: log.exists() and log.read_text().endswith("over\n"), "the end of the job", 120)
    finally:
        print(log.read_text() if log.exists() else "")
    return log.read_text()


def ways_of(cluster):
    """Before 21.08, one step cannot span the components of a heterogeneous job here."""
    if cluster.release >= (21, 8):
        return WAYS
    return WAYS | {"heterogeneous": Way("-N1 -wn1 : -N2 --ntasks-per-node=3 -wn[2-3]",
                                        launch="srun --het-group=1 {0}")}


@pytest.mark.parametrize("name", WAYS)
def test_a_healthy_job_runs_as_it_does_bare_and_a_hang_is_ended(cluster, sandbox, ranks, name):
    way = ways_of(cluster)[name]
    launch = way.launch.replace("srun", f"srun --mpi={cluster.pmi}")
    healthy, hang = launch.format(ranks), launch.format(f"{ranks} hang")
    output = submit(cluster, sandbox, way, f"""{healthy} >bare 2>&1; echo status $?
                    hangdog run -- {healthy} >watched 2>&1; echo status $?
                    hangdog run --out hung -- {hang}; echo status $?""")
    assert re.findall(r"status (\d+)", output) == ["0", "0", "124"]
    bare, watched = (sorted((sandbox.folder / name).read_text().splitlines()) for name in ("bare", "watched"))
    assert watched == bare and sum(line.startswith("rank ") for line in bare) == 6
    report = json.loads((sandbox.folder / "hung/report.json").read_text())
    assert (report["cause"], report["proven"], report["culprits"]["ranks"]) == ("collective-mismatch", True, [1])
    assert report["job"]["hosts"] == "n[1-3]" and report["where"]["file"].endswith("submitted.c")
    assert [line for line in output.splitlines() if line.startswith("hangdog:") and "is deadlocked" not in line] == []


@pytest.mark.alone
def test_the_first_step_starts_at_most_a_second_later(cluster, sandbox):
    for name, way in ways_of(cluster).items():
        step = way.launch.format("/bin/date +%s.%N")
        output = submit(cluster, sandbox, way, "\n".join(
            f"echo times $(date +%s.%N) $({watcher} {step} 2>/dev/null | sort | head -n 1)"
            for watcher in ("", "hangdog run --") * 2))
        delays = [float(started) - float(asked) for asked, started in re.findall(r"times (\S+) (\S+)", output)]
        print(name, "adds", added := min(delays[1::2]) - min(delays[::2]))
        assert added < 1, name


@pytest.mark.parametrize("options", ["--gpus=card:5", "-n6 --gpus-per-task=1", "--gres=gpu:card:2"])
def test_agents_get_all_the_jobs_gpus_where_they_can_share_them(cluster, sandbox, options):
    listing = "for pid in $(pgrep -f 'hangdog agent$'); do grep -z ^SLURM_STEP_GPUS /proc/$pid/environ; done; echo"
    (sandbox.folder / "list.sh").write_text(
        f"[ $(hostname) = n2 ] || exit 0\nuntil pgrep -f 'hangdog agent$'; do sleep 0.1; done\n{listing}\n")
    output = submit(cluster, sandbox, Way(f"-N3 {options}"), "hangdog run -- srun sh list.sh")
    assert set(re.findall(r"SLURM_STEP_GPUS=([\d,]+)", output)) == ({"0,1"} if cluster.release >= (22, 5) else set())


def test_why_sees_all_of_a_heterogeneous_job(cluster, sandbox):
    way = Way("-N1 -wn1 : -N2 -wn[2-3]")
    output = submit(cluster, sandbox, way, """srun --het-group=1 sh -c 'touch begun; sleep 100' &
                    until [ -e begun ]; do sleep 0.1; done
                    hangdog why $SLURM_JOB_ID --watch 1s --json >why.json; kill $!; wait""")
    report = json.loads((sandbox.folder / "why.json").read_text())
    assert (report["job"]["hosts"], report["unseen"]) == ("n[1-3]", []), output
    assert "n[2-3]" in [group["hosts"] for group in report["groups"]]


def test_agents_give_way_where_steps_do_not_overlap(cluster, sandbox):
    (sandbox.folder / "srun").write_text(
        '#!/bin/bash\nfor word; do [[ $word = --over* ]] || words+=("$word"); done\nexec /usr/bin/srun "${words[@]}"\n')
    (sandbox.folder / "srun").chmod(0o755)
    output = submit(cluster, sandbox, Way("-N3 -n3"), """PATH=$PWD:$PATH timeout 60 hangdog run -- \\
                    sh -c 'until squeue -s | grep -q hangdog; do sleep 0.1; done; srun echo ran'; echo status $?""")
    assert output.count("ran\n") == 3 and "status 0" in output


def test_a_healthy_job_that_is_requeued_brings_no_warning_and_no_mail(cluster, sandbox):
    (sandbox.folder / "work.sh").write_text('work() { for step in $(seq $1); do echo > /dev/null; sleep 0.1; done; }\n'
                                            'trap "work 40; exit" TERM; echo running; work 1000\n')
    job = cluster.sbatch(sandbox, f"exec hangdog run --patience 3s --notify 'touch mailed' -- bash -c "
                                  f"{json.dumps('trap : TERM; srun sh work.sh & wait; wait')}", "-N3", "-n3")
    wait_for(lambda: job.output.count("running") == 3, "the ranks")
    cluster.run("scontrol", "requeuehold", job.id)
    wait_for(lambda: "PENDING" in cluster.run("squeue", "-ho%T", "-j", job.id).stdout, "the requeue")
    assert "got SIGTERM" in job.output and "warning" not in job.output
    assert not (sandbox.folder / "mailed").exists()


def test_a_shell_from_srun_pty_watches_every_node(cluster, sandbox):
    with ExitStack() as terminal:
        _, tty = (terminal.enter_context(open(end, "rb")) for end in os.openpty())
        subprocess.run([*cluster.on("head"), "-u", "srun", "--pty", "-N3", "-n3", "sh", "-c",
                        f"[ -t 0 ] && {sandbox.hangdog} check --json >check.json"],
                       env=cluster.environment, cwd=sandbox.folder, stdin=tty, stdout=tty, timeout=60)
    assert [node["host"] for node in json.loads((sandbox.folder / "check.json").read_text())["nodes"]] == [
        "n1", "n2", "n3"]


def test_spare_nodes_leave_a_job_with_gpus_its_share(cluster, sandbox):
    output = submit(cluster, sandbox, Way("-N3 --ntasks-per-node=1 --gpus=card:6"),
                    "hangdog run --spare-nodes 1 -- srun sh -c 'echo has $(hostname) $SLURM_STEP_GPUS'")
    assert sorted(re.findall(r"has (.*)", output)) == ["n1 0,1", "n2 0,1"]


@pytest.mark.parametrize("option", ["--gpus=card:3", "--gres=gpu:card:2", "--gpus-per-task=card:1"])
def test_a_resubmitted_job_asks_for_the_same_gpus(cluster, sandbox, option):
    job = cluster.sbatch(sandbox, "hangdog run --on-hang restart --patience 2s --resubmit -- "
                                  "sh -c 'srun echo running; until [ -e crash ]; do echo >>log; sleep 0.1; done; "
                                  "sleep 3; kill -SEGV $$'", "-N2", "-n2", option)
    wait_for(lambda: job.output.count("running") == 2, "the ranks")
    asked = re.findall(r"TresPer\S+", cluster.run("scontrol", "show", "job", job.id).stdout)
    cluster.control("cut", "n2")
    (sandbox.folder / "crash").touch()
    job.wait_for_output("again as job")
    again = re.search(r"again as job (\d+)", job.output)[1]
    assert re.findall(r"TresPer\S+", cluster.run("scontrol", "show", "job", again).stdout) == asked != []
