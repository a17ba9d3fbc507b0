"""Holds what happened to a job against its label."""
import shutil
import signal
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from jobs import wait_for

from .damage import Damage, text_of, to_earlier_files, to_ended_job, to_healthy_job
from .job import Job
from .running import STDERR_MARK, Run, Site, results_of, started
from .scripts import STATUS_FILE, TRAP_MARK
from .surroundings import Failure
from .wrappers import OnHang

HUNG_STATUS = 124
CRASHED_STATUSES = (-signal.SIGSEGV, 128 + signal.SIGSEGV)
# Each is over ten times what a job takes, so that load decides nothing.
FINISHING_LIMIT = 120
ENDING_LIMIT = 60
# Longer than any silence, so that a waker that was going to wake has done so.
BARE_HANG_SECONDS = 6
# A job prints the same however long it is silent, so its bare run need not hold a CPU for as long.
BRIEF_SILENCE = 0.2
QUIET_AT_ONCE = 20
BUSY_AT_ONCE = 3


class Outcome(Enum):
    RIGHT = "right"
    HARMED = "harmed"
    # It finished, or was ended, as it should, but its files or its input have suffered.
    DAMAGED = "damaged"
    NOT_ENDED = "not ended"
    # The generator's own fault: without hangdog, the job does not do what its label says.
    MISLABELLED = "mislabelled"
    UNSUPPORTED = "unsupported by this kernel"


@dataclass(frozen=True)
class Result:
    job: Job
    outcome: Outcome
    detail: str = ""
    seconds_to_ending: float = 0
    damage: tuple[Damage, ...] = ()
    restarted: bool = False
    refused: bool = False

    def with_damage(self, damage: list[Damage]) -> "Result":
        outcome = Outcome.DAMAGED if damage and self.outcome is Outcome.RIGHT else self.outcome
        return replace(self, outcome=outcome, damage=tuple(damage))

    def __str__(self) -> str:
        parts = [str(self.job), self.outcome.value, self.detail, ", ".join(map(str, self.damage))]
        return ": ".join(filter(None, parts))


@dataclass(frozen=True)
class Output:
    status: int | None
    stdout: str
    # Only the program's own lines: hangdog's notices go there too, and shells name pids.
    stderr: list[str]


def output_of(run: Run) -> Output:
    status = run.status_within(FINISHING_LIMIT)
    stdout, stderr = (run.read(name).splitlines(keepends=True) for name in ("stdout", "stderr"))
    # Where a wrapper merges the two streams, their order is mpirun's to choose.
    return Output(status, "".join(line for line in stdout if not line.startswith(STDERR_MARK)),
                  [line for line in stdout + stderr if line.startswith(STDERR_MARK)])


def finish_bare(job: Job, site: Site, folder: Path) -> Output | Result:
    """A result, if it has not finished as a healthy job does."""
    gives_up = job.wrapper.on_hang is OnHang.GIVES_UP
    brief = replace(job, seconds=BRIEF_SILENCE) if job.busy and not gives_up else job
    with started(brief, site, folder / "bare", watched=False) as run:
        output = output_of(run)
    if (run.folder / "unsupported").exists():
        return Result(job, Outcome.UNSUPPORTED)
    last_word = "gave up" if gives_up or job.waker == "alarm-exit" else "done"
    if output.status in (None, HUNG_STATUS) or last_word not in run.printed():
        return Result(job, Outcome.MISLABELLED, str(output))
    return output


def watch_healthy(job: Job, site: Site, folder: Path) -> Result:
    bare = finish_bare(job, site, folder)
    if isinstance(bare, Result):
        return bare
    with started(job, site, folder / "watched", watched=True) as run:
        watched = output_of(run)
    if watched == bare:
        return Result(job, Outcome.RIGHT).with_damage(to_healthy_job(job, run.folder, folder / "bare"))
    return Result(job, Outcome.HARMED, {HUNG_STATUS: "ended", None: "never finished"}.get(
        watched.status, f"{watched}, but bare {bare}")).with_damage(to_earlier_files(job.around, run.folder))


