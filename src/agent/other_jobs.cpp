#include "agent/other_jobs.hpp"
#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace hangdog::agent {

OtherJobs::OtherJobs(const std::map<std::string, std::string>& own_ids) {
  for (const auto& [name, value] : own_ids) {
    // The components of a heterogeneous job have ids of their own, and are one job.
    if (const std::string_view variable = scheduler::job_id_variable(name); !variable.empty())
      own_ids_.emplace(variable, value);
  }
}

bool OtherJobs::claims(model::Pid pid, const probe::Stat& stat, const probe::Variables& variables) {
  bool names_ours = false;
  bool names_another = false;
  for (const auto& [name, value] : variables) {
    if (value.empty() || name.empty() || scheduler::job_id_variable(name) != name) continue;
    (own_ids_.contains({name, value}) ? names_ours : names_another) = true;
  }
  // One that has dropped the variables is known by its parent, or as an orphan by its session.
  const auto shares_its_session = [&](const auto& entry) { return entry.second == stat.session; };
  const bool claimed = names_another || sessions_.contains(stat.parent) ||
                       (!names_ours && std::ranges::any_of(sessions_, shares_its_session));
  if (claimed) sessions_[pid] = stat.session;
  return claimed;
}

void OtherJobs::forget_all_but(const std::vector<model::Pid>& pids) {
  std::erase_if(sessions_, [&](const auto& entry) { return !std::ranges::binary_search(pids, entry.first); });
}

}  // namespace hangdog::agent
