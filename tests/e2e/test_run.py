"""`hangdog run` as a wrapper: streams, statuses, signals, options, and its own failures."""
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.programs import hangs
from harness.reports import observed, parse_report
from harness.tools import PYTHON, ROOT, require, wait_for


def test_the_job_gets_our_streams_and_gives_its_status(sandbox):
    job = sandbox.watch(["sh", "-c", 'read -r line; echo "$line $1"; echo oops >&2; exit 7', "sh", "--out"],
                        stdin=subprocess.PIPE)
    job.process.communicate(b"hello\n")
    assert (job.wait(), job.stdout, job.stderr) == (7, "hello --out\n", "oops\n")
    assert not job.out.exists()


def test_the_job_inherits_what_it_would_without_us(sandbox):
    probe = ["sh", "-c", "grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd"]
    bare, watched = sandbox.start(probe), sandbox.watch(probe)
    assert (bare.wait(), watched.wait()) == (0, 0)
    assert watched.stdout == bare.stdout


def test_the_limit_on_open_files_is_raised_for_us_alone(sandbox):
    limits = "grep -h 'Max open files' /proc/$PPID/limits /proc/self/limits"
    job = sandbox.start(["prlimit", "--nofile=256:2048", sandbox.hangdog, "run", "--", "sh", "-c", limits])
    assert job.wait() == 0
    assert [line.split()[3:5] for line in job.stdout.splitlines()] == [["2048", "2048"], ["256", "2048"]]


def test_the_users_preload_is_kept(sandbox):
    job = sandbox.watch(["printenv", "LD_PRELOAD"], env={"LD_PRELOAD": "libm.so.6"})
    assert job.wait() == 0
    assert job.stdout.startswith("libm.so.6:") and "libhangdog.so" in job.stdout


@pytest.mark.parametrize("arguments, status, words", [
    (["--", "no-such-program"], 127, "no-such-program"),
    (["--", "/etc/passwd"], 126, "Permission denied"),
    ([], 125, "no command"),
    (["--patience", "soon", "--", "touch", "ran"], 125, "'soon'"),
    (["--on-hang", "explode", "--", "touch", "ran"], 125, "'explode'"),
    (["--frobnicate", "--", "touch", "ran"], 125, "--frobnicate"),
    (["--progress", "(", "--", "touch", "ran"], 125, "--progress"),
    (["--hosts", "n[3-", "--", "touch", "ran"], 125, "--hosts"),
])
def test_bad_input_gets_one_line(sandbox, arguments, status, words):
    job = sandbox.call("run", *arguments)
    assert (job.status, job.stdout, job.stderr.count("\n")) == (status, "", 1)
    assert words in job.stderr
    assert not (sandbox.folder / "ran").exists()


def test_options_come_from_variables_too(sandbox):
    job = sandbox.call("run", "--", "sleep", "60", env={"HANGDOG_MAX_SILENCE": "1s", "HANGDOG_OUT": "here"})
    assert job.status == 124
    assert json.loads((sandbox.folder / "here/report.json").read_text())["cause"] == "outside-wait"


COUNT_SIGNALS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGRTMIN, signal.SIGTERM})
print("ready", flush=True)
count = 0
while signal.sigwait({signal.SIGRTMIN, signal.SIGTERM}) != signal.SIGTERM:
    count += 1
    print("got", count, flush=True)
while signal.sigtimedwait({signal.SIGRTMIN}, 0):
    count += 1
