"""Starts one job in a folder of its own, and afterwards removes all that it has left."""
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from jobs import ENVIRONMENT, wait_for

from .job import Job

T = TypeVar("T")
ORDINARY_USER = 4242
STDERR_MARK = "job: "
# The time of the files that are there before the job, so that any write shows.
LONG_AGO = 1_600_000_000


@dataclass(frozen=True)
class Site:
    """Where jobs run. An ordinary user must be able to reach these paths: root runs the jobs as one."""
    folder: Path
    programs: Path
    hangdog: Path
    interrupted: threading.Event = field(default_factory=threading.Event)


class Run:
    def __init__(self, folder: Path, site: Site) -> None:
        self.folder, self._site, self.tag = folder, site, uuid.uuid4().hex
        self._started: list[subprocess.Popen[bytes]] = []
        self.environment = {name: value for name, value in ENVIRONMENT.items() if name.startswith("OMPI_")} | {
            "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "USER": "tester", "HOME": str(folder), "TMPDIR": str(folder),
            "HANGDOG_HOME": str(folder / "state"), "OMPI_MCA_btl_tcp_if_include": "lo"}

    def start(self, command: list[str], prefix: str = "") -> None:
        user = ORDINARY_USER if os.geteuid() == 0 else None
        with open(self.folder / f"{prefix}stdout", "w") as stdout, open(self.folder / f"{prefix}stderr", "w") as stderr:
            self._started.append(subprocess.Popen(
                command, cwd=self.folder, env=self.environment | {"GENERATED_JOB": self.tag}, stdin=subprocess.DEVNULL,
                stdout=stdout, stderr=stderr, start_new_session=True, user=user, group=user,
                extra_groups=[] if user else None))

    def status_within(self, limit: float) -> int | None:
        """Of the command that was started last."""
        wait_for(lambda: self._started[-1].poll() is not None or self._site.interrupted.is_set(), limit)
        if self._site.interrupted.is_set():
            raise InterruptedError
        return self._started[-1].poll()

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")

    def printed(self) -> str:
        """All that the job and hangdog have said, wherever it was sent."""
        return "".join(map(self.read, ["stdout", "stderr", *(log.name for log in self.folder.glob("*.log"))]))

    def age(self, name: str) -> float | None:
        mark = self.folder / name
        return time.time() - mark.stat().st_mtime if mark.exists() else None

    def waited(self) -> float | None:
        """The seconds since the program began its wait, if it has."""
        return self.age("waiting")

    def processes(self) -> list[int]:
        """Found by their environment, since orphans have no other tie to the job."""
        found = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{name}/environ", "rb") as variables:
                if self.tag.encode() in variables.read():
                    found.append(int(name))
        return found

    def _kill_all(self) -> bool:
        pids = self.processes()
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not pids

    def _remove_ipc_object(self) -> None:
        match self.read("ipc").split() if (self.folder / "ipc").exists() else []:
            case ["named-semaphore", name]:
                Path(f"/dev/shm/sem.{name}").unlink(missing_ok=True)
            case [kind, identifier]:
                subprocess.run(["ipcrm", f"--{kind}", identifier], check=False)

    def close(self) -> None:
        for process in self._started:
            process.kill()
            process.wait()
        wait_for(self._kill_all, 30)
        self._remove_ipc_object()


def results_of(futures: list[Future[T]], site: Site) -> list[T]:
    """If one fails, or on Ctrl-C, the rest are broken off."""
    try:
        return [future.result() for future in futures]
    except BaseException:
        for future in futures:
            future.cancel()
        site.interrupted.set()
        raise


def hand_over(path: Path) -> None:
    if os.geteuid() == 0:
        os.chown(path, ORDINARY_USER, ORDINARY_USER)


@contextmanager
def started(job: Job, site: Site, folder: Path, watched: bool) -> Iterator[Run]:
    folder.mkdir(parents=True)
    for name, text in job.files(site.programs).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        os.utime(folder / name, (LONG_AGO, LONG_AGO))
    for path in [folder, *folder.rglob("*")]:
        hand_over(path)
    run = Run(folder, site)
    with ExitStack() as cleanup:
        if job.ranks:
            # Open MPI leaves its segments behind when mpirun is killed.
            segments = tempfile.mkdtemp(prefix="hangdog-generated-", dir="/dev/shm")
            cleanup.callback(shutil.rmtree, segments, ignore_errors=True)
            hand_over(Path(segments))
            run.environment |= {f"OMPI_MCA_{part}_backing_directory": segments
                                for part in ("btl_vader", "osc_rdma", "osc_sm")}
        cleanup.callback(run.close)
        if outsider := job.outsider(site.programs):
            run.start(outsider, "outsider.")
        run.start(job.command(site.programs, str(site.hangdog) if watched else None))
        yield run
