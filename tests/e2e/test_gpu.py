"""Jobs that wait for a GPU, against a stand-in driver."""
import json
import subprocess

import pytest

from harness.cluster import NODES, shell
from harness.hardware import Gpus, nvml_include
from harness.mpi import OPENMPI4
from harness.reports import observations, observed, parse_report
from harness.tools import PROGRAMS, PYTHON, ROOT, line_of, wait_for


@pytest.fixture
def gpus(build, sandbox):
    return Gpus(build, sandbox.folder)


def flow(build, gpus_a_node=2):
    return [*build("hardware/flow.py", OPENMPI4), str(gpus_a_node)]


def watch_flow(sandbox, build, gpus, gpus_a_node=2):
    job = sandbox.watch([*OPENMPI4.launch(2), *flow(build, gpus_a_node)], "--patience", "2s", env=gpus.environment)
    job.wait_for_output("step 20")
    return job


def gpus_in_check(sandbox, gpus):
    job = sandbox.call("check", "--json", env=gpus.environment)
    return job.status, json.loads(job.stdout)


def test_our_declarations_agree_with_nvidias_header():
    subprocess.run(["g++", "-std=c++20", "-fsyntax-only", nvml_include(), f"-I{ROOT / 'src'}",
                    PROGRAMS / "hardware/declarations.cpp"], check=True)


@pytest.mark.founding
def test_a_lost_gpu_is_named_with_its_node_and_rank(sandbox, build, cluster):
    gpus = Gpus(build, sandbox.folder, NODES)
    job = cluster.sbatch(sandbox, gpus.exports + f"hangdog run --patience 4s -- srun --mpi=pmix {shell(flow(build))}")
    job.wait_for_output("step 20")
    gpus.set(1, "stuck", "lost", host="n2")
    assert job.wait() == 124
    report = job.report()
    assert (report["state"], report["cause"]) == ("hung", "gpu")
    assert [report["culprits"][key] for key in ("hosts", "devices", "ranks")] == [["n2"], ["GPU 1 on n2"], [3]]
    assert (report["where"]["function"], report["where"]["line"]) == ("run_kernels", line_of("hardware/flow.py"))
    note = (job.out / "admins.txt").read_text()
    assert all(words in note for words in (f"GPU fault on node n2 (job {job.id})", "00000000:3C:00.0", "Last progress"))


def test_why_finds_a_gpu_that_was_lost_before_it_looked(sandbox, build, gpus):
    job = sandbox.start([*OPENMPI4.launch(2), *flow(build)], env=gpus.environment)
    job.wait_for_output("step 10")
    gpus.set(1, "stuck", "lost")
    report = parse_report(sandbox.call("why", "--pid", job.pid, "--watch", "2s", "--json", env=gpus.environment).stdout)
    assert (report["cause"], report["culprits"]["ranks"]) == ("gpu", [1])
    assert observed(report, "gpu-failed")["failure"] == [{"kind": "off-the-bus"}]


def test_a_fatal_xid_ends_the_job(sandbox, build, gpus):
    job = watch_flow(sandbox, build, gpus)
    gpus.set(0, "stuck", "xid119")
    assert job.wait() == 124
    assert observed(job.report(), "gpu-failed")["failure"] == [{"kind": "fatal-xid", "code": 119}]
    assert job.report()["culprits"]["ranks"] == [0]


def test_a_long_kernel_is_left_to_finish(sandbox, build, gpus):
    job = watch_flow(sandbox, build, gpus)
    gpus.set(1, "hot", "stuck")
    report = job.report()
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("suspect", "gpu", [1])
    assert [observed(report, "gpu-load")[key] for key in ("percent", "watts", "watts_limit")] == [100, 380, 400]
    assert not (job.out / "admins.txt").exists()
    (sandbox.folder / "stop").touch()
    gpus.clear(1, "stuck")
    assert job.wait() == 0


def test_a_memory_error_that_was_contained_ends_nothing(sandbox, build, gpus):
    job = watch_flow(sandbox, build, gpus)
    gpus.set(1, "stuck", "xid94", "xid48")
    assert (job.report()["state"], job.report()["veto"]["reason"]) == ("suspect", "gpu-busy")
    (sandbox.folder / "stop").touch()
    gpus.clear(1, "stuck")
    assert job.wait() == 0


