#include "agent/gnu_parallel.hpp"

#include <fmt/core.h>

#include "model/launchers.hpp"
#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {

model::ParallelOptions options_of_parallel(std::span<const std::string> command, const probe::Variables& variables) {
  std::string standing;
  for (const std::string_view file : model::files_of_parallel) {
    const size_t slash = file.find('/');
    const std::string folders = slash == 0 ? "/" : probe::value_of_variable(variables, file.substr(1, slash - 1));
    for (const std::string_view folder : model::split(folders, ':')) {
      if (!folder.empty())
        standing += sys::read_file(fmt::format("{}{}", folder, file.substr(slash))).value_or("") + "\n";
    }
  }
  for (const std::string_view name : model::variables_of_parallel)
    standing += probe::value_of_variable(variables, name) + "\n";
  return model::read_parallel_options(standing, command);
}

bool is_marked_by(model::Pid parent, const probe::Variables& variables) {
  const std::string_view mark = model::launcher_of(model::Farm::parallel).task_owner;
  const auto owner = model::to_number<model::Pid>(probe::value_of_variable(variables, mark));
  return owner && *owner == probe::id_in_its_namespace(parent, parent);
}

}  // namespace hangdog::agent
