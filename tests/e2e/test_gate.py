"""The gate: each of its rules with a healthy job that survives, and with a hang that is still ended."""
import json
import os
import signal
import subprocess
import time

import pytest

from harness.cluster import shell
from harness.mpi import MPICH4, MPICH5, OPENMPI4, OPENMPI5
from harness.mpi_programs import program
from harness.programs import gromacs, hangs
from harness.reports import assert_ended, assert_vetoed, observed, wait_for_veto
from harness.tools import PYTHON, conda, wait_for

QUICK = ("--patience", "0.5s")
MONITOR = "(while sleep 0.3; do free -m; done) & monitor=$!; trap 'kill $monitor' EXIT; trap 'echo usr1' USR1"


def deadlock(build):
    return [*OPENMPI4.launch(2), *program(build, "beside.py", OPENMPI4), "nothing"]


@pytest.mark.parametrize("kinds", [
    ["mutex", "condition", "join", "child", "pidfd", "alarm", "unhandled_alarm"],
    ["pipe", "socket_pair", "eventfd", "shared_semaphore", "file_lock", "lock_of_a_description"],
    ["pool", "spawned_pool", "served_pool", "executor"],
], ids=["threads", "shared", "pools"])
def test_each_kind_of_wait_and_its_healthy_twin(sandbox, build, kinds):
    jobs = [(kind, *(sandbox.watch([*build("node/waits.py"), kind, *seconds], *QUICK) for seconds in ([], [4])))
            for kind in kinds]
    for kind, hang, twin in jobs:
        assert (kind, twin.wait(), twin.stdout) == (kind, 0, "done\n")
        assert_ended(hang)


def test_a_time_out_is_told(sandbox, build):
    reasons = {"condition": "time-out", "socket_pair": "ancestor-timer"}
    jobs = {reason: sandbox.watch([*build("node/waits.py"), kind, 600], *QUICK) for kind, reason in reasons.items()}
    for reason, job in jobs.items():
        wait_for(lambda: job.report()["veto"]["reason"] == reason, "that veto")
        assert 500 < job.report()["veto"]["within_seconds"] <= 600


@pytest.mark.parametrize("shared", ["eventfd", "memory"])
def test_what_a_process_outside_the_job_holds_is_open(sandbox, shared):
    fd = os.eventfd(0) if shared == "eventfd" else os.memfd_create("shared")
    semaphore = ("import ctypes, mmap, os; os.ftruncate({0}, 32); c = ctypes.CDLL(None); "
                 "s = (ctypes.c_char * 32).from_buffer(mmap.mmap({0}, 32)); ").format(fd)
    wait, wake = {"eventfd": (f"import os; os.eventfd_read({fd})", f"import os; os.eventfd_write({fd}, 1)"),
                  "memory": (semaphore + "c.sem_init(s, 1, 0); c.sem_wait(s)", semaphore + "c.sem_post(s)")}[shared]
    outsider = sandbox.start([PYTHON, "-c", f"input(); {wake}"], pass_fds=[fd], stdin=subprocess.PIPE)
    job = sandbox.watch([PYTHON, "-c", wait], *QUICK, pass_fds=[fd])
    os.close(fd)
    assert_vetoed(job, "outside")
    outsider.process.communicate(b"\n")
    assert job.wait() == 0


def test_a_lock_that_a_process_outside_the_job_can_release_is_open(sandbox):
    with open(sandbox.folder / "lock", "w") as shared:
        unlock = f"input(); import fcntl; fcntl.flock({shared.fileno()}, fcntl.LOCK_UN)"
        outsider = sandbox.start([PYTHON, "-c", unlock], pass_fds=[shared.fileno()], stdin=subprocess.PIPE)
        twice = f"import fcntl; [fcntl.flock(file, fcntl.LOCK_EX) for file in ({shared.fileno()}, open('lock'))]"
        job = sandbox.watch([PYTHON, "-c", twice], *QUICK, pass_fds=[shared.fileno()])
    assert_vetoed(job, "outside")
    outsider.process.communicate(b"\n")
    assert job.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGXCPU, signal.SIGQUIT])