sys.exit(count)
"""


@pytest.mark.parametrize("sender", ["kill -USR1 $PPID", "(kill -USR1 $PPID; sleep 1)"])
def test_a_signal_for_the_commands_parent_goes_to_ours(sandbox, sender):
    script = 'trap "echo ready" USR1; "$@"; echo status $?'
    job = sandbox.start(["bash", "-c", script, "bash", sandbox.hangdog, "run", "--", "bash", "-c",
                         f"{sender}; sleep 1; echo simulated"])
    assert (job.wait(), job.stdout) == (0, "simulated\nready\nstatus 0\n")


def test_an_ignored_sigchld_is_left_to_the_job_and_hinders_nothing(sandbox):
    show = [PYTHON, "-c", "import signal; print(signal.getsignal(signal.SIGCHLD).name)"]
    job = sandbox.start(["env", "--ignore-signal=CHLD", sandbox.hangdog, "run", "--", *show])
    assert (job.wait(), job.stdout, job.stderr) == (0, "SIG_IGN\n", "")


def test_each_signal_arrives_once(sandbox):
    job = sandbox.watch([PYTHON, "-c", COUNT_SIGNALS])
    job.wait_for_output("ready")
    os.kill(job.pid, signal.SIGRTMIN)
    job.wait_for_output("got 1")
    os.killpg(job.pid, signal.SIGRTMIN)
    job.wait_for_output("got 2")
    os.kill(job.pid, signal.SIGTERM)
    assert job.wait() == 2
    assert not job.out.exists()


@pytest.mark.parametrize("victim", ["agent", "supervisor"])
def test_the_job_outlives_hangdog(sandbox, victim):
    job = sandbox.watch(["sh", "-c", "echo begun; sleep 3; echo finished"], "--patience", "1s")
    job.wait_for_output("begun")
    os.kill(job.agent() if victim == "agent" else job.pid, signal.SIGKILL)
    job.wait_for_output("finished")
    wait_for(lambda: not job.processes(), "every process to end")


def test_a_new_agent_takes_over(sandbox, build):
    job = sandbox.watch(hangs(build, "lost_wakeup"), "--patience", "2s")
    os.kill(job.agent(), signal.SIGKILL)
    assert job.wait() == 124


def test_on_hang_report_leaves_the_job(sandbox, build):
    job = sandbox.watch(hangs(build, "mutex_cycle"), "--on-hang", "report")
    assert job.report()["state"] == "hung"
    job.wait_for_output("Left the job running")
    os.kill(job.pid, signal.SIGTERM)
    assert job.wait() == -signal.SIGTERM


def test_explain_shows_what_was_decided(sandbox, build):
    job = sandbox.watch(hangs(build, "full_pipe"), "--patience", "1s")
    assert job.wait() == 124
    assert json.loads(sandbox.call("explain", job.out, "--json").stdout) == job.report()
    assert all(path.stat().st_mode & 0o077 == 0 for path in [job.out, *job.out.iterdir()])

    evidence = job.out / "evidence.json"
    evidence.write_bytes(evidence.read_bytes()[:500])
    broken = sandbox.call("explain", job.out)
    assert (broken.status, broken.stderr.count("\n")) == (2, 1) and "evidence.json" in broken.stderr


def test_an_incident_of_an_earlier_release_keeps_its_state(sandbox):
    (sandbox.folder / "old").mkdir()
    shutil.copy(ROOT / "tests/unit/judge/saved/format-1.json", sandbox.folder / "old/evidence.json")
    report = parse_report(sandbox.call("explain", "old", "--json").stdout)
    assert (report["state"], report["cause"], report["proven"]) == ("hung", "collective-mismatch", True)


def test_a_report_that_cannot_be_saved_reaches_stderr(sandbox, build):
    job = sandbox.watch(["sh", "-c", 'touch job0.report; exec "$@"', "sh", *hangs(build, "lost_wakeup")], "--patience",
                        "1s")
    assert job.wait() == 124
    assert "is hung" in job.stderr
    elsewhere = Path(job.stderr.split("goes to ")[1].split()[0])
    assert (elsewhere / "report.json").exists()
    shutil.rmtree(elsewhere)


def test_a_static_program_is_watched(sandbox, build):
    job = sandbox.watch(hangs(build, "mutex_cycle", flags=("-g", "-static", "-w")))
    assert job.wait() == 124
    assert job.report()["proven"]


def test_a_setuid_program_keeps_its_rights_and_is_watched(sandbox, build):
    require(os.geteuid() == 0, "root, to make a setuid program")
    program, case = hangs(build, "mutex_cycle")
    for source in ("/usr/bin/id", program):
        copy = shutil.copy(source, sandbox.folder)
        os.chown(copy, 4243, -1)
        os.chmod(copy, 0o4755)
    job = sandbox.watch(["sh", "-c", f"./id -u; ./{os.path.basename(program)} {case}"], "--max-silence", "2s")
    assert (job.wait(), job.stdout.split()[0], job.processes()) == (124, "4243", [])
    assert job.report()["unseen"] and not job.report()["proven"]


def test_a_stripped_program_gets_offsets_and_advice(sandbox, build):
    report = sandbox.watch(hangs(build, "lost_wakeup", flags=("-s",)), "--patience", "1s").report()
    assert report["where"]["function"].startswith("hangs+0x")
    assert observed(report, "no-source-lines")


def test_a_program_with_a_sanitizer_runs(sandbox, build):
    job = sandbox.watch([*build("node/healthy.c", flags=("-fsanitize=address",)), "long_sleep", "0"])
    assert (job.wait(), job.stdout) == (0, "done\n")


def test_an_install_in_a_folder_with_a_space(sandbox, prefix):
    moved = shutil.copytree(prefix, sandbox.folder / "my tools")
    job = sandbox.start([moved / "bin/hangdog", "run", "--", "grep", "-c", "libhangdog", "/proc/self/maps"])
    assert (job.wait(), job.stderr) == (0, "")


def test_control_characters_stay_out_of_the_terminal(sandbox, build):
    program = shutil.copy(hangs(build, "")[0], sandbox.folder / "evil\x1b[2J")
    job = sandbox.watch(["sh", "-c", 'printf "Error: \\033]0;title\\007\\n"; exec "$0" lost_wakeup', program],
                        "--patience", "1s")
    assert job.wait() == 124
    assert "Error:" in job.stderr and not set(job.stderr) & set("\x1b\x07")


def test_notify_gets_the_reports_path(sandbox, build):
    job = sandbox.watch(hangs(build, "mutex_cycle"), "--notify", "cat > mail.txt <")
    assert job.wait() == 124
    assert "deadlocked" in (sandbox.folder / "mail.txt").read_text()


def test_the_notices_command_ends_the_whole_job(sandbox):
    job = sandbox.watch(["bash", "-c", "trap 'echo bye' EXIT; sleep 100; true"], "--patience", "1s")
    job.wait_for_output("Report:")
    sandbox.start(["sh", "-c", job.stderr.split("To end it now: ")[1].splitlines()[0]])
    wait_for(lambda: not job.processes(), "every process to end")
