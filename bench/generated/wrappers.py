"""What people put round a program. A new wrapper is one row."""
from dataclasses import dataclass, field
from enum import Enum

PYTHON = "/usr/bin/python3"


class OnHang(Enum):
    """What becomes of a closed hang inside the wrapper."""
    STAYS_CLOSED = "stays closed"
    # It hangs, but for all that can be seen it might go on. Such a job has no label, and is never made.
    OPENS = "opens"
    # The wrapper ends it and goes on, so the job is healthy.
    GIVES_UP = "gives up"


@dataclass(frozen=True)
class Wrapper:
    """In `files`, @PROGRAM@ is the program's command line, and @SECONDS@ the time after which to give up on it.

    In `command`, the word @PROGRAM@ is the program's words. `options` are for hangdog.
    """
    name: str
    command: tuple[str, ...]
    files: dict[str, str] = field(default_factory=dict)
    on_hang: OnHang = OnHang.STAYS_CLOSED
    options: tuple[str, ...] = ()
    weight: int = 1
    is_farm: bool = False

    @property
    def has_tasks(self) -> bool:
        return self.is_farm or "--tasks" in self.options

    @property
    def has_monitor(self) -> bool:
        return any(MONITOR in text for text in self.files.values())


def shell(name: str, *lines: str, on_hang: OnHang = OnHang.STAYS_CLOSED, program: str = "bash",
          options: tuple[str, ...] = ()) -> Wrapper:
    return Wrapper(name, (program, "job.sh"), {"job.sh": "\n".join([*lines, ""])}, on_hang, options)


def python(name: str, *lines: str, on_hang: OnHang = OnHang.STAYS_CLOSED, options: tuple[str, ...] = ()) -> Wrapper:
    script = "\n".join(["import os, shlex, subprocess, sys, time", "program = sys.argv[1:]", *lines, ""])
    return Wrapper(name, (PYTHON, "driver.py", "@PROGRAM@"), {"driver.py": script}, on_hang, options)


def farm(name: str, *command: str) -> Wrapper:
    # The other tasks print nothing, so that the order of the output is fixed.
    return Wrapper(name, command, {"tasks.txt": "sleep 0.3\n@PROGRAM@\nsleep 1\ntrue\n"}, weight=2, is_farm=True)


MONITOR = "( while sleep 1; do date >> monitor.log; done ) & monitor=$!"
POLL = ("child = subprocess.Popen(program)", "while child.poll() is None: time.sleep(0.2)",
        "sys.exit(child.returncode)")

WRAPPERS = [
    Wrapper("none", ("@PROGRAM@",), weight=8),

    shell("sh", "@PROGRAM@", 'echo "status $?"', program="sh"),
    shell("bash", "set -euo pipefail", "echo start", "@PROGRAM@", "echo end"),
    shell("exit-trap", "trap 'echo copying results home' EXIT", "@PROGRAM@"),
    shell("signal-traps", "trap 'echo checkpoint' USR1", "trap 'exit 143' TERM", "@PROGRAM@", 'echo "status $?"'),
    shell("tee", "set -o pipefail", "@PROGRAM@ 2>&1 | tee run.log"),
    shell("redirected", "@PROGRAM@ > run.log 2> run.err", "status=$?", "cat run.log", "exit $status"),
    shell("background", "@PROGRAM@ &", "wait $!"),
    shell("forwarding-trap", "@PROGRAM@ & job=$!", "trap 'kill -USR1 $job' USR1", "wait $job"),
    shell("monitor", MONITOR, "@PROGRAM@", "status=$?", "kill $monitor", "exit $status", on_hang=OnHang.OPENS),
    shell("batch-script", MONITOR, "trap 'kill $monitor' EXIT", "@PROGRAM@ 2>&1 | tee run.log", on_hang=OnHang.OPENS),
    # These shells wait for something other than a child: for a pipe, and in sigsuspend.
    shell("substitution", "out=$(@PROGRAM@)", 'echo "$? $out"', on_hang=OnHang.OPENS),
    shell("sh-background", "@PROGRAM@ &", "wait $!", program="sh", on_hang=OnHang.OPENS),

    python("subprocess", "sys.exit(subprocess.run(program).returncode)"),
    python("os-system", "print(os.system(shlex.join(program)))"),
    python("captured", "done = subprocess.run(program, capture_output=True, text=True)",
           "print(done.returncode, done.stdout)"),
    python("polling-driver", *POLL, on_hang=OnHang.OPENS),
    Wrapper("long-timeout", ("timeout", "1h", "@PROGRAM@"), on_hang=OnHang.OPENS),

    farm("xargs", "xargs", "-P", "2", "-a", "tasks.txt", "-d", "\\n", "-n", "1", "sh", "-c"),
    farm("parallel", "parallel", "-j", "2", "-a", "tasks.txt"),
    shell("tasks", "@PROGRAM@ &", "sleep 1 &", "wait", options=("--tasks",)),
    python("polled-tasks", *POLL, options=("--tasks",)),

    # How far the program has got by then depends on the load, so its output is kept out of the job's.
    shell("timeout", "timeout -k 5 @SECONDS@ @PROGRAM@ > run.log 2>&1 || echo gave up", on_hang=OnHang.GIVES_UP),
    shell("sleep-and-kill", "@PROGRAM@ > run.log 2>&1 &", "sleep @SECONDS@", "kill $! && echo gave up",
          on_hang=OnHang.GIVES_UP),
    shell("background-killer", "@PROGRAM@ > run.log 2>&1 & job=$!", "( sleep @SECONDS@; kill -KILL $job ) &",
          "wait $job || echo gave up", on_hang=OnHang.GIVES_UP),
    shell("background-watchdog", "@PROGRAM@ > run.log 2>&1 & job=$!",
          "(for n in $(seq 12); do sleep 0.3; done; kill -KILL $job) &", "wait $job || echo gave up",
          on_hang=OnHang.GIVES_UP),
    python("subprocess-timeout", "log = open('run.log', 'w')",
           "try: subprocess.run(program, stdout=log, stderr=log, timeout=@SECONDS@)",
           "except subprocess.TimeoutExpired: print('gave up')", on_hang=OnHang.GIVES_UP),
    python("impatient-driver", "log = open('run.log', 'w')", "end = time.monotonic() + @SECONDS@",
           "child = subprocess.Popen(program, stdout=log, stderr=log)",
           "while child.poll() is None and time.monotonic() < end: time.sleep(0.2)",
           "if child.poll() is None: child.kill(); print('gave up')", on_hang=OnHang.GIVES_UP),
]
