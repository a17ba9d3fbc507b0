"""The bundle for machines with a GPU, as far as it runs without one."""
import json
import subprocess
import tarfile

import pytest

from harness.tools import PYTHON, ROOT


@pytest.fixture
def check(sandbox, prefix):
    """Runs the unpacked check where no command can be found, the driver's included."""
    bundle = sandbox.folder / "bundle.tar.gz"
    subprocess.run([ROOT / "scripts/pack-gpu-check", bundle, prefix], check=True)
    assert bundle.stat().st_size < 50e6
    subprocess.run(["tar", "-xf", bundle], cwd=sandbox.folder, check=True)

    def run(*cases):
        job = sandbox.start([PYTHON, "hangdog-gpu-check/check", *cases], env={"PATH": "/nonexistent"})
        status = job.wait()
        with tarfile.open(sandbox.folder / "gpu-check-records.tar.xz") as records:
            results = json.load(records.extractfile("records/results.json"))["cases"]
            return status, {name: result["outcome"] for name, result in results.items()}, records.getnames()
    return run


def test_it_runs_what_needs_no_gpu_and_keeps_the_records(sandbox, check):
    status, outcomes, records = check()
    assert (status, outcomes.pop("cpu-sleeps"), outcomes.pop("cpu-waits")) == (2, "passed", "passed")
    assert set(outcomes.values()) == {"not run"}
    assert {"records/cpu-sleeps/why/evidence.json", "records/cpu-sleeps/kernel.json",
            "records/cpu-waits/run/evidence.json"} <= set(records)
    libraries = subprocess.check_output(["ldd", sandbox.folder / "hangdog-gpu-check/hangdog/bin/hangdog"], text=True)
    assert all(str(sandbox.folder) in line for line in libraries.splitlines() if "libzmq" in line or "libstdc" in line)


def test_it_goes_on_past_a_failure(sandbox, check):
    (sandbox.folder / "hangdog-gpu-check/programs/no_gpu.py").write_text("raise SystemExit(3)")
    assert check("cpu")[:2] == (1, {"cpu-sleeps": "failed", "cpu-waits": "failed"})
