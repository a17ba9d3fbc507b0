"""`hangdog why --pid`, on jobs that were started without hangdog."""
import json
import os

import pytest

from harness.mpi import MPICH4, OPENMPI4
from harness.mpi_programs import program
from harness.programs import assert_at, hangs, lammps
from harness.sandbox import USER_ID, environment_of, proc_file
from harness.tools import PYTHON, require, wait_for


def settled_why(sandbox, job):
    """The answer once the job has reached its hang."""
    def ask():
        why = sandbox.call("why", "--pid", job.pid, "--watch", "1s", "--json")
        report = json.loads(why.stdout)
        return why.status == 1 and report["cause"] != "launch" and report
    return wait_for(ask, "a standstill")


@pytest.mark.parametrize("mpi", [OPENMPI4, MPICH4], ids=lambda mpi: mpi.name)
def test_mpi_calls_come_from_the_stacks(sandbox, build, mpi):
    job = sandbox.start([*mpi.launch(3), *program(build, "collectives.c", mpi), "other_call"])
    report = settled_why(sandbox, job)
    assert (report["cause"], report["culprits"]["ranks"], report["proven"]) == ("collective-mismatch", [1], False)
    assert report["where"]["file"].endswith("collectives.c")
    assert job.running


def test_a_watched_job_gets_its_proof(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "collectives.c", OPENMPI4), "other_call"], "--on-hang",
                        "report")
    assert settled_why(sandbox, job)["proven"]


def test_the_silence_comes_from_the_jobs_files(sandbox, build):
    job = sandbox.start(hangs(build, "lost_wakeup"))
    first = settled_why(sandbox, job)
    assert_at(first, "node/hangs.c", "LOST_WAKEUP")
    assert settled_why(sandbox, job)["silence_seconds"] > first["silence_seconds"] + 1


def test_a_healthy_job_is_moving(sandbox):
    job = sandbox.start([*OPENMPI4.launch(2), *lammps(sandbox.folder, 10**7), "-screen", "none", "-log", "none"])
    wait_for(lambda: sandbox.call("why", "--pid", job.pid, "--watch", "1s").status == 0, "its start")
    why = sandbox.call("why", "--pid", job.pid, "--watch", "1s", "--json", "--out", "report")
    assert (why.status, json.loads(why.stdout)["state"], json.loads(why.stdout)["cause"]) == (0, "moving", None)
    assert json.loads((sandbox.folder / "report/report.json").read_text()) == json.loads(why.stdout)


def test_a_missing_pid_gets_one_line(sandbox):
    why = sandbox.call("why", "--pid", 2**22 + 5)
    assert (why.status, why.stdout, why.stderr.count("\n")) == (2, "", 1) and "no process" in why.stderr


def test_a_foreign_pid_gets_one_line(sandbox):
    require(os.geteuid() == 0, "root, to be another user")
    why = sandbox.call("why", "--pid", os.getpid())
    assert (why.status, why.stderr.count("\n")) == (2, 1) and "another user" in why.stderr


def test_root_looks_at_a_users_process_as_that_user(sandbox):
    require(os.geteuid() == 0, "root")
    secret = sandbox.folder / "secret.py"
    secret.write_text("# for root alone\n" * 9)
    secret.chmod(0o600)
    job = sandbox.start([PYTHON, "-c", f"exec(compile('import time; print(1, flush=True); time.sleep(99)', "
                         f"{str(secret)!r}, 'exec'))"])
    job.wait_for_output("1")
    why = sandbox.start([sandbox.hangdog, "why", "--pid", job.pid, "--watch", "2s", "--out", "saved"], user=0,
                        env={"ROOTS_OWN": "x"})
    (looker,) = wait_for(lambda: [pid for pid in proc_file(why.pid, f"task/{why.pid}/children").split()
                                  if "--stored" in proc_file(pid, "cmdline")], "the look")
    assert f"Uid:\t{USER_ID}\t{USER_ID}\t{USER_ID}" in proc_file(looker, "status")
    assert "ROOTS_OWN" not in environment_of(looker)
    assert why.wait() == 1 and "secret.py:1" in why.stdout
    assert "for root alone" not in (sandbox.folder / "saved/report.html").read_text()
