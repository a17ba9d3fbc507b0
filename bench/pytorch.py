"""A small DDP training on Gloo: how often a fault's rank and cause are named, and what watching costs."""
import json
import os
import random
import signal
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TextIO

from accuracy import PATIENCE, RUN, keep
from costs import named, own_cpu
from jobs import CONDA, HANGDOG, ROOT, descendants, row, running, wait_for

# The cases of the training script, each with its right cause.
FAULTS = {"fewer": "collective-mismatch", "more": "collective-mismatch", "barrier": "collective-mismatch",
          "broadcast": "collective-mismatch", "group": "collective-mismatch", "raises": "rank-exited",
          "exits": "rank-exited", "loader": "lock", "fifo": "pipe", "flock": "lock", "loops": "endless-loop",
          "stops": "stopped", "sleeps": "outside-wait"}
PULSE_INTERVAL = 1.5
WINDOW = 0.2


def training(start: str, ranks: int, arguments: str) -> list[str]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    script = [str(ROOT / "tests/programs/torch/train.py"), *arguments.split()]
    if start == "torchrun":
        return [str(CONDA / "torch/bin/torchrun"), f"--nproc-per-node={ranks}", f"--master-port={port}", *script]
    return [str(CONDA / "torch/bin/python"), *script, f"--start={start}", f"--ranks={ranks}",
            f"--store=tcp://127.0.0.1:{port}"]


def inject(base: Path, seed: int) -> tuple[str, bool, float]:
    """The fault, whether the first report after it is right, and how long that took."""
    draw = random.Random(seed)
    fault, ranks, step = draw.choice(sorted(FAULTS)), draw.choice([3, 4]), draw.randrange(2, 40)
    rank, start = draw.randrange(ranks), draw.choices(["fork", "spawn", "torchrun"], [8, 1, 1])[0]
    steps = step + 1 if fault in ("fewer", "more") else step + 5
    command = training(start, ranks, f"{fault} --rank {rank} --step {step} --steps {steps} --seconds 600"
                       + draw.choice(["", " --log"]))
    folder = base / f"{seed}-{fault}-rank{rank}-{start}"
    folder.mkdir()
    path = folder / "report/report.json"
    with running([HANGDOG, *RUN, "--", *command], folder, GLOO_SOCKET_IFNAME="lo") as job:
        wait_for(lambda: f"step {step - 1}" in (folder / "stdout").read_text() or job.poll() is not None, 300)
        struck = time.time()
        reported = wait_for(lambda: path.exists() and path.stat().st_mtime > struck + PATIENCE / 2, 60)
        report = json.loads(path.read_text()) if reported else None
        right = report is not None and (report["cause"], report["culprits"]["ranks"]) == (FAULTS[fault], [rank])
        if not right:
            keep(folder)
        return fault, right, time.time() - struck


def torch_campaign(base: Path) -> None:
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(partial(inject, base), range(100)))
    for name in [*sorted(FAULTS), "all"]:
        rights, delays = zip(*((right, delay) for fault, right, delay in results if name in (fault, "all")))
        row(f"{name}: {len(rights)} hangs", f"{sum(rights)} right rank and cause",
            f"median {statistics.median(delays):.1f} s, longest {max(delays):.1f} s")


def steps_a_second(output: TextIO, seconds: float) -> float:
    output.read()
    start = time.monotonic()
    time.sleep(seconds)
    return output.read().count("\n") / (time.monotonic() - start)


def torch_step(folder: Path) -> None:
    """Whole runs differ by more than hangdog costs. So the same ranks are also timed with hangdog stopped, and at once
    again with it let go, just as its next pulse is due."""
    times: dict[bool, list[float]] = {False: [], True: []}
    for watched in [False, True, True, False] * 2:
        command = [HANGDOG, "run", "--"] * watched + training("fork", 2, "none --width 256 --steps 3000")
        with running(command, folder, GLOO_SOCKET_IFNAME="lo") as job:
            job.wait(300)
        times[watched].append(float((folder / "stderr").read_text().split("mean step")[1].split()[0]) * 1000)
    row("A DDP step, in whole runs", f"{min(times[True]):.2f} to {max(times[True]):.2f} ms",
        f"bare: {min(times[False]):.2f} to {max(times[False]):.2f} ms")

    command = [HANGDOG, "run", "--", *training("fork", 2, "none --width 256 --steps 100000000")]
    with running(command, folder, GLOO_SOCKET_IFNAME="lo") as job, open(folder / "stdout") as output:
        wait_for(lambda: "step 500" in (folder / "stdout").read_text(), 300)
        watchers, everyone = named(job.pid, "hangdog"), descendants(job.pid)
        own, whole = own_cpu(watchers), own_cpu(everyone)
        time.sleep(30)
        share = (own_cpu(watchers) - own) / (own_cpu(everyone) - whole)
        losses = []
        for _ in range(80):
            for pid in watchers:
                os.kill(pid, signal.SIGSTOP)
            time.sleep(PULSE_INTERVAL - WINDOW)
            bare = steps_a_second(output, WINDOW)
            for pid in watchers:
                os.kill(pid, signal.SIGCONT)
            losses.append((1 - steps_a_second(output, WINDOW) / bare) * WINDOW / PULSE_INTERVAL)
    error = statistics.stdev(losses) / len(losses) ** 0.5
    row("Added to it by the pulses", f"{statistics.mean(losses):.2%}, with a standard error of {error:.2%}",
        f"hangdog's share of the CPU time: {share:.2%}")
