"""What hangdog costs. Each function measures one row of docs/performance.md, beside its peer."""
import os
import re
import resource
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from jobs import (BUILD, CONDA, ENVIRONMENT, HANGDOG, PROGRAMS, compiled, descendants, mpirun, output_of, prepare,
                  row, running, wait_for)

PY_SPY = CONDA / "py-spy/bin/py-spy"


def timed(command: list[str], folder: Path) -> tuple[float, float]:
    """Wall and CPU seconds, whatever its status."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, timeout=1800)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def paired_runs(command: list[str], folder: Path, count: int) -> list[tuple[float, float]]:
    """Wall seconds without and with hangdog. They take turns to go first, since a machine's speed drifts."""
    pairs = []
    for turn in range(count):
        seconds = {watched: timed([HANGDOG, "run", "--", *command] if watched else command, folder)[0]
                   for watched in (turn % 2 == 0, turn % 2 == 1)}
        pairs.append((seconds[False], seconds[True]))
    return pairs


def named(root: int, name: str) -> list[int]:
    found = []
    for pid in descendants(root):
        with suppress(FileNotFoundError):
            found += [pid] if os.readlink(f"/proc/{pid}/exe").endswith(f"/{name}") else []
    return found


def own_cpu(pids: list[int]) -> float:
    """By each process's CPU clock, which includes its ended threads."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def megabytes(pids: list[int]) -> float:
    """With shared pages divided among those that use them."""
    lines = [line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def recorder_megabytes(pid: int) -> float:
    """All that is resident of the library and its record, shared or not."""
    mappings = re.findall(r"hangdog[^/\n]*\n(?:.*\n)*?Rss: *(\d+)", Path(f"/proc/{pid}/smaps").read_text())
    return sum(map(int, mappings)) / 1024


def await_ready(folder: Path) -> None:
    if not wait_for(lambda: "ready" in (folder / "stdout").read_text(), 300):
        raise TimeoutError("the ranks did not start")


def calls(folder: Path) -> None:
    program = compiled("bench/recorder_cost.c", "recorder_cost", "-O2", "-ldl")
    for name, launch in (("hangdog", ["env", f"LD_PRELOAD={BUILD}/lib/libhangdog.so"]),
                         ("eztrace", ["eztrace", "-t", "openmpi"])):
        for line in output_of(["mpirun.openmpi", "-n", "2", *launch, program], folder).splitlines():
            row(f"MPI calls under {name}", " ".join(line.split()))


def cpu_shares(command: list[str], folder: Path) -> str:
    """What supervisor and agent use by their CPU clocks, and the recorder by perf's samples, of the job's CPU time."""
    script = ["sh", "-c", '"$@"; touch ended; until [ -e read ]; do sleep 1; done', "sh", *command]
    sampled = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "2000", "-o", "samples", "--"]
    with running([*sampled, HANGDOG, "run", "--", *script], folder) as job:
        wait_for((folder / "ended").exists, 1800)
        watching = own_cpu(named(job.pid, "hangdog"))
        (folder / "read").touch()
        job.wait(60)
    for mark in ("ended", "read"):
        (folder / mark).unlink()
    modules = output_of(["perf", "script", "-i", "samples", "-F", "ip,dso"], folder).splitlines()
    seconds = len(modules) / 2000
    recording = sum("libhangdog" in module for module in modules) / len(modules)
    return f"supervisor and agent {watching / seconds:.3%}, recorder {recording:.3%} of {seconds:.0f} s of CPU"


def whole_runs(folder: Path) -> None:
    for program in PROGRAMS:
        command = [*mpirun(2), *prepare(program, folder, 2, 1)]
        pairs = paired_runs(command, folder, 4)
        bare, watched = ([pair[side] for pair in pairs] for side in (0, 1))
        row(f"{program}, four runs", f"{min(watched):.2f} to {max(watched):.2f} s",
            f"{min(bare):.2f} to {max(bare):.2f} s without")
        row(f"{program}, a longer run", cpu_shares([*mpirun(2), *prepare(program, folder, 2, 12)], folder))


def idle(folder: Path) -> None:
    with running([HANGDOG, "run", "--", *mpirun(64), compiled("bench/subject.c", "subject"), "steps"], folder) as job:
        await_ready(folder)
        time.sleep(10)
        ours = named(job.pid, "hangdog")
        before = own_cpu(ours)
        time.sleep(30)
        row("Supervisor and agent beside 64 ranks",
            f"{(own_cpu(ours) - before) / 30:.3%} of a core, {megabytes(ours):.1f} MB")
        row("The recorder in each of them", f"{max(map(recorder_megabytes, named(job.pid, 'subject'))):.2f} MB")


def crowd(folder: Path) -> None:
    """Silent processes cost most, since they are looked at."""
    for count in (100, 1000):
        script = f"for _ in $(seq {count}); do sleep 1000 & done; echo ready; wait"
        with running([HANGDOG, "run", "--patience", "2s", "--", "bash", "-c", script], folder) as job:
            await_ready(folder)
            time.sleep(10)
            row(f"Watching {count:,} sleeping processes for 10 s", f"{own_cpu(named(job.pid, 'hangdog')):.2f} s of CPU")


def relay(folder: Path) -> None:
    lines = {"every line a new step": "step {} residual 1.2345e-07 energy -4.5678901e+03 time 0.0123\n",
             "every line the same step": "step 7 residual {}.2345e-07 energy -4.5678901e+03 time 0.0123\n",
             "no step": "cell {} residual 1.2345e-07 energy -4.5678901e+03 time 0.0123\n"}
    copy = ["sh", "-c", "for _ in $(seq 100); do cat text; done"]
    watch = [HANGDOG, "run", "--progress", r"step (\d+)", "--"]
    for what, line in lines.items():
        (folder / "text").write_text("".join(map(line.format, range(200_000)))[:10_000_000])
        bare, watched = (timed(["sh", "-c", '"$@" | cat >/dev/null', "sh", *command], folder)[0]
                         for command in (copy, watch + copy))
        row(f"1 GB through the --progress relay, {what}", f"{watched:.2f} s", f"{bare:.2f} s without")


def holding(folder: Path) -> None:
    program = compiled("bench/subject.c", "subject")
    library = compiled("bench/subject.c", "subject.so", "-shared", "-fPIC")
    python = ["/usr/bin/python3", "-u", "-c", f"import ctypes; ctypes.CDLL({library!r}).time_stops()"]
    why = [HANGDOG, "why", "--watch", "0.1s", "--pid"]
    figures = {}
    by_ptrace = [compiled("tests/programs/node/without_perf.c", "without_perf"), *why]
    for name, tool in (("hangdog", why), ("without perf", by_ptrace), ("eu-stack", ["eu-stack", "-p"]),
                       ("gdb", ["gdb", "-batch", "-ex", "bt", "-p"]), ("on Python: without perf", by_ptrace),
                       ("py-spy", [str(PY_SPY), "dump", "--pid"])):
        with running(python if "py" in name.lower() else [program, "held"], folder) as job:
            for _ in range(7):
                timed([*tool, str(job.pid)], folder)
        stops = [float(word) for word in (folder / "stdout").read_text().split()]
        figures[name] = f"{statistics.median(stops) / 1000:.3g} ms" if stops else "never"
    row("A running thread is held (median)", figures.pop("hangdog"),
        ", ".join(f"{name} {figure}" for name, figure in figures.items()))


def why_cost(folder: Path, ranks: int, program: str, fill: int, peer: bool = False) -> tuple[float, float, float]:
    """Wall seconds beyond the watching time, CPU seconds, and those of eu-stack."""
    with running([*mpirun(ranks), program, "ranks", str(fill)], folder) as job:
        await_ready(folder)
        runs = [timed([HANGDOG, "why", "--watch", "1s", "--pid", str(job.pid)], folder) for _ in range(3)]
        pids = named(job.pid, Path(program).name) if peer else []
        peers = sum(timed(["eu-stack", "-s", "-p", str(pid)], folder)[1] for pid in pids)
        return statistics.median(run[0] for run in runs) - 1, statistics.median(run[1] for run in runs), peers


def why(folder: Path) -> None:
    wall, cpu, peer = why_cost(folder, 64, compiled("bench/subject.c", "subject"), 0, peer=True)
    row("why on 64 hung ranks", f"{cpu:.2f} s of CPU, {wall:.1f} s beyond its watching", f"eu-stack -s {peer:.1f} s")


def large(folder: Path) -> None:
    small = compiled("bench/subject.c", "subject")
    (folder / "pad.s").write_text('.section .rodata\n.fill 500000000, 1, 1\n.section .note.GNU-stack,"",%progbits\n')
    padded = compiled("bench/subject.c", "padded", str(folder / "pad.s"))
    usual = why_cost(folder, 2, small, 0)
    for what, cost in (("8 GB a rank", why_cost(folder, 2, small, 8192)),
                       ("a 500 MB binary", why_cost(folder, 2, padded, 0))):
        row(f"A snapshot with {what}", f"{cost[0]:.2f} s, {cost[1]:.2f} s of CPU",
            f"small: {usual[0]:.2f} s, {usual[1]:.2f} s of CPU")
    os.unlink(padded)


def judge(folder: Path) -> None:
    for cause in ("collective-mismatch", "deadlock", "rank-exited", "left-behind", "network", "stopped"):
        # The median of three, since what fresh memory costs varies from run to run.
        (tenth, _), (seconds, peak) = (
            sorted([float(word) for word in output_of([str(BUILD / "bench/judge_scale"), ranks, cause], folder).split()]
                   for _ in range(3))[1] for ranks in ("104858", "1048576"))
        row(f"Judge and report, 1,048,576 simulated ranks, {cause}", f"{seconds:.2f} s, {peak:.0f} MB",
            f"{seconds / tenth:.1f} times the {tenth:.3f} s of a tenth as many")


def link(folder: Path) -> None:
    (folder / "srun").symlink_to(BUILD / "bench/link_scale")
    figures = []
    for nodes in ("4096", "410"):
        alone = ["unshare", "-rn", "sh", "-c", 'ip link set lo up; exec "$@"', "sh", str(BUILD / "bench/link_scale")]
        share, seconds, cpu, peak, pulse, light, deep = map(float, output_of(
            [*alone, nodes], folder, PATH=f"{folder}:{os.environ['PATH']}").split())
        figures.append(f"pulses {share:.1%} of a core; two looks and the verdict in {seconds:.2f} s "
                       f"({cpu:.2f} s of CPU, {peak:.0f} MB); a node's pulse is {pulse:.0f} bytes, "
                       f"its looks {light / 1000:.0f} and {deep / 1000:.0f} kB")
    row("4,096 simulated agents of 128 ranks", figures[0], f"410 agents: {figures[1]}")


def farm(folder: Path) -> None:
    command = ["sh", "-c", "seq 10000 | xargs -P8 -I{} sleep 0.01"]
    pairs = paired_runs(command, folder, 8)
    bare, watched = (sorted(pair[side] for pair in pairs) for side in (0, 1))
    slower = statistics.median(pair[1] / pair[0] for pair in pairs) - 1
    with running([HANGDOG, "run", "--patience", "1s", "--", *command], folder) as job:
        sizes = []
        for _ in range(2):
            time.sleep(bare[0] * 0.4)
            sizes.append(megabytes(named(job.pid, "hangdog")))
    row("10,000 short tasks, eight pairs of runs",
        f"{watched[0]:.2f} to {watched[-1]:.2f} s, the median pair {slower:+.1%}; {sizes[0]:.1f} MB, "
        f"later {sizes[1]:.1f} MB", f"{bare[0]:.2f} to {bare[-1]:.2f} s without")
