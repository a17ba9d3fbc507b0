"""`hangdog status`, and root's look at the jobs of others."""
import json
import re
import time
from contextlib import closing

import pytest

from harness.cluster import ENVIRONMENT, Cluster, shell
from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.programs import hangs
from harness.reports import parse_report
from harness.tools import wait_for

AS_OTHER = ["setpriv", "--reuid=other", "--regid=other", "--clear-groups"]
TICKS = "import time\nwhile True: print(time.time(), flush=True); time.sleep(0.2)"
TICKING = shell(["python3", "-c", TICKS])


@pytest.fixture
def desk(sandbox):
    """A cluster with GPUs, on which both users can write to the sandbox."""
    sandbox.folder.chmod(0o777)
    with closing(Cluster(gpus=2)) as nodes:
        yield nodes


def submit(cluster, sandbox, script, *options, other=False):
    return cluster.run(*(AS_OTHER if other else []), "sbatch", "--parsable", *options, "--wrap", script, root=other,
                       cwd=sandbox.folder).stdout.strip()


def await_output(sandbox, count):
    wait_for(lambda: sum(log.stat().st_size > 0 for log in sandbox.folder.glob("slurm-*.out")) == count, "the jobs")


def status(cluster, sandbox, *arguments, root=False):
    return cluster.run("env", f"HANGDOG_HOME={sandbox.folder}/home", sandbox.hangdog, "status", *arguments, root=root,
                       check=False, cwd=sandbox.folder)


def states(answer):
    return {job["id"]: (job["state"], job["cause"]) for job in json.loads(answer.stdout)["jobs"]}


@pytest.mark.alone
def test_root_is_right_about_30_jobs_of_two_users_with_a_node_cut_off(desk, sandbox, build):
    expected = {}

    def add(verdict, script, *options):
        expected[submit(desk, sandbox, script, *options, other=len(expected) % 2 == 1)] = verdict
    for number in range(25):
        add(("moving", None), TICKING, "-w", f"n{1 + number % 2}")
    add(("hung", "lock"), f"echo begun; {shell(hangs(build, 'lost_wakeup'))}", "-w", "n1")
    add(("hung", "pipe"), f"echo begun; {shell(hangs(build, 'unclosed_pipe'))}", "-w", "n2")
    add(("suspect", "stopped"), "echo begun; sh -c 'kill -STOP $$'; true", "-w", "n2")
    add(("unseen", None), TICKING, "-w", "n3")
    solver = ["env", *(f"{name}={value}" for name, value in ENVIRONMENT.items()), "srun", "--mpi=pmix",
              *program(build, "uneven.c", OPENMPI4), "sleeps"]
    add(("suspect", "node-lost"), shell(solver), "-w", "n1,n3", "-N2")
    await_output(sandbox, 30)
    desk.control("cut", "n3")
    asked = time.monotonic()
    answer = status(desk, sandbox, "--all", "--json", root=True)
    print("took", time.monotonic() - asked)
    assert time.monotonic() - asked < 10 + 20
    assert (answer.returncode, states(answer)) == (1, expected)
    assert {job["user"] for job in json.loads(answer.stdout)["jobs"]} == {"tester", "other"}
    assert len(desk.run("squeue", "-ht", "running").stdout.splitlines()) == 30
    for job in range(1, 26):
        ticks = [float(line) for line in (sandbox.folder / f"slurm-{job}.out").read_text().splitlines()]
        assert max(later - earlier for earlier, later in zip(ticks, [*ticks[1:], time.time()])) < 3


def test_an_array_is_grouped_with_the_worst_first(desk, sandbox, build):
    script = f"echo begun; [ $SLURM_ARRAY_TASK_ID -lt 4 ] && exec {TICKING}; {shell(hangs(build, 'lost_wakeup'))}"
    array = submit(desk, sandbox, script, "--array=1-5", "-c2", "--gres=gpu:1", "--time=10:00:00", "-J", "a\x1b[2Jb")
    await_output(sandbox, 5)
    answer = status(desk, sandbox, "--watch", "3s")
    assert answer.returncode == 1 and "\x1b" not in answer.stdout, answer
    assert [line.split()[:4] for line in answer.stdout.splitlines()[1:3]] == [
        [f"{array}_[4-5]", "tester", "a?[2Jb", "hung"], [f"{array}_[1-3]", "tester", "a?[2Jb", "moving"]]
    assert "on 4 cores and 2 GPUs" in answer.stdout and "40 core-hours and 20 GPU-hours" in answer.stdout
    one = status(desk, sandbox, f"{array}_[2]", "999", "--watch", "2s", "--json")
    assert (one.returncode, states(one)) == (2, {f"{array}_2": ("moving", None), "999": ("unseen", None)})


def test_an_allocation_with_nothing_in_it_is_unseen_for_that_reason(desk, sandbox):
    desk.run("salloc", "--no-shell", "-J", "a|b")
    (job,) = json.loads(status(desk, sandbox, "--watch", "1s", "--json").stdout)["jobs"]
    assert (job["state"], job["name"]) == ("unseen", "a|b") and "no process" in job["summary"]


