"""A real mount that stops answering: under the job, and under hangdog itself."""
import json
import os
import shutil
import time
from pathlib import Path

import pytest

from harness.mpi import OPENMPI4
from harness.programs import assert_at, hangs
from harness.reports import observed


def test_a_mount_that_comes_back(sandbox, build, mount):
    (sandbox.folder / "link").symlink_to(mount.point)
    job = sandbox.watch(hangs(build, "writes", "link/result"), "--patience", "0.5s")
    job.wait_for_output("open")
    mount.stall()
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "file-system")
    assert report["culprits"]["paths"] == [str(mount.point / "result")]
    assert observed(report, "on-mount")["source"] == "fileserver:/export"
    assert_at(report, "node/hangs.c", "WRITES")
    time.sleep(10)  # twenty times the patience
    mount.recover()
    job.wait_for_output("moving again")
    (sandbox.folder / "finish").touch()
    assert (job.wait(), job.stdout) == (0, "open\ndone\n")


def test_an_open_through_a_link_names_the_mount(sandbox, build, mount):
    (sandbox.folder / "link").symlink_to(mount.point)
    mount.stall()
    report = sandbox.watch(hangs(build, "writes", "link/result"), "--patience", "1s").report()
    assert report["cause"] == "file-system"
    assert observed(report, "on-mount")["mount"] == str(mount.point)


def test_the_chain_is_followed_through_a_mutex(sandbox, build, mount):
    job = sandbox.watch(hangs(build, "mutex_behind_a_file", mount.point / "result"), "--patience", "1s")
    job.wait_for_output("open")
    mount.stall()
    report = job.report()
    assert report["cause"] == "file-system"
    assert observed(report, "holds-awaited-mutex")


@pytest.mark.parametrize("command", ["run", "why"])
@pytest.mark.founding
def test_the_rank_that_writes_to_a_dead_mount_is_named(sandbox, build, mount, command):
    solver = [*OPENMPI4.launch(4), *build("node/solver.py", OPENMPI4), "2", mount.point / "solution"]
    job = sandbox.watch(solver, "--patience", "3s") if command == "run" else sandbox.start(solver)
    job.wait_for_output("running")
    mount.stall()
    if command == "run":
        report = job.report()
    else:
        sandbox.call("why", "--pid", job.pid, "--watch", "0.5s")
        why = sandbox.call("why", "--pid", job.pid, "--watch", "1s", "--json")
        assert why.status == 1
        report = json.loads(why.stdout)
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("suspect", "file-system", [2])
    assert report["culprits"]["paths"] == [str(mount.point / "solution")]
    assert_at(report, "node/solver.py", "WRITES")
    assert observed(report, "others-only-wait")["spinning"]


def test_with_its_folder_program_and_out_on_a_dead_mount(sandbox, build, mount):
    os.chmod(shutil.copy(hangs(build, "")[0], mount.backing / "solver"), 0o755)
    job = sandbox.start([sandbox.hangdog, "run", "--max-silence", "2s", "--out", "report", "--", "./solver", "writes",
                         "result"],
                        cwd=mount.point)
    job.wait_for_output("open")
    mount.stall()
    assert job.wait(60) == 124
    assert "blocked in" in job.stderr
    local = Path(job.stderr.split("goes to ")[1].split()[0])
    assert json.loads((local / "report.json").read_text())["cause"] == "file-system"
    shutil.rmtree(local)


def test_a_restart_waits_until_the_old_process_is_gone(sandbox, build, mount):
    job = sandbox.watch(hangs(build, "writes", mount.point / "result"), "--max-silence", "2s", "--on-hang", "restart")
    job.wait_for_output("open")
    mount.stall()
    job.wait_for_output("waiting up to")
    assert "restarting" not in job.stderr
    (sandbox.folder / "finish").touch()
    mount.recover()
    assert (job.wait(), job.stdout) == (0, "open\ndone\n")
