"""Spells out a job's surroundings as shell scripts, and says what these write."""
from .surroundings import Failure, Input, Redirection, Script, Surroundings

CALLER_LOG = "caller.log"
STEP_LOG = "step.log"
EARLIER_LINE = "a line from an earlier job\n"
INPUT_LINES = [f"input line {number}\n" for number in range(1, 9)]
LINES_READ_BY_CALLER = 3
LINES_READ_BY_SCRIPT = 2
PARTS = "abcdef"
# Each is made by the script: as a trap begins, and once an attempt is past its step.
TRAP_MARK = "copying"
STATUS_FILE = "status.{attempt}"

INPUTS: dict[Input, list[str]] = {
    Input.NONE: [],
    Input.FILE: ["exec < input.txt"],
    Input.PARTLY_READ: ["exec < input.txt", *["read -r"] * LINES_READ_BY_CALLER],
    Input.HERE_DOCUMENT: ["exec <<'INPUT'", "".join(INPUT_LINES) + "INPUT"],
    Input.FINISHED_PIPE: ["exec < <(cat input.txt)", "wait $!"],
    Input.OPEN_PIPE: ["exec < <(cat input.txt; exec sleep 600)", "writer=$!"],
}
READS = {"nothing": ":", "some": f'for _ in {{1..{LINES_READ_BY_SCRIPT}}}; do read -r && echo "$REPLY"; done',
         "all": "cat"}


def redirected(command: str, redirection: Redirection, log: str) -> str:
    text = redirection.value.format(log=log)
    return f"{text}\n{command}" if redirection is Redirection.EXEC else f"{command} {text}".rstrip()


def needs_a_caller(around: Surroundings) -> bool:
    return (around.input, around.redirection, around.closes) != (Input.NONE, Redirection.NONE, "")


def caller_script(around: Surroundings) -> str:
    """Its arguments are the job, with or without hangdog."""
    return "\n".join([
        "set -o pipefail", *INPUTS[around.input],
        redirected(f'"$@" {around.closes}'.rstrip(), around.redirection, CALLER_LOG), "status=$?",
        *(["kill $writer"] if around.input is Input.OPEN_PIPE else []), "cat > unread.txt", "exit $status", ""])


def trap_lines(script: Script, seconds: float) -> list[str]:
    if not script.trap:
        return []
    action = "copy_home" if script.trap == "EXIT" else "copy_home; exit 143"
    return [f'for part in {" ".join(PARTS)}; do echo "part $part of attempt $attempt" > parts/$part; done',
            "copy_home() {", f"  : > {TRAP_MARK}",
            f"  for part in parts/*; do sleep {seconds / len(PARTS):.2f}; cp $part home; done", "}",
            f"trap '{action}' {script.trap}"]


def step_lines(around: Surroundings, script: Script, command: str, healthy_command: str) -> list[str]:
    work = {None: command, Failure.HANG: f"if ((attempt == 1)); then {command}; else {healthy_command}; fi",
            Failure.CRASH: f"((attempt == 1)) || {command}"}[around.failure]
    if around.closes or script.closes:
        # The program's own pipes would take the numbers of closed streams, and what it prints would wake it.
        work = f"{{ {work}; }} < /dev/null > program.log 2>&1"
    step = f'{{ echo "step of attempt $attempt"; {work}; }}'
    return [redirected(step, script.redirection, STEP_LOG), "status=$?",
            *(["((attempt > 1)) || kill -SEGV $$"] if around.failure is Failure.CRASH else [])]


def steps_script(around: Surroundings, script: Script, command: str, healthy_command: str, seconds: float) -> str:
    return "\n".join([
        "set -o pipefail", "ulimit -c 0", "attempt=1", "[[ -e input.1 ]] && attempt=2",
        "for stream in 0 1 2; do [[ -e /proc/$$/fd/$stream ]] || closed+=$stream; done",
        'echo "closed: $closed" > streams.$attempt',
        f"{READS['nothing' if '<' in around.closes else script.reads]} > input.$attempt",
        f"mkdir -p parts home {around.out} output",
        'echo "result of attempt $attempt" | tee result.dat > output/result.dat',
        'echo "history of attempt $attempt" >> history.dat', 'echo "state of attempt $attempt" > state.$attempt',
        *trap_lines(script, seconds), 'echo "start of attempt $attempt"',
        *([f"exec {script.closes}"] if script.closes else []), *step_lines(around, script, command, healthy_command),
        f"echo $status > {STATUS_FILE.format(attempt='$attempt')}",
        *([f'echo "summary of the job" > {around.out}/report.txt'] if script.writes_a_report else []),
        "exit $status", ""])


def bystanders(around: Surroundings) -> dict[str, str]:
    """The files that nothing in the job writes."""
    return {"input.txt": "".join(INPUT_LINES)} | {name: f"the user's own {name}\n" for name in around.bystanders}


def earlier_logs(around: Surroundings) -> dict[str, str]:
    """Those to which the job appends."""
    logs = {CALLER_LOG: around.redirection, STEP_LOG: around.script and around.script.redirection}
    return {name: EARLIER_LINE for name, redirection in logs.items() if redirection is Redirection.APPEND}


def input_of_an_attempt(around: Surroundings, script: Script) -> str:
    first = {Input.NONE: len(INPUT_LINES), Input.PARTLY_READ: LINES_READ_BY_CALLER}.get(around.input, 0)
    return "".join(INPUT_LINES[first:][:{"nothing": 0, "some": LINES_READ_BY_SCRIPT, "all": None}[script.reads]])


def written_by_first_attempt(around: Surroundings, script: Script) -> list[tuple[str, str]]:
    """Each file with a text that went into it before the step, or early in it."""
    written = [("result.dat", "result"), ("output/result.dat", "result"), ("history.dat", "history"),
               ("state.1", "state"), *((f"parts/{part}", f"part {part}") for part in PARTS if script.trap)]
    log = "stdout" if around.redirection is Redirection.NONE else CALLER_LOG
    output = None if ">&-" in around.closes.split() else log
    if output:
        written.append((output, "start"))
    if script.redirection is not Redirection.NONE:
        written.append((STEP_LOG, "step"))
    elif output and script.closes != ">&-":
        written.append((output, "step"))
    return [(name, f"{what} of attempt 1\n") for name, what in written]


def copied_by_first_attempt(around: Surroundings, script: Script) -> list[tuple[str, str]]:
    # A crash sends no SIGTERM.
    runs = script.trap == "EXIT" or script.trap == "TERM" and around.failure is not Failure.CRASH
    return [(f"home/{part}", f"part {part} of attempt 1\n") for part in PARTS if runs]
