"""What the kernel and the driver show of a job, read without hangdog, so that its own reading can be checked later."""
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

GPU_FIGURES = ("name,driver_version,pci.bus_id,utilization.gpu,utilization.memory,power.draw,power.limit,memory.used,"
               "clocks.sm")


def text_of(path):
    with suppress(OSError):
        return Path(path).read_text(errors="replace")


def output_of(*command):
    """None if the machine lacks that command, or if it fails."""
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(command, capture_output=True, text=True, timeout=20, check=True).stdout


def pids_with(variable):
    """The processes that have NAME=VALUE in their environment."""
    return [int(name) for name in os.listdir("/proc")
            if name.isdigit() and variable in (text_of(f"/proc/{name}/environ") or "").split("\0")]


def process_facts(pid):
    folder = Path(f"/proc/{pid}")
    facts = {name: text_of(folder / name) for name in ("cmdline", "status", "io")}
    mapped = {line.split(None, 5)[-1] for line in (text_of(folder / "maps") or "").splitlines()}
    facts["mapped"] = sorted(path for path in mapped if path.startswith("/"))
    with suppress(OSError):
        facts["threads"] = {
            task.name: {name: text_of(task / name) for name in ("comm", "stat", "syscall", "wchan", "schedstat", "io")}
            for task in (folder / "task").iterdir()}
        facts["descriptors"] = {link.name: os.readlink(link) for link in (folder / "fd").iterdir()}
    return facts


def gpu_figures():
    return output_of("nvidia-smi", f"--query-gpu={GPU_FIGURES}", "--format=csv")


def take(pids):
    return {"time": time.monotonic(), "processes": {pid: process_facts(pid) for pid in pids}, "gpus": gpu_figures(),
            "tcp": output_of("ss", "-tinp")}
