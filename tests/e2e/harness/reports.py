"""What must hold of every report."""
import json

import jsonschema

from .tools import ROOT, wait_for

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


def observations(report, kind):
    return [seen for seen in report["observations"] if seen["kind"] == kind]


def observed(report, kind):
    """The first observation of that kind, which must be there."""
    found = observations(report, kind)
    assert found, f"no {kind} in {report['observations']}"
    return found[0]


def assert_ended(job, ground="closed-world"):
    assert job.wait() == 124
    assert (job.report()["state"], job.report()["ground"], job.report()["veto"]) == ("hung", ground, None)
    assert not job.processes()


def assert_vetoed(job, reason):
    report = job.report()
    assert (report["state"], report["veto"]["reason"]) == ("suspect", reason)
    assert report["veto"]["text"] in " ".join((job.out / "report.txt").read_text().split())
    return report


def wait_for_veto(job, reason):
    """For a report that may be revised."""
    wait_for(lambda: job.report()["state"] == "hung" or job.report()["veto"]["reason"] == reason, f"the veto {reason}")
    return assert_vetoed(job, reason)
