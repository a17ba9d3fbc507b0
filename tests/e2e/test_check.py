"""`hangdog check`, on the test cluster."""
import json
import re

import pytest

from harness.cluster import NODES
from harness.fuse import Mount
from harness.hardware import ports_on


def check(cluster, sandbox, before=lambda: None, prelude=""):
    """Calls `before` once the job has its nodes, and returns the status and findings of the check after that."""
    script = f"{prelude}echo ready; until [ -e go ]; do sleep 0.05; done; hangdog check --json > check.json"
    job = cluster.sbatch(sandbox, script, "-N3")
    job.wait_for_output("ready")
    before()
    (sandbox.folder / "go").touch()
    status = job.wait()
    found = json.loads((sandbox.folder / "check.json").read_text())
    return status, found["exclude"], [(problem["probe"], problem["observation"]) for problem in found["problems"]]


def test_a_healthy_cluster_is_never_blamed(sandbox, cluster):
    job = cluster.sbatch(sandbox, "for run in {1..20}; do hangdog check; echo status $?; done", "-N3")
    job.wait(200)
    assert re.findall(r"status (\d+)", job.output) == ["0"] * 20
    assert job.output.count("found nothing wrong with nodes n[1-3]") == 20


def test_a_dead_mount(sandbox, build, cluster):
    mount = Mount(build, sandbox.folder, cluster, "n2")
    try:
        status, exclude, [(probe, seen)] = check(cluster, sandbox, mount.stall, f"export SCRATCH={mount.point}\n")
    finally:
        mount.close()
    assert (status, exclude, probe) == (1, "n2", "folder")
    assert (seen["path"], seen["trouble"]) == (str(mount.point), [{"kind": "no-answer"}])


def test_a_frozen_node(sandbox, cluster):
    status, exclude, [(probe, _)] = check(cluster, sandbox, lambda: cluster.control("freeze", "n3"))
    assert (status, exclude, probe) == (1, "n3", "answer")


@pytest.mark.alone
def test_a_starved_node(sandbox, cluster):
    # Whatever Slurm starts there from now on shares one CPU with another user's work.
    def crowd():
        cluster.run("sh", "-c", 'cpu=$(taskset -cp $$ | grep -o "[0-9]*$"); taskset -acp $cpu $(pidof slurmd); '
                    "for hog in $(seq 24); do setsid taskset -c $cpu timeout 60 yes >/dev/null 2>&1 & done",
                    node="n2", root=True)
    status, exclude, problems = check(cluster, sandbox, crowd)
    assert (status, exclude) == (1, "n2") and any(seen["kind"] == "short-of-cpu" for _, seen in problems)


def test_left_over_processes_a_full_shm_and_a_slow_link(sandbox, cluster):
    ports, export = ports_on(cluster, sandbox.folder, NODES)
    ports["n3"].set(rate="25 Gb/sec (1X EDR)")
    cluster.run("sh", "-c", "SLURM_JOB_ID=77 setsid timeout 60 yes >/dev/null 2>&1 &", node="n2")
    cluster.run("sh", "-c", "mount -o remount,size=1m /dev/shm && fallocate -l 1m /dev/shm/junk", node="n1", root=True)
    status, exclude, problems = check(cluster, sandbox, prelude=export)
    assert (status, exclude, [probe for probe, _ in problems]) == (1, "n[1-3]", ["shm", "strays", "fabric"])
    assert "77" in [stray["job"] for stray in problems[1][1]["processes"]]
    assert (problems[2][1]["gigabits"], problems[2][1]["usual"]) == (25, 100)