def test_a_wait_for_a_handled_signal_is_open(sandbox, number):
    script = (f"import os, signal, threading; signal.signal({number}, lambda *_: os._exit(0)); "
              "print(os.getpid(), flush=True); threading.Event().wait()")
    job = sandbox.watch([PYTHON, "-c", script], *QUICK)
    job.wait_for_output("handler for " + number.name)
    os.kill(int(job.stdout), number)
    assert job.wait() == 0


def test_a_loop_that_a_cpu_limit_will_end_is_left_to_that(sandbox, build):
    job = sandbox.watch(["bash", "-c", '(ulimit -c 0 -t 3; exec "$@"); echo went on', "bash",
                         *hangs(build, "fixed_point")],
                        *QUICK)
    assert (job.wait(), job.stdout) == (0, "went on\n")


TIMED_PARENTS = {
    "timeout": 'timeout 6 "$@"; echo went on',
    "subprocess": f"{PYTHON} -c 'import subprocess, sys; subprocess.run(sys.argv[1:], timeout=6)' \"$@\"; echo went on",
    "inherited alarm": "perl -e 'alarm 6; exec @ARGV' \"$@\"; echo went on",
    "polling": '"$@" & for n in $(seq 12); do sleep 0.5; done; kill $!; echo went on',
    "watchdog": '"$@" & (sleep 6; kill $!) & wait; echo went on',
    "respawning": '"$@" & step=$!; again() { sleep 0.01; ((SECONDS < 12)) && { again & exit; }; kill $step; }; '
                  'again & wait $step; echo went on',
    "beside a farm": 'echo | xargs -P2 sh -c \'echo $$ > pid; exec "$@"\' sh "$@" & '
                     'sh -c "sleep 6; kill \\$(cat pid)"; wait; echo went on',
    "in a sibling task": """printf '%s\\n' "echo \\$\\$ > task; exec $*" 'sleep 6; kill $(cat task)' |
                            parallel --will-cite -j2; echo went on""",
    "become a farm's child": """( sleep 6; kill $(cat only); echo went on ) &
                                exec parallel --will-cite ::: "sh -c 'echo \\$\\$ > only; exec $*' || sleep 1" """,
    "alarm in a farm": """echo "all:;@$*" > Makefile; perl -e 'alarm 6; exec @ARGV' make -j2; echo went on""",
    "above a farm": 'echo | timeout 6 xargs -P2 "$@"; echo went on',
}


def test_a_parent_with_a_time_out_goes_on_after_a_deadlock(sandbox, build):
    jobs = {name: sandbox.watch(["bash", "-c", script, "bash", *hangs(build, "mutex_cycle")], *QUICK)
            for name, script in TIMED_PARENTS.items()}
    assert {name: (job.wait(), job.stdout) for name, job in jobs.items()} == dict.fromkeys(jobs, (0, "went on\n"))


def test_a_time_out_above_a_farm_counts_for_tasks_with_ranks(sandbox, build):
    job = sandbox.watch(["bash", "-c", TIMED_PARENTS["above a farm"].replace("6", "10"), "bash", *deadlock(build)])
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_the_advice_for_a_timed_parent_gets_the_hang_ended(sandbox, build):
    report = assert_vetoed(sandbox.watch(["timeout", "600", *hangs(build, "mutex_cycle")], *QUICK), "ancestor-timer")
    assert report["veto"]["process"]["programs"] == ["timeout"] and observed(report, "under-a-timer")
    job = sandbox.start(["timeout", "600", sandbox.hangdog, "run", "--", *hangs(build, "mutex_cycle")])
    assert job.wait() == 124


def test_a_timer_in_a_deadlocked_rank_is_left_to_fire(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(2), *program(build, "beside.py", OPENMPI4), "own_timer"], *QUICK)
    job.wait_for_output("gave up")
    assert job.wait() != 124


