#include "probe/stack/thread_files.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::probe::stack {

std::string thread_file(model::Pid pid, model::Pid tid, std::string_view name) {
  return sys::read_file(fmt::format("/proc/{}/task/{}/{}", pid, tid, name)).value_or("");
}

uint64_t number_after(std::string_view text, std::string_view key, int base) {
  for (const auto line : model::split(text, '\n')) {
    if (!line.starts_with(key) || !line.substr(key.size()).starts_with(':')) continue;
    return model::to_number<uint64_t>(model::trim(line.substr(key.size() + 1)), base).value_or(0);
  }
  return 0;
}

uint64_t stat_field(std::string_view stat, size_t number) {
  constexpr size_t first_after_name = 3;
  const auto fields = model::words(stat.substr(stat.rfind(')') + 1));
  const size_t index = number - first_after_name;
  return index < fields.size() ? model::to_number<uint64_t>(fields[index]).value_or(0) : 0;
}

}  // namespace hangdog::probe::stack
