"""Snakemake and make -j are farms that know what is left to do."""
import pytest

from harness.cluster import shell
from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.programs import hangs
from harness.reports import wait_for_veto
from harness.tools import PYTHON

SNAKEMAKE = ["snakemake", "--cores", "2", "--scheduler", "greedy"]
programs = pytest.mark.programs


def made(sandbox):
    return sorted(path.name for path in sandbox.folder.glob("*.out") if not path.name.startswith("job"))


def culprit(job):
    (task,) = [task for task in job.report()["tasks"] if task["state"] == "ended"]
    return task["rule"], task["output"]


@pytest.fixture
def once(build):
    """A command that hangs the first time."""
    return f"if mkdir tried 2>/dev/null; then {shell(hangs(build, 'lost_wakeup'))}; fi"


@pytest.mark.parametrize("command", [["make", "-kj2"], ["make", "-kj2", "-fTop"], ["sh", "-c", "make -kj; true"]],
                         ids=["plain", "recursive", "in a script"])
def test_make_loses_one_job_and_makes_it_the_next_time(sandbox, once, command):
    (sandbox.folder / "Top").write_text("all:\n\t$(MAKE) -f Makefile\n")
    (sandbox.folder / "Makefile").write_text(
        f"all: a.out b.out c.out\nb.out:\n\techo half > $@; {once}; echo whole > $@\n%.out:\n\tsleep 1; touch $@\n")
    job = sandbox.watch(command, "--patience", "2s")
    assert (job.wait(), culprit(job), made(sandbox)) == (124, ("Makefile:3", "b.out"), ["a.out", "c.out"])
    assert "run make again" in (job.out / "rerun.txt").read_text()
    assert (sandbox.watch(command).wait(), (sandbox.folder / "b.out").read_text()) == (0, "whole\n")


def test_a_server_that_one_recipe_leaves_for_the_next_is_no_silent_task(sandbox):
    (sandbox.folder / "Makefile").write_text(
        "all: serve\n\tfor n in $$(seq 60); do echo $$n; sleep 0.1; done; kill $$(cat pid)\n"
        "serve:\n\tsleep 600 & echo $$! > pid; sleep 1\n")
    job = sandbox.watch(["make", "-j2"], "--max-silence", "3s")
    assert (job.wait(), job.stderr) == (0, "")


def test_one_line_of_a_recipe_teaches_no_limit_for_the_next(sandbox):
    (sandbox.folder / "Makefile").write_text(
        "all: 1.out 2.out 3.out 4.out\n%.out:\n\tfor n in $$(seq 10); do echo $$n; sleep 0.1; done\n\tsleep 8\n")
    assert sandbox.watch(["make", "-j4"], "--max-silence", "auto", "--patience", "1s").wait() == 0


def test_a_job_that_succeeds_on_sigterm_leaves_no_half_made_target(sandbox):
    (sandbox.folder / "Makefile").write_text("b.out:\n\ttrap 'exit 0' TERM; echo half > $@; sleep 600 & wait\n")
    assert (sandbox.watch(["make", "-j2"], "--max-silence", "3s").wait(), made(sandbox)) == (124, [])


def test_ranks_that_a_recipe_starts_on_other_nodes_are_still_judged(cluster, sandbox, build):
    ranks = shell(program(build, "collectives.c", OPENMPI4))
    (sandbox.folder / "Makefile").write_text(f"all:\n\tsleep 1; srun --mpi=pmix {ranks} other_call; true\n")
    job = cluster.sbatch(sandbox, "hangdog run -- make -j2", "-N3", "--ntasks-per-node=1")
    assert (job.wait(), job.report()["cause"]) == (124, "collective-mismatch")


def snakefile(sandbox, body):
    (sandbox.folder / "Snakefile").write_text(
        'rule all:\n    input: expand("{n}.out", n=[1, 10, 2])\n'
        f'rule solve:\n    output: "{{n}}.out"\n    {body}\n')


@pytest.fixture(params=["shell", "run", "script"])
def workflow(sandbox, once, request):
    """The job for 1.out hangs the first time."""
    line = f"if [ {{wildcards.n}} = 1 ]; then {once}; fi; sleep 2; echo whole > {{output}}"
    (sandbox.folder / "solve.py").write_text(
        f"import os\nos.system({line!r}.format(wildcards=snakemake.wildcards, output=snakemake.output[0]))\n")
    snakefile(sandbox, {"shell": f"shell: {line!r}", "run": f"run:\n        shell({line!r})",
                        "script": 'script: "solve.py"'}[request.param])


@programs
@pytest.mark.usefixtures("workflow")
def test_snakemake_keeps_going(sandbox):
    job = sandbox.watch([*SNAKEMAKE, "--keep-going"], "--patience", "3s", "--max-silence", "8s")
    assert (job.wait(), culprit(job), made(sandbox)) == (124, ("solve", "1.out"), ["10.out", "2.out"])


