"""Programs and inputs that several tests use."""
import os
import shutil
from pathlib import Path

from .cluster import shell
from .tools import PROGRAMS, line_of, require


def hangs(build, case, *arguments, flags=("-g", "-O1")):
    return [*build("node/hangs.c", flags=(*flags, "-fopenmp")), case, *arguments]


def assert_at(report, source, mark):
    where = report["where"]
    assert (Path(where["file"]).name, where["line"]) == (Path(source).name, line_of(source, f" {mark}")), report


def lammps(folder, steps):
    """A Lennard-Jones melt of 2,048 atoms."""
    require(shutil.which("lmp"), "LAMMPS")
    (folder / "in.melt").write_text("\n".join([
        "units lj", "lattice fcc 0.8442", "region box block 0 8 0 8 0 8", "create_box 1 box", "create_atoms 1 box",
        "mass 1 1.0", "velocity all create 3.0 87287 loop geom", "pair_style lj/cut 2.5", "pair_coeff 1 1 1.0 1.0",
        "fix 1 all nve", "thermo 100", "thermo_modify flush yes", f"run {steps}", ""]))
    return ["lmp", "-in", "in.melt"]


def gromacs(sandbox, steps):
    """A box of 510 waters, which gives the same bits on every run."""
    require(shutil.which("gmx_mpi"), "GROMACS")
    (sandbox.folder / "md.mdp").write_text(f"nsteps={steps}\ndt=0.002\ngen-vel=yes\ngen-seed=1\nld-seed=1\n"
                                           "tcoupl=v-rescale\ntc-grps=System\ntau-t=0.02\nref-t=300\n")
    (sandbox.folder / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                                              "[ system ]\nwater\n[ molecules ]\nSOL 510\n")
    prepare = "gmx solvate -cs spc216.gro -box 2.5 2.5 2.5 -o conf.gro && gmx grompp -f md.mdp -maxwarn 5"
    assert sandbox.start(["sh", "-c", prepare]).wait() == 0
    return ["gmx_mpi", "mdrun", "-reprod", "-ntomp", "1"]


def tacc_launcher(folder):
    """The stand-in's command."""
    for name in ("paramrun", "init_launcher", "launcher"):
        shutil.copy(PROGRAMS / "farm/paramrun.sh", folder / name)
    return ["bash", str(folder / "paramrun")]


STUCK_TASKS = [3, 8, 14]
SLOW_TASKS = [2, 5, 9, 12]


def monte_carlo_farm(folder, build):
    """Sixteen tasks in `tasks.txt`: nine take the median time, four take 40 times that, and three stick.

    Those write for 3 s first, which even on a busy machine is long enough to count as a habit.
    """
    program = build("farm/transport.cpp", flags=("-g", "-Ofast"))
    lines = [shell([*build("farm/wrapper.py"), number, *program,
                    12 if number in SLOW_TASKS else 9 if number in STUCK_TASKS else 0.3, int(number in STUCK_TASKS)])
             for number in range(1, 17)]
    (folder / "tasks.txt").write_text("\n".join(lines) + "\n")
    return lines


def finished_tasks(folder):
    return [number for number in range(1, 17)
            if (log := folder / f"task{number}.log").exists() and "finished" in log.read_text()]


class MemoryLimit:
    """A control group of our own with a memory limit. `join` is for a child, before it drops root."""

    def __init__(self, name, megabytes):
        groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
        version1 = "memory" in groups
        self.folder = Path(f"/sys/fs/cgroup/memory{groups['memory']}" if version1 else "/sys/fs/cgroup") / name
        require(os.access(self.folder.parent, os.W_OK), "a control group to put a memory limit on")
        self.folder.mkdir()
        (self.folder / ("memory.limit_in_bytes" if version1 else "memory.max")).write_text(str(megabytes << 20))

    def around(self, command, user):
        return ["sh", "-c", f'echo $$ > {self.folder}/cgroup.procs; exec "$@"', "sh",
                "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", *command]


def commands_to_rerun(folder):
    """Of plain tasks: what each line of rerun.txt runs once it has set the folder and the variables."""
    return [line.removesuffix(")").split("; ")[-1] for line in (folder / "rerun.txt").read_text().splitlines()]
