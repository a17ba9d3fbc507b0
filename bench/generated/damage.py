"""Finds what was lost or changed in a job's folder."""
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from . import scripts
from .job import Job
from .running import LONG_AGO, STDERR_MARK
from .surroundings import REPORT_NAMES, Surroundings
from .wrappers import OnHang

# These differ between two bare runs, or are compared as the job's output.
UNREPEATABLE = ("stdout", "stderr", "outsider.*", "pid", "ipc", "waiting", "monitor.log", "ompi.*", ".parallel/*",
                "pymp-*", "steps.sh")
HANGDOG_HOME = "state/*"
# Shells tell of a child's death, or do not, as the race falls.
DEATH_NOTICE = re.compile(r"Terminated|Killed|Alarm clock")


@dataclass(frozen=True)
class Damage:
    kind: str
    file: str

    def __str__(self) -> str:
        return f"{self.kind} ({self.file})"


def text_of(path: Path) -> str | None:
    return path.read_bytes().decode(errors="backslashreplace") if path.is_file() else None


def to_earlier_files(around: Surroundings, folder: Path) -> list[Damage]:
    return [*(Damage("bystander changed", name) for name, text in scripts.bystanders(around).items()
              if text_of(folder / name) != text or (folder / name).stat().st_mtime != LONG_AGO),
            *(Damage("earlier log lost", name) for name, text in scripts.earlier_logs(around).items()
              if not (text_of(folder / name) or "").startswith(text))]


def files_in(job: Job, folder: Path) -> dict[str, str]:
    ignored = [*UNREPEATABLE, HANGDOG_HOME, *(["run.log"] if job.wrapper.on_hang is OnHang.GIVES_UP else []),
               # How much input mpirun takes for its first rank is its own affair.
               *(["unread.txt"] if job.ranks else []),
               # They hold the length of the silence, which a bare run may shorten.
               *job.wrapper.files]
    texts = {str(path.relative_to(folder)): text_of(path) for path in folder.rglob("*")}
    return {name: text for name, text in texts.items()
            if text is not None and not any(fnmatch(name, pattern) for pattern in ignored)}


def is_same_log(watched: str, bare: str) -> bool:
    """hangdog's notices may stand between the job's lines, and the order of two streams is mpirun's to choose."""
    own = {line for line in bare.splitlines() if line and not DEATH_NOTICE.search(line)}

    def lines(text: str) -> list[str]:
        return sorted(filter(own.__contains__, text.splitlines()), key=lambda line: line.startswith(STDERR_MARK))
    return lines(watched) == lines(bare)


def to_healthy_job(job: Job, watched_folder: Path, bare_folder: Path) -> list[Damage]:
    watched, bare = files_in(job, watched_folder), files_in(job, bare_folder)
    damage = to_earlier_files(job.around, watched_folder)
    counted = {Path(found.file) for found in damage}
    for name in sorted(name for name in watched.keys() | bare.keys() if Path(name) not in counted):
        if name not in bare:
            # A suspect gets a report.
            if Path(name).name not in REPORT_NAMES or not Path(name).is_relative_to(job.around.out):
                damage.append(Damage("stray file", name))
        elif name not in watched or not (is_same_log(watched[name], bare[name]) if name.endswith((".log", ".err"))
                                         else watched[name] == bare[name]):
            damage.append(Damage("not as bare", name))
    return damage


def to_ended_job(around: Surroundings, folder: Path, restarted: bool = False) -> list[Damage]:
    damage = to_earlier_files(around, folder)
    if not (script := around.script):
        return damage
    # Where the user's files have these names, the report moves to a folder below, and the copies to attempt-1-2.
    places = [folder, *((folder / around.out).rglob("attempt-1*") if restarted else [])]
    for kind, written in (("output lost", scripts.written_by_first_attempt(around, script)),
                          ("trap's copy incomplete", scripts.copied_by_first_attempt(around, script))):
        damage += [Damage(kind, name) for name, text in written
                   if not any(text in (text_of(place / name) or "") for place in places)]
    damage += [Damage("other input", name) for name in ["input.1", *(["input.2"] if restarted else [])]
               if text_of(folder / name) != scripts.input_of_an_attempt(around, script)]
    if (folder / (name := scripts.STATUS_FILE.format(attempt=1))).exists():
        damage.append(Damage("ran on past the step", name))
    return list(dict.fromkeys(damage))
