#include "agent/gnu_parallel.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "model/launchers.hpp"
#include "model/text.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// A file that takes longer is on a dead mount.
constexpr model::Seconds configuration_limit{1};
// The kernel gives a process's age only in hundredths of a second, and Perl needs longer than this to get to the files.
constexpr model::Seconds time_to_start{0.03};

std::vector<std::string> configuration_files(const Newcomer& parallel) {
  std::vector<std::string> paths;
  for (const std::string_view file : model::files_of_parallel) {
    const size_t slash = file.find('/');
    const std::string folders =
        slash == 0 ? "/" : probe::value_of_variable(parallel.variables, file.substr(1, slash - 1));
    for (const std::string_view folder : model::split(folders, ':')) {
      const std::string base = folder.starts_with('/') ? "" : probe::proc_path(parallel.pid, "cwd") + "/";
      if (!folder.empty()) paths.push_back(fmt::format("{}{}{}", base, folder, file.substr(slash)));
    }
  }
  return paths;
}

// `read_at` is by the wall clock.
model::ParallelOptions read_options(const Newcomer& parallel, double read_at) {
  std::string standing;
  bool has_changed = false;
  for (const std::string& path : configuration_files(parallel)) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) continue;
    standing += sys::read_file(path).value_or("") + "\n";
    has_changed |=
        static_cast<double>(status.st_ctim.tv_sec) + static_cast<double>(status.st_ctim.tv_nsec) / 1e9 > read_at;
  }
  for (const std::string_view name : model::variables_of_parallel)
    standing += probe::value_of_variable(parallel.variables, name) + "\n";
  model::ParallelOptions options = model::read_parallel_options(standing, parallel.command);
  if (has_changed) options.unknown = "a configuration that has changed since its start";
  return options;
}

}  // namespace

model::ParallelOptions read_options_of_parallel(const Newcomer& parallel, model::Seconds age) {
  const double read_at = sys::wall_clock() - (age - time_to_start).count();
  return sys::within(configuration_limit, [parallel, read_at] { return read_options(parallel, read_at); })
      .value_or(model::ParallelOptions{.unknown = "a configuration that could not be read"});
}

bool is_marked_by(model::Pid parent, const probe::Variables& variables) {
  const std::string_view mark = model::launcher_of(model::Farm::parallel).task_owner;
  const auto owner = model::to_number<model::Pid>(probe::value_of_variable(variables, mark));
  return owner && *owner == probe::id_in_its_namespace(parent, parent);
}

}  // namespace hangdog::agent
