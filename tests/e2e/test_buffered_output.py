"""--progress, where the steps wait in a buffer for longer than --max-silence."""
import subprocess

import pytest

from harness.cluster import shell
from harness.tools import PYTHON, conda

OPTIONS = ("--progress", "step +([0-9]+)", "--max-silence", "1.5s")
STEPS = 50
PERL = f'for (1..{STEPS}) {{ select undef, undef, undef, 0.1; print "step ", $_, "\\n" }}'
UNBUFFERED = f"for n in $(seq {STEPS}); do sleep 0.1; echo WORD $n; done"


@pytest.fixture
def steps(build):
    return lambda ending, *words: shell([*build(f"buffered/steps.{ending}"), *words])


def assert_all_end_as_without_us(sandbox, scripts, *options, **streams):
    """They mostly sleep, so all run at once."""
    pairs = [(sandbox.start(["sh", "-c", script], **streams),
              sandbox.watch(["sh", "-c", script], *OPTIONS, *options, **streams)) for script in scripts]
    for script, (bare, watched) in zip(scripts, pairs):
        expected, output = (job.process.communicate(timeout=60)[0] or job.stdout.encode() for job in (bare, watched))
        assert expected.count(b"step") >= STEPS
        assert (watched.wait(), output) == (0, expected), script


@pytest.mark.parametrize("options, streams", [([], {}), (["--no-recorder"], {"stdout": subprocess.PIPE})],
                         ids=["file", "pipe"])
def test_a_program_that_never_flushes(sandbox, steps, options, streams):
    scripts = [steps("c", STEPS, "finish"), steps("c", STEPS, "finish", 20), steps("cpp", STEPS), steps("f90", STEPS),
               steps("py", STEPS, "finish"), shell(["perl", "-e", PERL])]
    assert_all_end_as_without_us(sandbox, scripts, *options, **streams)


def test_other_releases_of_python(sandbox, steps):
    pythons = sorted(conda("openmpi5").parent.glob("python*/bin/python"))
    assert pythons
    script = steps("py", STEPS, "finish")
    assert_all_end_as_without_us(sandbox, [script.replace(PYTHON, str(python)) for python in pythons])


def test_a_filter_that_holds_lines_back(sandbox, steps):
    solver, other = UNBUFFERED.replace("WORD", "step"), UNBUFFERED.replace("WORD", "round")
    scripts = [f"{solver} | grep step", f"{solver} | sed s/e/e/ | tee /dev/null", f"{solver} | awk '{{print}}'",
               f"{other} | awk '{{print \"step\", $2}}'",
               f"{steps('py', STEPS, 'finish')} | awk '{{print $1 \" \" $2}}'",
               f"{steps('c', STEPS, 'finish')} | tee /dev/null"]
    assert_all_end_as_without_us(sandbox, [f"echo step 0; {script}" for script in scripts])


def test_a_job_that_is_stuck_behind_its_buffer_is_ended(sandbox, steps):
    scripts = [steps("c", 5, "sleep"), steps("c", 5, "spin"), steps("c", 5, "repeat"), steps("py", 5, "repeat"),
               f"{steps('py', 5, 'repeat')} | grep step", f"{steps('c', 5, 'sleep')} | sed s/e/e/",
               "(echo step 1; while sleep 0.1; do date +'retry %N'; done) | grep --line-buffered step"]
    jobs = [sandbox.watch(["sh", "-c", script], *OPTIONS) for script in scripts]
    assert [job.wait(30) for job in jobs] == [124] * len(jobs)


def test_a_variable_that_matches_is_no_output(sandbox):
    script = "echo step 1; while sleep 0.5; do :; done"
    assert sandbox.watch(["sh", "-c", script], *OPTIONS, env={"WHEN_TO_STOP": "after step 900"}).wait(30) == 124


def test_each_task_has_its_own_buffer(sandbox, steps):
    script = f"{steps('c', 3, 'repeat')} > first & {steps('py', 80, 'finish')} > second & wait"
    job = sandbox.watch(["sh", "-c", script], "--tasks", *OPTIONS)
    assert (job.wait(), job.report()["culprits"]["tasks"]) == (124, [1])
    assert "step 80" in (sandbox.folder / "second").read_text()


def test_ranks_on_other_nodes(cluster, sandbox, steps):
    watch = shell(["hangdog", "run", *OPTIONS[:-1], "3s", "--", "srun", "-n2", "-N2", "-r1"])
    healthy, stuck = (cluster.sbatch(sandbox, f"{watch} {steps('py', *words)}")
                      for words in [(80, "finish"), (5, "repeat")])
    assert (healthy.wait(), healthy.output.count("step 80 "), stuck.wait()) == (0, 2, 124)
