"""A folder in which a test starts jobs as an ordinary user. All that they start is ended afterwards."""
import os
import re
import signal
import subprocess
import time
import uuid
from contextlib import suppress
from pathlib import Path

from . import mpi
from .reports import read_report
from .tools import wait_for

USER_ID = 4242 if os.geteuid() == 0 else os.geteuid()
AS_USER = {"user": USER_ID, "group": USER_ID, "extra_groups": []} if os.geteuid() == 0 else {}


def proc_file(pid, name):
    """Empty if the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def program_of(pid):
    """Empty if the process has gone."""
    try:
        return os.readlink(f"/proc/{pid}/exe")
    except OSError:
        return ""


def environment_of(pid):
    return dict(entry.split("=", 1) for entry in proc_file(pid, "environ").split("\0") if "=" in entry)


class Job:
    """A started command, with its output in files."""

    def __init__(self, sandbox, command, name, env=None, **options):
        self.out = sandbox.folder / f"{name}.report"
        self._stdout, self._stderr = (sandbox.folder / f"{name}.{kind}" for kind in ("out", "err"))
        self._tag = f"{sandbox.tag}-{name}"
        environment = sandbox.environment | {"TEST_TAG": self._tag} | (env or {})
        with open(self._stdout, "w") as stdout, open(self._stderr, "w") as stderr:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr, "cwd": sandbox.folder,
                        "start_new_session": True}
            self.process = subprocess.Popen([str(word) for word in command], env=environment,
                                            **(defaults | AS_USER | options))
        self.pid = self.process.pid
        self.started = time.monotonic()

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    @property
    def running(self):
        return self.process.poll() is None

    def wait(self, timeout=90):
        return self.process.wait(timeout)

    def wait_for_output(self, text, timeout=60):
        wait_for(lambda: text in self.stdout + self.stderr, f"{text!r} in the output", timeout)

    def wait_until_still(self):
        """Until all its processes are asleep, and none has run between two looks."""
        def states():
            return [re.findall(r"^State:.*|^.*ctxt_switches:.*", proc_file(pid, "status"), re.M)
                    for pid in self.processes()]

        def is_still():
            before = states()
            time.sleep(0.3)
            return before and all(state and "sleeping" in state[0] for state in before) and before == states()
        wait_for(is_still, "the job to stand still")

    def agent(self):
        def find():
            return [pid for pid in self.processes() if "agent" in proc_file(pid, "cmdline").split("\0")[1:2]]
        return wait_for(find, "the agent")[0]

    def wait_for_pulses(self, count):
        """Until the agent and the supervisor have both run that many times, a pulse apart at --patience 1s."""
        agent = self.agent()
        for _ in range(count):
            time.sleep(0.125)
            for pid in (agent, self.pid):
                before = proc_file(pid, "schedstat")
                wait_for(lambda: proc_file(pid, "schedstat") != before, "a pulse")

    def report(self, timeout=60):
        """report.json, once it is there."""
        path = self.out / "report.json"
        wait_for(lambda: not self.running or path.exists(), "a report", timeout)
        assert path.exists(), f"no report; status {self.process.returncode}\n{self.stderr}"
        return read_report(self.out)

    def processes(self):
        """The live processes that this command started, itself included."""
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        return [pid for pid in pids if environment_of(pid).get("TEST_TAG") == self._tag]

    def pid_of_rank(self, rank):
        def find():
            for pid in self.processes():
                variables = environment_of(pid)
                if variables.get("OMPI_COMM_WORLD_RANK", variables.get("PMI_RANK")) == str(rank):
                    return pid
        return wait_for(find, f"rank {rank}")

    def pid_of(self, program):
        """Of the first process with that name."""
        def find():
            return [pid for pid in self.processes() if proc_file(pid, "comm") == f"{program}\n"]
        return wait_for(find, program)[0]

    def end(self):
        self.process.kill()
        for _ in range(20):
            if not (left := self.processes()):
                break
            for pid in left:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
        self.process.poll()


class Sandbox:
    def __init__(self, folder, hangdog):
        self.folder = folder
        self.hangdog = hangdog
        self.tag = uuid.uuid4().hex
        self.jobs = []
        os.chown(folder, USER_ID, -1)
        self.environment = mpi.ENVIRONMENT | {
            "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(folder), "TMPDIR": str(folder), "USER": "tester",
        }

    def start(self, command, **options):
        """Starts any command."""
        self.jobs.append(Job(self, command, f"job{len(self.jobs)}", **options))
        return self.jobs[-1]

    def watch(self, command, *hangdog_options, **options):
        """Starts a command under `hangdog run`."""
        out = f"job{len(self.jobs)}.report"
        return self.start([self.hangdog, "run", "--out", out, *hangdog_options, "--", *command], **options)

    def call(self, *arguments, timeout=90, **options):
        """Runs hangdog to its end."""
        job = self.start([self.hangdog, *arguments], **options)
        job.status = job.wait(timeout)
        return job

    def close(self):
        for job in self.jobs:
            job.end()
            print(f"--- {job.process.args}\n{job.stdout[-2000:]}{job.stderr[-6000:]}")
