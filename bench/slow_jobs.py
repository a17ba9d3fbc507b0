"""How often `why` names what slows a real program down. It needs root and two idle cores."""
import json
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from accuracy import keep
from jobs import (BUILD, CLUSTER, ENVIRONMENT, HANGDOG, ON_CLUSTER, OVER_TCP, cluster, compiled, descendants, mpirun,
                  output_of, prepare, row, running, wait_for)
from pytorch import training

WATCH = "3s"
REASONS = ["imbalance", "shared-cpus", "file-system", "slow-node"]
CPUS = sorted(os.sched_getaffinity(0))
# What each program has printed once its steps are under way.
UNDER_WAY = {"lammps": "Step ", "gromacs": "starting mdrun", "pytorch": "step 5"}


@dataclass
class Trial:
    folder: Path
    program: str
    command: list[str]
    ranks: list[int] = field(default_factory=list)  # that are slowed
    variables: dict[str, str] = field(default_factory=dict)
    preload: list[str] = field(default_factory=list)

    def is_under_way(self) -> bool:
        return any(UNDER_WAY[self.program] in (self.folder / name).read_text() for name in ("stdout", "stderr"))

    def edit(self, file: str, old: str, new: str) -> None:
        path = self.folder / file
        path.write_text(path.read_text().replace(old, new))


def add_work(trial: Trial, draw: random.Random) -> None:
    (rank,) = trial.ranks
    if trial.program == "lammps":
        # A slab of atoms, as in a run of a surface, which lies mostly in one rank's half of the box.
        depth = draw.uniform(3.5, 5.5)
        slab = f"1 {1 + 2 * depth}" if rank == 0 else f"{19 - 2 * depth} 19"
        trial.edit("in.melt", "region box block 0 10 0 10 0 10",
                   f"processors 1 1 2\nregion box block 0 10 0 10 0 20\nregion slab block 0 10 0 10 {slab}")
        trial.edit("in.melt", "create_atoms 1 box", "create_atoms 1 region slab")
        trial.edit("in.melt", "create 3.0", "create 0.3")
    elif trial.program == "gromacs":
        trial.preload.insert(0, str(BUILD / "bench/inject.so"))
        trial.variables |= {"FAULT": "more-work", "FAULT_RANK": str(rank), "FAULT_AFTER": "0",
                            "FAULT_SIZE": str(draw.randrange(300_000, 2_000_000))}
    else:
        trial.command[2] = "augments"
        trial.command += ["--always", f"--rank={rank}"]


@contextmanager
def slow_mount(trial: Trial, milliseconds: int) -> Iterator[None]:
    point, backing = trial.folder / "scratch", trial.folder / "backing"
    point.mkdir()
    backing.mkdir()
    if trial.program == "lammps":
        trial.edit("in.melt", "run ", "dump 1 all atom 100 dump.%\nrun ")
        (trial.folder / f"dump.{trial.ranks[0]}").symlink_to("scratch/dump")
    elif trial.program == "gromacs":
        trial.ranks = [0]
        trial.command += ["-o", "scratch/traj.trr", "-s", "writing.tpr"]
    else:
        trial.command[2] = "file"
        trial.command += ["--always", f"--rank={trial.ranks[0]}", "--path=scratch/sample"]
    with subprocess.Popen([BUILD / "bench/stalling_fs", backing, point, trial.folder / "never", str(milliseconds)]):
        try:
            wait_for(point.is_mount, 10)
            yield
        finally:
            subprocess.run(["umount", "--force", "--lazy", point], check=True)


def ask(command: list[str]) -> dict[str, object]:
    # Past the first steps, in which a program tunes itself.
    time.sleep(0.5)
    answer = subprocess.run([*command, "--watch", WATCH, "--json"], env=ENVIRONMENT | ON_CLUSTER, text=True,
                            stdout=subprocess.PIPE, timeout=120)
    report: dict[str, object] = json.loads(answer.stdout or "{}")
    return report