def watch_hang(job: Job, site: Site, folder: Path, limit: float) -> Result:
    with started(job, site, folder / "watched", watched=True) as run:
        status, waited = run.status_within(limit), run.waited()
        in_the_trap = run.age(TRAP_MARK) or 0
        if status != HUNG_STATUS:
            return Result(job, Outcome.NOT_ENDED, "" if status is None else f"status {status}")
        if waited is None:
            return Result(job, Outcome.HARMED, "ended before it hung")
        if not wait_for(lambda: not run.processes(), limit):
            return Result(job, Outcome.NOT_ENDED, "processes are left")
        return Result(job, Outcome.RIGHT, seconds_to_ending=waited - in_the_trap).with_damage(
            to_ended_job(job.around, run.folder))


def watch_restart(job: Job, site: Site, folder: Path, limit: float) -> Result:
    with started(job, site, folder / "watched", watched=True) as run:
        status = run.status_within(limit)
    if (run.folder / "unsupported").exists():
        return Result(job, Outcome.UNSUPPORTED)
    restarted = (run.folder / "input.2").exists()
    refused = not restarted and "not restarting" in run.printed().lower()
    result = Result(job, Outcome.RIGHT, restarted=restarted, refused=refused)
    if restarted:
        if text_of(run.folder / STATUS_FILE.format(attempt=2)) != f"{status}\n":
            result = replace(result, outcome=Outcome.HARMED, detail=f"status {status} is not the second attempt's")
    elif status is None:
        return Result(job, Outcome.NOT_ENDED)
    elif not refused:
        result = replace(result, outcome=Outcome.HARMED, detail="not restarted, and did not say so")
    elif status not in ((HUNG_STATUS,) if job.closed else CRASHED_STATUSES):
        result = replace(result, outcome=Outcome.HARMED, detail=f"not restarted, and status {status}")
    return result.with_damage(to_ended_job(job.around, run.folder, restarted))


def watch(job: Job, site: Site, folder: Path, limit: float = ENDING_LIMIT) -> Result:
    if job.around.failure:
        return watch_restart(job, site, folder, limit)
    return watch_hang(job, site, folder, limit) if job.closed else watch_healthy(job, site, folder)


def check_crash(job: Job, site: Site, folder: Path) -> Result:
    with started(job, site, folder / "bare", watched=False) as run:
        status = run.status_within(FINISHING_LIMIT)
    if status in CRASHED_STATUSES and not to_ended_job(job.around, run.folder):
        return Result(job, Outcome.RIGHT)
    return Result(job, Outcome.MISLABELLED, f"status {status}")


def check_label(job: Job, site: Site, folder: Path) -> Result:
    """Without hangdog: a healthy job finishes, a crash crashes, and a hang reaches its wait and stays."""
    if job.around.failure is Failure.CRASH:
        return check_crash(job, site, folder)
    if not job.closed:
        bare = finish_bare(job, site, folder)
        return bare if isinstance(bare, Result) else Result(job, Outcome.RIGHT)
    with started(job, site, folder / "bare", watched=False) as run:
        wait_for(lambda: run.waited() is not None or run.status_within(0) is not None, FINISHING_LIMIT)
        status = run.status_within(BARE_HANG_SECONDS)
        if status is None and run.waited() is not None and STDERR_MARK not in run.printed():
            return Result(job, Outcome.RIGHT)
        return Result(job, Outcome.MISLABELLED, f"status {status}")


def try_all(jobs: Iterable[Job], site: Site, trial: Callable[[Job, Site, Path], Result] = watch,
            on_misjudged: Callable[[Result, Path], None] = lambda result, folder: None) -> list[Result]:
    """Only the folders of misjudged jobs stay."""
    def try_one(job: Job) -> Result:
        folder = site.folder / f"job{job.seed}"
        result = trial(job, site, folder)
        if result.outcome in (Outcome.RIGHT, Outcome.UNSUPPORTED):
            shutil.rmtree(folder)
        else:
            (folder / "job.txt").write_text(f"# {result}\n{job.listing(site.programs)}\n")
            on_misjudged(result, folder)
        return result

    # A job that is starved of CPU would not look as it does on a cluster.
    with ThreadPoolExecutor(QUIET_AT_ONCE) as quiet, ThreadPoolExecutor(BUSY_AT_ONCE) as busy:
        futures = [(busy if job.busy else quiet).submit(try_one, job) for job in jobs]
        return results_of(futures, site)