@pytest.mark.parametrize("case", ["progress_bar", "idle_child"])
def test_what_ranks_keep_beside_their_work_does_not_save_a_deadlock(sandbox, build, case):
    job = sandbox.watch([*OPENMPI4.launch(2), *program(build, "beside.py", OPENMPI4), case])
    assert_ended(job)
    assert job.report()["proven"]


def test_a_rank_in_its_own_reduction_is_working(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(2), *program(build, "beside.py", OPENMPI4), "own_reduction"], *QUICK)
    assert job.wait() == 0


@pytest.mark.parametrize("case, mpi", [
    ("local_call", OPENMPI4), ("own_operation", OPENMPI4), ("operation_that_calls_mpi", OPENMPI4),
    ("generated_operation", OPENMPI4), ("receive_with_a_deadline", MPICH4), ("session", MPICH5)])
def test_to_stand_inside_mpi_is_not_to_wait(sandbox, build, case, mpi):
    job = sandbox.watch([*mpi.launch(2), *program(build, "inside.c", mpi, "-g0"), case], *QUICK)
    assert (job.wait(), job.stdout) == (0, "finished\n")


def test_a_buffer_that_fills_is_work_until_it_stops(sandbox, build):
    tools = ":".join(program(build, tool, OPENMPI4, "-shared", "-fPIC")[0]
                     for tool in ("drop_message.c", "slow_wire.c"))
    job = sandbox.watch([*OPENMPI4.launch(3), "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{tools}" exec "$@"', "sh",
                         *program(build, "messages.c", OPENMPI4), "token_ring"], "--patience", "1s")
    order = sandbox.folder / "buffer"
    pid, address = wait_for(lambda: order.exists() and order.read_text().split(), "the receive")
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        for block in range(300):
            os.pwrite(memory.fileno(), b"7" * 512, int(address, 16) + block * 512)
            time.sleep(0.02)
    assert job.running
    assert_ended(job, "broken-part")


def test_a_slow_transfer_that_changes_no_data_is_work(sandbox, build):
    one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
    job = sandbox.watch([*one_cpu, *OPENMPI5.launch(2), "--mca", "mpi_yield_when_idle", "0",
                         *program(build, "adds_zeros.c", OPENMPI5)], *QUICK)
    assert job.wait() == 0
    assert float(job.stdout) > 1


def test_a_call_that_reads_untouched_pages_is_work(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(1), *program(build, "gathers_untouched_pages.c", OPENMPI4)], *QUICK)
    assert (job.wait(), job.stdout) == (0, "got 0\n")


def test_a_large_collective_after_a_skipped_one_is_work_unless_it_stands_still(sandbox, build):
    ranks = [*MPICH4.launch(2), *program(build, "skips_an_empty_gather.c", MPICH4)]
    healthy = sandbox.watch(ranks, "--patience", "1s")
    assert (healthy.wait(), healthy.stdout) == (0, "got 7\n")
    hung = sandbox.watch([*ranks, "hang"])
    assert (hung.wait(), hung.report()["cause"], hung.report()["proven"]) == (124, "collective-mismatch", True)


def test_short_steps_in_openmp_are_work(sandbox, build):
    command = [*build("node/short_steps.c", flags=("-O2", "-g", "-fopenmp")), 5]
    job = sandbox.watch(command, *QUICK, env={"OMP_NUM_THREADS": "1"})
    why = sandbox.call("why", "--pid", job.pid, "--watch", "1s", "--json")
    assert json.loads(why.stdout)["state"] != "hung"
    assert (job.wait(), job.stdout) == (0, "done\n")


def test_a_deadlock_of_gfortran_is_ended(sandbox, build):
    assert_ended(sandbox.watch(build("node/recursive_print.f90"), *QUICK))


def test_a_deadlock_of_gromacs_is_ended(sandbox, build):
    (tool,) = program(build, "skip_reduction.c", OPENMPI4, "-shared", "-fPIC")
    rank = ["sh", "-c", f'LD_PRELOAD="{tool}:$LD_PRELOAD" exec "$@"', "sh", *gromacs(sandbox, 10**7)]
    job = sandbox.watch([*OPENMPI4.launch(2), *rank])
    assert_ended(job)
    assert job.report()["proven"]


