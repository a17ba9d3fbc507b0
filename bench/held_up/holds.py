"""What a job depends on, each with a way to hold it up and to let it go."""
import fcntl
import os
import pty
import random
import signal
import subprocess
import termios
import tty
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from generated.running import hand_over
from jobs import stat_of, wait_for

from .job import Hold, Job

SMALLEST_PIPE = 4096


class Dependency:
    def hold(self) -> bool:
        """False if that cannot be done just now."""
        raise NotImplementedError

    def let_go(self) -> None:
        raise NotImplementedError


class Output(Dependency):
    """Takes in what the job writes to `folder`/output."""

    def __init__(self, fd: int) -> None:
        self.fd, self.received, self._held = fd, bytearray(), False
        os.set_blocking(fd, False)

    def read(self) -> None:
        with suppress(OSError):
            while not self._held and (more := os.read(self.fd, 1 << 16)):
                self.received += more

    def hold(self) -> bool:
        self._held = True
        return True

    def let_go(self) -> None:
        self._held = False

    def close(self) -> None:
        os.close(self.fd)


class Pipe(Output):
    def __init__(self, folder: Path) -> None:
        os.mkfifo(folder / "output")
        hand_over(folder / "output")
        super().__init__(os.open(folder / "output", os.O_RDONLY | os.O_NONBLOCK))
        fcntl.fcntl(self.fd, fcntl.F_SETPIPE_SZ, SMALLEST_PIPE)


class Terminal(Output):
    """Paused as by Ctrl-S."""

    def __init__(self, folder: Path) -> None:
        master, self._terminal = pty.openpty()
        tty.setraw(self._terminal)
        hand_over(Path(os.ttyname(self._terminal)))
        (folder / "output").symlink_to(os.ttyname(self._terminal))
        super().__init__(master)

    def hold(self) -> bool:
        termios.tcflow(self._terminal, termios.TCOOFF)
        return True

    def let_go(self) -> None:
        termios.tcflow(self._terminal, termios.TCOON)

    def close(self) -> None:
        os.close(self._terminal)
        super().close()


class Mount(Output):
    """A FUSE mount on `folder`/work, which holds the output too."""

    def __init__(self, folder: Path, server: Path) -> None:
        self._point, self._stall, backing = folder / "work", folder / "stall", folder / "backing"
        backing.mkdir()
        backing.chmod(0o777)
        (backing / ".output").touch()
        (folder / "output").symlink_to(self._point / ".output")
        self._server = subprocess.Popen([server, backing, self._point, self._stall], stdin=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)
        assert wait_for(lambda: str(self._point) in Path("/proc/self/mounts").read_text(), 30)
        super().__init__(os.open(backing / ".output", os.O_RDONLY))

    def hold(self) -> bool:
        self._stall.touch()
        return True

    def let_go(self) -> None:
        self._stall.unlink(missing_ok=True)

    def close(self) -> None:
        self.let_go()
        subprocess.run(["umount", "--force", "--lazy", "--no-canonicalize", self._point], check=False)
        self._server.kill()
        self._server.wait()
        super().close()


class Peer(Dependency):
    """Answers whoever opens the named pipe `folder`/peer. Its answer is also a host file."""

    def __init__(self, folder: Path, is_to_be_held: bool) -> None:
        self._path, self._may_answer = folder / "peer", not is_to_be_held
        self._asked: int | None = None
        self._has_answered = False
        os.mkfifo(self._path)
        hand_over(self._path)

    def serve(self) -> None:
        # A reader that is slow to leave must not find a writer again.
        if self._has_answered:
            return
        with suppress(OSError):
            if self._asked is None:
                self._asked = os.open(self._path, os.O_WRONLY | os.O_NONBLOCK)
            if self._may_answer:
                self._has_answered = True
                os.write(self._asked, b"localhost\n")
        if self._has_answered:
            self.close()

    def hold(self) -> bool:
        return self._asked is not None

    def let_go(self) -> None:
        self._may_answer = True

    def close(self) -> None:
        if self._asked is not None:
            os.close(self._asked)
            self._asked = None


class Process(Dependency):
    """One of the job's processes or, for Hold.DAEMON, the slurmstepd or sshd that has started one.

    It is one that runs `program`. If that is empty, a program is drawn from those that run just then.
    """

    def __init__(self, processes: Callable[[], list[int]], job: Job, hangdog: Path, program: str) -> None:
        self._processes, self._hold, self._seed, self._hangdog = processes, job.hold, job.seed, hangdog
        self._pidfd: int | None = None
        self.program = program

    def _candidates(self) -> list[int]:
        pids = self._processes()
        if self._hold is Hold.DAEMON:
            parents = {int(parent) for pid in pids for parent in stat_of(pid)[1:2]}
            return sorted(pid for pid in parents if command_of(pid).startswith(("slurmstepd:", "sshd:"))
                          and "batch" not in command_of(pid))
        return sorted(filter(self._is_of_the_job, pids))

    def _is_of_the_job(self, pid: int) -> bool:
        """Not hangdog under any name, a launcher of its agents, or the script that has started it."""
        command = command_of(pid)
        with suppress(OSError):
            return not (self._hangdog.samefile(f"/proc/{pid}/exe")
                        or any(part in command for part in (str(self._hangdog), "launch.sh", "slurm_script")))
        return False

    def hold(self) -> bool:
        with suppress(IndexError, ProcessLookupError, FileNotFoundError):
            programs = {pid: Path(f"/proc/{pid}/comm").read_text().strip() for pid in self._candidates()}
            program = self.program or random.Random(self._seed).choice(sorted(set(programs.values())))
            # A draw of its own, so that a run for which the program is given picks the same rank.
            pid = random.Random(f"pid {self._seed}").choice([pid for pid in programs if programs[pid] == program])
            self._pidfd = os.pidfd_open(pid)
            signal.pidfd_send_signal(self._pidfd, signal.SIGSTOP)
            self.program = program
            return True
        self.let_go()
        return False

    def let_go(self) -> None:
        if self._pidfd is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._pidfd, signal.SIGCONT)
            os.close(self._pidfd)
            self._pidfd = None


def command_of(pid: int) -> str:
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
    return ""
