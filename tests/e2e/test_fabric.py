"""A polling runtime whose network fails, and long transfers over RDMA."""
import time

import pytest

from harness.cluster import NODES, shell
from harness.hardware import EfaPort, Port, SlingshotPort, ports_on
from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.reports import observed

RUN = "hangdog run --patience 4s -- srun --mpi=pmix "
ONE_A_NODE = ("-N3", "--ntasks-per-node=1")


def runtime(build):
    return shell(build("hardware/polling_runtime.c", OPENMPI4))


def assert_blames(job, cause, host):
    assert job.wait() == 124
    report = job.report()
    assert (report["state"], report["cause"], report["culprits"]["hosts"]) == ("hung", cause, [host])
    assert f"on node {host} (job {job.id})" in (job.out / "admins.txt").read_text()
    return report


@pytest.mark.founding
def test_a_polling_runtime_whose_cable_is_cut_loses_that_node(sandbox, build, cluster):
    job = cluster.sbatch(sandbox, RUN + runtime(build), *ONE_A_NODE)
    job.wait_for_output("step 20")
    cluster.control("cut", "n3")
    assert_blames(job, "node-lost", "n3")


@pytest.mark.founding
def test_a_polling_runtime_whose_fabric_fails_is_blamed_on_that_port(sandbox, build, cluster):
    ports, export = ports_on(cluster, sandbox.folder, NODES)
    ports["n1"].count(symbol_error=65535)
    (cable,) = build("mpi/drop_message.c", OPENMPI4, ("-shared", "-fPIC"))
    rank = f"""sh -c 'LD_PRELOAD="$LD_PRELOAD:{cable}" exec {runtime(build)}'"""
    job = cluster.sbatch(sandbox, export + RUN + rank, *ONE_A_NODE)
    job.wait_for_output("step 20")
    ports["n3"].set(state="1: DOWN", phys_state="2: Polling")
    ports["n3"].count(link_downed=1, symbol_error=120)
    (sandbox.folder / "cut").touch()
    report = assert_blames(job, "network", "n3")
    assert report["culprits"]["devices"] == ["mlx5_0 port 1 on n3"]
    assert ("symbol_error", 117) in [(seen.get("counter"), seen.get("rise"))
                                     for seen in observed(report, "bad-port")["seen"]]
    assert observed(report, "error-counter-full")["hosts"] == "n1"


@pytest.mark.parametrize("adapter", [Port, EfaPort, SlingshotPort])
def test_traffic_counts_as_progress_for_as_many_bytes_as_are_at_stake(sandbox, build, adapter):
    port = adapter(sandbox.folder / "sysfs")
    job = sandbox.watch([*OPENMPI4.launch(2), *build("hardware/slow_transfer.c", OPENMPI4)], "--patience", "2s",
                        env={"HANGDOG_SYSFS": str(sandbox.folder / "sysfs")})
    job.wait_for_output("sending")
    # At 600 MB a second, the four gigabytes that hangdog allows for this message last for seven.
    began = time.monotonic()
    while not (job.out / "report.json").exists():
        assert (elapsed := time.monotonic() - began) < 60
        port.has_sent(int(elapsed * 600e6))
        time.sleep(0.02)
    assert elapsed > 7


def test_a_file_systems_traffic_does_not_keep_a_hung_job_alive(sandbox, build):
    port = Port(sandbox.folder / "sysfs")
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "messages.c", OPENMPI4), "both_receive"],
                        env={"HANGDOG_SYSFS": str(sandbox.folder / "sysfs")})
    while job.running:
        assert (elapsed := time.monotonic() - job.started) < 60
        port.count(port_rcv_data=int(elapsed * 10e6))
        time.sleep(0.02)
    assert job.report()["cause"] == "deadlock"


@pytest.mark.parametrize("case, callback", [("hang", None), ("timer", "finish"), ("poll", "ask_the_device")])
def test_an_idle_scheduler_is_ended_unless_it_holds_a_callback(sandbox, build, case, callback):
    program = build("hardware/charm_callbacks.cpp", OPENMPI4, ("-g", "-O1", "-DOMPI_SKIP_MPICXX"))
    job = sandbox.watch([*OPENMPI4.launch(2), *program, case], "--patience", "1s")
    assert job.wait() == (0 if callback else 124)
    assert f"has the callback {callback} waiting" in job.stderr if callback else observed(job.report(), "all-idle")
