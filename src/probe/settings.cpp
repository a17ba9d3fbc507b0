#include "probe/settings.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "model/launchers.hpp"
#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

bool is_set_by_a_launcher(std::string_view name) {
  return model::launcher_that_sets(name) != nullptr || name.starts_with("BASH_FUNC_") ||
         model::is_one_of(name, {"_", "PWD", "OLDPWD", "SHLVL", "HOSTNAME"});
}

bool is_safe_to_show(std::string name, std::string_view value) {
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  if (model::contains_any(name,
                          {"KEY", "TOKEN", "SECRET", "PASS", "PWD", "PIN", "CRED", "AUTH", "COOKIE", "PRIVATE"}) ||
      model::contains(value, "@")) {
    return false;
  }
  const bool small_number = value.size() <= 4 && value.find_first_not_of("0123456789.,-") == std::string_view::npos;
  return small_number || model::is_one_of(value, {"true", "false", "yes", "no", "on", "off"}) ||
         name.ends_with("PATH") ||
         model::starts_with_any(
             name, {"OMP",   "GOMP_", "KMP_",  "MKL_", "OPENBLAS_", "MPI",   "I_MPI_", "MV2_", "UCX_", "FI_",
                    "NCCL_", "CUDA_", "ROCR_", "HIP_", "GMX_",      "HDF5_", "LD_",    "LC_",  "LANG", "TMPDIR"});
}

// From the note in the module's first page, as the process has it.
std::string mapped_build_id(Pid pid, const Mapping& first) {
  char page[4096];
  if (read_memory(pid, first.start, std::as_writable_bytes(std::span(page))) != sizeof page) return "";
  constexpr std::string_view note("\3\0\0\0GNU\0", 8);
  const size_t at = std::string_view(page, sizeof page - 16).find(note);
  if (at == std::string_view::npos || std::memcmp(page, ELFMAG, SELFMAG) != 0) return "";
  uint32_t start = 0;
  std::memcpy(&start, page + at + note.size(), sizeof start);
  return fmt::format(" (build {:08x})", __builtin_bswap32(start));
}

}  // namespace

model::Settings variables_as_settings(const Variables& variables) {
  model::Settings settings;
  for (const auto& [name, value] : variables) {
    if (is_set_by_a_launcher(name)) continue;
    // So short a digest fits a great many values, and so gives none away.
    settings["env:" + name] = is_safe_to_show(name, value)
                                  ? model::shortened(value, 2000)
                                  : fmt::format("(hidden {:03x})", XXH3_64bits(value.data(), value.size()) & 0xfff);
  }
  return settings;
}

model::Settings read_settings(Pid pid, const MemoryMap& map, const CgroupFacts& cgroup) {
  model::Settings settings = variables_as_settings(read_variables(pid));
  const std::string status = sys::read_file(proc_path(pid, "status")).value_or("");
  if (const auto cpus = value_in(status, "Cpus_allowed_list:")) settings["cpu-affinity"] = *cpus;
  if (const auto folder = sys::read_link(proc_path(pid, "cwd"))) settings["working-folder"] = *folder;
  settings["memory-limit"] = cgroup.memory_limit ? model::spoken_bytes(*cgroup.memory_limit) : "none";
  settings["cpu-limit"] = cgroup.cpu_limit ? fmt::format("{:g} CPUs", *cgroup.cpu_limit) : "none";
  const std::string executable = sys::read_link(proc_path(pid, "exe")).value_or("");
  for (const Mapping& mapping : map) {
    if (mapping.offset != 0 || !mapping.readable || mapping.shared || !mapping.path.starts_with("/")) continue;
    const std::string_view name = model::base_name(mapping.path);
    if (executable.starts_with(mapping.path)) {
      settings["executable"] = mapping.path + mapped_build_id(pid, mapping);
    } else if (name.starts_with("lib") && model::contains(name, ".so")) {
      settings[fmt::format("library:{}", name.substr(0, name.find(".so")))] =
          mapping.path + mapped_build_id(pid, mapping);
    }
  }
  return settings;
}

}  // namespace hangdog::probe
