// What the recorder notes in its own data, in every process that has loaded it.
#pragma once

#include "model/snapshot.hpp"
#include "probe/memory_map.hpp"

namespace hangdog::probe {

// Nothing if the recorder is not there to tell.
std::optional<bool> has_set_an_alarm(model::Pid pid, const MemoryMap& map);
// The errno of its main thread; 0 if that is not known.
int read_last_error(model::Pid pid, const MemoryMap& map);
std::optional<model::FailedChild> read_failed_child(model::Pid pid, const MemoryMap& map);

}  // namespace hangdog::probe
