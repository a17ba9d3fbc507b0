#include "probe/strays.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "probe/proc.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe {
namespace {

// Reading a process's variables blocks if its program is on a dead mount.
constexpr sys::Seconds stray_variables_limit{0.25};
// Over which their demand for CPU is measured.
constexpr sys::Seconds stray_window{0.25};

std::map<Pid, Stat> processes_of_the_user() {
  std::map<Pid, Stat> processes;
  for (const Pid pid : list_processes()) {
    struct stat status {};
    if (pid == 1 || stat(proc_path(pid, "").c_str(), &status) != 0 || status.st_uid != geteuid()) continue;
    if (auto found = read_stat(pid); found && !found->ended()) processes.emplace(pid, std::move(*found));
  }
  return processes;
}

// Whatever a scheduler or sshd still looks after has a process of root's between it and init.
bool is_orphaned(const std::map<Pid, Stat>& processes, Pid pid) {
  for (size_t steps = 0; steps <= processes.size() && processes.contains(pid); ++steps) pid = processes.at(pid).parent;
  return pid == 1;
}

model::Seconds demand_for_cpu(Pid pid) {
  model::Seconds demand{};
  for (const Pid tid : list_threads(pid)) {
    if (const auto schedule = read_schedule(pid, tid)) demand += schedule->ran + schedule->kept_waiting;
  }
  return demand;
}

std::string job_named_in(const Variables& variables, const std::vector<std::string_view>& job_variables) {
  for (const std::string_view name : job_variables) {
    if (const auto found = variables.find(name); found != variables.end()) return found->second;
  }
  return "";
}

}  // namespace

std::vector<model::Stray> find_strays(const std::string& job_id, const std::vector<std::string_view>& job_variables) {
  constexpr size_t most_strays = 256;
  const auto processes = processes_of_the_user();
  std::vector<model::Stray> strays;
  int blocked = 0;
  for (const auto& entry : processes) {
    const Pid pid = entry.first;
    if (!is_orphaned(processes, pid) || entry.second.resident == 0 || blocked == 4) continue;
    const auto variables = sys::within(stray_variables_limit, [pid] { return read_variables(pid); });
    blocked += variables ? 0 : 1;
    if (!variables || variables->contains("HANGDOG_HELPER")) continue;
    const std::string job = job_named_in(*variables, job_variables);
    if (job.empty() || job != job_id)
      strays.push_back({pid, entry.second.name, job, entry.second.age(), 0, entry.second.resident});
  }
  if (strays.empty()) return strays;

  std::map<Pid, model::Seconds> before;
  const sys::Instant start = sys::now();
  for (const model::Stray& stray : strays) before[stray.pid] = demand_for_cpu(stray.pid);
  sys::sleep_for(stray_window);
  for (model::Stray& stray : strays)
    stray.cpus = std::max(0.0, (demand_for_cpu(stray.pid) - before[stray.pid]) / (sys::now() - start));
  std::erase_if(strays,
                [](const auto& stray) { return stray.job.empty() && stray.cpus < 0.3 && stray.resident < 1e9; });
  std::stable_sort(strays.begin(), strays.end(), [](const auto& a, const auto& b) { return a.cpus > b.cpus; });
  strays.resize(std::min(strays.size(), most_strays));
  return strays;
}

}  // namespace hangdog::probe