@programs
@pytest.mark.usefixtures("workflow")
@pytest.mark.parametrize("before", [[], [PYTHON, "-m"]], ids=["itself", "as a module"])
def test_snakemake_retries_and_the_job_succeeds(sandbox, before):
    job = sandbox.watch([*before, *SNAKEMAKE, "--retries", "1"], "--patience", "3s", "--max-silence", "8s")
    assert (job.wait(), culprit(job), made(sandbox)) == (0, ("solve", "1.out"), ["1.out", "10.out", "2.out"])


@programs
def test_a_rule_that_prints_from_snakemakes_thread_is_at_work(sandbox):
    snakefile(sandbox, "run:\n        import time\n        for n in range(9): print(n, flush=True); time.sleep(1)\n"
                       "        open(output[0], 'w')")
    job = sandbox.watch([*SNAKEMAKE, "1.out"], "--patience", "5s")
    assert job.wait() == 0 and "hangdog" not in job.stderr.replace(str(sandbox.folder), "")


@programs
def test_a_script_does_not_hide_that_snakemake_failed(sandbox, once):
    snakefile(sandbox, f"shell: {once + '; touch {output}'!r}")
    assert sandbox.watch(["sh", "-c", f"{shell(SNAKEMAKE)}; true"], "--patience", "3s").wait() == 124


@programs
def test_a_silent_service_and_a_pipe_wait_for_their_consumer(sandbox):
    work = "for n in $(seq 80); do echo $n; sleep 0.1; done"
    (sandbox.folder / "Snakefile").write_text(
        f'rule use:\n    input: "socket"\n    output: "used.out"\n'
        f'    shell: "{work}; kill -0 $(cat socket); touch used.out"\n'
        'rule serve:\n    output: service("socket")\n    shell: "echo $$ > socket; sleep 600"\n'
        f'rule read:\n    input: "stream"\n    output: "read.out"\n    shell: "{work}; wc -l < stream > read.out"\n'
        'rule write:\n    output: pipe("stream")\n    shell: "seq 100000 > stream"\n')
    for target in ("used.out", "read.out"):
        job = sandbox.watch([*SNAKEMAKE, target], "--max-silence", "5s")
        assert job.wait() == 0 and "ended task" not in job.stderr


@programs
def test_a_time_out_in_the_snakefile_is_left_to_fire(sandbox, build):
    (sandbox.folder / "Snakefile").write_text(
        f"import subprocess\nonstart:\n    try: subprocess.run({hangs(build, 'mutex_cycle')}, timeout=8)\n"
        "    except subprocess.TimeoutExpired: pass\nrule a:\n    output: 'a.out'\n    shell: 'touch a.out'\n")
    assert (sandbox.watch(SNAKEMAKE, "--patience", "1s").wait(), made(sandbox)) == (0, ["a.out"])


@programs
def test_a_timer_thread_of_the_snakefile_is_left_to_fire(sandbox, build):
    (sandbox.folder / "Snakefile").write_text(
        f"import subprocess, threading\nprobe = subprocess.Popen({hangs(build, 'mutex_cycle')})\n"
        "threading.Timer(8, probe.kill).start()\nprobe.wait()\n"
        "rule a:\n    output: 'a.out'\n    shell: 'touch a.out'\n")
    assert (sandbox.watch(SNAKEMAKE, "--patience", "1s").wait(), made(sandbox)) == (0, ["a.out"])


@programs
def test_a_helper_is_left_while_snakemake_waits_for_a_late_file(sandbox):
    helper = (f"exec {PYTHON} -c 'import os, signal, threading; stop = threading.Event(); "
              "signal.signal(signal.SIGTERM, lambda *_: stop.set()); os.symlink(str(os.getpid()), \"pid\"); "
              "stop.wait(); open(\"helper.out\", \"w\")'")
    (sandbox.folder / "Snakefile").write_text(
        'rule all:\n    input: "helper.out", "user.out"\n'
        f'rule helper:\n    output: "helper.out"\n    shell: {helper!r}\n'
        'rule late:\n    output: "late.out"\n    shell: "true"\n'
        'rule user:\n    input: "late.out"\n    output: "user.out"\n'
        '    shell: "kill $(readlink pid); touch user.out"\n')
    job = sandbox.watch([*SNAKEMAKE, "--latency-wait", "100"], "--patience", "1s")
    wait_for_veto(job, "ancestor-timer")
    sandbox.start(["touch", "late.out"]).wait()
    assert (job.wait(), made(sandbox)) == (0, ["helper.out", "late.out", "user.out"])
