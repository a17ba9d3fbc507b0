"""Launchers and relays at the gate: held up, with a time-out, or out of view. Each has a twin that is still ended."""
import os
import subprocess

import pytest

from harness.cluster import shell
from harness.mpi import MPICH4, MPICH5, OPENMPI4, OPENMPI5
from harness.mpi_programs import program
from harness.programs import hangs
from harness.reports import assert_ended, assert_vetoed, observed, wait_for_veto
from harness.sandbox import USER_ID
from harness.tools import PYTHON, conda, wait_for

QUICK = ("--patience", "1s")
IDLE_HELPER = f"{PYTHON} -c 'import threading; threading.Event().wait()' >/dev/null & helper=$!"


def named_pipe(path):
    os.mkfifo(path)
    os.chown(path, USER_ID, -1)
    return path


@pytest.mark.parametrize("mpi", [OPENMPI4, OPENMPI5, MPICH4, MPICH5], ids=lambda mpi: mpi.name)
def test_a_launcher_whose_reader_is_slow_is_named_and_left_to_finish(sandbox, build, mpi):
    script = f'exec 2> >(tee errors.log >&2); {IDLE_HELPER}; "$@"; kill $helper'
    job = sandbox.watch(["bash", "-c", script, "bash", *mpi.launch(2), *program(build, "chatty.c", mpi)], *QUICK,
                        stdout=subprocess.PIPE)
    wait_for(lambda: job.report()["state"] == "hung" or job.report()["cause"] == "outside-wait", "its cause")
    report = job.report()
    assert report["state"] == "suspect" and observed(report, "launcher-held-up") and report["culprits"]["hosts"] == []
    assert (len(job.process.stdout.read().splitlines()), job.wait()) == (900, 0)
    assert sandbox.call("history", "--exclude-list").stdout.strip() == ""


def test_a_launcher_that_waits_for_a_file_has_not_started_the_earlier_ranks(sandbox, build):
    hosts = named_pipe(sandbox.folder / "hosts")
    ranks = shell(program(build, "chatty.c", MPICH4))
    script = f"{IDLE_HELPER}; mpirun.mpich -n 2 {ranks}; mpirun.mpich -f hosts -n 1 echo done; kill $helper"
    job = sandbox.watch(["bash", "-c", script], *QUICK)
    wait_for_veto(job, "out-of-view")
    hosts.write_text("localhost\n")
    assert (job.wait(), job.stdout.splitlines()[-1]) == (0, "done")


@pytest.mark.parametrize("mpi, option, variable", [
    (OPENMPI4, "--timeout", None), (OPENMPI5, "--timeout", None),
    (OPENMPI4, None, "MPIEXEC_TIMEOUT"), (MPICH4, None, "MPIEXEC_TIMEOUT")],
    ids=["openmpi4", "openmpi5", "openmpi4-variable", "mpich4-variable"])
def test_a_launchers_time_out_vetoes_where_a_script_goes_on(sandbox, build, mpi, option, variable):
    def start(script, seconds):
        command = [*mpi.launch(2), *([option, seconds] if option else []), *program(build, "chatty.c", mpi), "deadlock"]
        return sandbox.watch([*script, *command], env={variable: seconds} if variable else {})
    sweep = start(["bash", "-c", '"$@" >/dev/null || echo went on', "bash"], "8")
    assert (sweep.wait(), sweep.stdout) == (0, "went on\n")
    alone = start([], "600")
    assert_ended(alone)
    assert {"idle-launcher", "last-time-out", "idle-helper-thread"} <= set(alone.report()["exemptions"])


def test_a_launchers_grace_after_an_abort_is_not_its_time_out(sandbox, build):
    options = ["--timeout", 600, "--mca", "odls_base_sigkill_timeout", 8]
    job = sandbox.watch([*OPENMPI4.launch(2), *options, *program(build, "aborts_with_success.c", OPENMPI4)],
                        "--patience", "1s")
    assert (job.wait(), job.stdout) == (0, "found\n")


