// What a process was given to run with, for finding what sets a culprit apart.
#pragma once

#include "model/snapshot.hpp"
#include "probe/cgroup.hpp"
#include "probe/memory_map.hpp"
#include "probe/proc.hpp"

namespace hangdog::probe {

model::Settings read_settings(Pid pid, const MemoryMap& map, const CgroupFacts& cgroup);

// The variables as settings. Those that a launcher sets for each rank or node are left out. A value is kept only where
// the name or the form shows it to be harmless; of any other, only a digest that tells whether two are alike.
model::Settings variables_as_settings(const Variables& variables);

}  // namespace hangdog::probe
