#include "supervisor/command/last_words.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "logs/first_death.hpp"
#include "probe/file_locks.hpp"
#include "probe/mounts.hpp"
#include "probe/output.hpp"
#include "probe/proc.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

// The output may be on the mount that has died.
constexpr sys::Seconds last_words_limit{1};

template <typename Visit>
void for_each_own_output(Visit visit) {
  for (const int fd : {STDERR_FILENO, STDOUT_FILENO}) {
    const std::string handle = probe::proc_path(getpid(), "fd/" + std::to_string(fd));
    const auto facts = probe::cached_facts(handle);
    if (facts && S_ISREG(facts->mode) && !probe::holds_a_lease(getpid(), fd))
      visit(handle, sys::read_link(handle).value_or(""), facts->size);
  }
}

}  // namespace

OutputLengths own_output_lengths() {
  OutputLengths lengths;
  for_each_own_output([&](const std::string&, const std::string& path, uint64_t size) { lengths[path] = size; });
  return lengths;
}

LastWordsRead read_last_words(const OutputLengths& before) {
  constexpr uint64_t end_bytes = 32 << 10;
  LastWordsRead words;
  for_each_own_output([&](const std::string& handle, const std::string& path, uint64_t size) {
    const uint64_t from = std::max(before.contains(path) ? before.at(path) : 0, size - std::min(size, end_bytes));
    const auto read_end = [&] {
      const sys::Fd file = sys::open_to_read(handle);
      lseek(file.get(), static_cast<off_t>(from), SEEK_SET);
      return sys::read_all(file.get(), end_bytes).value_or("");
    };
    const std::string text = sys::in_child(last_words_limit, read_end).value_or("");
    words.outputs.push_back({path, "", std::nullopt, probe::last_error_in(text)});
    if (const auto death = logs::first_death(text))
      words.deaths.push_back(
          {death->host, {{.rank = death->rank.value_or(-1)}, death->pid.value_or(0), "", {.signal = death->signal}}});
  });
  return words;
}

}  // namespace hangdog::supervisor
