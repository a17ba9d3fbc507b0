#include "sys/birthmark.hpp"

#include <sys/resource.h>

#include <cstdint>
#include <string>

#include "sys/file.hpp"

namespace hangdog::sys {
namespace {

// Between 2^62 and 2^63, so that it is as good as no limit, and positive for those who read it with a sign.
uint64_t limit_for(std::string_view mark) { return std::hash<std::string_view>()(mark) >> 2 | uint64_t{1} << 62; }

}  // namespace

// Linux has ignored the limit on file locks since 2.4.25. The other one serves where that is taken, by a site or by
// an outer hangdog. Slurm hands neither to a job or step.
void take_birthmark(std::string_view mark) {
  for (const auto resource : {RLIMIT_LOCKS, RLIMIT_RTTIME}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) continue;
    limit.rlim_cur = limit_for(mark);
    if (setrlimit(resource, &limit) == 0) return;
  }
}

// Anyone may read this file, and reading it touches none of the process's memory.
bool has_birthmark(pid_t pid, std::string_view mark) {
  const std::string limits = read_file("/proc/" + std::to_string(pid) + "/limits").value_or("");
  return limits.find(std::to_string(limit_for(mark))) != std::string::npos;
}

}  // namespace hangdog::sys
