"""The cases of the GPU check, each with its right answer."""
from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent / "programs"
SOURCES = {"cpu": "no_gpu.py", "cuda": "kernels.cu", "nccl": "collectives.cu", "torch": "training.py"}


@dataclass(frozen=True)
class Case:
    program: str  # a key of SOURCES
    word: str  # that picks the case in that program
    options: tuple = ()
    torchrun: bool = False

    @property
    def name(self):
        return f"{self.program}-{self.word}"


@dataclass(frozen=True)
class Healthy(Case):
    """It must end by itself with all of its output."""
    may_be_suspect: bool = False  # something in it does wait, for longer than the patience


@dataclass(frozen=True)
class Hang(Case):
    """It must get a report."""
    causes: tuple = ()  # any of these is right; none is asked for if there are none
    mark: str = ""  # the comment on the culprit's line
    rank: int = None  # the culprit
    ended: bool = False

    @property
    def line(self):
        lines = (PROGRAMS / SOURCES[self.program]).read_text().splitlines()
        (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f" {self.mark}")]
        return number


CASES = [
    Healthy("cpu", "sleeps", may_be_suspect=True),
    Hang("cpu", "waits", causes=("lock",), mark="WAITS", ended=True),

    Healthy("torch", "quiet", torchrun=True),
    Healthy("torch", "graphs"),
    Healthy("torch", "long-kernel", may_be_suspect=True),
    Healthy("torch", "caught-time-out", may_be_suspect=True),
    Hang("torch", "skipped-collective", torchrun=True, causes=("collective-mismatch",), mark="SKIPPED", rank=1),
    Hang("torch", "backward", mark="NO BATCH", rank=1),
    Hang("torch", "late-rank", mark="LATE", rank=1),
    Hang("torch", "dead-rank", causes=("rank-exited",), rank=1),
    Hang("torch", "endless-kernel", causes=("gpu",), mark="ENDLESS", rank=1),

    Healthy("nccl", "quiet"),
    Healthy("nccl", "graphs"),
    Healthy("nccl", "long-kernel", may_be_suspect=True),
    Healthy("nccl", "caught-time-out", may_be_suspect=True),
    Hang("nccl", "skipped-collective", mark="SKIPPED"),
    Hang("nccl", "late-rank", mark="LATE"),
    Hang("nccl", "dead-rank", causes=("rank-exited",)),
    Hang("nccl", "endless-kernel", causes=("gpu",), mark="ENDLESS"),

    Healthy("cuda", "steps"),
    Healthy("cuda", "computes"),
    Healthy("cuda", "sleeps"),
    Healthy("cuda", "asks"),
    Hang("cuda", "endless-kernel", options=("--max-silence", "7s"), causes=("gpu",), mark="ENDLESS", ended=True),
    Hang("cuda", "locks-twice", causes=("lock",), mark="LOCKS", ended=True),
    Hang("cuda", "loops", causes=("endless-loop",), mark="LOOPS"),
]


def faults_of_healthy(case, status, output, reports):
    """What is wrong with how a healthy job fared. `reports` holds each report.json that it got."""
    faults = [] if (status, output) == (0, "ready\ndone\n") else [f"status {status}, output {output!r}"]
    allowed = ("moving", "finished", "suspect") if case.may_be_suspect else ("moving", "finished")
    return faults + [f"{source} says {report['state']}, {report['cause']}" for source, report in reports.items()
                     if report["state"] not in allowed]


def faults_of_hang(case, status, report):
    """What is wrong with the report of `hangdog run` on a hang. The status is None if the job was left running."""
    if report is None:
        return [f"no report, status {status}"]
    faults = [] if report["state"] in ("suspect", "hung") else [f"state {report['state']}"]
    if case.ended and status != 124:
        faults.append(f"not ended, status {status}")
    if case.causes and report["cause"] not in case.causes:
        faults.append(f"cause {report['cause']}")
    if case.rank is not None and report["culprits"]["ranks"] != [case.rank]:
        faults.append(f"ranks {report['culprits']['ranks']}")
    if case.mark and (report["where"] or {}).get("line") != case.line:
        faults.append(f"place {report['where']}")
    return faults
