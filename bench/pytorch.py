"""A small DDP training on Gloo: how often a fault's rank and cause are named, and what watching costs."""
import json
import os
import random
import signal
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from accuracy import PATIENCE, RUN, keep
from costs import named, own_cpu
from jobs import CONDA, HANGDOG, ROOT, descendants, row, running, wait_for

# The cases of the training script, each with its right cause.
FAULTS = {"fewer": "collective-mismatch", "more": "collective-mismatch", "barrier": "collective-mismatch",
          "broadcast": "collective-mismatch", "group": "collective-mismatch", "raises": "rank-exited",
          "exits": "rank-exited", "loader": "lock", "fifo": "pipe", "flock": "lock", "loops": "endless-loop",
          "stops": "stopped", "sleeps": "outside-wait"}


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


def steps_in_turns(base: Path, turns: int) -> tuple[float, float]:
    """How much longer a watched step takes, and the share of hangdog in the job's CPU time.

    The machine's speed drifts by more than hangdog costs. So a bare and a watched job take short turns, and the other
    is stopped meanwhile, with its hangdog."""
    with ExitStack() as stack:
        outputs, jobs = [], []
        for name in ("bare", "watched"):
            prefix = [HANGDOG, "run", "--"] if name == "watched" else []
            (base / name).mkdir(exist_ok=True)
            command = prefix + training("fork", 2, "none --width 256 --steps 100000000")
            job = stack.enter_context(running(command, base / name, GLOO_SOCKET_IFNAME="lo"))
            outputs.append(base / name / "stdout")
            wait_for(lambda: "step 500" in outputs[-1].read_text(), 300)
            jobs.append(descendants(job.pid))

        def send(number: int, pids: list[int]) -> None:
            for pid in pids:
                os.kill(pid, number)
        send(signal.SIGSTOP, jobs[0] + jobs[1])
        watchers = named(jobs[1][0], "hangdog")
        steps = [output.read_text().count("\n") for output in outputs]
        cpu, seconds = (own_cpu(watchers), own_cpu(jobs[1])), [0.0, 0.0]
        for which in [0, 1] * turns:
            start = time.monotonic()
            send(signal.SIGCONT, jobs[which][::-1])
            time.sleep(0.25)
            send(signal.SIGSTOP, jobs[which])
            seconds[which] += time.monotonic() - start
        bare, watched = (spent / (output.read_text().count("\n") - before)
                         for spent, output, before in zip(seconds, outputs, steps))
        share = (own_cpu(watchers) - cpu[0]) / (own_cpu(jobs[1]) - cpu[1])
        send(signal.SIGCONT, jobs[0] + jobs[1])
    return watched / bare - 1, share


def torch_step(base: Path) -> None:
    longer, shares = zip(*(steps_in_turns(base, 40) for _ in range(9)))
    row("A DDP step, watched beside bare",
        f"{statistics.median(longer):+.2%} (median of {len(longer)} pairs, {min(longer):+.2%} to {max(longer):+.2%})",
        f"hangdog's share of the CPU time: {statistics.median(shares):.2%}")
