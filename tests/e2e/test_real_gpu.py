"""Real CUDA programs, on a machine that has an NVIDIA GPU and nvcc. They need the GPU to themselves."""
import importlib.util
import json
import os
import shutil
import subprocess
import sys

import pytest

from harness.reports import observed
from harness.tools import PROGRAMS, line_of

pytestmark = [pytest.mark.alone, pytest.mark.skipif(
    not (os.path.exists("/dev/nvidiactl") and shutil.which("nvcc")), reason="needs an NVIDIA GPU and nvcc")]
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
DRIVER = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}


@pytest.fixture(scope="module")
def kernels(public):
    subprocess.run(["nvcc", "-g", "-arch=native", PROGRAMS / "hardware/kernels.cu", "-o", public / "kernels"],
                   check=True)
    return [public / "kernels"]


@pytest.fixture
def training(sandbox):
    return [sys.executable, shutil.copy(PROGRAMS / "hardware/training.py", sandbox.folder)]


def test_check_reads_what_nvidia_smi_reads(sandbox):
    job = sandbox.call("check", "--json", env=DRIVER)
    gpu = json.loads(job.stdout)["nodes"][0]["gpus"][0]
    name, bus, limit = subprocess.check_output(
        ["nvidia-smi", "--id=0", "--query-gpu=name,pci.bus_id,power.limit", "--format=csv,noheader,nounits"],
        text=True).strip().split(", ")
    assert (job.status, gpu["name"], gpu["bus"], gpu["watts_limit"]) == (0, name, bus, float(limit))


@pytest.mark.parametrize("case, mark, spins", [
    ("awaits", "AWAITS", True), ("computes", "COMPUTES", False), ("sleeps", "COMPUTES", False),
    ("copies", "COPIES", False), ("asks", "ASKS", False)])
def test_a_long_kernel_is_a_suspect_and_is_left_to_finish(sandbox, kernels, case, mark, spins):
    job = sandbox.watch([*kernels, case, "12"], "--patience", "3s", env=DRIVER)
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "gpu")
    assert observed(report, "waiting-for-gpu")["spins"] == spins
    assert report["where"]["line"] == line_of("hardware/kernels.cu", mark)
    assert (job.wait(), job.stdout) == (0, "ready\ndone\n")


def test_short_kernels_in_silence_are_not_ended(sandbox, kernels):
    job = sandbox.watch([*kernels, "steps", "10"], "--patience", "1s", env=DRIVER)
    assert (job.wait(), job.stdout) == (0, "ready\ndone\n")


def test_a_job_ended_in_a_kernel_frees_the_gpu(sandbox, kernels):
    job = sandbox.watch([*kernels, "awaits", "40"], "--max-silence", "4s", env=DRIVER)
    assert (job.wait(30), job.report()["cause"], job.processes()) == (124, "gpu", [])


@pytest.mark.parametrize("case, mark, cause",
                         [("locks_twice", "LOCKS", "lock"), ("loops", "LOOPS", "endless-loop")])
def test_cudas_threads_hide_no_hang_of_the_program(sandbox, kernels, case, mark, cause):
    report = sandbox.watch([*kernels, case, "0"], "--patience", "3s", env=DRIVER).report(20)
    assert (report["cause"], report["where"]["line"]) == (cause, line_of("hardware/kernels.cu", mark))


@needs_torch
def test_silent_training_is_not_ended(sandbox, training):
    job = sandbox.watch([*training, "trains", "10"], "--patience", "1s", env=DRIVER)
    assert (job.wait(), job.stdout.splitlines()[-1]) == (0, "done")


@needs_torch
def test_pytorch_that_waits_for_its_gpu(sandbox, training):
    job = sandbox.watch([*training, "waits", "20"], "--patience", "5s", env=DRIVER)
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "gpu")
    assert (report["where"]["line"], job.wait()) == (line_of("hardware/training.py"), 0)


@needs_torch
def test_the_rank_that_has_not_come_to_nccls_collective(sandbox, training):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", training[1]]
    job = sandbox.watch([*launch, "late", "20"], "--patience", "5s", env=DRIVER)
    report = job.report()
    assert (report["state"], report["culprits"]["ranks"]) == ("suspect", [1])
    assert (report["where"]["line"], job.wait()) == (line_of("hardware/training.py", "LATE"), 0)
