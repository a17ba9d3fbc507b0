"""What the real sacct says of jobs that failed, with slurmdbd and MariaDB."""
import json

import pytest

from harness.cluster import Cluster
from harness.tools import wait_for

pytestmark = pytest.mark.extended


@pytest.fixture
def cluster(sandbox):
    nodes = Cluster(accounting=True)
    yield nodes
    nodes.close()


def test_exit_codes_of_the_real_sacct(cluster, sandbox):
    jobs = {"crashed": ["--wrap", "sh -c 'kill -SEGV $$'; exit $?"], "failed": ["--wrap", "exit 3"],
            "no-output": ["-o", "/missing/out", "--wrap", "true"]}
    for name, options in jobs.items():
        cluster.run("sbatch", "--wait", "-J", name, *options, cwd=sandbox.folder, check=False)

    def rows(*options):
        return cluster.run("sacct", "-PD", "-o", "JobID,JobIDRaw,JobName,State,ExitCode,End,NodeList", *options).stdout
    wait_for(lambda: rows("-X").count("FAILED") == len(jobs), "the jobs' records")
    summaries = {}
    for name in jobs:
        (sandbox.folder / name).write_text(rows("--name", name))
        summaries[name] = json.loads(sandbox.call("explain", "--json", name).stdout)["summary"]
    assert "SIGSEGV" in summaries["crashed"] and "output file" in summaries["no-output"]
    assert "SIG" not in summaries["failed"] + summaries["no-output"]

    (sandbox.folder / "all").write_text(rows())
    sandbox.call("history", "--import", "all", env={"HANGDOG_HOME": "home"})
    stored = "".join(path.read_text() for path in (sandbox.folder / "home").rglob("*") if path.is_file())
    assert (stored.count("outcome crashed\n"), stored.count("outcome error\n")) == (1, 2)
