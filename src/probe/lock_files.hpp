// Finds the lock file that a sleeping process is likely to be waiting on. Its calls cannot be seen without stopping
// it, but the name is in its memory.
#pragma once

#include <optional>

#include "model/snapshot.hpp"
#include "probe/memory_map.hpp"

namespace hangdog::probe {

// "build.lock", ".lck" and "LOCK", but not "clock" or "lock.py".
bool is_named_like_a_lock(std::string_view path);

// It looks up the job's files, so it can block.
std::optional<model::LockFile> find_lock_file(model::Pid pid, const MemoryMap& map);

}  // namespace hangdog::probe
