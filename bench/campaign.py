"""Faults injected into MPI programs, scored strictly from report.json."""
import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from accuracy import PATIENCE, RANKS, RUN, PlainWatchdog, keep
from jobs import (BUILD, CLUSTER, ON_CLUSTER, OVER_TCP, PROGRAMS, ROOT, cluster, compiled, mpirun, prepare, row,
                  running, wait_for)

CAUSES = {"stop": "stopped", "endless-loop": "endless-loop", "lost-message": "network",
          "skipped-collective": "collective-mismatch", "blocked-write": "pipe"}
# These have the faults in their own source. The others get them from inject.c.
SOURCES = {"python": "bench/heat.py", "fortran": "bench/heat.f90"}
# Whoever paused a process may continue it, so only the user's word ends that hang.
OPTIONS = {"stop": ["--max-silence", f"{2 * PATIENCE}s"]}
# After a notice, an ending is awaited for this long.
SECONDS_TO_AN_ENDING = {"stop": 60, "lost-message": 60, "skipped-collective": 60, "endless-loop": 3, "blocked-write": 3}


@dataclass
class Injection:
    seed: int
    program: str
    fault: str
    rank: int
    nodes: int
    delay: float | None = None  # to the first report
    ended: bool = False
    exact: bool = False
    both_ends: bool = False
    peer_fired: bool = False

    def is_at_its_line(self, where: dict[str, Any] | None) -> bool:
        """A fault that only leaves something out has no line."""
        source = ROOT / SOURCES.get(self.program, "bench/inject.c")
        lines = [number for number, line in enumerate(source.read_text().splitlines(), 1)
                 if line.endswith(f" here: {self.fault}")]
        return not lines or (where is not None and where["line"] in lines and Path(where["file"]).name == source.name)

    def is_answered_by(self, report: dict[str, Any]) -> bool:
        return (report["cause"] == CAUSES[self.fault] and report["culprits"]["ranks"] == [self.rank] and
                self.is_at_its_line(report["where"]))

    def names_both_ends(self, report: dict[str, Any], folder: Path) -> bool:
        """The injected rank, and only ranks that a message of its has really not reached. Records cannot tell a sender
        that is cut off from a receiver that is deaf, or from a broken way between two nodes."""
        peers = (folder / "unreached").read_text().split() if self.fault == "lost-message" else []
        named = set(report["culprits"]["ranks"])
        return report["cause"] == "network" and {self.rank} < named <= {self.rank, *map(int, peers)}


