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
ONLY_END = ["--max-silence", "4s"]
RESTART = ["--on-hang", "restart", *ONLY_END]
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
        self.run_in(self.bare, line)

    def run_in(self, folder, line):
        assert self.sandbox.start(["bash", "-c", line], cwd=folder, env=self.variables).wait(200) == 0

    def watch(self, line, options=RESTART):
        """The line starts with the words of the command, and may go on with redirections."""
        return self.sandbox.start(["bash", "-c", f"exec {shell([self.sandbox.hangdog, 'run', *options])} -- {line}"],
                                  cwd=self.hung, env=self.variables)

    def strike(self, job, program, condition):
        wait_for(condition, "the moment for the hang", 120)
        os.kill(job.pid_of(program), signal.SIGRTMIN)

    def texts(self, name):
        return [(folder / name).read_text() for folder in (self.bare, self.hung)]

    def run_the_lines_of(self, job):
        """Those of its advice that prepare a second job."""
        lines = re.findall(r"(?m)^(?:hangdog:)? {3,}((?:cp|sed) .*)", job.stderr)
        self.run_in(self.hung, "\n".join(["set -e", *lines]))

    def second_job(self, first, redirections=""):
        self.run_the_lines_of(first)
        advice = first.stderr.split("To go on from")[1].split("\n\n")[0]
        return self.watch(re.findall(r"(?m)^(?:hangdog:)? {3,}(\S.*)", advice)[-1] + redirections)

    def follow_the_advice(self, job):
        self.run_the_lines_of(job)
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
    second = runs.watch("./job.sh")
    runs.strike(second, "lmp", (runs.hung / "melt.2500.restart").exists)
    assert (second.wait(200), second.stderr.count("restarting, attempt")) == (0, 1)

    bare, hung = map(energies, runs.texts("log.lammps"))
    # The order of its sums changes on a restart, so the atoms' paths part, and only the energy stays.
    assert hung == pytest.approx(bare, rel=2e-3)
    frames = (runs.hung / "melt.dump").read_text().split("ITEM: TIMESTEP\n")[1:]
    assert [(int(frame.split()[0]), frame.count("\n")) for frame in frames] == [(step, 2056) for step in bare]
    assert len(set(runs.texts("frames"))) == 1
    log, screen = (re.findall(r"(?m)^ +(\d+) +[\d.]+ +-", (runs.hung / name).read_text())
                   for name in ("log.lammps", "screen"))
    assert log == list(map(str, bare)) and screen.count("2500") == 1


def test_gromacs_in_a_second_job(sandbox, build):
    line = f"{LAUNCH} {shell(gromacs(sandbox, 4000))} -s topol.tpr -deffnm md -cpt 0.01"
    runs = Twins(sandbox, build)
    runs.run_bare(line)
    first = runs.watch(line, ONLY_END)
    runs.strike(first, "gmx_mpi", renewed(runs.hung / "md.cpt"))
    assert (first.wait(), runs.second_job(first).wait()) == (124, 0)
    assert len(set(runs.texts("md.gro"))) == 1 and "Restarting from checkpoint" in runs.texts("md.log")[1]


@pytest.mark.parametrize("given, options", [("-in md.in", RESTART), ("< md.in", RESTART), ("-in md.in", ONLY_END)],
                         ids=["option", "standard input", "second job"])
def test_quantum_espresso(sandbox, build, given, options):
    tools = conda("qe") / "bin"
    for name in ("md.in", "hydrogen.in"):
        shutil.copy(PROGRAMS / "inputs/espresso" / name, sandbox.folder)
    assert sandbox.start(["sh", "-c", f"{tools}/ld1.x < hydrogen.in"]).wait() == 0
    line = f"{tools}/mpirun --oversubscribe --bind-to none -n 2 {tools}/pw.x {given} > md.out"
    runs = Twins(sandbox, build)
    runs.run_bare(line)
    job = runs.watch(line, options)
    log = runs.hung / "md.out"
    within_a_step = re.compile(r"iteration = +[2-9]\d.*iteration #[^!]*$", re.S)
    runs.strike(job, "pw.x", lambda: log.exists() and within_a_step.search(log.read_text()[-6000:]))
    if options == RESTART:
        assert job.wait() == 0 and "Resuming from tmp/h2.save" in job.stderr
    else:
        assert (job.wait(), runs.second_job(job, " >> md.out").wait()) == (124, 0)
    bare, hung = (re.findall(r"(?m)^H +(\S+)", text)[-2:] for text in runs.texts("md.out"))
    assert list(map(float, hung)) == pytest.approx(list(map(float, bare)), abs=1e-4)
    assert re.findall(r"Dynamics: +iteration = +(\d+)", log.read_text()) == [str(step) for step in range(1, 61)]
    assert len(set(runs.texts("md.in"))) == 1


@pytest.mark.parametrize("first_options", [RESTART, ONLY_END], ids=["one job", "second job"])
def test_cp2k_twice(sandbox, build, first_options):
    velocities = "&PRINT\n&VELOCITIES\nFORMAT DCD\n&EACH\nMD 3\n&END\n&END\n&END PRINT\n&END MOTION"
    (sandbox.folder / "md.inp").write_text(
        (PROGRAMS / "inputs/cp2k/md.inp").read_text().replace("&END MOTION", velocities))
    (program,) = (conda("cp2k") / "bin").glob("cp2k.?smp")
    line = f"{program} -i md.inp -o md.out"
    runs = Twins(sandbox, build)
    runs.run_bare(line)

    def strike(job):
        for _ in range(2):
            wait_for(renewed(runs.hung / "ar-1.restart"), "a checkpoint")
        for _ in range(4):
            wait_for(renewed(runs.hung / "ar-1.ener"), "a step")
        runs.strike(job, program.name, lambda: True)
    job = runs.watch(line, first_options)
    strike(job)
    if first_options == RESTART:
        job.wait_for_output("restarting, attempt")
    else:
        assert job.wait() == 124
        job = runs.second_job(job)
    strike(job)
    assert job.wait() == 0 and "Resuming from ar-1.restart" in job.stderr
    bare, hung = map(energies, runs.texts("ar-1.ener"))
    assert hung == pytest.approx(bare, abs=1e-6)
    for name, step in [("ar-1.ener", r"(?m)^ +(\d+) "), ("ar-pos-1.xyz", r" i = +(\d+)")]:
        assert re.findall(step, runs.texts(name)[1]) == [str(number) for number in range(601)]
    assert len({(folder / "ar-vel-1.dcd").stat().st_size for folder in (runs.bare, runs.hung)}) == 1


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
    assert first.wait() == 124 and first.stderr.count("`startFrom latestTime;`") == 3
    control = runs.hung / "system/controlDict"
    control.write_text(re.sub(r"startFrom +startTime;", "startFrom latestTime;", control.read_text()))
    second = runs.watch(line)
    wait_for(renewed(runs.hung / times / "12/p"), "a later time")
    runs.strike(second, "icoFoam", lambda: "Time = 12.1" in (runs.hung / "log").read_text())
    assert second.wait() == 0 and "Resuming from" in second.stderr
    for field in ("U", "p"):
        assert (runs.bare / times / "30" / field).read_bytes() == (runs.hung / times / "30" / field).read_bytes()
