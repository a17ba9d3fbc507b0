"""How often hangdog is wrong about healthy jobs, and what the campaigns share."""
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jobs import BUILD, HANGDOG, PROGRAMS, compiled, mpirun, prepare, row, running

RANKS = 4
PATIENCE = 2
RUN = ["run", "--out", "report", "--patience", f"{PATIENCE}s"]
LOOK_ALIKES = ["long_sleep", "buffered_output", "child_works", "slow_pipe", "held_mutex", "timed_self_lock",
               "late_wakeup", "held_file_lock", "alarm_ends_a_read", "paused_child"]
BUSY_LOOK_ALIKES = ["registers_only", "clock_wait", "polls_for_a_file", "alarm_ends_a_loop", "fragile_calls"]
MPI_LOOK_ALIKES = ["one_rank_works", "one_rank_sleeps", "thread_will_send", "polls_between_work", "late_root",
                   "collectives_in_other_orders", "root_runs_ahead", "others_finish_first", "slow_start"]


class PlainWatchdog:
    """The peer: it would end a job whose standard output and error do not grow for the patience."""

    def __init__(self, folder: Path) -> None:
        self.files = [folder / "stdout", folder / "stderr"]
        self.size, self.grew, self.fired = 0, time.monotonic(), False

    def check(self) -> None:
        size = sum(len(line) for path in self.files for line in path.read_bytes().splitlines()
                   if not line.startswith(b"hangdog:"))
        if size != self.size:
            self.size, self.grew = size, time.monotonic()
        self.fired |= time.monotonic() - self.grew > PATIENCE


def keep(folder: Path) -> None:
    """A misjudged run, for a closer look."""
    shutil.copytree(folder, BUILD / "bench" / "misjudged" / folder.name, symlinks=True, dirs_exist_ok=True)


def healthy_run(folder: Path, command: list[str]) -> Counter[str]:
    start = time.monotonic()
    with running([HANGDOG, *RUN, "--", *command], folder) as job:
        peer = PlainWatchdog(folder)
        while job.poll() is None:
            peer.check()
            time.sleep(0.25)
    if job.returncode != 0:
        keep(folder)
    return Counter(runs=1, seconds=round(time.monotonic() - start), harmed=job.returncode != 0, plain=peer.fired,
                   notices=(folder / "stderr").read_text().count("hangdog: suspect"))


def false_alarms(base: Path, hours: float) -> None:
    """The look-alikes run side by side, and overload the machine for the real programs that run among them."""
    healthy = str(BUILD / "bench" / "healthy")
    subprocess.run(["gcc", "-g", "-O1", "-pthread", BUILD.parent / "tests/programs/node/healthy.c", "-o", healthy],
                   check=True)
    in_mpi = compiled("tests/programs/mpi/healthy.c", "healthy_mpi")
    seconds = round(hours * 3600 / (len(LOOK_ALIKES) + 3))

    def command(program: str, folder: Path) -> list[str]:
        if program in PROGRAMS:
            return [*mpirun(RANKS), *prepare(program, folder, RANKS, 2)]
        if program in MPI_LOOK_ALIKES:
            return [*mpirun(3), in_mpi, program]
        return [healthy, program, str(min(seconds, 60))]

    def lane(name: str, programs: list[str]) -> Counter[str]:
        total: Counter[str] = Counter()
        while total["seconds"] < seconds:
            program = programs[total["runs"] % len(programs)]
            folder = base / f"{name}-{total['runs']}-{program}"
            folder.mkdir()
            total += healthy_run(folder, command(program, folder))
        return total
    lanes = {"real": PROGRAMS, "busy": BUSY_LOOK_ALIKES, "mpi": MPI_LOOK_ALIKES}
    lanes |= {name: [name] for name in LOOK_ALIKES}
    with ThreadPoolExecutor(len(lanes)) as pool:
        real, *others = pool.map(lane, lanes, lanes.values())
    for what, total in (("Real programs", real), ("Look-alikes", sum(others, Counter[str]()))):
        row(f"{what}: {total['runs']} runs, {total['seconds'] / 3600:.2f} hours",
            f"{total['harmed']} ended or disturbed, {total['notices']} suspect notices",
            f"plain watchdog: {total['plain']} ended")
