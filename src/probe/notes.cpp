#include "probe/notes.hpp"

#include <sys/wait.h>

#include <ctime>

#include "model/runtimes.hpp"
#include "recorder/layout.hpp"

namespace hangdog::probe {
namespace {

template <typename Note>
std::optional<Note> read_note(model::Pid pid, const MemoryMap& map) {
  constexpr size_t most_bytes = 64 << 10;
  for (const Mapping& mapping : map) {
    if (!mapping.writable || model::library_of(mapping.path) != model::Library::recorder) continue;
    std::vector<uint64_t> words(std::min<size_t>(mapping.size(), most_bytes) / sizeof(uint64_t));
    read_memory(pid, mapping.start, std::as_writable_bytes(std::span(words)));
    const auto start = std::ranges::find(words, Note().magic);
    if (start != words.end()) return read_value<Note>(pid, mapping.start + (start - words.begin()) * sizeof(uint64_t));
  }
  return std::nullopt;
}

}  // namespace

std::optional<bool> has_set_an_alarm(model::Pid pid, const MemoryMap& map) {
  const auto note = read_note<recorder::AlarmNote>(pid, map);
  if (!note) return std::nullopt;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return note->due > now.tv_sec;
}

int read_last_error(model::Pid pid, const MemoryMap& map) {
  const auto note = read_note<recorder::ErrorNote>(pid, map);
  return note ? read_value<int>(pid, Remote{note->address}).value_or(0) : 0;
}

std::optional<model::FailedChild> read_failed_child(model::Pid pid, const MemoryMap& map) {
  const auto note = read_note<recorder::ChildNote>(pid, map).value_or(recorder::ChildNote());
  if (note.collector == 0) return std::nullopt;
  model::FailedChild child{note.pid, note.collector};
  if (WIFSIGNALED(note.status)) child.exit.signal = WTERMSIG(note.status);
  if (WIFEXITED(note.status)) child.exit.code = WEXITSTATUS(note.status);
  return child;
}

}  // namespace hangdog::probe
