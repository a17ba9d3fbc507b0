"""Draws a job from its seed: a launch, the script around it, and what is held up when."""
import random
import shlex
from dataclasses import dataclass
from enum import Enum

from .launches import Launch, draw_launch

CLUSTER_SHARE = 0.2
SCRIPT_SHARE = 0.7


class Hold(Enum):
    READER = "the reader of its output"
    TERMINAL = "its terminal"
    MOUNT = "the mount of its folder and output"
    PEER = "a peer outside"
    PROCESS = "one of its processes"
    DAEMON = "the daemon above one of its processes"


# The line that runs the step, which is @.
STEP_FORMS = {
    "plain": "@",
    "tee": "@ 2>&1 | tee run.log",
    "background": "@ &\nwait $!",
    "substitution": 'out=$(@)\necho "$out"',
    "driver": "/usr/bin/python3 -c 'import os, sys; sys.exit(os.system(sys.argv[1]) != 0)' @QUOTED",
}
# What a script starts beside its step, and what ends that.
COMPANIONS = {
    "tee for errors": ("exec 2> >(tee errors.log >&2)", ""),
    "idle helper": ("/usr/bin/python3 -c 'import threading; threading.Event().wait()' >/dev/null 2>&1 & helper=$!",
                    "kill $helper"),
    "idle reader": ("exec 7> >(cat >/dev/null)", "exec 7>&-"),
    "monitor": ("while sleep 0.4; do date; done >monitor.log 2>&1 & monitor=$!", "kill $monitor"),
}
COMPANION_SHARES = {"tee for errors": 0.3, "idle helper": 0.5, "idle reader": 0.2, "monitor": 0.1}
# Ways to ask the peer, which answers through the named pipe $PEER. One in the background is waited for after the step.
QUESTIONS = {
    "cat": 'cat "$PEER"',
    "substitution": 'echo "$(cat "$PEER")"',
    "background": 'cat "$PEER" | tee answer.log >/dev/null & question=$!',
    "host file": 'mpirun.mpich -launcher fork -f "$PEER" -n 1 true',
}
QUESTIONS_ON_CLUSTER = QUESTIONS | {
    "ssh": 'ssh head cat "$PEER"',
    "ssh in the background": 'ssh -n head cat "$PEER" | tee answer.log >/dev/null & question=$!',
}


@dataclass(frozen=True)
class Work:
    """All that decides what an undisturbed run gives. With no `form`, the launch stands in no script."""
    on_cluster: bool
    launch: Launch
    form: str = ""
    companions: tuple[str, ...] = ()
    earlier_step: bool = False
    question: str = ""

    @property
    def script(self) -> str:
        question = QUESTIONS_ON_CLUSTER.get(self.question, "")
        step = STEP_FORMS[self.form].replace("@QUOTED", shlex.quote(self.launch.line))
        lines = ["set -eo pipefail", *(COMPANIONS[name][0] for name in self.companions),
                 self.launch.trial if self.earlier_step else "", question,
                 step if self.form == "driver" else step.replace("@", self.launch.line),
                 "wait $question" if "$!" in question else "", *(COMPANIONS[name][1] for name in self.companions),
                 "echo result of the script"]
        return "\n".join(filter(None, lines)) + "\n"

    def command(self, hangdog: str) -> str:
        """`hangdog` is its words up to the command, or nothing."""
        if self.form:
            return f"{hangdog} bash ../job.sh"
        before, bar, last = self.launch.line.rpartition(" | ") if self.launch.line.startswith("printf") else ("",) * 3
        return f"{before}{bar}{hangdog} {last or self.launch.line}"


@dataclass(frozen=True)
class Job:
    seed: int
    work: Work
    hold: Hold
    # The hold begins once this share of the output has come, and then this many seconds have passed.
    share_of_output: float
    delay: float

    def __str__(self) -> str:
        work = self.work
        script = [work.form, *work.companions, *["earlier step"] * work.earlier_step, *filter(None, [work.question])]
        return (f"job {self.seed}: {work.launch.program} under {work.launch.launcher}"
                + " on the cluster" * work.on_cluster + (f", in a script ({', '.join(script)})" if work.form else "")
                + f"; held: {self.hold.value}, at {self.share_of_output:.0%}")


def draw_job(seed: int) -> Job:
    draw = random.Random(seed)
    on_cluster = draw.random() < CLUSTER_SHARE
    work = Work(on_cluster, draw_launch(draw, on_cluster))
    hold = draw.choice([*[Hold.READER] * work.launch.fills_a_pipe, Hold.PEER, Hold.PROCESS,
                        *([Hold.DAEMON] if on_cluster else [Hold.TERMINAL, Hold.MOUNT])])
    if hold is Hold.PEER or draw.random() < SCRIPT_SHARE:
        questions = sorted(QUESTIONS_ON_CLUSTER if on_cluster else QUESTIONS)
        work = Work(on_cluster, work.launch, draw.choice(sorted(STEP_FORMS)),
                    tuple(name for name, share in COMPANION_SHARES.items() if draw.random() < share),
                    earlier_step=draw.random() < 0.4, question=draw.choice(questions) if hold is Hold.PEER else "")
    # The start and the end have code of their own in every launcher, so they are drawn more often.
    share = draw.choice([0, draw.uniform(0, 0.7), draw.uniform(0, 0.7), draw.uniform(0.7, 0.95)])
    if not work.launch.prints_as_it_goes or work.form == "substitution":
        share = 0
    return Job(seed, work, hold, share, draw.uniform(0, 0.3 if share == 0 else 0.02))
