"""Draws a job from its seed, and spells it out as a command and its files."""
import random
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from jobs import mpirun

from . import scripts
from .surroundings import Failure, Surroundings, draw_surroundings
from .waits import SLEEPS, STUCK, WAITS, WORK, Wait
from .wrappers import WRAPPERS, OnHang, Wrapper

CLOSED_SHARE = 0.3
GIVEN_UP_SHARE = 0.08
RESTARTED_SHARE = 0.1
# These keep the jobs that need a CPU to about one in six.
SPINNING_WEIGHT = 0.35
WORKING_SHARE = 0.06
IN_RANK_SHARE = 0.04
PATIENCE = "0.5s"
# What follows a hang: a wait that outlasts the patience, and times out.
SECOND_ATTEMPT = ("condition", "timeout", "none", "none", "1", "0")
WAKERS_WITH_A_SILENCE = {"itself", "thread", "child", "parent", "outsider", "worker", "rank", "callback"}


@dataclass(frozen=True)
class Job:
    """One that is restarted is `closed` if its first attempt hangs. After a crash, its wait is in the second."""
    seed: int
    closed: bool
    wait: Wait
    waker: str
    silence: str
    companion: str
    ranks: int
    wrapper: Wrapper
    seconds: float
    status: int
    recorder: bool
    around: Surroundings = Surroundings()

    @property
    def busy(self) -> bool:
        return self.wait.spins or self.silence in WORK or self.ranks > 1

    @property
    def arguments(self) -> list[str]:
        return [self.wait.name, self.waker, self.silence, self.companion, str(self.seconds), str(self.status)]

    @property
    def options(self) -> list[str]:
        return ["--patience", PATIENCE, *self.around.options, *self.wrapper.options,
                *([] if self.recorder else ["--no-recorder"])]

    def program(self, programs: Path) -> list[str]:
        launcher = mpirun(self.ranks) if self.ranks else []
        return [*launcher, str(programs / ("mpi" if self.ranks > 1 else self.wait.program)), *self.arguments]

    def outsider(self, programs: Path) -> list[str]:
        """Empty if the job has none."""
        program = programs / ("signaller.sh" if self.wait.is_script else "outsider")
        return [str(program), *self.arguments] if self.waker.startswith("outsider") else []

    def step(self, programs: Path) -> list[str]:
        return [word for part in self.wrapper.command
                for word in (self.program(programs) if part == "@PROGRAM@" else [part])]

    def command(self, programs: Path, hangdog: str | None) -> list[str]:
        return [*(["bash", "caller.sh"] if scripts.needs_a_caller(self.around) else []),
                *([hangdog, "run", *self.options, "--"] if hangdog else []),
                *(["bash", "steps.sh"] if self.around.script else self.step(programs))]

    def files(self, programs: Path) -> dict[str, str]:
        files = {name: text.replace("@PROGRAM@", shlex.join(self.program(programs)))
                 .replace("@SECONDS@", str(self.seconds)) for name, text in self.wrapper.files.items()}
        if scripts.needs_a_caller(self.around):
            files["caller.sh"] = scripts.caller_script(self.around)
        if self.around.script:
            files["steps.sh"] = scripts.steps_script(
                self.around, self.around.script, shlex.join(self.step(programs)),
                shlex.join([str(programs / "serial"), *SECOND_ATTEMPT]), self.seconds)
        return files | scripts.bystanders(self.around) | scripts.earlier_logs(self.around)

    def __str__(self) -> str:
        parts = [self.wait.name, f"waker {self.waker}" + ("" if self.silence == "none" else f" ({self.silence})"),
                 *([] if self.companion == "none" else [self.companion]),
                 *([f"mpirun -n {self.ranks}"] if self.ranks else []), f"wrapper {self.wrapper.name}",
                 *([] if self.recorder else ["no recorder"])]
        failure = self.around.failure
        label = f"restart after a {failure.value}" if failure else "closed" if self.closed else "healthy"
        return f"job {self.seed}, {label}: {', '.join(parts)}; {self.around}"

    def listing(self, programs: Path) -> str:
        lines = [f"# {self}"]
        if folders := {str(Path(name).parent) for name in self.around.bystanders} - {"."}:
            lines.append(shlex.join(["mkdir", "-p", *sorted(folders)]))
        lines += [f"cat > {name} <<'END'\n{text}END" for name, text in self.files(programs).items()]
        if outsider := self.outsider(programs):
            lines.append(shlex.join(outsider) + " &")
        return "\n".join([*lines, shlex.join(self.command(programs, "hangdog"))])


