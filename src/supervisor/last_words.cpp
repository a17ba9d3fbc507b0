#include "supervisor/last_words.hpp"

#include <sys/stat.h>

#include "probe/mounts.hpp"
#include "probe/output.hpp"
#include "probe/proc.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {

void add_own_output(model::Evidence& evidence) {
  constexpr off_t end_bytes = 32 << 10;
  if (evidence.nodes.empty()) return;
  for (const char* name : {"fd/2", "fd/1"}) {
    const std::string handle = probe::proc_path(getpid(), name);
    const auto facts = probe::cached_facts(handle);
    if (!facts || !S_ISREG(facts->mode)) continue;
    const std::string text = sys::in_child(model::Seconds(1), [&] {
                               const sys::Fd file = sys::open_to_read(handle);
                               lseek(file.get(), -end_bytes, SEEK_END);
                               return sys::read_all(file.get(), end_bytes).value_or("");
                             }).value_or("");
    evidence.nodes[0].outputs.push_back(
        {sys::read_link(handle).value_or(""), "", std::nullopt, probe::last_error_in(text)});
  }
}

}  // namespace hangdog::supervisor
