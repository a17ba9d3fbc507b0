"""The programs, and the ways to launch each. A launch is one line of a shell script."""
import os
import random
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from generated.compiling import compile_programs
from generated.waits import RELATIVES, THREAD, WAITS
from jobs import CONDA, prepare

SOURCES = Path(__file__).resolve().parent / "programs"
# The job's script sets this variable to the folder of the built programs.
PROGRAMS = "$PROGRAMS"
VARIANTS = 4


@dataclass(frozen=True)
class Mpi:
    name: str
    compiler: str
    mpirun: str
    srun_option: str = ""


OPEN_MPI_OPTIONS = "--oversubscribe --bind-to none"
OPEN_MPI = Mpi("openmpi4", "mpicc.openmpi", f"mpirun.openmpi {OPEN_MPI_OPTIONS}", "--mpi=pmix")
MPICH = Mpi("mpich4", "mpicc.mpich", "mpirun.mpich", "--mpi=pmi2")
MPIS = [OPEN_MPI, MPICH,
        Mpi("openmpi5", f"{CONDA}/openmpi5/bin/mpicc", f"{CONDA}/openmpi5/bin/mpirun {OPEN_MPI_OPTIONS}"),
        Mpi("mpich5", f"{CONDA}/mpich5/bin/mpicc", f"{CONDA}/mpich5/bin/mpirun")]


@dataclass(frozen=True)
class Launch:
    program: str
    launcher: str
    line: str
    # The same launcher with a program that ends at once, for an earlier step.
    trial: str = "true"
    # Lines of its output that must be what they are in an undisturbed run.
    results: str = r"^result "
    spins: bool = False

    @property
    def fills_a_pipe(self) -> bool:
        return self.program in ("steps", "lammps", "pool", "coreutils", "ddp")

    @property
    def prints_as_it_goes(self) -> bool:
        return self.fills_a_pipe and self.program != "coreutils"


def build(folder: Path) -> None:
    compile_programs(folder)
    for script in SOURCES.glob("*.py"):
        shutil.copy(script, folder)
    for name, compiler in [("serial", ["gcc"]), *((mpi.name, [mpi.compiler, "-DWITH_MPI"]) for mpi in MPIS)]:
        # conda-forge's MPICH does not tell the programs that it links where its libraries are.
        subprocess.run([*compiler, "-g", "-O1", SOURCES / "steps.c", f"-Wl,-rpath,{CONDA}/{name}/lib",
                        "-o", folder / f"steps-{name}"], check=True,
                       env=os.environ | {"OMPI_CC": "gcc", "MPICH_CC": "gcc"})
    (folder / "in.melt").write_text("\n".join([
        "units lj", "lattice fcc 0.8442", "region box block 0 4 0 4 0 4", "create_box 1 box", "create_atoms 1 box",
        "mass 1 1.0", "velocity all create 3.0 87287 loop geom", "pair_style lj/cut 2.5", "pair_coeff 1 1 1.0 1.0",
        "fix 1 all nve", "dump 1 all atom 100 dump.melt", "thermo 2", "thermo_modify flush yes", "run 600", ""]))
    prepare("gromacs", folder, 2, 1)


def draw_mpi_launch(draw: random.Random, on_cluster: bool) -> Launch:
    (program,) = draw.choices(["steps", "lammps", "gromacs"], [16, 3, 1])
    mpi = draw.choice([OPEN_MPI, MPICH] if on_cluster else MPIS) if program == "steps" else OPEN_MPI
    starts = {"mpirun": f"{mpi.mpirun} -n 2"}
    if on_cluster:
        by_ssh = "--mca plm rsh" if mpi is OPEN_MPI else "-launcher ssh"
        starts |= {"srun": f"srun {mpi.srun_option}", "mpirun by ssh": f"{mpi.mpirun} {by_ssh} -n 2"}
    launcher = draw.choice(sorted(starts))
    command, results = {
        "steps": (f"{PROGRAMS}/steps-{mpi.name} {draw.randrange(VARIANTS)}", r"^result "),
        "lammps": (f"lmp -in {PROGRAMS}/in.melt", r"^ +\d+ +\d\.\d+ +-"),
        "gromacs": (f"gmx_mpi mdrun -s {PROGRAMS}/topol.tpr -ntomp 1 -nsteps 100 -v -stepout 1 2>&1",
                    r"^Writing final coordinates"),
    }[program]
    return Launch(program, f"{launcher} of {mpi.name}", f"{starts[launcher]} {command}", f"{starts[launcher]} true",
                  results, spins=True)


def draw_serial_command(draw: random.Random) -> tuple[str, str, str]:
    """The program's name, its command, and the pattern of its results."""
    wait = draw.choice([wait for wait in WAITS if wait.stuck and not wait.spins and wait.program == "serial"])
    waker = draw.choice([waker for waker in wait.stuck + wait.wakers if waker in THREAD + RELATIVES] or ["timeout"])
    return draw.choice([
        ("steps", f"{PROGRAMS}/steps-serial {draw.randrange(VARIANTS)}", r"^result "),
        ("pool", f"/usr/bin/python3 {PROGRAMS}/pool.py", r"^result "),
        ("coreutils", "sh -c " + shlex.quote("seq 30000 | sort -r | gzip | gunzip | tee sorted"), r"^\d+$"),
        (wait.name, f"{PROGRAMS}/serial {wait.name} {waker} {'none' if waker == 'timeout' else 'sleep'} none 0.7 0",
         r"done"),
    ])


def draw_serial_launch(draw: random.Random, on_cluster: bool) -> Launch:
    program, command, results = draw_serial_command(draw)
    # The second task prints nothing, so that the output is the same each time.
    tasks = f'printf "%s\\n" "{command}" "sleep 0.3"'
    starts = {"srun": f"srun -N1 -n1 {command}"} if on_cluster else {
        "none": command,
        "parallel": f"{tasks} | parallel --will-cite --line-buffer -j 2",
        "xargs": f"{tasks} | xargs -P 2 -d '\\n' -n 1 sh -c",
        "make": f'printf "all: a b\\na:;@%s\\nb:;@sleep 0.3\\n" "{command}" | make -j 2 -f -',
    }
    launcher = draw.choice(sorted(starts))
    return Launch(program, launcher, starts[launcher], "srun true" if on_cluster else "true", results)


def draw_launch(draw: random.Random, on_cluster: bool) -> Launch:
    chance = draw.random()
    if chance < 0.01 and not on_cluster:
        torchrun = f"GLOO_SOCKET_IFNAME=lo {CONDA}/torch/bin/torchrun --standalone --local-addr 127.0.0.1"
        return Launch("ddp", "torchrun", f"env {torchrun} --nproc-per-node 2 {PROGRAMS}/ddp.py", spins=True)
    return (draw_mpi_launch if chance < 0.6 else draw_serial_launch)(draw, on_cluster)
