"""A real Slurm cluster of three nodes, in namespaces of this machine (tests/cluster)."""
import os
import shlex
import shutil
import subprocess

from . import mpi
from .reports import read_report
from .tools import ROOT, require, wait_for

SCRIPT = str(ROOT / "tests" / "cluster")
NODES = ["n1", "n2", "n3"]
ENVIRONMENT = mpi.ENVIRONMENT | {
    "OMPI_MCA_btl_tcp_if_include": "eth0", "OMPI_MCA_oob_tcp_if_include": "eth0", "PMIX_MCA_gds": "hash",
    "UCX_TLS": "self,sm,tcp", "UCX_NET_DEVICES": "eth0", "FI_TCP_IFACE": "eth0",
    # Slurm 22.05's other algorithm lets ranks out of MPI_Init while a slow node is still in its first fence. A rank of
    # Open MPI 4 that gets a message there crashes.
    "SLURM_PMIX_FENCE": "ring",
}


def shell(command):
    return shlex.join(str(word) for word in command)


class BatchJob:
    """A script under sbatch. `hangdog` is on its PATH, and reports go to `out` unless it says otherwise."""

    def __init__(self, cluster, sandbox, script, options):
        name = f"batch{len(cluster.jobs)}"
        self.cluster = cluster
        self.out, self._log, self._status = (sandbox.folder / f"{name}.{kind}" for kind in ("report", "log", "status"))
        variables = ENVIRONMENT | {"HANGDOG_OUT": self.out, "HANGDOG_HOME": sandbox.folder / "state",
                                   "PATH": f"{sandbox.hangdog.parent}:/usr/bin:/bin"}
        exports = "".join(f"export {key}={shlex.quote(str(value))}\n" for key, value in variables.items())
        path = sandbox.folder / f"{name}.sh"
        path.write_text(f"#!/bin/bash\n{exports}{script}\necho $? > {self._status}\n")
        self.id = cluster.run("sbatch", "--parsable", "-o", self._log, *options, path,
                              cwd=sandbox.folder).stdout.strip()

    @property
    def output(self):
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    @property
    def running(self):
        return not (self._status.exists() and self._status.read_text())

    def wait(self, timeout=120):
        """The status of the script's last command."""
        wait_for(lambda: not self.running, "the end of the batch job", timeout)
        return int(self._status.read_text())

    def wait_for_output(self, text, timeout=90):
        wait_for(lambda: text in self.output, f"{text!r} in the output", timeout)

    def report(self, timeout=90):
        path = self.out / "report.json"
        wait_for(lambda: not self.running or path.exists(), "a report", timeout)
        assert path.exists(), f"no report\n{self.output}"
        return read_report(self.out)


class Cluster:
    def __init__(self, *settings, gpus=0, accounting=False):
        """`settings` are more lines for slurm.conf. With CLUSTER_SYSTEM set, it runs that root's Slurm."""
        require(os.geteuid() == 0 and shutil.which("slurmctld"), "root and Slurm, for the test cluster")
        self.environment = os.environ | {"CLUSTER_NAME": f"t{os.getpid()}", "CLUSTER_GPUS": str(gpus),
                                         "CLUSTER_SSH": "" if os.environ.get("CLUSTER_SYSTEM") else "1",
                                         "CLUSTER_SACCT": "1" if accounting else "",
                                         "CLUSTER_CONF": "\n".join(["KillWait=5", *settings])}
        self.jobs = []
        self.control("up")

    def control(self, *words):
        """`cut`, `heal`, `freeze`, `thaw` or `throttle`, and a node."""
        subprocess.run([SCRIPT, *words], env=self.environment, cwd="/", check=True, timeout=120)

    def on(self, node):
        """The start of a command that runs there as root. It needs `self.environment`."""
        return [SCRIPT, "exec", "-n", node]

    def run(self, *command, node="head", root=False, check=True, cwd="/", timeout=120):
        """Runs a command to its end, by default on the login node as the ordinary user."""
        done = subprocess.run([*self.on(node), *([] if root else ["-u"]), *map(str, command)], env=self.environment,
                              cwd=cwd,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def sbatch(self, sandbox, script, *options):
        """By default on all three nodes."""
        self.jobs.append(BatchJob(self, sandbox, script, options or ("-N3", "--ntasks-per-node=2")))
        return self.jobs[-1]

    def close(self):
        for job in self.jobs:
            print(f"--- job {job.id}\n{job.output[-8000:]}")
        self.control("down")
