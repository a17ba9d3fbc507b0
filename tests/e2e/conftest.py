import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.cluster import Cluster
from harness.fuse import Mount
from harness.mpi import Builder
from harness.sandbox import Sandbox
from harness.tools import BUILD


def pytest_configure():
    # A shell starts background commands with these ignored, and the tests' jobs would inherit that.
    for number in (signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            # A worker of xdist may run outside its main thread, where Python refuses to do this.
            ctypes.CDLL(None).signal(number, None)


@pytest.fixture(scope="session")
def public():
    """A folder that the ordinary user can reach, which pytest's own is not."""
    folder = Path(tempfile.mkdtemp(prefix="hangdog-test-", dir="/var/tmp"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def prefix(public):
    """The installed tree, moved from where it was put. HANGDOG_TEST_TARBALL takes it from a tarball instead."""
    first = public / "installed"
    if tarball := os.environ.get("HANGDOG_TEST_TARBALL"):
        first.mkdir()
        subprocess.run(["tar", "-xf", tarball, "-C", first, "--strip-components=1"], check=True)
    else:
        subprocess.run(["cmake", "--install", BUILD, "--prefix", first], check=True, capture_output=True)
    return first.rename(public / "prefix")


@pytest.fixture(scope="session")
def build(public):
    return Builder(public)


@pytest.fixture
def sandbox(public, prefix, request):
    box = Sandbox(Path(tempfile.mkdtemp(dir=public)), prefix / "bin" / "hangdog")
    yield box
    box.close()
    # For reading all reports as a user would.
    if kept := os.environ.get("HANGDOG_TEST_REPORTS"):
        for folder in box.folder.glob("*.report"):
            if folder.is_dir():
                shutil.copytree(folder, Path(kept) / f"{request.node.name}.{folder.stem}", dirs_exist_ok=True)


@pytest.fixture
def cluster(sandbox):
    """A fresh cluster for each test: it takes a second, and faults do not carry over."""
    nodes = Cluster()
    yield nodes
    nodes.close()


@pytest.fixture
def mount(sandbox, build):
    """A mount on this machine. On the cluster's nodes, make a Mount for each; those end with the cluster."""
    mounted = Mount(build, sandbox.folder)
    yield mounted
    mounted.close()
