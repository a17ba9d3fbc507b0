// What a sleeping thread waits for, read from /proc and its memory. The thread is not touched.
#pragma once

#include "model/snapshot.hpp"
#include "probe/descriptors.hpp"
#include "probe/memory_map.hpp"

namespace hangdog::probe {

// Of the kind `none` if it has woken.
model::Wait read_wait(model::Pid pid, model::Pid tid, const MemoryMap& map, Descriptors& descriptors);

// Of a main thread, but for `in_mpi`. Cheap enough for many times a second. Nothing if it is gone.
std::optional<model::Occupation> read_occupation(model::Pid pid);
// Which file that is, where it is `on_files` or `paging`. Of the kind `none` if it has gone on.
model::Wait read_file_wait(model::Pid pid, const MemoryMap& map);

// Where a sleeping thread stands. Cheap enough for a pulse.
struct CallSite {
  Remote program_counter{};
  Remote stack_pointer{};
  bool timed = false;
  bool on_futex = false;
  bool on_descriptors = false;
  bool operator==(const CallSite&) const = default;
};
// Whether its main thread waits in send() or recv() with no time-out, so that it wakes only when bytes have moved.
bool waits_only_for_bytes(model::Pid pid);
// Nothing if it runs, or may not be read.
std::optional<CallSite> call_site(model::Pid pid, model::Pid tid);

// The owner of the mutex that the thread waits for with no time-out. Cheap enough for a pulse.
std::optional<model::Pid> awaited_mutex_owner(model::Pid pid, model::Pid tid);

}  // namespace hangdog::probe
