#include "sys/birthmark.hpp"

#include <sys/resource.h>

#include <cstdint>
#include <string>

#include "sys/file.hpp"

namespace hangdog::sys {
namespace {

// Between this and 2^63, so that it is as good as no limit, and positive for those who read it with a sign.
constexpr uint64_t least_mark = uint64_t{1} << 62;

uint64_t limit_for(std::string_view mark) { return std::hash<std::string_view>()(mark) >> 2 | least_mark; }

}  // namespace

// Linux has ignored the limit on file locks since 2.4.25. Slurm hands neither limit to a job or step. There are two,
// since a site may have set one, and a job may reset one. An outer hangdog keeps the first, and gives up the second.
void take_birthmark(std::string_view mark) {
  const auto take = [&](auto resource, rlim_t free_from) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur < free_from) return;
    limit.rlim_cur = limit_for(mark);
    setrlimit(resource, &limit);
  };
  take(RLIMIT_LOCKS, RLIM_INFINITY);
  take(RLIMIT_RTTIME, least_mark);
}

// Anyone may read this file, and reading it touches none of the process's memory.
bool has_birthmark(pid_t pid, std::string_view mark) {
  const std::string limits = read_file("/proc/" + std::to_string(pid) + "/limits").value_or("");
  return limits.find(std::to_string(limit_for(mark))) != std::string::npos;
}

}  // namespace hangdog::sys
