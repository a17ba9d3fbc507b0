#include "sys/file_limit.hpp"

#include <sys/resource.h>

#include <optional>

namespace hangdog::sys {
namespace {

std::optional<rlimit> inherited_file_limit;

}  // namespace

uint64_t allow_many_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (!inherited_file_limit) inherited_file_limit = limit;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_max;
}

void restore_file_limit() {
  if (inherited_file_limit) setrlimit(RLIMIT_NOFILE, &*inherited_file_limit);
}

}  // namespace hangdog::sys
