"""What needs a kernel of its own: Yama, NFS, soft-RoCE, a core with no tick. scripts/check-kernel runs these."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.programs import assert_at, hangs
from harness.reports import observed, parse_report
from harness.tools import require, wait_for

pytestmark = pytest.mark.guest


def as_root(script):
    subprocess.run(["sh", "-ec", script], check=True, timeout=120)


@pytest.fixture(autouse=True)
def yama():
    """As on Ubuntu, but for perf_event_open, which is allowed as on most clusters."""
    require(os.environ.get("IN_GUEST"), "the guest of scripts/check-kernel")
    Path("/proc/sys/kernel/yama/ptrace_scope").write_text("1")
    Path("/proc/sys/kernel/perf_event_paranoid").write_text("2")


def why(sandbox, job, until=lambda report: report["state"] != "moving" and report["cause"] != "launch"):
    def ask():
        report = parse_report(sandbox.call("why", "--pid", job.pid, "--watch", "2s", "--json").stdout)
        return until(report) and report
    return wait_for(ask, "the answer", 90)


def launch(ranks):
    """With the parts of MPI left out that open a rank to every process's ptrace."""
    return [*OPENMPI4.launch(ranks), "--mca", "btl", "self,vader", "--mca", "btl_vader_single_copy_mechanism", "none",
            "--mca", "osc", "^ucx"]


def mismatch(build):
    return [*launch(3), *program(build, "collectives.c", OPENMPI4), "other_call"]


def test_run_sees_all_under_yama(sandbox, build):
    job = sandbox.watch(mismatch(build))
    assert job.wait(180) == 124
    report = job.report()
    assert (report["cause"], report["proven"], report["culprits"]["ranks"]) == ("collective-mismatch", True, [1])
    assert report["where"]["file"].endswith("collectives.c") and report["unseen"] == []

    job = sandbox.watch(hangs(build, "lost_wakeup"), "--patience", "4s")
    assert job.wait(180) == 124
    assert_at(job.report(), "node/hangs.c", "LOST_WAKEUP")


def test_why_names_the_rank_and_its_call_under_yama(sandbox, build):
    job = sandbox.start(mismatch(build))
    report = why(sandbox, job, lambda report: report["cause"] == "collective-mismatch")
    assert (report["state"], report["culprits"]["ranks"]) == ("suspect", [1])
    assert report["where"]["file"].endswith("collectives.c")
    (missing,) = report["unseen"]
    assert "ptrace_scope=1" in missing and "sleeping threads" in missing

    Path("/proc/sys/kernel/perf_event_paranoid").write_text("3")
    assert "perf_event_paranoid" in " ".join(why(sandbox, job, bool)["unseen"])


def test_why_sees_that_a_silent_job_leaves_its_calls_under_yama(sandbox, build):
    job = sandbox.start([*launch(2), *build("mpi/steady.c", OPENMPI4)])
    job.wait_for_output("running", 120)
    for _ in range(3):
        report = why(sandbox, job, bool)
        assert report["state"] == "moving" and "ptrace_scope=1" in " ".join(report["unseen"])


@pytest.mark.parametrize("case, cause", [("lost_wakeup", "lock"), ("mutex_cycle", "lock"), ("full_pipe", "pipe"),
                                         ("own_file_lock", "lock")])
def test_why_names_the_wait_of_a_sleeper_under_yama(sandbox, build, case, cause):
    report = why(sandbox, sandbox.start([*hangs(build, case), sandbox.folder / "data"]))
    assert (report["state"], report["cause"], report["proven"]) == ("suspect", cause, False)
    assert report["culprits"]["pids"]
    assert report["culprits"]["paths"] == ([str(sandbox.folder / "data")] if case == "own_file_lock" else [])


def test_why_finds_the_line_of_a_loop_under_yama(sandbox, build):
    report = why(sandbox, sandbox.start(hangs(build, "fixed_point")), lambda report: report["groups"][0]["where"])
    assert report["groups"][0]["where"]["function"] == "fixed_point"


def test_a_thread_on_a_core_with_no_tick_is_not_starved(sandbox, build):
    assert Path("/sys/devices/system/cpu/nohz_full").read_text() == "1\n"
    job = sandbox.watch(["taskset", "-c", "1", *hangs(build, "never_converges")], "--patience", "3s",
                        preexec_fn=lambda: os.sched_setaffinity(0, {0}))
    assert job.report(120)["cause"] in ("endless-loop", "slow")


