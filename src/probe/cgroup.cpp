#include "probe/cgroup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

template <typename T>
void tighten(std::optional<T>& limit, T value) {
  if (!limit || value < *limit) limit = value;
}

// Each version lacks the other's files, so all are tried. `own` is the process's own group, not one above it.
void read_group(const std::string& folder, bool own, CgroupFacts& facts) {
  const auto text = [&](const char* name) { return sys::read_file(folder + "/" + name).value_or(""); };
  constexpr uint64_t unlimited = uint64_t{1} << 60;
  const auto memory = number_in(text("memory.max") + text("memory.limit_in_bytes"), "");
  if (memory && *memory < unlimited) tighten(facts.memory_limit, *memory);
  if (!facts.memory_kills)
    facts.memory_kills = number_in(text("memory.events") + text("memory.oom_control"), "oom_kill ");

  const std::string quota = text("cpu.max") + text("cpu.cfs_quota_us") + text("cpu.cfs_period_us");
  if (const auto pair = model::words(quota); pair.size() == 2) {
    const auto time = model::to_number<uint64_t>(pair[0]);
    const auto period = model::to_number<double>(pair[1]);
    if (time && period) {
      tighten(facts.cpu_limit, static_cast<double>(*time) / *period);
      facts.times_throttled =
          facts.times_throttled.value_or(0) + number_in(text("cpu.stat"), "nr_throttled ").value_or(0);
    }
  }
  if (own)
    facts.frozen |= number_in(text("cgroup.events"), "frozen ") == 1 || text("freezer.state").starts_with("FROZEN");
}

}  // namespace

CgroupFacts read_cgroup(const std::string& membership, const std::string& root) {
  CgroupFacts facts;
  // "4:memory:/slurm/job_7", or "0::/job_7" in version 2, which is mounted apart where both are in use.
  const bool both = !membership.starts_with("0::");
  for (const auto line : model::split(membership, '\n')) {
    const auto fields = model::split(line, ':');
    if (fields.size() < 3) continue;
    if (!model::is_one_of(fields[1], {"", "memory", "cpu", "cpu,cpuacct", "cpuacct,cpu", "freezer"})) continue;
    const std::string_view mount = fields[1].empty() && both ? "unified" : fields[1];
    std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    for (bool own = true;; own = false) {
      read_group(fmt::format("{}/{}{}", root, mount, path), own, facts);
      if (path.size() <= 1 || !path.starts_with("/")) break;
      path = path.substr(0, path.rfind('/'));
    }
  }
  return facts;
}

uint64_t memory_kills_in_job(const std::string& membership, const std::string& root) {
  std::string of_the_job;
  for (const auto line : model::split(membership, '\n')) {
    const size_t job = line.find("/job_");
    of_the_job.append(job == std::string_view::npos ? line : line.substr(0, line.find('/', job + 1))).append("\n");
  }
  // Version 1 counts a kill only in the group of its victim.
  return std::max(read_cgroup(of_the_job, root).memory_kills.value_or(0),
                  read_cgroup(membership, root).memory_kills.value_or(0));
}

}  // namespace hangdog::probe