def test_only_root_looks_at_the_jobs_of_others(desk, sandbox, build):
    assert (status(desk, sandbox).returncode, states(status(desk, sandbox, "--json"))) == (0, {})
    job = submit(desk, sandbox, f"echo begun; {shell(hangs(build, 'lost_wakeup'))}", other=True)
    await_output(sandbox, 1)
    for arguments in (["--all"], ["--user", "other"], [job]):
        answer = status(desk, sandbox, *arguments)
        assert (answer.returncode, answer.stdout, answer.stderr.count("\n")) == (2, "", 1)
        assert "only root" in answer.stderr
    assert "no user 'nemo'" in status(desk, sandbox, "--user", "nemo", root=True).stderr
    assert states(status(desk, sandbox, "--user", "tester", "--json", root=True)) == {}
    answer = desk.run(sandbox.hangdog, "why", job, "--watch", "2s", "--json", root=True, check=False)
    assert (answer.returncode, parse_report(answer.stdout)["cause"]) == (1, "lock")


def test_sweeps_notify_once_for_each_incident_and_write_metrics(desk, sandbox):
    trap = "$(touch pwned)"
    (sandbox.folder / trap).symlink_to("/bin/sh")
    (sandbox.folder / "job.sh").write_text(
        "echo $$ > pid; echo begun; kill -STOP $$\n"
        "until [ -e again ]; do echo $((step += 1)); sleep 0.1; done; kill -STOP $$")
    job = submit(desk, sandbox, f"'./{trap}' job.sh; true", "-w", "n1")
    await_output(sandbox, 1)
    notify = 'echo "$HANGDOG_JOB_ID $HANGDOG_USER $HANGDOG_STATE $HANGDOG_CAUSE $HANGDOG_SUMMARY" >> told'

    def sweep(command=notify):
        return status(desk, sandbox, "--all", "--watch", "2s", "--notify", command, "--prometheus", "jobs.prom",
                      root=True)

    assert "--notify failed" in sweep("false").stderr
    assert [sweep().returncode for _ in range(2)] == [1, 1]
    (told,) = (sandbox.folder / "told").read_text().splitlines()
    assert told.startswith(f"{job} tester suspect stopped ") and trap[:12] in told
    metrics = sandbox.folder / "jobs.prom"
    assert metrics.stat().st_mode & 0o777 == 0o644 and 'hangdog_jobs{state="suspect"} 1\n' in metrics.read_text()
    assert all(re.fullmatch(r'# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[^"]*",?)+\})? \d+', line)
               for line in metrics.read_text().splitlines())
    desk.run("kill", "-CONT", (sandbox.folder / "pid").read_text().strip(), node="n1")
    assert sweep().returncode == 0
    (sandbox.folder / "again").touch()
    wait_for(lambda: sweep().returncode == 1, "the second stop")
    assert len((sandbox.folder / "told").read_text().splitlines()) == 2 and not (sandbox.folder / "pwned").exists()


def test_metrics_never_replace_another_file(sandbox):
    (sandbox.folder / "notes").write_text("mine")
    answer = sandbox.call("status", "--prometheus", "notes")
    assert answer.status == 2 and "left as it is" in answer.stderr and (sandbox.folder / "notes").read_text() == "mine"


def test_the_task_prolog_alone_lets_why_prove_a_deadlock(sandbox, build, prefix):
    with closing(Cluster(f"TaskProlog={prefix}/share/hangdog/task-prolog")) as cluster:
        solver = shell([*program(build, "collectives.c", OPENMPI4), "other_call"])
        job = cluster.sbatch(sandbox, f"srun --mpi=pmix {solver}", "-N3", "-n3")

        def proven():
            answer = cluster.run(sandbox.hangdog, "why", job.id, "--watch", "2s", "--json", check=False)
            return answer.returncode == 1 and (report := parse_report(answer.stdout))["proven"] and report
        report = wait_for(proven, "a proof")
        assert (report["state"], report["culprits"]["ranks"]) == ("hung", [1])
        cluster.run("scancel", job.id)

        show = "srun sh -c 'echo ${LD_PRELOAD-none}'"
        before = set(sandbox.folder.rglob("*"))
        plain = cluster.sbatch(sandbox, f"{show}; LD_PRELOAD=libm.so.6 {show}; HANGDOG_NO_RECORDER=1 {show}", "-n1")
        assert plain.wait() == 0
        assert re.sub(r"/\S*/libhangdog.so", "R", plain.output).split() == ["R", "libm.so.6:R", "none"]
        assert {path.stem for path in set(sandbox.folder.rglob("*")) - before} == {"batch1"}
        wrapped = cluster.sbatch(sandbox, f"hangdog run -- {show}; hangdog run --no-recorder -- {show}", "-n1")
        assert wrapped.wait() == 0 and re.sub(r"/[^:\s]*/libhangdog.so", "R", wrapped.output).split() == ["R", "none"]
