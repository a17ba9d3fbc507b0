"""Times `hangdog explain` on logs of 1 GB, and `hangdog history` on 100,000 records. Needs 1.5 GB in TMPDIR."""
import os
import random
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from jobs import HANGDOG, row

ENDING = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-02T10:00:13 DUE TO TIME LIMIT ***\n"
LOGS: dict[str, Callable[[int], str]] = {
    "a solver's output": lambda n: f"Step {n} time {n / 7:.4f} energy -1.52831e+03 residual 3.1e-07 CFL 0.82\n",
    "short lines": lambda n: f"{n % 9973}.25\n",
    "one line": lambda n: "=" * 100,
    "one error, repeated": lambda n: "[n4:22:0:22] ib_mlx5_log.c:171 Transport retry count exceeded on mlx5_0:1/IB\n",
    "Launcher's tasks": lambda n: (f"Launcher: Task 3 running job {n} on n1 (./sim --seed {n})\n"
                                   f"Launcher: Job {n} completed in 2 seconds.\n"),
}


def measure(name: str, folder: Path, *arguments: str) -> None:
    start = time.monotonic()
    process = subprocess.Popen([HANGDOG, *arguments], stdout=subprocess.DEVNULL, env={"HANGDOG_HOME": str(folder)})
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    row(name, f"{time.monotonic() - start:.1f} s, {usage.ru_maxrss / 1024:.0f} MB")


def logs(folder: Path) -> None:
    log = folder / "log"
    for name, line in LOGS.items():
        with open(log, "w") as file:
            block = "".join(map(line, range(1, 10001)))
            for _ in range(10**9 // len(block)):
                file.write(block)
            file.write(ENDING)
        measure(f"explain, 1 GB of {name}", folder, "explain", str(log))


def history(folder: Path) -> None:
    os.mkdir(f"{folder}/history")
    dice = random.Random(1)
    nodes = [f"n{number:03}" for number in range(400)]
    now = int(time.time())
    for job in range(100000):
        hosts = sorted(dice.sample(nodes, 64))
        outcome = "hung" if dice.random() < (0.7 if "n017" in hosts else 0.05) else "finished"
        Path(f"{folder}/history/{now}-{job}.run").write_text(
            f"hangdog-run 1\njob {job}\nended {now}\nhosts {','.join(hosts)}\noutcome {outcome}\nend\n")
    measure("history, 100,000 records", folder, "history")
