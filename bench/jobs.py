"""What all measurements share: the real programs, and starting and ending them."""
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
HANGDOG = str(BUILD / "bin" / "hangdog")
CONDA = Path(os.environ.get("HANGDOG_TEST_CONDA", "/opt/hangdog-test"))
PROGRAMS = ["lammps", "gromacs", "hpcc"]
CLUSTER = str(ROOT / "tests/cluster")
ON_CLUSTER = {"CLUSTER_NAME": f"bench{os.getpid()}"}
OVER_TCP = ["OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp", "PMIX_MCA_gds=hash", "OMP_NUM_THREADS=1"]
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo", "OMP_NUM_THREADS": "1",
    "HANGDOG_HOME": str(BUILD / "bench-state"),
}


def row(what: str, figure: str, beside: str = "") -> None:
    print(f"| {what} | {figure} | {beside} |", flush=True)


def mpirun(ranks: int) -> list[str]:
    return ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n", str(ranks),
            "--mca", "mpi_yield_when_idle", "1"]


def compiled(source: str, name: str, *flags: str) -> str:
    target = BUILD / "bench" / name
    subprocess.run(["mpicc.openmpi", "-g", "-O1", ROOT / source, "-o", target, *flags], check=True)
    return str(target)


def output_of(command: list[str], folder: Path, **variables: str) -> str:
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT | variables, check=True, text=True, timeout=1800,
                          stdin=subprocess.DEVNULL, capture_output=True).stdout


def prepare(program: str, folder: Path, ranks: int, size: int) -> list[str]:
    """Writes its input. At `size` 1 it runs for a few seconds."""
    if program == "lammps":
        (folder / "in.melt").write_text("\n".join([
            "units lj", "lattice fcc 0.8442", "region box block 0 10 0 10 0 10", "create_box 1 box",
            "create_atoms 1 box", "mass 1 1.0", "velocity all create 3.0 87287", "pair_style lj/cut 2.5",
            "pair_coeff 1 1 1.0 1.0", "fix 1 all nve", "thermo 200", f"run {2500 * size}", ""]))
        return ["lmp", "-in", "in.melt"]
    if program == "gromacs":
        (folder / "md.mdp").write_text(f"nsteps={1500 * size}\ndt=0.001\ngen-vel=yes\ntcoupl=v-rescale\n"
                                       "tc-grps=System\ntau-t=0.1\nref-t=300\ngen-seed=1\nld-seed=1\n")
        (folder / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                                          "[ system ]\nwater\n[ molecules ]\nSOL 884\n")
        output_of(["gmx", "solvate", "-cs", "spc216.gro", "-box", "3", "3", "3", "-o", "conf.gro"], folder)
        output_of(["gmx", "grompp", "-f", "md.mdp", "-maxwarn", "5"], folder)
        return ["gmx_mpi", "mdrun", "-ntomp", "1"]
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    example = re.sub(r"1000( +Ns)", rf"{1000 + 500 * min(size, 4)}\1", example)
    (folder / "hpccinf.txt").write_text(re.sub(r"2( +Ps)", rf"{ranks // 2}\1", example))
    return ["hpcc"]


def wait_for(condition: Callable[[], object], limit: float) -> bool:
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def stat_of(pid: int) -> list[str]:
    """The fields of /proc/PID/stat from the state on; none if it is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def descendants(root: int) -> list[int]:
    parents = {int(name): stat_of(int(name))[1:2] for name in os.listdir("/proc") if name.isdigit()}
    found = [root]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == [str(pid)]]
    return found


@contextmanager
def running(command: list[str], folder: Path, **variables: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Its output goes to `folder`/stdout and `folder`/stderr. All of it is ended afterwards."""
    with open(folder / "stdout", "w") as stdout, open(folder / "stderr", "w") as stderr:
        job = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | variables, stdin=subprocess.DEVNULL,
                               stdout=stdout, stderr=stderr)
    try:
        yield job
    finally:
        if job.poll() is None:
            pids = descendants(job.pid)
            job.terminate()
            wait_for(lambda: job.poll() is not None, 3)
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            job.wait()


@contextmanager
def cluster(folder: Path, nodes: int, **variables: str) -> Iterator[None]:
    """A Slurm cluster whose nodes share `folder`. It needs root."""
    output_of([CLUSTER, "up", str(nodes)], folder, **ON_CLUSTER, **variables)
    try:
        yield
    finally:
        output_of([CLUSTER, "down"], folder, **ON_CLUSTER)
