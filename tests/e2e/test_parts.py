"""scripts/check-parts, which CI runs through scripts/lint, on a copy of the tree with one line added."""
import shutil
import subprocess

import pytest

from harness.tools import ROOT


@pytest.mark.parametrize("part, line, complaint", [
    ("judge", "#include <vector>", ""),
    ("judge", "#include <fstream>", "nothing that does I/O"),
    ("model", "auto now = std::chrono::steady_clock::now();", "reads a clock"),
    ("judge", '#include "sys/file.hpp"', "judge/ may not use"),
    ("report", '#include "judge/judge.hpp"', "report/ may not use"),
    ("judge", "bool ends = verdict.state == model::State::hung;", ""),
    ("judge", "verdict.state = model::State::hung;", "only the gate"),
    ("judge", "auto state = stuck ? TaskState::suspect : TaskState::hung;", "only the gate"),
    ("supervisor", "fleet.broadcast(link::End{1, true});", "may order an ending"),
    ("supervisor", "ending.begin_on_leftovers();", "has exited"),
    ("supervisor", "kill(pid, SIGTERM);", "may signal the job"),
])
def test_a_part_may_not_reach_beyond_its_own(tmp_path, part, line, complaint):
    for folder in ("src", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    (tmp_path / "src" / part / "added.cpp").write_text(line + "\n")
    done = subprocess.run([tmp_path / "scripts/check-parts"], capture_output=True, text=True, timeout=60)
    assert done.returncode == bool(complaint) and complaint in done.stderr