def test_a_script_that_waits_for_an_orphaned_launcher_goes_on_after_its_time_out(sandbox, build):
    def start(*time_out):
        command = [*OPENMPI4.launch(2), *time_out, *program(build, "chatty.c", OPENMPI4), "deadlock"]
        return sandbox.watch(["bash", "-c", '("$@" &) | cat >/dev/null; echo went on', "bash", *command])
    timed, untimed = start("--timeout", "8"), start()
    assert (timed.wait(), timed.stdout) == (0, "went on\n")
    assert_ended(untimed)


def test_a_time_out_of_the_mpi_library_vetoes_too(sandbox, build):
    command = [*MPICH5.launch(2), "-genv", "MPIR_CVAR_PROGRESS_TIMEOUT", "600", *program(build, "chatty.c", MPICH5),
               "deadlock"]
    wait_for_veto(sandbox.watch(command), "ancestor-timer")
    assert_ended(sandbox.watch([word if word != "600" else "0" for word in command]))


def test_a_time_out_of_the_mpi_library_counts_under_another_name_and_where_the_program_sets_it(sandbox, build):
    command = [*MPICH5.launch(2), *program(build, "chatty.c", MPICH5), "MPIR_PARAM_DEBUG_PROGRESS_TIMEOUT=600"]
    wait_for_veto(sandbox.watch(["bash", "-c", '"$@"; echo went on', "bash", *command]), "ancestor-timer")


def test_an_option_of_the_program_is_no_time_out(sandbox, build):
    command = [*OPENMPI4.launch(2), *program(build, "chatty.c", OPENMPI4), "--timeout", "600"]
    assert_ended(sandbox.watch(["bash", "-c", '"$@"; echo went on', "bash", *command]))


def test_a_farm_inside_a_task_is_no_timer(sandbox, build):
    inner = shell(["parallel", "--will-cite", shell(hangs(build, "mutex_cycle")), ":::", "a"])
    assert_ended(sandbox.watch(["parallel", "--will-cite", ":::", inner], *QUICK))


@pytest.mark.parametrize("mpi", [OPENMPI4, MPICH4], ids=lambda mpi: mpi.name)
def test_a_shell_that_reads_its_launchers_input_waits_on_the_outside(sandbox, build, mpi):
    def start(source):
        script = f'exec > >(tee /dev/null); deck=$({source}); echo "deck: $deck"'
        return sandbox.watch([*mpi.launch(1), "bash", "-c", script], *QUICK, stdin=subprocess.PIPE)
    late, hung = start("</dev/stdin"), start(shell(hangs(build, "mutex_cycle")))
    wait_for_veto(late, "outside")
    late.process.stdin.write(b"steps=5")
    late.process.stdin.close()
    assert (late.wait(), late.stdout, hung.wait()) == (0, "deck: steps=5\n", 124)


@pytest.mark.parametrize("options, variables", [(["--max_restart=1"], {}), ([], {"PET_MAX_RESTARTS": "1"})],
                         ids=["option", "variable"])
