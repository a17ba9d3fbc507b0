"""What a job could notice of hangdog: files that it holds, the parent of an orphan, a folder that turns up."""
import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness.cluster import shell
from harness.programs import hangs
from harness.reports import read_report
from harness.sandbox import proc_file
from harness.tools import PYTHON, wait_for


def held_by(pid):
    """The paths that a process has mapped or open, and its folder."""
    paths = {line.split(None, 5)[-1] for line in proc_file(pid, "maps").splitlines()}
    with suppress(OSError):
        for link in [Path(f"/proc/{pid}/cwd"), *Path(f"/proc/{pid}/fd").iterdir()]:
            with suppress(OSError):
                paths.add(os.readlink(link))
    return paths


def test_between_looks_nothing_of_the_jobs_is_held(sandbox, build):
    (solver,) = build("buffered/steps.c")
    library = next(Path("/usr/lib").glob("*/libc.so.6"))
    prepare = (f"mkdir work; cd work; cp {solver} solver; cp {library} .;"
               "objcopy --only-keep-debug solver solver.debug;"
               "objcopy --strip-debug --add-gnu-debuglink=solver.debug solver")
    assert sandbox.start(["sh", "-ec", prepare]).wait() == 0
    job = sandbox.watch(["sh", "-c", "cd work; LD_LIBRARY_PATH=$PWD exec ./solver 1 sleep > log"], "--patience", "1s",
                        "--progress", "step ([0-9]+)")
    assert job.report()["where"]["file"].endswith("steps.c")
    work = str(sandbox.folder / "work")
    solver = job.pid_of("solver")
    assert {f"{work}/{name}" for name in ("solver", "libc.so.6", "log")} <= held_by(solver)

    def holders(prefix):
        return {pid for pid in job.processes() if any(path.startswith(prefix) for path in held_by(pid))}

    assert len(job.processes()) >= 3
    wait_for(lambda: holders(work) == {solver}, "hangdog to let go", timeout=10)


