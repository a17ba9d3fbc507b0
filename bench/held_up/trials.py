"""Runs a job undisturbed, then held up under hangdog, and compares the two."""
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from generated.damage import text_of
from generated.running import Run, Site, hand_over, results_of
from jobs import CLUSTER, ON_CLUSTER, ROOT

from . import holds, launches
from .job import Hold, Job, Work

PATIENCE = 1.5
HOLD_SECONDS = 3 * PATIENCE
# Five times what a job takes on a full machine. MPICH over TCP now and then hangs in MPI_Finalize, bare too.
FINISHING_LIMIT = 60
MORE_TRIES = 3
# A rank that is starved of CPU would never be taken for stuck.
QUIET_AT_ONCE = 8
SPINNING_AT_ONCE = 6
VARIABLES = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMP_NUM_THREADS": "1", "UCX_TLS": "self,sm", "FI_PROVIDER": "tcp",
             "FI_TCP_IFACE": "lo", "GMX_MAXBACKUP": "-1"}
VARIABLES_ON_CLUSTER = VARIABLES | {
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "eth0", "PMIX_MCA_gds": "hash",
    "OMPI_MCA_oob_tcp_if_include": "eth0", "UCX_TLS": "self,sm,tcp", "UCX_NET_DEVICES": "eth0", "FI_TCP_IFACE": "eth0",
    "SLURM_PMIX_FENCE": "ring"}


class Outcome(Enum):
    UNHARMED = "unharmed"
    HARMED = "harmed"
    UNSTEADY = "differed in some tries, and was not ended"
    # These say nothing of hangdog, and are not counted.
    NOT_HELD = "over before the hold was"
    FAILS_BARE = "fails without hangdog too"


@dataclass(frozen=True)
class Ending:
    status: str
    results: tuple[str, ...]
    files: tuple[str, ...]
    output_size: int
    was_held: bool
    stopped_program: str

    def differences_from(self, other: "Ending") -> list[str]:
        return [words for differs, words in (
            (self.status != other.status, f"status {self.status or 'none'}"),
            (self.results != other.results, f"{len(self.results)} lines of results, not {len(other.results)}"),
            (self.files != other.files, f"the files {sorted(set(self.files) ^ set(other.files))}")) if differs]


@dataclass(frozen=True)
class Result:
    job: Job
    outcome: Outcome
    detail: str = ""
    stopped_program: str = ""

    def __str__(self) -> str:
        return ": ".join(filter(None, [str(self.job), self.stopped_program, self.outcome.value, self.detail]))


def prepare_site(folder: Path, hangdog: Path) -> Site:
    site = Site(folder, folder / "programs", hangdog)
    launches.build(site.programs)
    subprocess.run(["gcc", ROOT / "tests/programs/node/stalling_fs.c", "-I/usr/include/fuse3", "-lfuse3", "-o",
                    site.programs / "stalling_fs"], check=True)
    return site


def start(work: Work, site: Site, run: Run, watched: bool, cleanup: ExitStack) -> None:
    folder = run.folder
    variables = {"PROGRAMS": site.programs, "PEER": folder / "peer", "HANGDOG_HOME": folder / "state",
                 "GENERATED_JOB": run.tag} | (VARIABLES_ON_CLUSTER if work.on_cluster else VARIABLES)
    if not work.on_cluster:
        # Open MPI leaves its segments behind when mpirun is killed.
        segments = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hangdog-held-up-", dir="/dev/shm"))
        hand_over(Path(segments))
        variables["OMPI_MCA_btl_vader_backing_directory"] = segments
    hangdog = f"{site.hangdog} run --patience {PATIENCE}s --" if watched else ""
    (folder / "launch.sh").write_text("\n".join([
        "#!/bin/bash", *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
        f"cd {folder}/work", f"{{ {work.command(hangdog)}; }} >{folder}/output", f"echo $? >{folder}/status", ""]))
    if work.form:
        (folder / "job.sh").write_text(work.script)
    if not work.on_cluster:
        return run.start(["bash", "launch.sh"])

    def on_head(*command: str) -> str:
        return subprocess.check_output([CLUSTER, "exec", "-u", *command], env=os.environ | ON_CLUSTER, cwd=folder,
                                       text=True, timeout=FINISHING_LIMIT)
    job_id = on_head("sbatch", "--parsable", "-N2", "--ntasks-per-node=1", "-o", "stderr", "launch.sh").strip()
    cleanup.callback(lambda: (folder / "status").exists() or on_head("scancel", "--quiet", job_id))


