// What a Python program has printed, and its text streams have not yet passed on. They hold it in pieces, as they were
// given: "step", " ", "17", "\n".
#pragma once

#include <vector>

#include "probe/held_text.hpp"

namespace hangdog::probe::python {

// The last lines of each such stream whose object is in `block`, a copy of some of the process's memory.
std::vector<Text> pending_text(model::Pid pid, const Text& block);

}  // namespace hangdog::probe::python
