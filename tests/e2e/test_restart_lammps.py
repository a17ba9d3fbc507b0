"""The advice for LAMMPS, followed word for word, gives what an undisturbed run gives."""
import re
import shutil
import signal

import pytest

from harness.tools import require

RESTART = ["--on-hang", "restart"]
# It heats up as it goes, after a stage that only prepares it.
HEATING = """units lj
lattice fcc 0.8442
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 &
    loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 1 delay 0
fix 1 all nve
dump early all atom 10 early.dump
run 20
undump early
unfix 1
velocity all scale 1.0
fix 1 all nvt temp 1.0 2.0 0.5
dump 1 all custom 10 melt.dump id x
dump_modify 1 sort id format float %.4f
dump 2 all xyz 20 melt.xyz
thermo 10
thermo_modify flush yes
restart 50 saved.*
run ${steps}
"""
LAMMPS = ["lmp", "-in", "in.heat", "-var", "steps", "200"]


class Runs:
    """A bare run, and a folder in which LAMMPS crashes each time that its dump has grown to one of two steps."""

    def __init__(self, sandbox, build):
        require(shutil.which("lmp"), "LAMMPS")
        self.sandbox, self.folder = sandbox, sandbox.folder
        (self.folder / "in.heat").write_text(HEATING)
        assert sandbox.start(["sh", "-c", 'mkdir bare; cp in.heat bare; cd bare; "$@"', "sh", *LAMMPS]).wait() == 0
        (fault,) = build("node/crash_on_text.c", None, ("-shared", "-fPIC"))
        self.variables = {"LD_PRELOAD": fault, "CRASH_ON": "TIMESTEP\n80\n,TIMESTEP\n170\n"}

    def watch(self, command, *options):
        job = self.sandbox.watch(command, *options, env=self.variables)
        job.status = job.wait()
        return job

    def run_lines(self, lines):
        assert self.sandbox.start(["sh", "-ec", "\n".join(lines)]).wait() == 0

    def assert_alike(self):
        def numbers(path, row):
            return [float(word) for line in re.findall(row, path.read_text()) for word in line.split()]
        for name, row in [("log.lammps", r"(?m)^ +\d+(?: +[-\d.e]+){5} *$"), ("melt.dump", r"(?m)^[-\d. ]+$"),
                          ("early.dump", r"(?m)^[-\d. ]+$"), ("melt.xyz", r"Timestep: (\d+)")]:
            bare = numbers(self.folder / "bare" / name, row)
            assert bare and numbers(self.folder / name, row) == pytest.approx(bare, abs=2e-4), name


@pytest.fixture
def runs(sandbox, build):
    return Runs(sandbox, build)


def lines_of_shell(text):
    return re.findall(r"(?m)^(?:hangdog:)? {3,}((?:cp|sed|lmp) .*)", text)


def test_the_advice_at_the_start_resumes_twice(sandbox, runs):
    advice = sandbox.call("run", *RESTART, "--", "env", "echo", *LAMMPS).stderr
    assert "velocity" in advice
    runs.run_lines(lines_of_shell(advice))
    job = runs.watch(LAMMPS, *RESTART, "--resume", re.search(r"--resume 'env echo (.*)'", advice)[1])
    assert (job.status, re.findall(r"Resuming from (\S+)\.", job.stderr)) == (0, ["saved.50", "saved.150"])
    runs.assert_alike()
    assert re.findall(r"(?m)^ +(\d+0) +[\d.]+ +-", job.stdout) == ["20", *map(str, range(20, 221, 10))]


@pytest.mark.parametrize("options", [[], RESTART], ids=["by default", "under restart"])
def test_the_advice_for_a_second_job(runs, options):
    first = runs.watch(LAMMPS, *options)
    assert first.status == -signal.SIGSEGV
    *preparation, command = lines_of_shell(first.stderr.split("To go on from saved.50")[1])
    runs.run_lines(preparation)
    second = runs.watch(command.split(), *RESTART)
    assert (second.status, second.stderr.count("Resuming from saved.150")) == (0, 1)
    runs.assert_alike()


def test_an_input_that_would_set_the_velocities_again_is_not_run(runs):
    (runs.folder / "in.mine").write_text(
        "read_restart ${file}\nvelocity all create 3.0 1\nfix 1 all nve\nrun 220 upto\n")
    job = runs.watch(LAMMPS, *RESTART, "--resume", "lmp -in in.mine -var file {checkpoint}")
    assert (job.status, job.stderr.count("Line 2 of in.mine (`velocity")) == (-signal.SIGSEGV, 2)