@pytest.mark.parametrize("driver", ["conda run", "subprocess", "communicate", "substitution", "dash", "make"])
def test_a_deadlock_under_a_driver_is_ended(sandbox, build, driver):
    run = "import signal, subprocess, sys; signal.signal(signal.SIGUSR1, print); subprocess.run(sys.argv[1:]%s)"
    command = {"conda run": lambda: [conda("conda") / "bin/conda", "run", "-p", conda("conda")],
               "subprocess": lambda: [PYTHON, "-c", run % ""],
               "communicate": lambda: [PYTHON, "-c", run % ", capture_output=True"],
               "substitution": lambda: ["bash", "-c", 'out=$("$@"); echo "$out"', "bash"],
               "make": lambda: ["sh", "-c", """printf 'all: a b c\\nc:;true\\na b:;%s' "$*" | make -j2 -f -""", "sh"],
               "dash": lambda: ["dash", "-c", '"$@" & wait', "dash"]}[driver]()
    assert_ended(sandbox.watch([*command, *deadlock(build)]))


@pytest.mark.parametrize("script, hang", [
    (f'{MONITOR}; "$@" 2>&1 | tee run.log', "mpi"),
    (f'exec > >(tee run.log); {MONITOR}; "$@" & wait $!', "mpi"),
    (f'{MONITOR}; "$@" | tee run.log', "serial"),
    ('vmstat 1 > vm.log & "$@"', "serial"),
    ('touch log; tail -f log & "$@" >> log', "mpi"),
], ids=["pipeline", "redirected", "serial", "vmstat", "tail"])
def test_a_background_loop_vetoes_and_max_silence_ends_the_hang(sandbox, build, script, hang):
    command = ["bash", "-c", script, "bash", *(deadlock(build) if hang == "mpi" else hangs(build, "lost_wakeup"))]
    left = sandbox.watch(command, "--patience", "4s")
    report = wait_for_veto(left, "background-loop")
    left.end()
    assert report["cause"] == ("deadlock" if hang == "mpi" else "lock")
    assert "give --max-silence a time" in " ".join(report["advice"])
    assert_ended(sandbox.watch(command, "--patience", "4s", "--max-silence", "4s"), "max-silence")


def test_beside_a_loop_that_the_script_may_wait_for_the_advice_is_the_launch_line(sandbox, build):
    script = ["bash", "-c", f'{MONITOR}; "$@" & wait $!', "bash"]
    left = sandbox.watch([*script, *hangs(build, "lost_wakeup")], "--patience", "2s", "--max-silence", "2s")
    advised = sandbox.start([*script, sandbox.hangdog, "run", *QUICK, "--", *hangs(build, "lost_wakeup")])
    assert observed(wait_for_veto(left, "background-loop"), "beside-a-loop")["its_output_counts"]
    assert advised.wait() == 124 and left.running


def test_a_loop_that_kills_a_stalled_step_lets_the_script_go_on(sandbox, build):
    killer = "(for n in $(seq 15); do sleep 0.3; done; kill $(cat pid))"
    step = """sh -c 'sh -c "echo \\$\\$ > pid; exec $*" || echo went on' sh "$@" """
    jobs = [sandbox.watch(["bash", "-c", f"mkdir {name}; cd {name}; {killer} & {script}", "bash",
                           *hangs(build, "mutex_cycle")], *QUICK)
            for name, script in (("step", step), ("task", f"echo | xargs -P2 {step}"))]
    assert [(job.wait(), job.stdout) for job in jobs] == [(0, "went on\n")] * 2