def draw_waker(draw: random.Random, wakers: tuple[str, ...]) -> str:
    """The many signals of one sender count as one waker."""
    sender = draw.choice(sorted({waker.partition(":")[:2] for waker in wakers}))
    return draw.choice([waker for waker in wakers if waker.partition(":")[:2] == sender])


def draw_silence(draw: random.Random, wait: Wait, waker: str, stuck: bool) -> str:
    who = waker.partition(":")[0]
    if who not in WAKERS_WITH_A_SILENCE:
        return "none"
    if stuck:
        return draw.choice((*STUCK, "reap-first") if who == "parent" else STUCK)
    if who == "outsider":
        return "sleep"
    if draw.random() < (0.6 if who in ("itself", "callback") else WORKING_SHARE):
        return draw.choice(WORK)
    return draw.choice((*(("sleep",) if wait.is_script else SLEEPS), "naps"))


def draw_ranks(draw: random.Random, wait: Wait, waker: str, closed: bool) -> int:
    """None without mpirun. One is a program that knows nothing of MPI."""
    if wait.program == "mpi":
        return 2
    chance = draw.random()
    # A rank may not exit without MPI_Finalize, and its helper threads spoil the proof of a loop.
    fits_a_rank = wait.program == "serial" and waker != "alarm-exit" and not (closed and wait.spins)
    return 2 if chance < IN_RANK_SHARE and fits_a_rank else 1 if chance > 1 - IN_RANK_SHARE else 0


def draw_job(seed: int) -> Job:
    draw = random.Random(seed)
    chance = draw.random()
    failure = draw.choice(list(Failure)) if chance > 1 - RESTARTED_SHARE else None
    closed = chance < CLOSED_SHARE or failure is Failure.HANG
    stuck = closed or chance < CLOSED_SHARE + GIVEN_UP_SHARE
    waits = [wait for wait in WAITS if wait.stuck or not stuck]
    # A wait with many wakers has more cases to try.
    weights = [(SPINNING_WEIGHT if wait.program == "mpi" or stuck and wait.spins else 1) *
               (1 if stuck else len(wait.wakers) ** 0.5) for wait in waits]
    (wait,) = draw.choices(waits, weights)
    waker = draw_waker(draw, wait.stuck if stuck else wait.wakers)
    allowed = ({OnHang.STAYS_CLOSED} if closed else {OnHang.GIVES_UP} if stuck else {OnHang.STAYS_CLOSED, OnHang.OPENS})
    wrappers = [wrapper for wrapper in WRAPPERS if wrapper.on_hang in allowed and not (failure and wrapper.has_tasks)]
    (wrapper,) = draw.choices(wrappers, [wrapper.weight for wrapper in wrappers])
    ranks = draw_ranks(draw, wait, waker, closed)
    companions = ["none"] * 4 + ["idle-child"] + ([] if closed and wait.spins else ["idle-thread"])
    companion = "none" if wait.is_script else draw.choice(companions)
    job = Job(seed, closed, wait, waker, draw_silence(draw, wait, waker, stuck), companion, ranks, wrapper,
              seconds=round(draw.uniform(3, 4), 1), status=0 if ranks else draw.choice([0, 0, 0, 3]),
              recorder=closed or draw.random() < 0.85)
    return replace(job, around=draw_surroundings(seed, wrapper, job.busy, failure))
