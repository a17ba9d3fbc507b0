"""Holds what happened to a job against its label."""
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from jobs import wait_for

from .job import Job
from .running import Run, Site, started
from .wrappers import OnHang

HUNG_STATUS = 124
STDERR_MARK = "job: "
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

    def __str__(self) -> str:
        return f"{self.job}: {self.outcome.value}" + (f": {self.detail}" if self.detail else "")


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
    if output.status in (None, HUNG_STATUS) or last_word not in output.stdout:
        return Result(job, Outcome.MISLABELLED, str(output))
    return output


def watch_healthy(job: Job, site: Site, folder: Path) -> Result:
    bare = finish_bare(job, site, folder)
    if isinstance(bare, Result):
        return bare
    with started(job, site, folder / "watched", watched=True) as run:
        watched = output_of(run)
    if watched == bare:
        return Result(job, Outcome.RIGHT)
    return Result(job, Outcome.HARMED, {HUNG_STATUS: "ended", None: "never finished"}.get(
        watched.status, f"{watched}, but bare {bare}"))


def watch_hang(job: Job, site: Site, folder: Path, limit: float) -> Result:
    with started(job, site, folder / "watched", watched=True) as run:
        status, waited = run.status_within(limit), run.waited()
        if status != HUNG_STATUS:
            return Result(job, Outcome.NOT_ENDED, "" if status is None else f"status {status}")
        if waited is None:
            return Result(job, Outcome.HARMED, "ended before it hung")
        if not wait_for(lambda: not run.processes(), limit):
            return Result(job, Outcome.NOT_ENDED, "processes are left")
        return Result(job, Outcome.RIGHT, seconds_to_ending=waited)


def watch(job: Job, site: Site, folder: Path, limit: float = ENDING_LIMIT) -> Result:
    return watch_hang(job, site, folder, limit) if job.closed else watch_healthy(job, site, folder)


def check_label(job: Job, site: Site, folder: Path) -> Result:
    """Without hangdog: a healthy job finishes, and a hang reaches its wait and stays."""
    if not job.closed:
        bare = finish_bare(job, site, folder)
        return bare if isinstance(bare, Result) else Result(job, Outcome.RIGHT)
    with started(job, site, folder / "bare", watched=False) as run:
        wait_for(lambda: run.waited() is not None or run.status_within(0) is not None, FINISHING_LIMIT)
        status = run.status_within(BARE_HANG_SECONDS)
        if status is None and run.waited() is not None and STDERR_MARK not in run.read("stderr"):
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
        try:
            return [future.result() for future in futures]
        except BaseException:
            for future in futures:
                future.cancel()
            site.interrupted.set()
            raise
