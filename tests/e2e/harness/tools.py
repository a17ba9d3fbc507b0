"""Where things are, and what to do when one is missing."""
import os
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests" / "programs"
BUILD = Path(os.environ.get("HANGDOG_TEST_BUILD", ROOT / "build"))
CONDA = Path(os.environ.get("HANGDOG_TEST_CONDA", "/opt/hangdog-test"))
PYTHON = "/usr/bin/python3"


def require(present, what):
    """Skip the test without `what`; in CI, where nothing may skip, fail it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def conda(name):
    """The prefix of one of the environments that scripts/setup makes."""
    prefix = CONDA / name
    require((prefix / "bin").is_dir(), f"conda-forge's {name}, which scripts/setup installs if micromamba is there")
    return prefix


def wait_for(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def line_of(source, mark="HERE"):
    """The number of the one line of a test program whose comment holds `mark`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if mark in line]
    return number
