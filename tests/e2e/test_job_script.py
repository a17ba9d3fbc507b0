"""The verdict outlives the batch script around it, on the Slurm cluster."""
import json
import re

import pytest

from harness.cluster import ENVIRONMENT
from harness.programs import gromacs
from harness.tools import ROOT, wait_for


class Login:
    """Commands as a user types them."""

    def __init__(self, cluster, sandbox):
        self.cluster, self.folder = cluster, sandbox.folder
        self.variables = ENVIRONMENT | {"PATH": f"{sandbox.hangdog.parent}:/usr/bin",
                                        "HANGDOG_HOME": self.folder / "home"}

    def __call__(self, line):
        return self.cluster.run("env", *(f"{name}={value}" for name, value in self.variables.items()), "bash", "-c",
                                line,
                                cwd=self.folder, check=False)

    def submit(self, script, options="-n1"):
        (self.folder / "job.sh").write_text("#!/bin/bash\n" + script)
        return self(f"sbatch --parsable {options} job.sh").stdout.strip()

    def state(self, job):
        return self(f"squeue -h -t all -j {job} -o %T").stdout.strip()

    def await_end(self, job):
        wait_for(lambda: self.state(job) not in ("PENDING", "RUNNING", "COMPLETING"), "the end of the job")
        return self.state(job)

    def await_output(self, name, words):
        log = self.folder / name
        wait_for(lambda: log.exists() and words in log.read_text(), f"{words!r} in {name}")
        return log.read_text()


@pytest.fixture
def login(cluster, sandbox):
    return Login(cluster, sandbox)


@pytest.mark.parametrize("action", ["kill", "cancel"])
def test_a_pipe_and_a_clean_up_of_scratch_do_not_lose_the_verdict(login, action):
    job = login.submit(f"""set -e
cd "$(mktemp -d -p .)"; trap 'rm -rf "$PWD"' EXIT
hangdog run --max-silence 1s --on-hang {action} -- sleep 600 2>&1 | tee log > /dev/null
echo went on
""", "-n1 --comment='my own; words' -o 'job-%3j-%N.out'")
    assert login.await_end(job) == ("COMPLETED" if action == "kill" else "CANCELLED")
    output = (login.folder / f"job-{job:0>3}-n1.out").read_text()
    assert (output.count(f"hangdog: job {job} is hung"), "went on" in output) == (1, action == "kill")
    assert login(f"squeue -h -t all -j {job} -o %k").stdout == "my own; words; hangdog: hung (outside-wait)\n"
    why = login(re.search(r"`(hangdog why \d+)`", output)[1] + " --json")
    assert (why.returncode, json.loads(why.stdout)["state"]) == (1, "hung")
    assert not list(login.folder.glob("tmp*"))


def test_a_healthy_job_leaves_no_mark_and_a_plain_hang_no_second_line(login):
    healthy, hung = (login.submit(f"hangdog run --max-silence 1s --on-hang cancel -- sleep {time}")
                     for time in (0, 600))
    assert (login.await_end(healthy), login.await_end(hung)) == ("COMPLETED", "CANCELLED")
    assert login(f"squeue -h -t all -j {healthy} -o %k").stdout == "(null)\n"
    assert login(f"hangdog why {healthy}").returncode == 2
    assert (login.folder / f"slurm-{hung}.out").read_text().count("is hung") == 1


@pytest.mark.parametrize("options", ["--patience 1s", "--max-silence 1s --on-hang cancel"])
def test_the_last_task_of_an_array_is_cancelled_alone(login, options):
    job = login.submit(f'[ "$SLURM_ARRAY_TASK_ID" = 2 ] || exec sleep 600\nhangdog run {options} -- sleep 600\n',
                       "-n1 --array=0-2")
    if "cancel" not in options:
        login(re.search(r"To end it now: (.*)", login.await_output(f"slurm-{job}_2.out", "Report:"))[1])
    assert login.await_end(f"{job}_2") == "CANCELLED"
    assert login("squeue -h -t running -o '%i %k' -S i").stdout == f"{job}_0 (null)\n{job}_1 (null)\n"
    for report in (login(f"hangdog why {job}_2 --json").stdout,
                   login.await_output(f"hangdog-{job}_2/report.json", "state")):
        assert (json.loads(report)["job"]["id"], json.loads(report)["cause"]) == (f"{job}_2", "outside-wait")
    assert "not stuck" not in (login.folder / f"slurm-{job}_2.out").read_text()


def test_a_diagnosis_that_no_longer_stands_is_not_repeated(login):
    job = login.submit("hangdog run --patience 1s -- sh -c 'sleep 4; while echo step; do sleep 0.1; done'")
    login.await_output(f"slurm-{job}.out", "moving again")
    login(f"scancel {job}")
    login.await_end(job)
    login.await_output(f"slurm-{job}.out", "was cut off")
    assert json.loads(login(f"hangdog why {job} --json").stdout)["cause"] is None


def test_a_checkpoint_that_is_written_on_sigterm_is_not_denied(login, sandbox):
    job = login.submit(f"hangdog run -- srun --mpi=pmix {' '.join(gromacs(sandbox, 10**7))} -nstlist 10", "-N1 -n1")
    login.await_output("md.log", "Started mdrun")
    login(f"scancel {job}")
    login.await_end(job)
    assert "no whole checkpoint" not in login.await_output(f"slurm-{job}.out", "state.cpt, is")
    login.await_output(f"hangdog-{job}/report.txt", "The newest whole checkpoint, state.cpt")


SOLVER = """#!/bin/bash
echo "rank $SLURM_PROCID solves $(cat "$1")"
echo "part $SLURM_PROCID" > "result.$SLURM_PROCID"
[ "$(cat "$1")" != hard ] || exec python3 -c 'import threading; threading.Event().wait()'
"""


def test_the_manuals_whole_script(login, prefix):
    script = (ROOT / "examples/array.sbatch").read_text()
    assert script in (ROOT / "docs/job-scripts.md").read_text()
    (login.folder / "solver").write_text(SOLVER)
    (login.folder / "solver").chmod(0o755)
    login("mkdir scratch; echo easy > case1.ini; echo hard > case2.ini; echo easy > case3.ini")
    (login.folder / "array.sbatch").write_text(script)
    login.variables |= {"PATH": "/usr/bin", "SCRATCH": login.folder / "scratch", "HANGDOG_PATIENCE": "2s"}
    job = login(f". /usr/share/modules/init/bash; module use {prefix}/share/hangdog/modules; "
                "sbatch --parsable array.sbatch").stdout.strip()
    assert [login.await_end(f"{job}_{task}") for task in (1, 2, 3)] == ["COMPLETED", "FAILED", "COMPLETED"]
    for task in (1, 2, 3):
        assert (login.folder / f"results/{task}/result.3").read_text() == "part 3\n"
    assert f"job {job}_2 is hung" in (login.folder / f"slurm-{job}_2.out").read_text()
    assert (login.folder / f"results/2/hangdog-{job}_2/report.html").exists()
    assert not list((login.folder / "scratch").iterdir())
