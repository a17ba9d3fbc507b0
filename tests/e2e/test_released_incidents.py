"""Incidents as commit 07b2ffc saved them, one for each cause that it knew, with other paths and hosts put in.

expected.json has some of the report.json that was written beside each."""
import json
import shutil

import pytest

from harness.reports import SCHEMA, parse_report
from harness.tools import ROOT

CAUSES = [cause for cause in SCHEMA.schema["$defs"]["cause"]["enum"] if cause not in (None, "leftover")]


@pytest.mark.parametrize("cause", CAUSES)
def test_it_opens_as_it_was_decided(sandbox, cause):
    folder = shutil.copytree(ROOT / "tests/incidents/07b2ffc" / cause, sandbox.folder / "saved")
    expected = json.loads((folder / "expected.json").read_text())
    report = parse_report(sandbox.call("explain", "--json", folder).stdout)
    assert {key: report[key] for key in expected} == expected and report["cause"] == cause
