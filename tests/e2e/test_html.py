"""report.html, in a real browser."""
import re
import shutil
import subprocess

import pytest

from harness.browser import Page, live_tab, open_report
from harness.mpi import OPENMPI4
from harness.mpi_programs import program
from harness.reports import parse_report
from harness.tools import BUILD, ROOT, wait_for

HOSTILE = """</script><img src=x onerror="alert(1)"><!-- &amp; {{job}}"""


def sample(folder, name):
    subprocess.run([BUILD / "tests/unit/sample_report", name, folder, HOSTILE], check=True)
    parse_report((folder / "report.json").read_text())
    assert (folder / "report.html").stat().st_size < 2_000_000
    return open_report(folder / "report.html")


def bars_of(folder):
    """The number and state of each row of the farm's picture. A finished task's bar must have a length."""
    with live_tab() as tab:
        tab.open(folder / "report.html")
        rows = tab.value("""[...document.querySelectorAll('#farm tr')].slice(1).map((row) => [row.cells[0].textContent,
                            row.cells[1].firstChild.textContent, row.querySelector('.worked')?.offsetWidth])""")
    assert all(width for _, state, width in rows if state == "finished")
    return [(number, state) for number, state, _ in rows]


def test_the_browser_tells_of_script_errors_and_refused_loads(tmp_path):
    (tmp_path / "page.html").write_text("""<meta http-equiv="Content-Security-Policy" content="img-src 'none'">"""
                                        """<img src="other.png"><script>missing()</script>""")
    console = " ".join(Page(tmp_path / "page.html").console)
    assert "ReferenceError" in console and "Content Security Policy" in console


def test_a_real_deadlock_is_drawn(sandbox, build):
    job = sandbox.watch([*OPENMPI4.launch(3), *program(build, "hangs.py", OPENMPI4), "both_receive"])
    report = job.report()
    page = open_report(job.out / "report.html")
    assert page["words"].index(report["summary"]) < page["words"].index(report["advice"][0])
    assert f"▶ {report['where']['line']}" in page["words"] and "at:both_receive" in page["words"]
    assert "rank 1 (MPI_Mprobe) waits for rank 2" in page["waits"]
    assert "rank 2 (MPI_Mprobe) waits for rank 1" in page["waits"]
    assert "ranks 0-2" in page["map"] and "culprit" in page["groups"]
    assert report["where"]["function"] in page["stacks"] and "timeline" in page
    assert "hangdog::" not in page["stacks"]


def test_a_farm_has_a_bar_for_each_task(sandbox):
    tasks = ["sleep 1", "sleep 600", "sleep 1.5", "while :; do echo step; sleep 0.2; done > steps"]
    job = sandbox.watch(["parallel", "-j4", ":::", *tasks], "--max-silence", "5s")
    job.wait_for_output("ended task 2")
    assert bars_of(job.out) == [("2", "ended"), ("1", "finished"), ("3", "finished"), ("4", "running")]


def test_so_has_a_farm_that_is_known_by_its_logs(sandbox):
    log = shutil.copy(ROOT / "tests/logs/written/launcher.out", sandbox.folder)
    sandbox.call("explain", log, "--out", "saved")
    finished = [(str(number), "finished") for number in range(1, 17) if number not in (3, 11, 14)]
    assert bars_of(sandbox.folder / "saved") == [(number, "unfinished") for number in ("3", "11", "14")] + finished


def test_hostile_text_stays_text(tmp_path):
    page = sample(tmp_path, "hostile")
    for section in ("words", "farm", "groups", "map", "waits", "stacks", "timeline"):
        assert HOSTILE in page[section], section


@pytest.mark.parametrize("name", ["wide", "scattered"])
def test_100000_ranks_keep_their_culprit_in_view(tmp_path, name):
    page = sample(tmp_path, name)
    assert "rank 77777◀ culprit" in page["groups"] and "culprit" in page["map"] and "solve" in page["stacks"]
    assert sum(map(len, page.values())) < 150_000


def test_it_works_by_keyboard_in_light_and_dark(tmp_path):
    subprocess.run([BUILD / "tests/unit/sample_report", "wide", tmp_path, "text"], check=True)
    folds = "[...document.querySelectorAll('.tree details')].map((fold) => fold.open)"
    with live_tab() as tab:
        tab.open(tmp_path / "report.html")
        reached = []
        for _ in range(tab.value("document.querySelectorAll('summary, button, pre').length")):
            tab.press("Tab")
            reached.append(tab.value("document.activeElement.textContent"))
            assert tab.value("getComputedStyle(document.activeElement).outlineStyle") == "solid"
            if tab.value("document.activeElement.tagName") == "SUMMARY":
                was_open = tab.value("document.activeElement.parentElement.open")
                for key, is_open in (("Enter", not was_open), (" ", was_open)):
                    tab.press(key)
                    assert tab.value("document.activeElement.parentElement.open") == is_open
        assert reached == tab.value("[...document.querySelectorAll('summary, button, pre')].map((e) => e.textContent)")

        for label, state in (("Fold all", False), ("Unfold all", True)):
            wait_for(lambda: tab.press("Tab") or tab.value("document.activeElement.textContent") == label, label, 20)
            tab.press("Enter")
            assert set(tab.value(folds)) == {state}

        for scheme in ("light", "dark"):
            tab.prefer(scheme)
            paper, ink = (int(re.search(r"\d+", tab.value(f"getComputedStyle(document.body).{name}"))[0])
                          for name in ("backgroundColor", "color"))
            assert (paper - ink if scheme == "light" else ink - paper) > 180