def run_once(job: Job, site: Site, folder: Path, watched: bool, output_size: int | None, program: str = "") -> Ending:
    """It is held up if `output_size`, that of an undisturbed run, is given. `program` says which process to stop."""
    for path in (folder, folder / "work"):
        path.mkdir(parents=True)
        hand_over(path)
    hold = None if output_size is None else job.hold
    run = Run(folder, site)
    with ExitStack() as cleanup:
        output = (holds.Mount(folder, site.programs / "stalling_fs") if hold is Hold.MOUNT else
                  holds.Terminal(folder) if hold is Hold.TERMINAL else holds.Pipe(folder))
        cleanup.callback(output.close)
        cleanup.callback(run.close)
        peer = holds.Peer(folder, hold is Hold.PEER)
        cleanup.callback(peer.close)
        process = holds.Process(run.processes, job, site.hangdog, program)
        held = peer if hold is Hold.PEER else process if hold in (Hold.PROCESS, Hold.DAEMON) else output
        cleanup.callback(held.let_go)
        start(job.work, site, run, watched, cleanup)
        deadline = time.monotonic() + FINISHING_LIMIT

        def serve_until(condition: Callable[[], bool]) -> bool:
            """False if the job has ended first."""
            while not text_of(folder / "status") and time.monotonic() < deadline:
                if site.interrupted.is_set():
                    raise InterruptedError
                if condition():
                    return True
                output.read()
                peer.serve()
                time.sleep(0.01)
            return False

        def serve_for(seconds: float) -> bool:
            end = time.monotonic() + seconds
            return serve_until(lambda: time.monotonic() > end)

        due_at = 0 if hold is Hold.PEER else job.share_of_output * (output_size or 0)
        was_held = (hold is not None and serve_until(lambda: len(output.received) >= due_at) and serve_for(job.delay)
                    and serve_until(held.hold) and serve_for(HOLD_SECONDS))
        held.let_go()
        serve_until(lambda: False)
        output.read()
        lines = output.received.decode(errors="replace").splitlines()
        results = [line for line in lines if re.search(job.work.launch.results, line) or line.startswith("result ")]
        files = sorted(name for name in os.listdir(folder / "work") if not name.startswith((".output", ".fuse")))
    status = (text_of(folder / "status") or "").strip()
    return Ending(status, tuple(results), tuple(files), len(output.received), was_held, process.program)


def try_job(job: Job, site: Site, folder: Path) -> Result:
    undisturbed = run_once(job, site, folder / "undisturbed", False, None)
    if undisturbed.status != "0" or not undisturbed.results:
        return Result(job, Outcome.FAILS_BARE, f"undisturbed, with status {undisturbed.status or 'none'}")
    watched = run_once(job, site, folder / "watched", True, undisturbed.output_size)
    harm = watched.differences_from(undisturbed)

    def result(outcome: Outcome) -> Result:
        return Result(job, outcome, ", ".join(harm), watched.stopped_program)

    if not harm:
        return result(Outcome.UNHARMED if watched.was_held else Outcome.NOT_HELD)
    if watched.status == "124":
        return result(Outcome.HARMED)

    def again(name: str, is_watched: bool) -> Ending:
        return run_once(job, site, folder / name, is_watched, undisturbed.output_size, watched.stopped_program)

    # A signal that stops a process also breaks some calls off, and MPIs have races of their own.
    held_bare = 0
    # A try that is over before the hold begins shows nothing.
    for number in range(4 * MORE_TRIES):
        bare = again(f"bare{number}", False)
        if bare.differences_from(undisturbed):
            return result(Outcome.FAILS_BARE)
        held_bare += bare.was_held
        if held_bare == MORE_TRIES:
            break
    always = all(again(f"again{number}", True).differences_from(undisturbed) for number in range(MORE_TRIES))
    return result(Outcome.HARMED if always else Outcome.UNSTEADY)


def try_all(jobs: Iterable[Job], site: Site, on_harm: Callable[[Result, Path], None]) -> list[Result]:
    """Only the folders of jobs that may have been harmed stay."""
    def try_one(job: Job) -> Result:
        folder = site.folder / f"job{job.seed}"
        result = try_job(job, site, folder)
        if result.outcome in (Outcome.HARMED, Outcome.UNSTEADY):
            on_harm(result, folder)
        else:
            shutil.rmtree(folder, ignore_errors=True)
        return result

    with ThreadPoolExecutor(QUIET_AT_ONCE) as quiet, ThreadPoolExecutor(SPINNING_AT_ONCE) as spinning:
        futures = [(spinning if job.work.launch.spins else quiet).submit(try_one, job) for job in jobs]
        return results_of(futures, site)
