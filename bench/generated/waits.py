"""The kinds of wait, and who can end each. programs/ has the code behind every name."""
from dataclasses import dataclass

PYTHON_SCRIPT = "python_waits.py"
SHELL_SCRIPT = "shell_waits.sh"

# What a waker does before it wakes.
SLEEPS = ("sleep", "empty-poll", "timed-semaphore", "timerfd", "sleep-command")
WORK = ("compute", "watch-clock")
STUCK = ("lock-twice", "miss-wakeup")

THREAD = ("thread",)
RELATIVES = ("child", "parent")
PROCESSES = (*RELATIVES, "outsider")
ANYONE = THREAD + PROCESSES
TIMEOUT = ("timeout",)
# Through a handler, so only for waits whose wake is safe there.
SIGNALS = ("outsider:USR1", "outsider:USR2", "outsider:HUP", "outsider:XCPU", "outsider:RTMIN", "child:USR1",
           "parent:HUP", "alarm", "itimer", "posix-timer")
SIGNALS_TO_SCRIPTS = ("outsider:USR1", "outsider:USR2", "outsider:HUP")
CPU_TIMERS = ("cpu-timer", "cpu-limit")
COMPLETIONS = ("io-uring", "aio")
NOBODY = ("nobody",)
INSIDE = NOBODY + THREAD + RELATIVES


@dataclass(frozen=True)
class Wait:
    """With one of `wakers` it ends. With one of `stuck`, which is nobody or gets stuck itself, it is a closed hang.

    A wait that anyone may end by a name, a port or a signal is never closed, and has no `stuck`.
    """
    name: str
    wakers: tuple[str, ...]
    stuck: tuple[str, ...] = ()
    program: str = "serial"
    spins: bool = False

    @property
    def is_script(self) -> bool:
        return self.program in (PYTHON_SCRIPT, SHELL_SCRIPT)


def shared(name: str, closes: bool = True, spins: bool = False) -> Wait:
    return Wait(f"shared-{name}", PROCESSES, RELATIVES if closes else (), spins=spins)


def openmp(name: str) -> Wait:
    return Wait(f"omp-{name}", THREAD, THREAD, "openmp")


def mpi(name: str, wakers: tuple[str, ...] = ("rank", "thread"), stuck: tuple[str, ...] = ("rank", "nobody")) -> Wait:
    return Wait(f"mpi-{name}", wakers, stuck, "mpi", spins=True)