def on_gpu(number, then):
    take = ("cuda = ctypes.CDLL('libcuda.so.1'); "
            f"cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), {number})")
    return [PYTHON, "-c", f"import ctypes, threading; {take}; {then}"]


def test_a_wait_for_a_callback_is_ended_only_once_the_gpu_is_idle(sandbox, gpus):
    gpus.set(0, "stuck", "hot")
    job = sandbox.watch(on_gpu(0, "threading.Event().wait()"), "--patience", "1s", env=gpus.environment)
    assert (job.report()["state"], job.report()["veto"]["reason"]) == ("suspect", "gpu-busy")
    gpus.clear(0, "stuck")
    assert (job.wait(), job.report()["ground"]) == (124, "closed-world")


def test_work_on_a_healthy_gpu_finishes_beside_a_lost_one(sandbox, gpus):
    gpus.set(0, "stuck", "hot")
    gpus.set(1, "stuck")
    first, second = (shell(on_gpu(number, "print('begun', flush=True); cuda.cuCtxSynchronize(); print('done')"))
                     for number in (0, 1))
    job = sandbox.watch(["bash", "-c", f"{first} & {second} & wait"], "--patience", "1s", env=gpus.environment)
    wait_for(lambda: job.stdout.count("begun") == 2, "both to begin")
    gpus.set(1, "lost")
    wait_for(lambda: observations(job.report(), "gpu-failed"), "the lost GPU")
    assert (job.report()["state"], job.report()["veto"]["reason"]) == ("suspect", "gpu-busy")
    gpus.clear(0, "stuck")
    assert (job.wait(), job.report()["ground"], job.stdout.count("done")) == (124, "broken-part", 1)


@pytest.mark.parametrize("driver", ["current", "early-r535", "r470", "r418"])
def test_ranks_that_share_a_spinning_gpu_are_told_so(sandbox, build, gpus, driver):
    gpus.set(0, driver)
    job = watch_flow(sandbox, build, gpus, 1)
    gpus.set(0, "stuck")
    report = job.report()
    assert (report["state"], report["cause"]) == ("suspect", "gpu") and observed(report, "waiting-for-gpu")["spins"]
    assert [observed(report, "ranks-share-gpu")[key] for key in ("ranks", "index", "unused")] == ["0-1", 0, 1]


@pytest.mark.parametrize("fault, words", [("mute-on-init", "did not answer"), ("crashes", "crashed")])
def test_a_broken_driver_costs_only_its_evidence(sandbox, build, gpus, fault, words):
    gpus.set(0, fault)
    job = watch_flow(sandbox, build, gpus)
    gpus.set(1, "stuck")
    report = job.report()
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("suspect", "gpu", [1])
    assert words in " ".join(report["unseen"])
    (sandbox.folder / "stop").touch()
    gpus.clear(1, "stuck")
    assert job.wait() == 0
    wait_for(lambda: not job.processes(), "the end of the process that asked the driver", 10)


def test_a_call_that_hangs_or_is_not_supported_costs_only_its_figure(sandbox, gpus):
    gpus.set(0, "mute-on-power", "lacks-errors")
    status, found = gpus_in_check(sandbox, gpus)
    first, second = found["nodes"][0]["gpus"]
    assert (first["watts"], first["uncorrected_errors"], first["memory_used"]) == (None, None, 10**10)
    assert (status, second["watts"], second["uncorrected_errors"]) == (0, 70, 0)


@pytest.mark.parametrize("fault, words", [("lost", "fallen off the bus"), ("lost-unknown", "fallen off the bus"),
                                          ("damaged", "2 uncorrected memory errors")])
def test_check_finds_a_bad_gpu(sandbox, gpus, fault, words):
    gpus.set(1, fault)
    status, found = gpus_in_check(sandbox, gpus)
    (problem,) = found["problems"]
    assert status == 1 and problem["text"].startswith("GPU 1") and words in problem["text"]


def test_without_a_driver_there_is_no_word_of_gpus(sandbox, gpus):
    gpus.set(0, "no-driver")
    status, found = gpus_in_check(sandbox, gpus)
    assert (status, found["nodes"][0]["gpus"]) == (0, []) and "GPU" not in json.dumps(found)


def test_the_gpu_of_another_job_is_no_fault(sandbox, gpus):
    gpus.set(1, "of-another-job")
    status, found = gpus_in_check(sandbox, gpus)
    assert (status, len(found["nodes"][0]["gpus"])) == (0, 1)
