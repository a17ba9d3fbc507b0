"""What must hold of every report."""
import json

import jsonschema

from .tools import ROOT

SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs" / "report.schema.json").read_text()))


def parse_report(text):
    """report.json, or what --json prints."""
    report = json.loads(text)
    SCHEMA.validate(report)
    return report


def read_report(folder):
    report = parse_report((folder / "report.json").read_text())
    assert len((folder / "report.txt").read_bytes().splitlines()) <= 40
    assert (folder / "report.html").stat().st_size < 2_000_000
    return report