class NfsMount:
    """Hard, and served by this kernel."""

    def __init__(self, folder):
        self.point = folder / "scratch"
        as_root("""modprobe -a nfsd nfsv4; mount --mkdir -t tmpfs -o mode=1777 served /run/served
                    mountpoint -q /proc/fs/nfsd || mount -t nfsd nfsd /proc/fs/nfsd
                    mountpoint -q /var/lib/nfs || mount -t tmpfs state /var/lib/nfs; touch /var/lib/nfs/etab
                    mkdir -p /var/lib/nfs/v4recovery
                    exportfs -i -o rw,sync,fsid=0,no_subtree_check,insecure 127.0.0.1:/run/served""")
        self._mountd = subprocess.Popen(["rpc.mountd", "--foreground", "-N", "2", "-N", "3"], stderr=subprocess.DEVNULL)
        self.serve()
        as_root(f"mount --mkdir -t nfs4 -o hard,timeo=20 127.0.0.1:/ {self.point}")

    @staticmethod
    def serve():
        as_root("rpc.nfsd -N 3 --grace-time 10 --lease-time 10 2")

    @staticmethod
    def stop():
        as_root("rpc.nfsd 0")

    def close(self):
        as_root(f"umount --force --lazy --no-canonicalize {self.point}; rpc.nfsd 0; umount --lazy /run/served")
        self._mountd.kill()
        self._mountd.wait()


@pytest.fixture
def nfs(sandbox):
    mount = NfsMount(sandbox.folder)
    yield mount
    mount.close()


def check(sandbox):
    done = sandbox.call("check", "--json", timeout=40)
    return done.status, [(problem["probe"], problem["observation"]) for problem in json.loads(done.stdout)["problems"]]


def test_a_hard_nfs_mount_whose_server_stops(sandbox, build, nfs):
    assert check(sandbox) == (0, [])
    watched, bare = (start([*hangs(build, "writes"), nfs.point / name]) for name, start in (
        ("watched", lambda command: sandbox.watch(command, "--patience", "20s")), ("bare", sandbox.start)))
    wait_for(lambda: all((Path("/run/served") / name).exists() for name in ("watched", "bare")), "the files", 120)
    nfs.stop()

    status, [(probe, seen)] = check(sandbox)
    assert (status, probe, seen["path"], seen["trouble"]) == (1, "folder", str(nfs.point), [{"kind": "no-answer"}])
    for report in (why(sandbox, bare), watched.report(120)):
        assert (report["state"], report["cause"]) == ("suspect", "file-system")
        assert [observed(report, "on-mount")[key] for key in ("mount", "type")] == [str(nfs.point), "nfs4"]
    assert report["culprits"]["paths"] == [str(nfs.point / "watched")]

    nfs.serve()
    watched.wait_for_output("moving again", 180)


def test_a_soft_roce_port_that_goes_down(sandbox):
    as_root("""modprobe -a rdma_rxe veth; ip link add roce0 type veth peer name roce1
               ip address add 10.78.0.1/24 dev roce0; ip link set roce1 up; ip link set roce0 up
               rdma link add rxe0 type rxe netdev roce0""")
    state = Path("/sys/class/infiniband/rxe0/ports/1/state")
    try:
        wait_for(lambda: "ACTIVE" in state.read_text(), "the port")
        assert check(sandbox) == (0, [])
        job = sandbox.watch(["sleep", "600"], "--patience", "15s")
        wait_for(lambda: "@hangdog-" in Path("/proc/net/unix").read_text(), "the agent")
        as_root("ip link set roce0 down")
        wait_for(lambda: "DOWN" in state.read_text(), "the port's end")
        status, [(probe, seen)] = check(sandbox)
        assert (status, probe, seen["kind"], seen["port"]) == (1, "fabric", "used-port-down", "rxe0 port 1")
        job.report(120)
        (node,) = json.loads((job.out / "evidence.json").read_text())["evidence"]["nodes"]
        assert [(port["was_up"], port["up"]) for port in node["hardware"]["ports"] if "rxe0" in port["name"]] == [
            (True, False)]
    finally:
        as_root("rdma link delete rxe0; ip link delete roce0")