def test_a_budget_of_cpu_time_is_left_to_end_a_loop(sandbox, build):
    budget = "import os, signal, sys; signal.setitimer(signal.ITIMER_VIRTUAL, 3); os.execv(sys.argv[1], sys.argv[1:])"
    job = sandbox.watch(["bash", "-c", '"$@"; echo went on', "bash", PYTHON, "-c", budget,
                         *hangs(build, "fixed_point")], *QUICK)
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_a_limit_on_cpu_time_from_outside_is_left_to_end_a_loop_in_a_script(sandbox, build):
    def start(seconds, *script):
        return sandbox.start(["bash", "-c", f'ulimit -c 0 -t {seconds}; exec "$@"', "bash", sandbox.hangdog, "run",
                              *QUICK, "--", *script, *hangs(build, "fixed_point")])
    sweep = start(3, "bash", "-c", '"$@"; echo went on', "bash")
    assert (sweep.wait(), sweep.stdout, start(600).wait()) == (0, "went on\n", 124)


def test_a_fortran_program_may_wait_for_the_signal_of_a_limit_from_outside(sandbox, build):
    job = sandbox.start(["bash", "-c", 'ulimit -S -t 3; exec "$@"', "bash", sandbox.hangdog, "run", *QUICK, "--",
                         *build("node/stops_at_the_cpu_limit.f90")])
    assert (job.wait(), job.stdout) == (0, "1.41\n")


def test_a_rank_that_waits_for_a_page_of_its_buffer_has_lost_no_message(sandbox, build, mount):
    (mount.backing / "data").write_bytes(bytes(1 << 20))
    # An overlay hides the type of the file system beneath it, as a container's root does.
    overlay, empty = sandbox.folder / "overlay", sandbox.folder / "empty"
    overlay.mkdir(), empty.mkdir()
    subprocess.run(["mount", "-t", "overlay", "-o", f"lowerdir={mount.point}:{empty}", "none", overlay], check=True)
    try:
        # Only root may read the test's mount through an overlay.
        job = sandbox.watch([*OPENMPI4.launch(2), "--allow-run-as-root", *program(build, "sends_a_mapping.c", OPENMPI4),
                             overlay / "data"], "--patience", "1s", stdin=subprocess.PIPE, user=0, group=0)
        job.wait_for_output("mapped")
        mount.stall()
        job.process.stdin.close()
        wait_for(lambda: job.report()["state"] == "hung" or job.report()["cause"] == "file-system", "its cause")
        assert_vetoed(job, "outside")
        mount.recover()
        assert job.wait() == 0
    finally:
        subprocess.run(["umount", "--lazy", overlay], check=True)


def test_an_alarm_that_only_the_recorder_could_tell_of_is_left_to_fire(sandbox, build):
    static = hangs(build, "mutex_cycle", flags=("-g", "-static", "-w"))
    script = ["bash", "-c", TIMED_PARENTS["inherited alarm"], "bash"]
    driver = [*build("node/gives_up.c", flags=("-static",)), "sh", "-c", 'echo | xargs -P2 "$@"', "sh"]
    jobs = [sandbox.watch([*script, *static], *QUICK),
            sandbox.watch(["bash", "-c", '"$@"; echo went on after $?', "bash", *driver, *hangs(build, "mutex_cycle")],
                          *QUICK),
            sandbox.watch([*script, *hangs(build, "mutex_cycle")], *QUICK, "--no-recorder")]
    alone = sandbox.watch(static, *QUICK)
    assert [job.wait() for job in jobs] == [0] * 3
    assert [job.stdout for job in jobs] == ["went on\n", f"went on after {128 + signal.SIGALRM}\n", "went on\n"]
    assert_ended(alone)
    assert "unread-alarm" in alone.report()["exemptions"]


@pytest.mark.parametrize("shared", ["pipe", "eventfd"])
def test_what_the_job_has_inherited_from_another_user_is_open(sandbox, shared):
    ours, theirs = os.pipe() if shared == "pipe" else [os.eventfd(0)] * 2
    job = sandbox.watch([PYTHON, "-c", f"import os; os.read({ours}, 8)"], *QUICK, pass_fds={ours, theirs})
    assert_vetoed(job, "outside")
    os.write(theirs, (1).to_bytes(8, "little"))
    for fd in {ours, theirs}:
        os.close(fd)
    assert job.wait() == 0


