"""How often hangdog is right: on injected faults, and on healthy jobs. Misjudged runs are kept in build/bench."""
import json
import random
import shutil
import subprocess
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jobs import BUILD, HANGDOG, PROGRAMS, compiled, mpirun, prepare, row, running, wait_for

RANKS = 4
PATIENCE = 2
RUN = ["run", "--out", "report", "--patience", f"{PATIENCE}s"]
# Whoever paused a process may continue it, so only the user's word ends that hang.
OPTIONS = {"stop": ["--max-silence", f"{2 * PATIENCE}s"]}
# After a notice, an ending is awaited for this long.
SECONDS_TO_AN_ENDING = {"stop": 60, "lost-message": 60, "skipped-collective": 60, "endless-loop": 5, "blocked-write": 5}
# GROMACS notices some skipped collectives, and that rank then goes to MPI_Finalize.
CAUSES = {"stop": {"stopped"}, "endless-loop": {"endless-loop"}, "lost-message": {"network"},
          "skipped-collective": {"collective-mismatch", "rank-exited"}, "blocked-write": {"pipe"}}
LOOK_ALIKES = ["long_sleep", "buffered_output", "child_works", "slow_pipe", "held_mutex", "timed_self_lock",
               "late_wakeup", "held_file_lock", "alarm_ends_a_read", "paused_child"]
BUSY_LOOK_ALIKES = ["registers_only", "clock_wait", "polls_for_a_file", "alarm_ends_a_loop", "fragile_calls"]
MPI_LOOK_ALIKES = ["one_rank_works", "one_rank_sleeps", "thread_will_send", "polls_between_work", "late_root",
                   "collectives_in_other_orders", "root_runs_ahead", "others_finish_first", "slow_start"]


@dataclass
class Result:
    fault: str
    seed: int
    detected: bool = False
    ended: bool = False
    right_rank: bool = False
    right_cause: bool = False
    ran_on: bool = False
    delay: float = 0
    silent: bool = False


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
    shutil.copytree(folder, BUILD / "bench" / "misjudged" / folder.name, symlinks=True, dirs_exist_ok=True)


def inject(base: Path, commands: dict[str, list[str]], preload: str, hangdog: Path, seed: int) -> Result | None:
    """Nothing if the fault did not strike, or the program ended by itself."""
    draw = random.Random(seed)
    program, fault, rank = draw.choice(PROGRAMS), draw.choice(sorted(CAUSES)), draw.randrange(RANKS)
    folder = Path(shutil.copytree(base / program, base / f"{seed}-{program}-{fault}-rank{rank}"))
    launch = [*mpirun(RANKS), "sh", "-c", f'LD_PRELOAD={preload} exec "$@"', "sh", *commands[program]]
    path, mark = folder / "report/report.json", folder / "injected"
    with running([str(hangdog), *RUN, *OPTIONS.get(fault, []), "--", *launch], folder, FAULT=fault,
                 FAULT_RANK=str(rank), FAULT_AFTER=str(draw.uniform(0.1, 1.5))) as job:
        peer = PlainWatchdog(folder)

        def is_decided() -> bool:
            peer.check()
            reported = path.exists() and mark.exists() and path.stat().st_mtime > mark.stat().st_mtime
            return reported or job.poll() is not None
        # In HPCC's RandomAccess, a fault may strike only after a minute, or stop the other ranks only then.
        wait_for(is_decided, 300)
        report = json.loads(path.read_text()) if path.exists() else {"state": None}
        if not mark.exists() or job.poll() not in (None, 124) or report["state"] == "crashed":
            return None
        result = Result(fault, seed, report["state"] in ("suspect", "hung"), silent=peer.fired)
        if result.detected:
            ranks = report["culprits"]["ranks"]
            # A message has two ends, and either may be at fault.
            result.right_rank = rank in ranks if fault == "lost-message" else ranks == [rank]
            result.right_cause = report["cause"] in CAUSES[fault]
            # Having skipped a collective, it may run on into an exchange. That is a deadlock of two ranks.
            result.ran_on = (fault == "skipped-collective" and report["cause"] == "deadlock" and rank in ranks and
                             any(seen["kind"] == "alone-not-in-collective" and seen["rank"] == rank
                                 for seen in report.get("observations", [])))
            result.delay = path.stat().st_mtime - mark.stat().st_mtime
            wait_for(lambda: job.poll() is not None, SECONDS_TO_AN_ENDING[fault])
            result.ended = job.poll() == 124
        if not (result.right_rank and result.right_cause or result.ran_on):
            keep(folder)
        return result


def campaign(base: Path, injections: int, hangdog: Path) -> None:
    above = compiled("bench/inject.c", "above.so", "-shared", "-fPIC")
    below = compiled("bench/inject.c", "below.so", "-shared", "-fPIC", "-DBELOW")
    preload = f"{above}:$LD_PRELOAD:{below}"
    commands = {}
    for program in PROGRAMS:
        (base / program).mkdir()
        commands[program] = prepare(program, base / program, RANKS, 20)
    results: list[Result] = []
    tried = 0
    with ThreadPoolExecutor(3) as pool:
        while len(results) < injections:
            seeds = range(tried, tried := tried + injections - len(results))
            results += filter(None, pool.map(partial(inject, base, commands, preload, hangdog), seeds))
    for fault in [*sorted(CAUSES), "all"]:
        some = [result for result in results if fault in (result.fault, "all")]
        delays = [result.delay for result in some if result.detected] or [0]
        row(f"{fault}: {len(some)} hangs",
            f"{sum(result.ended for result in some)} ended, "
            f"{sum(result.detected and not result.ended for result in some)} with a notice only, "
            f"{sum(result.right_rank for result in some)} right "
            f"rank, {sum(result.right_cause for result in some)} right cause; median {statistics.median(delays):.1f} "
            f"s, longest {max(delays):.1f} s", f"plain watchdog: {sum(result.silent for result in some)} fired by then")
    row("Of the rest, deadlocks that single out the rank that skipped", str(sum(result.ran_on for result in results)))
    row("Seeds of the hangs that were ended", " ".join(str(result.seed) for result in results if result.ended))
    row("Injections that gave no hang", str(tried - len(results)))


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
