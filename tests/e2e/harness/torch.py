"""Real PyTorch, with Gloo on loopback."""
import shutil
import socket

from .tools import PROGRAMS, conda, line_of

ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def script(sandbox, name="train.py"):
    return shutil.copy(PROGRAMS / "torch" / name, sandbox.folder)


def torchrun(ranks, *options):
    return [conda("torch") / "bin/torchrun", "--nproc-per-node", ranks, "--master-port", free_port(), *options]


def training(sandbox, start, *arguments, ranks=3, release="torch"):
    """`start` is torchrun, spawn or fork, which is the cheapest."""
    if start == "torchrun":
        return [*torchrun(ranks), script(sandbox), *arguments]
    return [conda(release) / "bin/python", script(sandbox), *arguments, "--start", start, "--ranks", ranks,
            "--store", f"tcp://127.0.0.1:{free_port()}"]


def assert_blames(report, cause, ranks, mark):
    assert (report["state"], report["cause"], report["culprits"]["ranks"]) == ("suspect", cause, ranks)
    if mark:
        assert report["where"]["file"].endswith("train.py")
        assert report["where"]["line"] == line_of("torch/train.py", f"# {mark}")