@contextmanager
def launched(injection: Injection, folder: Path, hangdog: Path,
             command: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Either way, its status is written to `folder`/status."""
    run = [str(hangdog), *RUN, *OPTIONS.get(injection.fault, []), "--"]
    srun = ["srun", "--mpi=pmix", "env", *OVER_TCP, "OMPI_MCA_mpi_yield_when_idle=1"]
    launch = mpirun(RANKS) if injection.nodes == 1 else srun
    (folder / "job.sh").write_text(f"#!/bin/sh\n{shlex.join([*run, *launch, *command])}\necho $? >status\n")
    submit = [CLUSTER, "exec", "sbatch", "--wait", f"-N{injection.nodes}", f"-n{RANKS}", "-J", folder.name,
              "-o", "stdout", "-e", "stderr"]
    with running([*(["sh"] if injection.nodes == 1 else submit), "job.sh"], folder, **ON_CLUSTER) as job:
        try:
            yield job
        finally:
            if injection.nodes > 1:
                subprocess.run([CLUSTER, "exec", "scancel", "-n", folder.name], env=os.environ | ON_CLUSTER, cwd="/")


def inject(base: Path, commands: dict[str, list[str]], hangdog: Path, seed: int) -> Injection | None:
    """Nothing if the fault did not strike, or the program ended by itself."""
    draw = random.Random(seed)
    injection = Injection(seed, draw.choice(sorted(commands)), draw.choice(sorted(CAUSES)), draw.randrange(RANKS),
                          draw.choice([1, 1, 1, 2]))
    name = f"{seed}-{injection.program}-{injection.fault}-rank{injection.rank}-nodes{injection.nodes}"
    folder = Path(shutil.copytree(base / injection.program, base / name))
    path, mark, status = folder / "report/report.json", folder / "injected", folder / "status"
    command = ["env", f"FAULT={injection.fault}", f"FAULT_RANK={injection.rank}",
               f"FAULT_AFTER={draw.uniform(0.1, 1.5):.3f}", *commands[injection.program]]
    with launched(injection, folder, hangdog, command):
        peer = PlainWatchdog(folder)

        def is_decided() -> bool:
            peer.check()
            return status.exists() or (path.exists() and mark.exists() and path.stat().st_mtime > mark.stat().st_mtime)

        def has_ended() -> bool:
            return status.exists() and status.read_text() == "124\n"
        # In HPCC's RandomAccess, a fault may strike only after a minute, or stop the other ranks only then.
        wait_for(is_decided, 300)
        report = json.loads(path.read_text()) if path.exists() else {"state": None}
        if not mark.exists() or report["state"] == "crashed" or (status.exists() and not wait_for(has_ended, 0.2)):
            return None
        injection.peer_fired = peer.fired
        if report["state"] in ("suspect", "hung"):
            injection.exact = injection.is_answered_by(report)
            injection.both_ends = injection.names_both_ends(report, folder)
            injection.delay = path.stat().st_mtime - mark.stat().st_mtime
            injection.ended = wait_for(has_ended, SECONDS_TO_AN_ENDING[injection.fault])
        if not injection.exact:
            (folder / "first-report.json").write_text(json.dumps(report, indent=1))
            keep(folder)
    return injection


def prepare_all(base: Path) -> dict[str, list[str]]:
    def preloading(libraries: str) -> list[str]:
        return ["sh", "-c", f'LD_PRELOAD={libraries} exec "$@"', "sh"]
    above = compiled("bench/inject.c", "above.so", "-shared", "-fPIC")
    below = compiled("bench/inject.c", "below.so", "-shared", "-fPIC", "-DBELOW")
    heat = str(BUILD / "bench/heat")
    subprocess.run(["mpif90.openmpi", "-g", "-O1", ROOT / SOURCES["fortran"], "-o", heat], check=True)
    commands = {"python": [*preloading(f"$LD_PRELOAD:{below}"), "/usr/bin/python3", str(ROOT / SOURCES["python"])],
                "fortran": [*preloading(f"$LD_PRELOAD:{below}"), heat]}
    for program in [*PROGRAMS, *SOURCES]:
        (base / program).mkdir()
    for program in PROGRAMS:
        commands[program] = [*preloading(f"{above}:$LD_PRELOAD:{below}"), *prepare(program, base / program, RANKS, 20)]
    return commands


def show(what: str, some: list[Injection]) -> None:
    delays = [injection.delay for injection in some if injection.delay is not None]
    ended = sum(injection.ended for injection in some)
    row(f"{what}: {len(some)} hangs",
        f"{ended} ended, {len(delays) - ended} with a notice only, {sum(injection.exact for injection in some)} exact, "
        f"{sum(injection.both_ends for injection in some)} more with the ends of lost messages; "
        f"median {statistics.median(delays or [0]):.1f} s, longest {max(delays or [0]):.1f} s",
        f"plain watchdog: {sum(injection.peer_fired for injection in some)} fired by then")


def campaign(base: Path, count: int, first_seed: int, hangdog: Path) -> None:
    commands = prepare_all(base)
    hangs: list[Injection] = []
    seed = first_seed
    with cluster(base, 2), ThreadPoolExecutor(3) as pool:
        while len(hangs) < count:
            seeds = range(seed, seed := seed + count - len(hangs))
            hangs += filter(None, pool.map(partial(inject, base, commands, hangdog), seeds))
    for fault in sorted(CAUSES):
        show(fault, [hang for hang in hangs if hang.fault == fault])
    for program in commands:
        show(program, [hang for hang in hangs if hang.program == program])
    show("across nodes", [hang for hang in hangs if hang.nodes > 1])
    show("all", hangs)
    row("Injections that gave no hang", str(seed - first_seed - len(hangs)))
