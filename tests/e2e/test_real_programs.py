"""Real programs are made to hang. After the restart, their results are those of a run that nothing disturbed."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness.cluster import shell
from harness.mpi import OPENMPI4
from harness.programs import gromacs, lammps
from harness.sandbox import USER_ID
from harness.tools import PROGRAMS, conda, wait_for

pytestmark = pytest.mark.programs
RESTART = ["--on-hang", "restart", "--max-silence", "4s"]
LAUNCH = shell(OPENMPI4.launch(2))


class Twins:
    """Two copies of what is in the sandbox: one runs bare, and one hangs under hangdog."""

    def __init__(self, sandbox, build, **variables):
        (fault,) = build("node/hang_on_signal.c", None, ("-shared", "-fPIC"))
        self.sandbox, self.variables = sandbox, {"OMP_NUM_THREADS": "1", "LD_PRELOAD": fault} | variables
        self.bare, self.hung = sandbox.folder / "bare", sandbox.folder / "hung"
        for folder in (self.bare, self.hung):
            shutil.copytree(sandbox.folder, folder, ignore=shutil.ignore_patterns("bare", "hung"))
        subprocess.run(["chown", "-R", str(USER_ID), self.bare, self.hung], check=True)

    def run_bare(self, line):
        assert self.sandbox.start(["bash", "-c", line], cwd=self.bare, env=self.variables).wait(200) == 0

    def watch(self, line):
        """The line starts with the words of the command, and may go on with redirections."""
        return self.sandbox.start(["bash", "-c", f"exec {shell([self.sandbox.hangdog, 'run', *RESTART])} -- {line}"],
                                  cwd=self.hung, env=self.variables)

    def strike(self, job, program, condition):
        wait_for(condition, "the moment for the hang", 120)
        os.kill(job.pid_of(program), signal.SIGRTMIN)

    def texts(self, name):
        return [(folder / name).read_text() for folder in (self.bare, self.hung)]

    def follow_the_advice(self, job):
        number, line = re.search(r"change line (\d+) of ./job.sh to this.*\nhangdog: +(.*)", job.stderr).groups()
        lines = (self.hung / "job.sh").read_text().splitlines()
        lines[int(number) - 1] = line
        (self.hung / "job.sh").write_text("\n".join(lines) + "\n")


def job_script(sandbox, *lines):
    (sandbox.folder / "job.sh").write_text("\n".join(["#!/bin/bash", "set -euo pipefail", *lines, ""]))
    (sandbox.folder / "job.sh").chmod(0o755)


def renewed(path):
    """A condition: the file has been written since now."""
    def when():
        return path.stat().st_mtime_ns if path.exists() else 0
    before = when()
    return lambda: when() > before


def energies(log):
    """By step, from rows of numbers that have an energy in fifth place."""
    return {int(row[0]): float(row[4]) for row in map(str.split, re.findall(r"(?m)^ +\d+(?: +[-\d.e]+){5,6} *$", log))}


def test_gromacs_in_a_script(sandbox, build):
    mdrun = shell(gromacs(sandbox, 8000))
    with open(sandbox.folder / "md.mdp", "a") as settings:
        settings.write("nstxout-compressed=100\n")
    job_script(sandbox, "gmx grompp -f md.mdp -o md.tpr -maxwarn 5",
               f"{LAUNCH} {mdrun} -deffnm md -cpt 0.01 > mdrun.out  # production",
               "echo Potential | gmx energy -f md.edr -xvg none -o potential.xvg")
    runs = Twins(sandbox, build)
    runs.run_bare("./job.sh")

    first = runs.watch("./job.sh")
    runs.strike(first, "gmx_mpi", renewed(runs.hung / "md.cpt"))
    assert first.wait() == 124 and not (runs.hung / "potential.xvg").exists()
    runs.follow_the_advice(first)
    second = runs.watch("./job.sh")
    runs.strike(second, "gmx_mpi", renewed(runs.hung / "md.cpt"))
    assert (second.wait(200), second.stderr.count("restarting, attempt")) == (0, 1)
    for name in ("md.gro", "md.xtc", "potential.xvg"):
        assert (runs.bare / name).read_bytes() == (runs.hung / name).read_bytes()
    assert (runs.hung / "md.log").read_text().count("Restarting from checkpoint") == 2


def test_lammps_in_a_script(sandbox, build):
    lammps(sandbox.folder, 4000)
    output = "atom_modify sort 0 0\nrestart 500 melt.*.restart\ndump 1 all atom 100 melt.dump\n"
    melt = sandbox.folder / "in.melt"
    melt.write_text(melt.read_text().replace("run 4000", f"neigh_modify every 1 delay 0 check no\n{output}run 4000"))
    job_script(sandbox, "cp in.melt in.run", f"{LAUNCH} lmp -in in.run >> screen 2>&1",
               "grep -c TIMESTEP melt.dump > frames")
    runs = Twins(sandbox, build)
    runs.run_bare("./job.sh")

    first = runs.watch("./job.sh")
    runs.strike(first, "lmp", (runs.hung / "melt.1000.restart").exists)
    assert first.wait() == 124
    runs.follow_the_advice(first)
    (runs.hung / "in.resume").write_text(
        "log log.lammps append\nread_restart ${checkpoint}\nfix 1 all nve\nthermo 100\nthermo_modify flush yes\n"
        f"neigh_modify every 1 delay 0 check no\n{output}dump_modify 1 append yes\nrun 4000 upto\n")
    second = runs.watch("./job.sh")
    runs.strike(second, "lmp", (runs.hung / "melt.2500.restart").exists)
    assert (second.wait(200), second.stderr.count("restarting, attempt")) == (0, 1)

    bare, hung = map(energies, runs.texts("log.lammps"))
    # The order of its sums changes on a restart, so the atoms' paths part, and only the energy stays.
    assert hung == pytest.approx(bare, rel=2e-3)
    frames = (runs.hung / "melt.dump").read_text().split("ITEM: TIMESTEP\n")[1:]
    assert {(int(frame.split()[0]), frame.count("\n")) for frame in frames} == {(step, 2056) for step in bare}


@pytest.mark.parametrize("given", ["-in md.in", "< md.in"])
def test_quantum_espresso(sandbox, build, given):
    tools = conda("qe") / "bin"
    for name in ("md.in", "hydrogen.in"):
        shutil.copy(PROGRAMS / "inputs/espresso" / name, sandbox.folder)
    assert sandbox.start(["sh", "-c", f"{tools}/ld1.x < hydrogen.in"]).wait() == 0
    line = f"{tools}/mpirun --oversubscribe --bind-to none -n 2 {tools}/pw.x {given} > md.out"
    runs = Twins(sandbox, build)
    runs.run_bare(line)
    job = runs.watch(line)
    log = runs.hung / "md.out"
    within_a_step = re.compile(r"iteration = +[2-9]\d.*iteration #[^!]*$", re.S)
    runs.strike(job, "pw.x", lambda: log.exists() and within_a_step.search(log.read_text()[-6000:]))
    assert job.wait() == 0 and "Resuming from tmp/h2.save" in job.stderr
    bare, hung = (re.findall(r"(?m)^H +(\S+)", text)[-2:] for text in runs.texts("md.out"))
    assert list(map(float, hung)) == pytest.approx(list(map(float, bare)), abs=1e-4)
    assert set(re.findall(r"Dynamics: +iteration = +(\d+)", log.read_text())) == {str(step) for step in range(1, 61)}
    assert len(set(runs.texts("md.in"))) == 1


def test_cp2k_twice(sandbox, build):
    shutil.copy(PROGRAMS / "inputs/cp2k/md.inp", sandbox.folder)
    (program,) = (conda("cp2k") / "bin").glob("cp2k.?smp")
    line = f"{program} -i md.inp -o md.out"
    runs = Twins(sandbox, build)
    runs.run_bare(line)
    job = runs.watch(line)
    for attempt in range(2):
        wait_for(lambda: job.stderr.count("restarting, attempt") == attempt, "the next attempt")
        for _ in range(2):
            wait_for(renewed(runs.hung / "ar-1.restart"), "a checkpoint")
        runs.strike(job, program.name, renewed(runs.hung / "ar-1.ener"))
    assert (job.wait(), job.stderr.count("Resuming from ar-1.restart")) == (0, 2)
    bare, hung = map(energies, runs.texts("ar-1.ener"))
    assert hung == pytest.approx(bare, abs=1e-6)


@pytest.mark.parametrize("parallel", [False, True], ids=["serial", "parallel"])
def test_openfoam(sandbox, build, parallel):
    shutil.copytree("/usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity", sandbox.folder,
                    dirs_exist_ok=True, copy_function=shutil.copy)
    os.chmod(sandbox.folder, 0o755)
    control = sandbox.folder / "system/controlDict"
    for key, value in {"endTime": 30, "writeInterval": 400, "writeFormat": "binary"}.items():
        control.write_text(re.sub(rf"(?m)^{key} .*", f"{key} {value};", control.read_text()))
    (sandbox.folder / "system/decomposeParDict").write_text(
        "FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }\n"
        "numberOfSubdomains 2; method simple; coeffs { n (2 1 1); }\n")
    line, times = (f"{LAUNCH} icoFoam -parallel > log", "processor1") if parallel else ("icoFoam > log", ".")
    runs = Twins(sandbox, build, WM_PROJECT_DIR="/usr/share/openfoam")
    prepare = "blockMesh && decomposePar" if parallel else "blockMesh"
    runs.run_bare(f"{prepare} && cd ../hung && {prepare} && cd ../bare && {line}")

    first = runs.watch(line)
    runs.strike(first, "icoFoam", renewed(runs.hung / times / "4/p"))
    assert first.wait() == 124 and first.stderr.count("`startFrom latestTime;`") == 2
    control = runs.hung / "system/controlDict"
    control.write_text(re.sub(r"startFrom +startTime;", "startFrom latestTime;", control.read_text()))
    second = runs.watch(line)
    wait_for(renewed(runs.hung / times / "12/p"), "a later time")
    runs.strike(second, "icoFoam", lambda: "Time = 12.1" in (runs.hung / "log").read_text())
    assert second.wait() == 0 and "Resuming from" in second.stderr
    for field in ("U", "p"):
        assert (runs.bare / times / "30" / field).read_bytes() == (runs.hung / times / "30" / field).read_bytes()
