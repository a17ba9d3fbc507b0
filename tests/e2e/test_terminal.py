"""Colour, the progress line, bash completion, the manual page and the module file."""
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness.tools import ROOT, require

ESCAPE = "\x1b["


def on_terminal(sandbox, stream, *arguments, env=None):
    """Runs hangdog with one stream on a terminal. Gives the job, and what the terminal got."""
    ours, theirs = pty.openpty()
    job = sandbox.start([sandbox.hangdog, *arguments], env=env, **{stream: theirs})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    job.wait()
    return job, shown.decode().replace("\r\n", "\n")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def options(prefix):
    """Each command's options, as --help lists them."""
    hangdog = prefix / "bin/hangdog"
    listed = re.split("subcommands:", output_of(hangdog, "--help"), flags=re.I)[1].split("Examples:")[0]
    found = {command: set(re.findall(r"^ {1,10}(?:-h, *)?(--[a-z-]+)", output_of(hangdog, command, "--help"), re.M))
             for command in re.findall(r"^  ([a-z]+) ", listed, re.M)}
    assert {"--help", "--max-silence"} <= found["run"] and "--expire" in found["history"]
    return found


def test_colour_is_for_terminals_only(sandbox):
    log = shutil.copy(ROOT / "tests/logs/real/openmpi4-segv.log", sandbox.folder)
    plain = sandbox.call("explain", log).stdout
    _, coloured = on_terminal(sandbox, "stdout", "explain", log)
    assert ESCAPE not in plain and ESCAPE in coloured and re.sub("\x1b\\[[0-9;]*m", "", coloured) == plain
    assert on_terminal(sandbox, "stdout", "explain", log, env={"NO_COLOR": "1"})[1] == plain
    assert ESCAPE not in on_terminal(sandbox, "stdout", "explain", log, "--json")[1]


def test_run_colours_its_report_but_not_the_saved_one(sandbox):
    _, shown = on_terminal(sandbox, "stderr", "run", "--out", "report", "--max-silence", "0.3s", "--", "sleep", "60")
    assert f"{ESCAPE}1;31mhangdog: job" in shown and ESCAPE not in (sandbox.folder / "report/report.txt").read_text()


@pytest.mark.parametrize("command", ["why", "check"])
def test_the_progress_line_is_shown_on_a_terminal_and_then_wiped(sandbox, command):
    arguments = ["--pid", sandbox.start(["sleep", "60"]).pid, "--watch", "0.3s"] if command == "why" else []
    job, shown = on_terminal(sandbox, "stderr", command, *arguments)
    *_, last, wiped, rest = shown.split("\r")
    assert re.fullmatch(r"hangdog: .+ \(\d+ s\) ", last) and (wiped.strip(), rest) == ("", "")
    assert len(wiped) >= len(last) and job.stdout.startswith("hangdog: ")
    assert sandbox.call(command, *arguments).stderr == ""


def completions(prefix, *words):
    script = """PATH=$0/bin:$PATH; . "$0/share/bash-completion/completions/hangdog"
                COMP_WORDS=(hangdog "$@"); COMP_CWORD=$#
                read -r _ _ _ _ function _ < <(complete -p hangdog)
                "$function" hangdog "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    return set(output_of("bash", "-c", script, prefix, *words).split())


def test_bash_completes_every_command_and_option(prefix, options):
    assert completions(prefix, "") == {*options, "--help", "--version"}
    assert {command: completions(prefix, command, "-") for command in options} == options
    assert completions(prefix, "run", "--on-hang", "re") == {"report", "restart"}
    assert completions(prefix, "run", "--", "solver", "--") == set()


def test_the_manual_page_renders_and_names_every_option(prefix, options):
    require(shutil.which("groff"), "groff")
    page = output_of("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", prefix / "share/man/man1/hangdog.1")
    assert all(f"hangdog {command}" in page for command in options)
    assert set(re.findall(r"--[a-z-]+", page)) >= set().union(*options.values())


def test_the_reference_names_every_option(options):
    page = (ROOT / "docs/reference.md").read_text()
    assert set(re.findall(r"--[a-z-]+", page)) >= set().union(*options.values())


def test_the_module_file_finds_its_own_tree(prefix):
    start = Path("/usr/share/modules/init/bash")
    require(start.exists(), "environment-modules")
    script = """export PATH=/usr/bin:/bin; unset MANPATH; . "$0"; module use "$1/share/hangdog/modules"
                module load hangdog; type -P hangdog; echo "$MANPATH"; module unload hangdog; echo "$PATH" """
    program, manuals, path = output_of("bash", "-ec", script, start, prefix).splitlines()
    assert (program, path) == (f"{prefix}/bin/hangdog", "/usr/bin:/bin")
    # The empty entry keeps the system's own manuals in reach.
    assert {f"{prefix}/share/man", ""} <= set(manuals.split(":"))
