"""`hangdog explain` on the logs of jobs that are over."""
import gzip
import json
import os
import pickle
import shutil

import pytest

from harness.mpi import MPICH4, OPENMPI4, OPENMPI5
from harness.tools import PYTHON, ROOT, wait_for

LOGS = ROOT / "tests" / "logs"


def explain(sandbox, *files, **options):
    done = sandbox.call("explain", "--json", *files, **options)
    assert done.status == 0, done.stderr
    return json.loads(done.stdout)


def copied(sandbox, *names):
    return [os.path.basename(shutil.copy(LOGS / name, sandbox.folder)) for name in names]


def test_the_farm_that_never_ended(sandbox):
    files = copied(sandbox, "written/launcher.err", "written/launcher.out")
    report = explain(sandbox, *files, "--out", "saved")
    assert (report["state"], report["culprits"]["tasks"]) == ("timed-out", [3, 11, 14])
    assert report["culprits"]["hosts"] == ["c401-012"]
    commands = {n: f"python3 mc.py --seed {n} > out{n}.txt" for n in (3, 11, 14)}
    lines = [f"(export LAUNCHER_JID={n}; {command})" for n, command in commands.items()]
    assert (sandbox.folder / "saved" / "rerun.txt").read_text().splitlines() == lines
    assert len(report["quotes"]) == 4
    for quote in report["quotes"]:
        assert (sandbox.folder / quote["file"]).read_text().splitlines()[quote["line"] - 1] == quote["text"]
    text = sandbox.call("explain", *files).stdout
    assert all(command in text for command in commands.values()) and len(text.splitlines()) <= 40


def test_real_gnu_parallel_that_was_killed(sandbox):
    log = sandbox.folder / "joblog"
    job = sandbox.start(["parallel", "-j3", "--joblog", log, "sleep", ":::", "0", "600", "0", "600", "0"])
    wait_for(lambda: log.exists() and log.read_text().count("\n") == 4, "three tasks to end")
    job.end()
    assert explain(sandbox, log)["culprits"]["tasks"] == [2, 4]


@pytest.mark.parametrize("mpi", [OPENMPI4, OPENMPI5, MPICH4], ids=lambda mpi: mpi.name)
def test_a_real_launcher_reports_a_crash(sandbox, mpi):
    # Hydra trips over itself if its ranks are gone before it has finished starting them.
    script = 'sleep 1; [ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 1 ] && kill -SEGV $$; sleep 1'
    sandbox.start([*mpi.launch(2), "sh", "-c", script]).wait()
    report = explain(sandbox, "job0.out", "job0.err")
    assert (report["state"], report["cause"]) == ("crashed", "crash")
    assert "SIGSEGV" in report["summary"]
    assert report["culprits"]["ranks"] == ([] if mpi is MPICH4 else [1])


def test_a_pytorch_time_out_names_the_rank_that_did_not_come(sandbox):
    files = copied(sandbox, "real/gloo-timeout.log")
    report = explain(sandbox, *files)
    assert (report["state"], report["culprits"]["ranks"]) == ("hung", [1])
    assert "MPI" not in sandbox.call("explain", *files).stdout


def test_a_folder_of_flight_recorder_dumps(sandbox):
    folder = shutil.copytree(LOGS / "dumps/behind", sandbox.folder / "dumps")
    (folder / "notes.txt").write_text("not a dump")
    os.mkfifo(folder / "trace_0.pipe")
    report = explain(sandbox, "dumps")
    assert (report["cause"], report["culprits"]["ranks"]) == ("unknown", [1])
    assert "MPI" not in sandbox.call("explain", "dumps").stdout


def test_pickled_dumps_are_converted_as_the_error_says(sandbox):
    (sandbox.folder / "dumps").mkdir()
    (sandbox.folder / "dumps").chmod(0o777)
    for rank in range(3):
        dump = json.loads((LOGS / f"dumps/differs/trace_{rank}.json").read_text())
        (sandbox.folder / f"dumps/trace_{rank}").write_bytes(pickle.dumps(dump, protocol=2))
    refusal = sandbox.call("explain", "dumps")
    assert refusal.status == 2 and "pickled Flight Recorder dump" in refusal.stderr
    command = refusal.stderr.split("convert it with: ")[1].strip()
    for rank in range(3):
        assert sandbox.start(["sh", "-c", command.replace("FILE", f"dumps/trace_{rank}")]).wait() == 0
    assert explain(sandbox, "dumps")["culprits"]["ranks"] == [2]


def test_standard_input(sandbox):
    with open(LOGS / "real/slurm-node.out") as log:
        report = explain(sandbox, "-", stdin=log)
    assert (report["cause"], report["culprits"]["hosts"]) == ("node-lost", ["n2"])
    assert report["quotes"][0]["file"] == "standard input"


@pytest.mark.parametrize("content, complaint", [
    (b"", "empty"), (gzip.compress(bytes(range(256)) * 9), "binary"), (b"step 1\n", "no message"),
    (b"JobID   State\n----- -----\n7  TIMEOUT\n", "-P"), (None, "No such file"),
], ids=["empty", "binary", "unknown", "padded", "missing"])
def test_a_useless_file_is_named(sandbox, content, complaint):
    if content is not None:
        (sandbox.folder / "odd file").write_bytes(content)
    alone = sandbox.call("explain", "odd file")
    assert alone.status == 2 and alone.stdout == ""
    assert "odd file" in alone.stderr and complaint in alone.stderr
    among_others = sandbox.call("explain", "odd file", *copied(sandbox, "real/slurm-limit.out"))
    assert among_others.status == 0 and "odd file" in among_others.stderr and "time limit" in among_others.stdout


def test_a_huge_log_is_streamed(sandbox):
    (ending,) = copied(sandbox, "real/slurm-limit.out")
    feed = f"(yes 'step 12 energy -1.5e3' | head -c 150M; yes = | tr -d '\\n' | head -c 150M; cat {ending})"
    peak = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)")
    job = sandbox.start([PYTHON, "-c", peak, "sh", "-c", f"{feed} | {sandbox.hangdog} explain --json -"])
    assert job.wait() == 0
    assert json.loads(job.stdout)["state"] == "timed-out"
    assert int(job.stderr.split()[-1]) < 100_000
