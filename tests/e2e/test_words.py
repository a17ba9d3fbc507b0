"""Holds the judge's observations against their words in src/report/words, for those that no other test brings about."""
import re

from harness.tools import ROOT

SOURCES = [path.read_text() for path in [*(ROOT / "src/judge").rglob("*.cpp"), ROOT / "src/supervisor/check.cpp",
                                         ROOT / "src/supervisor/state/job_end.cpp"]]
ENTRIES = {kind: text for path in (ROOT / "src/report/words").glob("*.cpp") for kind, text in re.findall(
    r'\{"([\w:/-]+)",\s+[a-z_]+,((?:[\s,]*"(?:[^"\\]|\\.)*")+)\}', path.read_text())}


def kinds_in(source):
    without_lists = re.sub(r'(has_frame|stands_in|_any|is_one_of|differences.push_back)\([^;]*;', "", source)
    return set(re.findall(r'\{\s*"([a-z-]+)"(?:\}|,\s+\{|,\s+fields)', without_lists))


def test_each_kind_has_words_and_each_entry_a_use():
    assert set().union(*map(kinds_in, SOURCES)) == {kind.split("/")[0] for kind in ENTRIES if ":" not in kind}


def test_each_field_in_the_words_is_one_that_the_judge_gives():
    assert len(ENTRIES) > 200
    for kind, text in ENTRIES.items():
        makers = "".join(source for source in SOURCES if kind.split("/")[0] in kinds_in(source))
        fields = {name.lower() for name in re.findall(r"\{(\w+)", re.sub(r'"\s+"', "", text))}
        assert ":" in kind or not {name for name in fields if f'"{name}",' not in makers}, kind
