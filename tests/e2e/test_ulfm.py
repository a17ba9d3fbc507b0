"""A Fortran solver that kills two of its seven ranks to test its recovery, under Open MPI's failure detector."""
import os

import pytest

from harness.mpi import OPENMPI5
from harness.mpi_programs import program
from harness.reports import observed, wait_for_veto
from harness.tools import line_of, wait_for

LAST = 6
ENDLESS = 100000


def solver(build, late, steps, *, revoke=True, muted=False, last_timeout=0.5, timeout=0.5):
    setup = f'[ "$OMPI_COMM_WORLD_RANK" = {LAST} ] && export OMPI_MCA_mpi_ft_detector_timeout={last_timeout}; '
    if muted:
        (tool,) = build("mpi/mute_accusation.c", None, ("-shared", "-fPIC"))
        setup += f'export LD_PRELOAD="$LD_PRELOAD:{tool}"; '
    detector = {"mpi_ft_detector": "true", "mpi_ft_detector_period": 0.1, "mpi_ft_detector_timeout": timeout}
    # With dead ranks, Open MPI 5.0's last fence in MPI_Finalize hangs in about one run of four, with or without us.
    detector["async_mpi_finalize"] = 1
    options = [word for name, value in detector.items() for word in ("--mca", name, value)]
    return [*OPENMPI5.launch(LAST + 1), "--with-ft", "ulfm", *options, "sh", "-c", setup + 'exec "$@"', "sh",
            *program(build, "spares.f90", OPENMPI5), late, steps, "revoke" if revoke else "keep"]


def left_behind(job, ending=""):
    """The report and its text, which must come while the survivors run on. It is rewritten as the story goes on."""
    job.report()
    wait_for(lambda: ending in " ".join(job.report()["facts"]), f"{ending!r} in the report", 20)
    report = job.report()
    text = " ".join((job.out / "report.txt").read_text().split())
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("suspect", "left-behind", [LAST])
    assert "Really dead: ranks 1-2" in text
    assert "Open MPI v5" in text and "mpi_ft_detector_timeout=0.5" in text
    assert job.running
    return report, text


@pytest.mark.alone
@pytest.mark.founding
def test_a_rank_that_stays_in_shrink(sandbox, build):
    job = sandbox.watch(solver(build, 1.5, ENDLESS, muted=True, last_timeout=3600))
    report, _ = left_behind(job, "waits in MPIX_Comm_shrink")
    assert report["where"]["line"] == line_of("mpi/spares.f90", "at:shrink")


@pytest.mark.alone
@pytest.mark.founding
def test_a_rank_that_goes_on_alone(sandbox, build):
    job = sandbox.watch(solver(build, 1.5, ENDLESS, muted=True))
    job.wait_for_output("ranks left: 1")
    assert f"Declared dead but alive: rank {LAST}" in left_behind(job)[1]


@pytest.mark.alone
@pytest.mark.founding
def test_a_rank_that_aborts_when_it_hears_of_its_death(sandbox, build):
    _, text = left_behind(sandbox.watch(solver(build, 1.5, ENDLESS)), "then aborted")
    assert f"then aborted: rank {LAST}" in text


def test_survivors_that_nobody_told(sandbox, build):
    job = sandbox.watch(solver(build, 0, 1, revoke=False, timeout=3600, last_timeout=3600), "--patience", "2s")
    assert job.wait() == 124
    report = job.report()
    assert (report["culprits"]["ranks"], report["proven"]) == ([3, 4, 5, 6], False)
    assert report["where"]["line"] == line_of("mpi/spares.f90", "at:unjoined")
    assert observed(report, "recovery-not-joined") and observed(report, "not-revoked")


def test_a_rank_that_is_stuck_outside_mpi_is_left_to_the_detector(sandbox):
    (sandbox.folder / "step.py").write_text(
        "from mpi4py import MPI\nimport threading\n"
        "threading.Event().wait() if MPI.COMM_WORLD.rank else MPI.COMM_WORLD.Barrier()")
    detector = ["--with-ft", "ulfm", "--mca", "mpi_ft_detector", "true", "--mca", "mpi_ft_detector_timeout", "600"]
    watched, unwatched = (sandbox.watch([*OPENMPI5.launch(2), *options, OPENMPI5.python, "step.py"], "--patience", "2s")
                          for options in (detector, []))
    wait_for_veto(watched, "timer")
    assert "failure detector" in " ".join((watched.out / "report.txt").read_text().split())
    assert unwatched.wait() == 124


@pytest.mark.alone
@pytest.mark.parametrize("run", range(int(os.environ.get("HANGDOG_TEST_REPEATS", 1))))
def test_a_recovery_that_works_is_left_alone(sandbox, build, run):
    job = sandbox.watch(solver(build, 0, 300), "--patience", "1s")
    assert job.wait() == 0
    assert "ranks left: 5" in job.stdout and "finished" in job.stdout
    assert not job.out.exists()