WAITS = [
    Wait("silent-work", ("itself",)),
    Wait("mutex", THREAD + TIMEOUT, NOBODY + THREAD),
    Wait("inheriting-mutex", THREAD, THREAD),
    Wait("robust-mutex", THREAD, THREAD),
    Wait("mutex-gate", (*THREAD, *TIMEOUT, "thread-timer", "alarm-exit"), NOBODY + THREAD),
    Wait("mutex-cycle", (*TIMEOUT, "itself", "alarm-exit"), NOBODY),
    Wait("join", THREAD, THREAD),
    Wait("condition", (*THREAD, *TIMEOUT, "thread-timer", "alarm-exit"), NOBODY + THREAD),
    Wait("semaphore", (*THREAD, *TIMEOUT, *SIGNALS, "thread-timer"), NOBODY + THREAD),
    Wait("named-semaphore", ANYONE),
    Wait("read-lock", THREAD, THREAD),
    Wait("write-lock", THREAD + TIMEOUT, NOBODY + THREAD),
    Wait("barrier", (*THREAD, "thread-timer"), NOBODY + THREAD),
    Wait("futex", THREAD + TIMEOUT + SIGNALS, NOBODY + THREAD),
    # A spin is closed only as a proven loop: in a process with one thread, on private memory.
    Wait("spin", THREAD + SIGNALS + CPU_TIMERS, NOBODY, spins=True),
    Wait("yielding-spin", THREAD + SIGNALS, spins=True),
    Wait("spinlock", THREAD, spins=True),
    Wait("flag-between-naps", THREAD + SIGNALS),
    shared("mutex"),
    shared("mutex-gate"),
    Wait("shared-robust-mutex", ("child", "outsider"), ("child",)),
    shared("condition"),
    shared("semaphore"),
    shared("write-lock"),
    shared("barrier"),
    shared("futex"),
    shared("spin", closes=False, spins=True),

    Wait("pipe", (*ANYONE, *SIGNALS, "thread-timer", "alarm-exit"), INSIDE),
    Wait("pipe-with-both-ends", PROCESSES, RELATIVES),
    Wait("full-pipe", ANYONE, INSIDE),
    Wait("fifo-open", ANYONE),
    Wait("fifo-read", ANYONE),
    Wait("socket-pair", ANYONE + TIMEOUT + SIGNALS, INSIDE),
    Wait("full-socket", ANYONE + TIMEOUT, INSIDE),
    Wait("tcp", ANYONE + TIMEOUT, INSIDE),
    Wait("accept", ANYONE),
    Wait("udp", ANYONE + TIMEOUT),
    Wait("poll", ANYONE + TIMEOUT + SIGNALS, INSIDE),
    Wait("select", ANYONE + TIMEOUT + SIGNALS, INSIDE),
    Wait("epoll", ANYONE + TIMEOUT + SIGNALS, INSIDE),
    Wait("eventfd", ANYONE + SIGNALS + COMPLETIONS, INSIDE),
    Wait("epoll-eventfd", ANYONE + COMPLETIONS, INSIDE),
    Wait("timerfd", TIMEOUT),
    Wait("epoll-timerfd", TIMEOUT),
    Wait("inotify", ANYONE),
    Wait("file-between-naps", ANYONE),
    Wait("message-queue", ANYONE + TIMEOUT),
    Wait("flock", ANYONE, THREAD + RELATIVES),
    Wait("posix-lock", PROCESSES, RELATIVES),
    Wait("ofd-lock", ANYONE, THREAD + RELATIVES),

    Wait("waitpid", ("child",), ("child",)),
    Wait("waitid", ("child",), ("child",)),
    Wait("pidfd", ("child",)),
    Wait("pause", SIGNALS),
    Wait("sigsuspend", SIGNALS),
    Wait("sigwait", ANYONE + TIMEOUT),
    Wait("signalfd", ANYONE),
    Wait("stop", PROCESSES),
    Wait("sysv-semaphore", ANYONE + TIMEOUT),
    Wait("sysv-queue", ANYONE),

    *(Wait(f"py-{name}", THREAD + TIMEOUT + SIGNALS_TO_SCRIPTS, NOBODY + THREAD, PYTHON_SCRIPT)
      for name in ("lock", "event", "queue")),
    *(Wait(f"py-process-{name}", ("child", *TIMEOUT), ("child", *NOBODY), PYTHON_SCRIPT)
      for name in ("queue", "event")),
    Wait("py-pool", ("worker",), ("worker",), PYTHON_SCRIPT),
    Wait("bash-read", TIMEOUT + SIGNALS_TO_SCRIPTS, program=SHELL_SCRIPT),
    Wait("bash-wait", SIGNALS_TO_SCRIPTS, program=SHELL_SCRIPT),

    *map(openmp, ("barrier", "lock", "critical", "ordered", "taskwait", "serial-part")),
    Wait("omp-lone-loops", ("time",), program="openmp", spins=True),
    Wait("omp-team-loops", ("time",), program="openmp", spins=True),

    *map(mpi, ("recv", "recv-any", "ssend", "probe", "waitall", "barrier", "bcast", "allreduce", "gather")),
    *(mpi(name, ("rank",)) for name in ("comm-split", "win-fence", "finalize")),
    mpi("test-loop", stuck=()),
    mpi("user-op", ("callback",), ()),
    mpi("attribute-callback", ("callback",), ()),
    mpi("reduce-local", ("time",), ()),
]
