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
    ("supervisor", "agents.broadcast(link::End{1, true});", "may order an ending"),
    ("supervisor", "Ending::of_leftovers(observer, actions);", "has exited"),
    ("judge", 'finding.add({"stopped", {{"call", "MPI_Recv"}}});  // It is "no sentence".', ""),
    ("judge/gate", 'return because(reason, "a device");', "no words for users"),
    ("judge/causes", "finding.advice.push_back(remedy);", "no words for users"),
    ("supervisor/state", '#include "sys/file.hpp"', "nothing that does I/O"),
    ("supervisor/state", '#include "supervisor/console/console.hpp"', "state/ may not use"),
    ("supervisor/reporting", '#include "supervisor/loop/event_loop.hpp"', "reporting/ may not use"),
    ("supervisor/loop", "actions.push_back(KillCommand{});", "may order an ending"),
    ("agent", 'sys::variable("SLURM_JOB_ID");', "variables belong"),
    ("agent", "sys::sleep_for(Seconds(2));", "needs a name"),
    ("supervisor", "kill(pid, SIGTERM);", "may signal the job"),
])
def test_a_part_may_not_reach_beyond_its_own(tmp_path, part, line, complaint):
    for folder in ("src", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    (tmp_path / "src" / part / "added.cpp").write_text(line + "\n")
    done = subprocess.run([tmp_path / "scripts/check-parts"], capture_output=True, text=True, timeout=60)
    assert done.returncode == bool(complaint) and complaint in done.stderr