def test_a_lock_that_a_file_server_keeps_may_be_held_on_another_node(sandbox, mount):
    (mount.backing / "locked-elsewhere").touch()
    job = sandbox.watch(["flock", mount.point / "lock", "echo", "got it"], *QUICK)
    assert assert_vetoed(job, "outside")["cause"] == "lock"
    (mount.backing / "locked-elsewhere").unlink()
    assert (job.wait(), job.stdout) == (0, "got it\n")


LOOP = "for n in $(seq 16); do sleep 0.3; echo $n; done"
NO_MONITORS = {
    "in the foreground": f'"$@" & ({LOOP}); kill $!',
    "feeding a reader": f"({LOOP}) | tail -n 1 & wait",
    "at work": '"$@" & stuck=$!; (for n in $(seq 16); do sleep 0.1; timeout 0.2 sh -c "while :; do :; done"; done) & '
               "wait $!; kill $stuck",
    "alone": f"({LOOP}) & wait",
    "beside its idle server": f'"$@" & server=$!; ({LOOP}) & wait $!; kill $server',
    "under a handler": f"{PYTHON} -c 'import os, signal, subprocess, sys, threading; "
                       "signal.signal(signal.SIGCHLD, lambda *_: os._exit(0)); "
                       f"subprocess.Popen(sys.argv[1:]); threading.Event().wait()' sh -c '{LOOP}'",
}


def test_a_loop_that_the_job_waits_for_is_no_monitor(sandbox, build):
    jobs = {name: sandbox.watch(["bash", "-c", script, "bash", *hangs(build, "lost_wakeup")], *QUICK)
            for name, script in NO_MONITORS.items() if name != "at work"}
    jobs["under a limit"] = sandbox.watch(["bash", "-c", NO_MONITORS["alone"]], "--max-silence", "2s")
    assert {name: job.wait() for name, job in jobs.items()} == dict.fromkeys(jobs, 0)


@pytest.mark.alone
def test_a_loop_that_computes_between_its_sleeps_is_no_monitor(sandbox, build):
    assert sandbox.watch(["bash", "-c", NO_MONITORS["at work"], "bash", *hangs(build, "lost_wakeup")],
                         *QUICK).wait() == 0


def test_a_monitor_does_not_hold_off_max_silence_from_ranks(sandbox, build):
    ranks = [*OPENMPI4.launch(2), "sleep", "600"]
    job = sandbox.watch(["bash", "-c", f'{MONITOR}; "$@" | tee run.log', "bash", *ranks], "--max-silence", "3s")
    assert_ended(job, "max-silence")


def test_a_stop_is_a_suspect_that_max_silence_ends(sandbox, build):
    left, ended = (sandbox.watch(hangs(build, "stopped_child"), *QUICK, *more)
                   for more in ([], ["--max-silence", "2s"]))
    os.kill(assert_vetoed(left, "stopped")["culprits"]["pids"][0], signal.SIGCONT)
    assert left.wait() == 0
    assert_ended(ended, "max-silence")


def test_output_that_may_not_be_counted_is_not_silence(sandbox):
    script = ("import ctypes, time; ctypes.CDLL(None).prctl(4, 0)\n"
              "for n in range(20): print(n, flush=True); time.sleep(.2)")
    assert sandbox.watch([PYTHON, "-c", script], "--max-silence", "1s").wait() == 0


def test_ranks_out_of_view_are_not_silent(cluster, sandbox):
    work = shell(["sh", "-c", "for n in $(seq 6); do echo $n >> steps; sleep 1; done"])
    hidden = f"env -u SLURM_HANGDOG_MARK srun -n1 --export=NONE /bin/{work}"
    script = shell(["sh", "-c", f"srun -n1 true; {hidden}; sleep 1"])
    unseen = cluster.sbatch(sandbox, f"hangdog run --max-silence 2s -- {script}", "-N1", "-n1")
    seen = cluster.sbatch(sandbox, "hangdog run --max-silence 2s -- srun sleep 600", "-N1", "-n1")
    assert (unseen.wait(), seen.wait()) == (0, 124)