def test_torchrun_is_left_to_restart_after_a_rank_has_failed(sandbox, options, variables):
    (sandbox.folder / "train.py").write_text(
        "import os, queue, signal, time\nsignal.signal(signal.SIGTERM, lambda *_: None)\n"
        "queue.Queue().get() if os.environ['RANK'] == '1' else (time.sleep(1), exit(1))")
    torchrun = [conda("torch") / "bin/torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    job = sandbox.watch([*torchrun, *options, "train.py"], "--patience", "3s", env=variables)
    wait_for(lambda: job.report()["state"] == "hung" or job.report()["cause"] == "lock", "the rank that is left")
    assert_vetoed(job, "ancestor-timer")
    if options:
        assert sandbox.watch([*torchrun, "train.py"], "--patience", "3s").wait() == 124


@pytest.mark.parametrize("options, variables, is_elastic", [
    (["--nnode=1:2"], {}, True), ([], {"PET_NNODES": "1:2"}, True), (["--nnodes", "1:1"], {}, False)])
def test_an_elastic_torchrun_is_left_to_wait_for_a_node(sandbox, options, variables, is_elastic):
    (sandbox.folder / "idle.py").write_text("import threading\nthreading.Event().wait()")
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--rdzv-conf=last_call_timeout=1,is_host=1"]
    torchrun = [conda("torch") / "bin/torchrun", *rendezvous, "--local-addr", "127.0.0.1", *options]
    job = sandbox.watch([*torchrun, "idle.py"], "--patience", "3s", env=variables)
    if is_elastic:
        job.wait_for_output("with --nnodes 1:2")
        assert_vetoed(job, "unknown-wait")
    else:
        assert job.wait() == 124


def test_a_worker_that_a_dead_rank_has_left_does_not_hide_it_from_a_restart(sandbox):
    (sandbox.folder / "train.py").write_text(
        "import os, queue, time\n"
        "if os.environ['TORCHELASTIC_RESTART_COUNT'] == '1': exit()\n"
        "if os.environ['RANK'] == '1' and os.fork(): time.sleep(0.7), os.kill(os.getpid(), 9)\n"
        "os.close(1), os.close(2), queue.Queue().get()")
    torchrun = [conda("torch") / "bin/torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    job = sandbox.watch([*torchrun, "--max-restarts=1", "--monitor-interval=8", "train.py"], "--patience", "2s")
    assert job.wait() == 0


def test_a_script_goes_on_after_the_grace_that_torchrun_gives_on_a_signal(sandbox):
    (sandbox.folder / "train.py").write_text(
        "import os, queue, signal\nsignal.signal(signal.SIGTERM, lambda *_: None)\n"
        "os.kill(os.getppid(), signal.SIGTERM)\nqueue.Queue().get()")
    torchrun = [conda("torch") / "bin/torchrun", "--standalone", "--local-addr", "127.0.0.1", "train.py"]
    job = sandbox.watch(["bash", "-c", '"$@"; echo went on', "bash", *torchrun], *QUICK)
    assert (job.wait(120), job.stdout) == (0, "went on\n")


def test_a_launcher_without_the_recorder_may_have_inherited_an_alarm(sandbox, build):
    (sandbox.folder / "Makefile").write_text(f"all:;@LD_PRELOAD=$(RECORDER) {shell(hangs(build, 'mutex_cycle'))}\n")
    script = "RECORDER=$LD_PRELOAD LD_PRELOAD= perl -e 'alarm 7; exec @ARGV' make; echo went on"
    job = sandbox.watch(["bash", "-c", script], *QUICK)
    assert_vetoed(job, "unread")
    assert (job.wait(), job.stdout) == (0, "went on\n")
    assert_ended(sandbox.watch(["bash", "-c", "RECORDER=$LD_PRELOAD make; echo went on"], *QUICK))


def test_a_driver_with_a_time_out_for_its_steps_is_left_to_use_it(cluster, sandbox, build):
    step = ["srun", "-n1", "--overlap", *hangs(build, "mutex_cycle")]
    driver = f"import subprocess; [subprocess.Popen({step}) for _ in 'ab'][0].wait(timeout=600)"
    job = cluster.sbatch(sandbox, f"hangdog run --patience 2s -- {shell([PYTHON, '-c', driver])}", "-N1", "-n2")
    wait_for_veto(job, "ancestor-timer")


def test_the_time_out_of_a_farm_vetoes(sandbox, build):
    farm = ["parallel", "--will-cite", shell(hangs(build, "mutex_cycle")), ":::", ""]
    script = ["bash", "-c", '"$@" || echo went on', "bash"]
    sweeps = [sandbox.watch([*script, farm[0], "--timeout", "5", *farm[1:]], *QUICK),
              sandbox.watch([*script, *farm], *QUICK, env={"PARALLEL": "--timeout 5"})]
    (sandbox.folder / "config").write_text("--time 5\n")
    sweeps.append(sandbox.watch([*script, *farm], *QUICK, env={"PARALLEL_HOME": str(sandbox.folder)}))
    (sandbox.folder / "site/parallel").mkdir(parents=True)
    (sandbox.folder / "site/parallel/config").write_text("--timeout 5\n")
    sweeps.append(sandbox.watch([*script, *farm], *QUICK, env={"XDG_CONFIG_DIRS": f"/none:{sandbox.folder}/site"}))
    sweeps.append(sandbox.watch([farm[0], "--will-cite", "-j2", "--halt", "now,success=1", ":::", farm[2],
                                 "sleep 5; echo went on"], *QUICK))
    alone = sandbox.watch([farm[0], "--timeout", "7", *farm[1:]], *QUICK)
    assert [(job.wait(), job.stdout) for job in sweeps] == [(0, "went on\n")] * 5
    assert alone.wait() == 1


@pytest.mark.parametrize("script", [
    'echo "--timeout 7" > home/config; PARALLEL_HOME=$PWD/home "$@" & sleep 1; echo -k > home/config; wait',
    'echo "--timeout 7" > home/config; PARALLEL_HOME=$PWD/home "$@" & sleep 2; rm -r home/config; wait',
    'cd home; mkdir near; echo "--timeout 7" > near/config; PARALLEL_HOME=near "$@"',
    """PARALLEL="'--timeout=7'" "$@" """,
], ids=["rewritten", "removed", "relative", "quoted"])
def test_the_standing_time_out_of_a_farm_counts_as_the_farm_read_it(sandbox, build, script):
    farm = ["parallel", "--will-cite", shell(hangs(build, "mutex_cycle")), ":::", ""]
    job = sandbox.watch(["bash", "-c", f"mkdir home; {script}; echo went on", "bash", *farm], *QUICK)
    assert (job.wait(), job.stdout) == (0, "went on\n")


def test_a_task_is_ended_under_a_configuration_without_a_plan(sandbox, build):
    farm = ["parallel", shell(hangs(build, "mutex_cycle")), ":::", ""]
    script = """echo "--will-cite --tagstring 'a -b'" > config; PARALLEL_HOME=. "$@"; echo went on"""
    assert sandbox.watch(["bash", "-c", script, "bash", *farm], *QUICK).wait() == 124


def test_a_farm_that_wants_one_success_is_left_to_its_time_out(sandbox, build):
    job = sandbox.watch(["parallel", "--will-cite", "-j1", "--timeout", "6", "--halt", "now,success=1", ":::",
                         shell(hangs(build, "mutex_cycle")), "echo solved"], *QUICK)
    assert (job.wait(), job.stdout) == (0, "solved\n")


def test_a_task_is_left_while_its_launcher_may_be_given_more_slots(sandbox, build):
    (sandbox.folder / "slots").write_text("1")
    farm = ["parallel", "--will-cite", "-j", "slots", "--halt", "now,success=1", ":::",
            shell(hangs(build, "mutex_cycle"))]
    job, limited = sandbox.watch([*farm, "echo fell back"], *QUICK), sandbox.watch(farm, "--max-silence", "5s")
    assert limited.wait() == 124
    assert "with -j it may start or end a task" in wait_for_veto(job, "unknown-wait")["veto"]["text"]
    (sandbox.folder / "slots").write_text("2")
    assert (job.wait(), job.stdout) == (0, "fell back\n")


def test_a_task_is_ended_under_the_usual_options_of_parallel(sandbox, build):
    options = "--will-cite -kj2 --delay 0.2 --joblog tasks.log --resume --tag --colsep , --lb".split()
    assert_ended(sandbox.watch(["parallel", *options, shell(hangs(build, "mutex_cycle")), ":::", "a"], *QUICK))


def test_a_task_is_left_until_a_delayed_one_has_had_its_turn(sandbox, build):
    farm = ["parallel", "--will-cite", "-j2", "--delay", "6", "--halt", "now,success=1", ":::",
            shell(hangs(build, "mutex_cycle"))]
    with_a_fallback, alone = sandbox.watch([*farm, "echo fell back"], *QUICK), sandbox.watch(farm, *QUICK)
    assert (with_a_fallback.wait(), with_a_fallback.stdout) == (0, "fell back\n")
    assert alone.wait() == 124


def test_a_launcher_between_two_delayed_tasks_is_left_to_go_on(sandbox):
    # With SIGCHLD blocked it sleeps through the end of each task, as it does by chance otherwise.
    tasks = "'echo first' 'sleep 0.02; echo second'"
    script = f"{IDLE_HELPER}; exec env $1 parallel --will-cite --delay 7 ::: {tasks}"
    jobs = [sandbox.watch(["bash", "-c", script, "bash", option], *QUICK) for option in ("", "--block-signal=CHLD")]
    assert [(job.wait(), job.stdout) for job in jobs] == [(0, "first\nsecond\n")] * 2


def test_the_time_limit_of_a_step_vetoes_where_a_script_goes_on(cluster, sandbox, build):
    ranks = shell([*program(build, "chatty.c", OPENMPI4), "deadlock"])
    task = f"srun -N1 -n1 --overlap -t 10 {shell(hangs(build, 'mutex_cycle'))}"
    lines = [f"bash -c 'srun --mpi=pmix --time=10 {ranks}; true'", f"bash -c '{task} & {task}; true'",
             f"srun --mpi=pmix --time=10 {ranks}"]
    *sweeps, alone = [cluster.sbatch(sandbox, f"hangdog run --patience 2s -- {line}", "-N2", "-n2") for line in lines]
    for job in sweeps:
        assert wait_for_veto(job, "ancestor-timer")["veto"]["about"]["name"] in ("--time", "-t")
    assert alone.wait() == 124 and all(job.running for job in sweeps)


def test_a_quiet_ssh_is_a_wait_on_the_outside_whatever_steps_run_beside_it(cluster, sandbox, build):
    jobs = {}
    for name, step in {"past": "srun true", "idle": f"srun {shell(hangs(build, 'lost_wakeup'))} & step=$!"}.items():
        script = (f"ssh -n head cat {named_pipe(sandbox.folder / name)} | tee {name}.log & recall=$!\n"
                  f"{step}\nwait $recall; kill $step 2>/dev/null; true")
        jobs[name] = cluster.sbatch(sandbox, f"hangdog run --patience 1s -- bash -c {shell([script])}", "-N2", "-n2")
    for name, job in jobs.items():
        assert wait_for_veto(job, "out-of-view")["veto"]["about"]["kind"] == "started-by"
        (sandbox.folder / name).write_text("recalled\n")
        assert job.wait() == 0 and "recalled" in job.output


def test_an_idle_step_is_ended_only_if_the_script_is_left_waiting_for_it(cluster, sandbox, build):
    step = "srun -N1 -n1 --overlap"
    start = f"{step} {shell(hangs(build, 'lost_wakeup'))} & idle=$!; {step} sleep 5 & wait $!"
    helper, stuck = (cluster.sbatch(sandbox, f"hangdog run --patience 1s -- bash -ec {shell([script])}", "-N1", "-n2")
                     for script in (f"{start}; sleep 3; kill $idle", f"{start}; wait"))
    assert (helper.wait(), stuck.wait()) == (0, 124)
    assert stuck.report()["ground"] == "closed-world"


@pytest.mark.parametrize("mpi, by_ssh", [(OPENMPI4, "--mca plm rsh"), (MPICH4, "-launcher ssh")], ids=["ompi", "mpich"])
def test_a_deadlock_of_ranks_that_came_by_ssh_is_ended(cluster, sandbox, build, mpi, by_ssh):
    line = f"{shell(mpi.launch(2))} {by_ssh} {shell(program(build, 'chatty.c', mpi))} deadlock"
    job = cluster.sbatch(sandbox, f"hangdog run -- {line}", "-N2", "--ntasks-per-node=1")
    assert job.wait() == 124 and job.report()["ground"] == "closed-world"
    assert "relay-in-view" in job.report()["exemptions"]


def test_ranks_in_mpi_finalize_may_be_waiting_for_a_daemon_that_is_out_of_view(cluster, sandbox, build):
    gate = named_pipe(sandbox.folder / "gate")
    ranks = shell(program(build, "finalize_on_cue.c", OPENMPI4))
    job = cluster.sbatch(sandbox, f"hangdog run --patience 1s -- srun --mpi=pmix {ranks} {gate}", "-N1", "-n2", "-wn1")
    with open(gate) as cue:
        daemon = cue.readline().strip()
        cluster.run("kill", "-STOP", daemon, node="n1", root=True)
    try:
        wait_for(lambda: job.report()["state"] == "hung" or "MPI_Finalize" in job.report()["summary"], "that call")
        assert assert_vetoed(job, "outside")["veto"]["about"]["kind"] == "its-launcher"
    finally:
        cluster.run("kill", "-CONT", daemon, node="n1", root=True)
    assert job.wait() == 0
