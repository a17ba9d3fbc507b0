"""Draws what surrounds a job: its input, its redirections, the script around it, and the user's other files."""
import random
from dataclasses import dataclass
from enum import Enum

from .wrappers import Wrapper

REPORT_NAMES = ("report.txt", "rerun.txt", "admins.txt", "report.html", "report.json", "evidence.json")
BYSTANDER_NAMES = (*REPORT_NAMES, "notes.txt", "earlier/1/report.txt", "attempt-1/result.dat")
PLAIN_SHARE = 0.2
SCRIPT_SHARE = 0.55


class Input(Enum):
    NONE = "no input"
    FILE = "a file"
    PARTLY_READ = "a partly read file"
    HERE_DOCUMENT = "a here-document"
    FINISHED_PIPE = "a finished pipe"
    OPEN_PIPE = "an open pipe"


class Redirection(Enum):
    NONE = ""
    TRUNCATE = "> {log}"
    APPEND = ">> {log}"
    MERGE = "> {log} 2>&1"
    TEE = "2>&1 | tee {log} > /dev/null"
    EXEC = "exec > {log} 2>&1"


class Failure(Enum):
    """Of the first attempt alone."""
    HANG = "hang"
    CRASH = "crash"


@dataclass(frozen=True)
class Script:
    """What runs under hangdog, with the wrapped program as its one step. It `reads` nothing, some or all."""
    reads: str
    redirection: Redirection
    closes: str
    trap: str
    writes_a_report: bool


@dataclass(frozen=True)
class Surroundings:
    input: Input = Input.NONE
    redirection: Redirection = Redirection.NONE
    closes: str = ""
    out: str = "report"
    bystanders: tuple[str, ...] = ()
    script: Script | None = None
    failure: Failure | None = None
    resumes: bool = False

    @property
    def options(self) -> list[str]:
        return ["--out", self.out, *(["--on-hang", "restart"] if self.failure else []),
                *(["--checkpoint", "state.*", "--resume", "bash steps.sh {checkpoint}"] if self.resumes else [])]

    def __str__(self) -> str:
        parts = [self.input.value, self.redirection.value.format(log="log"), self.closes,
                 f"bystanders in {self.out}/" if self.bystanders else ""]
        if script := self.script:
            inside = [f"reads {script.reads}", script.redirection.value.format(log="log"), script.closes,
                      script.trap and f"{script.trap} trap"]
            parts.append(f"script ({', '.join(filter(None, inside))})")
        return ", ".join(filter(None, [*parts, "resumes" if self.resumes else ""]))


def draw_redirection(draw: random.Random, allow_tee: bool = True) -> Redirection:
    kinds = [kind for kind in Redirection if allow_tee or kind is not Redirection.TEE]
    return draw.choice([Redirection.NONE] * 2 + kinds)


def draw_closing(draw: random.Random, choices: list[str]) -> str:
    return draw.choice(choices) if draw.random() < 0.12 else ""


def draw_script(draw: random.Random, source: Input, wrapper: Wrapper, busy: bool, may_report: bool) -> Script:
    reads = draw.choice(["nothing", "some", "some", *([] if source is Input.OPEN_PIPE else ["all", "all"])])
    # A tee would wait for the monitor, which holds its pipe and is not stuck.
    redirection = draw_redirection(draw, allow_tee=not wrapper.has_monitor)
    # Few busy jobs run at once, so their seconds cost the most.
    trap = draw.choice(["EXIT", "TERM"]) if draw.random() < (0.15 if busy else 0.45) else ""
    return Script(reads, redirection, draw_closing(draw, ["<&-", ">&-", "2>&-"]), trap,
                  writes_a_report=may_report and draw.random() < 0.25)


def draw_surroundings(seed: int, wrapper: Wrapper, busy: bool, failure: Failure | None) -> Surroundings:
    draw = random.Random(f"surroundings {seed}")
    if not failure and draw.random() < PLAIN_SHARE:
        return Surroundings()
    source, out = draw.choice(list(Input)), draw.choice(["report", "output", "."])
    names = draw.sample(BYSTANDER_NAMES, draw.choice([0, 0, 1, 2, 4]))
    script, closes = None, ""
    # A script goes on after a farm that has lost one task, and under --tasks it would itself be the farm.
    if failure or not wrapper.has_tasks and draw.random() < SCRIPT_SHARE:
        script = draw_script(draw, source, wrapper, busy, may_report="report.txt" not in names)
        # A refusal to restart has to be heard.
        closes = draw_closing(draw, [">&-", *(["<&-"] if source is Input.NONE else []),
                                     *([] if failure else ["2>&-", ">&- 2>&-"])])
    redirection = Redirection.NONE if ">" in closes else draw_redirection(draw)
    return Surroundings(source, redirection, closes, out, tuple(f"{out}/{name}" for name in names), script, failure,
                        resumes=failure is not None and draw.random() < 0.5)