def on_one_node(trial: Trial, reason: str | None, draw: random.Random) -> dict[str, object]:
    with ExitStack() as stack:
        if reason == "imbalance":
            add_work(trial, draw)
        if reason == "file-system":
            stack.enter_context(slow_mount(trial, draw.randrange(8, 30)))
        launch = [] if trial.program == "pytorch" else mpirun(2)
        job = stack.enter_context(running([*launch, "env", f"LD_PRELOAD={':'.join(trial.preload)}", *trial.command],
                                          trial.folder, **trial.variables))
        wait_for(trial.is_under_way, 30)
        if reason == "shared-cpus":
            together = draw.random() < 0.5
            # Both launchers start their ranks in order.
            for rank, pid in enumerate(sorted(descendants(job.pid)[1:])[:2]):
                subprocess.run(["taskset", "-apc", str(CPUS[0 if together else rank]), str(pid)], check=True,
                               stdout=subprocess.DEVNULL)
            trial.ranks = [0, 1] if together else trial.ranks
            for _ in range(0 if together else draw.randint(1, 3)):
                rival = stack.enter_context(subprocess.Popen(["taskset", "-c", str(CPUS[trial.ranks[0]]), "sha1sum",
                                                              "/dev/zero"]))
                stack.callback(rival.kill)
        report = ask([HANGDOG, "why", "--pid", str(job.pid)])
    return report


def on_a_throttled_node(trial: Trial, draw: random.Random) -> dict[str, object]:
    command = [CLUSTER, "exec", "srun", "-N2", "--mpi=pmix", "env", *OVER_TCP, f"LD_PRELOAD={':'.join(trial.preload)}"]
    with cluster(trial.folder, 2), running([*command, *trial.command], trial.folder, **ON_CLUSTER):
        wait_for(trial.is_under_way, 30)
        output_of([CLUSTER, "throttle", f"n{trial.ranks[0] + 1}", str(draw.randrange(20, 55))], trial.folder,
                  **ON_CLUSTER)
        return ask([CLUSTER, "exec", HANGDOG, "why", "1"])


def is_right(base: Path, commands: dict[str, list[str]], reason: str | None, seed: int) -> bool:
    draw = random.Random(seed)
    program = draw.choice(["lammps", "gromacs"] if reason == "slow-node" else ["lammps", "gromacs"] * 2 + ["pytorch"])
    folder = Path(shutil.copytree(base / program, base / f"{seed}-{program}-{reason}", symlinks=True))
    command = commands.get(program) or training("fork", 2, "none --steps 1000000 --width 256")
    trial = Trial(folder, program, list(command), [draw.randrange(2)], {"GLOO_SOCKET_IFNAME": "lo"},
                  draw.choice([[], [str(BUILD / "lib/libhangdog.so")]]))
    report = on_a_throttled_node(trial, draw) if reason == "slow-node" else on_one_node(trial, reason, draw)
    held = report.get("held_back")
    found = (held["by"], held["ranks"]) if isinstance(held, dict) else None
    # A job of which nothing is said has not been found to be in order.
    is_told = "where-time-goes" in json.dumps(report)
    right = is_told and found == (reason and (reason, trial.ranks))
    if not right:
        (folder / "report.json").write_text(json.dumps(report | {"expected": [reason, trial.ranks]}, indent=1))
        keep(folder)
    shutil.rmtree(folder)
    return right


def slow_jobs(base: Path, seeds: range) -> None:
    compiled("bench/inject.c", "inject.so", "-shared", "-fPIC")
    compiled("tests/programs/node/stalling_fs.c", "stalling_fs", "-I/usr/include/fuse3", "-lfuse3")
    for program in UNDER_WAY:
        (base / program).mkdir()
    commands = {program: prepare(program, base / program, 2, 1000) for program in ("lammps", "gromacs")}
    commands["lammps"] = ["stdbuf", "-oL", *commands["lammps"]]
    mdp = base / "gromacs/md.mdp"
    mdp.write_text(mdp.read_text() + "nstxout=20\n")
    subprocess.run(["gmx", "grompp", "-f", "md.mdp", "-maxwarn", "5", "-o", "writing.tpr"], cwd=mdp.parent, check=True,
                   capture_output=True)
    runs: Counter[str | None] = Counter()
    right: Counter[str | None] = Counter()
    for seed in seeds:
        # One in four is undisturbed.
        reason = None if seed % 4 == 3 else REASONS[(seed - seed // 4) % 4]
        runs[reason] += 1
        right[reason] += is_right(base, commands, reason, seed)
    for name in REASONS:
        row(f"`{name}`: the exact ranks and reason", f"{right[name]} of {runs[name]}")
    row("Undisturbed: nobody is blamed", f"{right[None]} of {runs[None]}")
