"""--progress: before its first match, and wherever the job's output goes."""
import subprocess

import pytest

from harness.cluster import shell
from harness.mpi import OPENMPI4
from harness.programs import hangs
from harness.reports import observations, observed

OPTIONS = ("--progress", "step ([0-9]+)", "--max-silence", "2s")
NO_MATCH = "--progress has had no match"


@pytest.fixture
def counts(build):
    """The command line of a program that counts for twice the limit."""
    return lambda word, *more, count=40: shell([*build("node/counts.sh"), word, count, *more])


@pytest.mark.parametrize("output", ["file", "pipe"])
def test_a_job_that_never_matches_goes_on_and_is_told_once(sandbox, counts, output):
    streams = {"stdout": subprocess.PIPE} if output == "pipe" else {}
    job = sandbox.watch(["sh", "-c", counts("round")], *OPTIONS, **streams)
    job.process.communicate(timeout=60)
    assert (job.wait(), job.stderr.count(NO_MATCH)) == (0, 1)


def test_a_hang_before_any_match_is_ended_and_the_report_says_so(sandbox, build):
    job = sandbox.watch(hangs(build, "never_converges"), "--progress", "no such (line)", "--max-silence", "2s")
    assert job.wait() == 124
    assert observed(job.report(), "no-progress-match")


def test_output_that_only_a_copier_holds(sandbox, counts):
    solver = counts("step", "hang")
    scripts = {"log": f"{solver} | cat | tee log > /dev/null",
               "ranks/1/rank.0/stdout": f"{shell(OPENMPI4.launch(2))} --output-filename ranks {solver} > /dev/null"}
    jobs = {log: sandbox.watch(["sh", "-c", script], *OPTIONS) for log, script in scripts.items()}
    for log, job in jobs.items():
        assert job.wait() == 124
        assert "done" in (sandbox.folder / log).read_text()
        assert not observations(job.report(), "no-progress-match")


def test_each_task_of_a_farm_matches_for_itself(sandbox, counts):
    script = f"{counts('step', 'hang', count=3)} > first & {counts('round')} > second & wait"
    job = sandbox.watch(["sh", "-c", script], "--tasks", *OPTIONS)
    assert job.wait() == 124
    assert job.report()["culprits"]["tasks"] == [1]
    assert "done" in (sandbox.folder / "second").read_text()


def test_a_later_world_matches_for_itself(sandbox, counts):
    launch = shell(OPENMPI4.launch(2))
    worlds = [counts("step", count=5), counts("round"), counts("step", "hang", count=5)]
    job = sandbox.watch(["sh", "-c", "; ".join(f"{launch} {world}" for world in worlds)], *OPTIONS)
    assert (job.wait(), job.stdout.count("done")) == (124, 6)


@pytest.mark.parametrize("redirection", ["", ">> log"])
def test_what_an_earlier_attempt_printed_is_no_match(sandbox, counts, redirection):
    script = f"if mkdir tried; then {counts('step', 'hang', count=3)}; else {counts('round')}; fi {redirection}"
    job = sandbox.watch(["sh", "-c", script], *OPTIONS, "--on-hang", "restart", "--retries", "1")
    assert job.wait() == 0


def test_output_that_srun_takes(cluster, sandbox, counts):
    solver = counts("step", "hang", count=60)
    steps = {
        "alone.log": f"-n1 -N1 -r1 -o alone.log {solver}",
        "world-{id}.log": f"-n2 -N2 -r1 -o world-%j.log {solver}",
        "rank1.log": f"-n2 -N2 -r1 -o rank%t.log {solver}",
        "label-{id}-01.log": f"-n2 -N2 -r1 --label --output=label-%j-%2t.log {solver}",
        "error.log": f"-n1 -N1 -e error.log sh -c '{solver} >&2'",
    }
    watch = shell(["hangdog", "run", *OPTIONS[:-1], "4s", "--"])
    jobs = {log: cluster.sbatch(sandbox, f"{watch} srun {step}") for log, step in steps.items()}
    for log, job in jobs.items():
        assert job.wait() == 124
        assert "done" in (sandbox.folder / log.format(id=job.id)).read_text()


def test_each_step_of_a_farm_has_the_output_of_its_own_srun(cluster, sandbox, counts):
    script = (f"srun -n1 -N1 -r1 -o first {counts('step', 'hang', count=30)} & "
              f"srun -n1 -N1 -r2 -o second {counts('step', count=10000)} & wait")
    job = cluster.sbatch(sandbox, shell(["hangdog", "run", *OPTIONS[:-1], "3s", "--", "sh", "-c", script]))
    job.wait_for_output("ended task")
    assert "done" not in (sandbox.folder / "second").read_text()
    (sandbox.folder / "enough").touch()
    assert job.wait() == 124
    assert all("done" in (sandbox.folder / log).read_text() for log in ("first", "second"))


def test_steps_on_one_unfinished_line_are_progress(sandbox):
    script = 'echo step 0; for n in $(seq 40); do printf "step $n ... "; sleep 0.1; done; echo done; sleep 600'
    job = sandbox.watch(["sh", "-c", script], *OPTIONS)
    assert (job.wait(), job.stdout.split()[-1]) == (124, "done")