def test_the_users_other_young_processes_are_not_read_at_each_pulse(sandbox):
    job = sandbox.watch(["bash", "-c", "for n in $(seq 1000); do echo $n; sleep 0.1; done"], "--patience", "1s")
    job.wait_for_output("5\n")

    def bytes_read():
        return int(proc_file(job.agent(), "io").split()[1])
    before, others, size = bytes_read(), 20, 1_000_000
    padding = {f"PADDING_{number}": "x" * (size // 10) for number in range(10)}
    sandbox.start(["bash", "-c", f"for n in $(seq {others - 1}); do sleep 60 & done; wait"], env=padding)
    job.wait_for_pulses(24)
    # Once before its exec and once after, and again in a look.
    assert bytes_read() - before < 8 * others * size


def test_a_script_can_remove_its_program_from_a_fuse_mount(sandbox, mount):
    script = ("cat /usr/bin/cat > backing/work/solver; chmod +x backing/work/solver; mkfifo input;"
              "scratch/work/solver input; rm -rf scratch/work")
    mount.backing.joinpath("work").mkdir()
    mount.backing.joinpath("work").chmod(0o777)
    job = sandbox.watch(["sh", "-ec", script], "--patience", "1s")
    job.report()
    (sandbox.folder / "input").write_text("")
    assert (job.wait(), list(mount.backing.iterdir())) == (0, [])


ORPHAN = """import os, time
parent = os.getpid()
if os.fork() == 0:
    while os.getppid() == parent: time.sleep(0.01)
    print(os.getppid())
"""


def test_an_orphan_gets_the_parent_that_it_would_without_us(sandbox):
    command = ["sh", "-c", f"{shell([PYTHON, '-c', ORPHAN])} | cat"]
    bare, watched = sandbox.start(command), sandbox.watch(command)
    assert (bare.wait(), watched.wait(), int(watched.stdout)) == (0, 0, int(bare.stdout))


def hidden_orphan(script):
    """It has no tie to the job that is left by the time of any pulse. The tag lets the test find it."""
    return f"(setsid env -i TEST_TAG=$TEST_TAG {shell(['sh', '-c', script])} < /dev/null > /dev/null 2>&1 &)"


@pytest.mark.parametrize("limits", ["", "ulimit -x 1000"])
def test_an_orphan_is_ended_with_the_job_and_a_strangers_is_not(sandbox, limits):
    watch = shell([sandbox.hangdog, "run", "--no-recorder", "--out", "out", "--max-silence", "1s", "--", "sh", "-c",
                   f"{hidden_orphan('exec sleep 601')}; touch begun; sleep 600"])
    stranger = f"until [ -e begun ]; do sleep 0.01; done; {hidden_orphan('exec sleep 602')}"
    job = sandbox.start(["bash", "-c", f"{limits}\n{watch} & {stranger}; wait $!"])
    assert job.wait() == 124
    assert "601" in (sandbox.folder / "out/evidence.json").read_text()
    assert [proc_file(pid, "cmdline") for pid in job.processes()] == ["sleep\x00602\x00"]


def test_an_orphan_is_known_after_the_job_has_lifted_a_limit(sandbox, build):
    killer = hidden_orphan("sleep 5; xargs kill < pid")
    script = f"ulimit -x unlimited; {killer}; {shell(hangs(build, 'mutex_cycle'))} & echo $! > pid; wait; echo went on"
    job = sandbox.watch(["bash", "-c", script], "--patience", "1s")
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_the_work_of_an_orphan_is_the_jobs_progress(sandbox):
    worker = hidden_orphan("for n in $(seq 40); do echo $n >> log; sleep 0.1; done; echo > finished")
    job = sandbox.watch(["sh", "-c", f"mkfifo finished; {worker}; read line < finished"], "--max-silence", "1.5s")
    assert job.wait() == 0


@pytest.fixture
def run_in_a_folder(sandbox):
    """Starts `hangdog run` with no --out, in an empty folder that is not the home folder."""
    assert sandbox.start(["mkdir", "run"]).wait() == 0

    def start(script, *options, **variables):
        job = sandbox.start([sandbox.hangdog, "run", *options, "--", "sh", "-c", script], cwd=sandbox.folder / "run",
                            env={"HANGDOG_HOME": str(sandbox.folder / "home")} | variables)
        job.out = sandbox.folder / f"run/hangdog-{job.pid}"
        return job
    return start


@pytest.mark.parametrize("status", [0, 3])
def test_a_notice_leaves_the_jobs_folder_alone(sandbox, run_in_a_folder, status):
    changed = (sandbox.folder / "run").stat().st_mtime_ns
    job = run_in_a_folder(f"mkfifo ../go; read line < ../go; exit {status}", "--patience", "1s", "--notify",
                          f"echo > {sandbox.folder}/told")
    job.wait_for_output("report.txt")
    (sandbox.folder / "go").write_text("\n")
    assert (job.wait(), (sandbox.folder / "run").stat().st_mtime_ns) == (status, changed)
    report = Path(re.search(r"Report: (\S+)", job.stderr)[1])
    assert (read_report(report.parent)["state"], (sandbox.folder / "told").read_text()) == ("suspect", f"{report}\n")


def test_the_report_of_an_ended_job_comes_with_its_notice(sandbox, run_in_a_folder):
    job = run_in_a_folder("trap 'ls -A; exit' TERM; sleep 600 & wait", "--patience", "0.5s", "--max-silence", "4s")
    assert (job.wait(), job.stdout, job.report()["state"]) == (124, "", "hung")
    assert read_report(job.out / "earlier/1")["state"] == "suspect"
    assert f"Evidence: {job.out.name}/" in job.stderr and "notices" not in (job.out / "report.txt").read_text()
    assert sandbox.call("explain", job.out / "earlier/1").status == 0


def test_a_farm_goes_on_in_a_clean_folder(run_in_a_folder):
    job = run_in_a_folder("echo 600 | xargs -P2 -n1 sleep; until [ -e ../told ]; do sleep 0.05; done; ls -a",
                          "--max-silence", "1s", "--notify", "touch ../told; true")
    assert (job.wait(), job.stdout) == (124, ".\n..\n")
    assert "sleep 600" in (job.out / "rerun.txt").read_text()


def test_a_restart_runs_in_a_clean_folder(run_in_a_folder):
    script = "if mkdir ../tried 2> /dev/null; then echo first > result; exec sleep 600; fi; echo second > result; ls -A"
    job = run_in_a_folder(script, "--max-silence", "1s", "--on-hang", "restart", "--retries", "1")
    assert (job.wait(), job.stdout) == (0, "result\n")
    assert (job.out / "attempt-1/result").read_text() == "first\n"
    assert f"Report: {job.out.name}/report.txt" in job.stderr


def test_a_crash_is_reported_in_the_jobs_folder_with_no_home(run_in_a_folder):
    job = run_in_a_folder("ulimit -c 0; kill -SEGV $$", HANGDOG_HOME="/usr/nowhere")
    job.wait()
    for folder in re.findall(r"/tmp/hangdog-\w+", job.stderr):
        shutil.rmtree(folder, ignore_errors=True)
    assert json.loads((job.out / "report.json").read_text())["state"] == "crashed"


def test_notices_are_bounded_in_number_age_and_size(sandbox, run_in_a_folder):
    prepare = """mkdir -p home/notices; cd home/notices; mkdir old kept kept/attempt-1 $(seq 210)
                 for folder in *; do echo '{"files":""}' > $folder/evidence.json; done
                 touch -d '1 year ago' old kept"""
    assert sandbox.start(["sh", "-ec", prepare]).wait() == 0
    notices = sandbox.folder / "home/notices"

    def left_after_a_run():
        assert run_in_a_folder("sleep 600", "--max-silence", "0.5s").wait() == 124
        return {path.name for path in notices.iterdir()}

    left = left_after_a_run()
    assert (len(left), left & {"old", "kept"}) == (201, {"kept"})
    large = min(left - {"kept"}, key=len)
    os.truncate(notices / large / "evidence.json", 300 << 20)
    os.utime(notices / large)
    assert large not in left_after_a_run()


def test_a_search_for_the_jobs_command_does_not_find_hangdog(sandbox):
    name = f"{sandbox.tag}.sh"
    (sandbox.folder / name).write_text(f"pgrep -f {name} > found; echo $$")
    job = sandbox.watch(["bash", name])
    assert (job.wait(), (sandbox.folder / "found").read_text()) == (0, job.stdout)


def test_a_job_finds_no_common_tool_of_ours_beside_it(sandbox):
    job = sandbox.watch(["sh", "-c", "sleep 1; ps -o comm= -s $(ps -o sid= $$); :"])
    assert (job.wait(), sorted(job.stdout.split())) == (0, ["hangdog", "ps", "sh", "signal-witness"])


@pytest.mark.parametrize("kill", ["kill -- -$$", "/bin/kill -- -$$", f"{PYTHON} -c 'import os; os.killpg('$$', 15)'"],
                         ids=["builtin", "command", "killpg"])
def test_a_script_that_would_lead_its_group_can_signal_that(sandbox, kill):
    leader = sandbox.watch(["bash", "-c", f"sleep 600 & trap '' TERM; {kill}; echo $?; wait"])
    assert (leader.wait(), leader.stdout, leader.processes()) == (0, "0\n", [])
    inner = sandbox.watch(["bash", "-c", f"bash -c {shell([kill])} || echo no such group; echo went on"])
    assert (inner.wait(), inner.stdout) == (0, "no such group\nwent on\n")


def test_a_command_that_would_lead_its_group_stays_in_the_one_that_has_the_terminal(sandbox):
    show = [PYTHON, "-c", "import os; print(os.getpgrp())"]
    first, inner = sandbox.watch(["timeout", "60", *show]), sandbox.watch(["sh", "-c", f"timeout 60 {shell(show)}; :"])
    assert (first.wait(), inner.wait()) == (0, 0)
    assert int(first.stdout) == first.pid and int(inner.stdout) != inner.pid


@pytest.mark.parametrize("maker", ["timeout 60", "setsid",
                                   f"{PYTHON} -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'"],
                         ids=["timeout", "setsid", "python"])
def test_a_group_that_the_command_makes_is_reached_by_our_pid(sandbox, maker):
    (sandbox.folder / "step.sh").write_text(
        "trap : TERM; sh -c 'trap \"echo child told; exit\" TERM; touch ready; while :; do sleep 0.1; done'\n")
    script = (f"{sandbox.hangdog} run -- {maker} bash step.sh & until [ -e ready ]; do sleep 0.1; done; sleep 1; "
              "kill -- -$! && wait; echo status $?")
    job = sandbox.start(["bash", "-c", script])
    assert (job.wait(), job.stdout, job.processes()) == (0, "child told\nstatus 0\n", [])


def test_a_command_that_has_left_its_callers_group_misses_the_signals_for_that(sandbox):
    script = (f"{sandbox.hangdog} run -- setsid sh -c 'touch ready; sleep 3; echo finished' & "
              "until [ -e ready ]; do sleep 0.1; done; sleep 1; trap : TERM; kill 0; wait")
    job = sandbox.start(["bash", "-c", script])
    assert (job.wait(), job.stdout) == (0, "finished\n")


def test_a_command_that_would_lead_its_group_can_put_children_there_and_wait_for_them(sandbox):
    driver = ("import os, subprocess; os.setpgrp(); "
              "child = subprocess.Popen('true', preexec_fn=lambda group=os.getpid(): os.setpgid(0, group)); "
              "print(os.waitpid(-os.getpid(), 0) == (child.pid, 0))")
    job = sandbox.watch([PYTHON, "-c", driver])
    assert (job.wait(), job.stdout) == (0, "True\n")


@pytest.mark.parametrize("ending", ["for pid in $rest; do kill $pid; sleep 0.5; done",
                                    "kill $rest; sleep 0.5; kill -9 $rest"], ids=["one by one", "then by force"])
def test_a_script_that_would_lead_its_group_can_end_the_other_members(sandbox, ending):
    script = f"sleep 600 & rest=$(pgrep -g 0 | grep -vx $$); {ending}; wait; echo tidied"
    job = sandbox.start(["bash", "-c", 'set -m; "$@"; echo status $?', "bash", sandbox.hangdog, "run", "--", "bash",
                         "-c", script])
    assert (job.wait(), job.stdout) == (0, "tidied\nstatus 0\n")


def test_a_script_that_would_lead_its_group_can_signal_its_parent(sandbox):
    job = sandbox.start(["bash", "-c", 'set -m; trap "echo told" TERM; "$@"; echo status $?', "bash", sandbox.hangdog,
                         "run", "--", "bash", "-c", "kill $PPID; sleep 1"])
    assert (job.wait(), job.stdout) == (0, "told\nstatus 0\n")


def test_a_reader_sees_the_end_of_the_output_when_the_job_closes_it(sandbox):
    job = sandbox.watch(["bash", "-c", "echo result; exec >&-; read -r line"], stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE)
    assert job.process.stdout.read() == b"result\n" and job.running


def test_a_program_starts_under_a_small_limit_on_its_stack(sandbox):
    assert sandbox.watch(["bash", "-c", "ulimit -s 32; exec /bin/true"]).wait() == 0


def test_hangdog_itself_runs_under_a_small_limit_on_its_stack(sandbox):
    job = sandbox.start(["bash", "-c", 'ulimit -s 64; "$0" run --patience 1s -- sleep 3', sandbox.hangdog])
    assert job.wait() == 0


WAITS_FOR_THE_CLOSE = """import ctypes, os, subprocess
IN_CLOSE = 0x18
os.mkdir("results")
libc = ctypes.CDLL(None)
events = libc.inotify_init()
libc.inotify_add_watch(events, b"results", IN_CLOSE)
subprocess.Popen("exec > results/rows; for n in $(seq 6); do echo row; sleep 0.3; done; sleep 4; echo last", shell=True)
os.read(events, 4096)
print(len(open("results/rows").readlines()))
"""


HOLDS_A_LEASE = """
import fcntl, os, time
os.dup2(os.open("rows", os.O_CREAT | os.O_WRONLY), 1)
fcntl.fcntl(1, fcntl.F_SETLEASE, fcntl.F_WRLCK)
for pause in [0.5] * 6 + [4]: print("row", flush=True); time.sleep(pause)
"""


@pytest.mark.parametrize("redirection, script", [
    (">log 2>&1", "exec >>log; seq 200; sleep 3; echo over"),
    (">log 2>&1", "seq 200 >>/dev/stdout; sleep 3; echo over >>log"),
    (">log 2>log", "seq 200; sleep 3; echo over"),
    (">log 2>&1", "seq 200; sleep 3; echo over")])
def test_a_notice_overwrites_nothing_in_a_log_that_the_job_writes_too(sandbox, redirection, script):
    watched = [sandbox.hangdog, "run", "--patience", "0.5s", "--", "bash", "-c", script]
    assert sandbox.start(["bash", "-c", f'"$@" {redirection}', "bash", *watched]).wait() == 0
    log = (sandbox.folder / "log").read_text()
    assert log.startswith("".join(f"{number}\n" for number in range(1, 201)))
    assert "over\n" in log and "may be stuck" in log


def test_a_lease_on_the_jobs_output_is_not_broken(sandbox):
    job = sandbox.watch([PYTHON, "-c", HOLDS_A_LEASE], "--patience", "1s")
    assert (job.wait(), job.report()["state"]) == (0, "suspect")


def test_a_notice_breaks_no_lease_on_the_log_that_it_goes_to(sandbox):
    (sandbox.folder / "leases.py").write_text(
        "import fcntl, time; fcntl.fcntl(2, fcntl.F_SETLEASE, fcntl.F_WRLCK); time.sleep(4)")
    watched = [sandbox.hangdog, "run", "--patience", "1s", "--", PYTHON, "leases.py"]
    assert sandbox.start(["bash", "-c", 'echo earlier >log; exec "$@" 2>>log', "bash", *watched]).wait() == 0
    log = (sandbox.folder / "log").read_text()
    assert log.startswith("earlier\n") and "may be stuck" in log


def test_a_job_that_waits_for_its_output_to_be_closed_is_not_woken_by_a_look(sandbox):
    job = sandbox.watch([PYTHON, "-c", WAITS_FOR_THE_CLOSE], "--patience", "1s")
    assert (job.wait(), job.stdout, job.report()["state"]) == (0, "7\n", "suspect")
