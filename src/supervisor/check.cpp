#include "supervisor/check.hpp"

#include <algorithm>
#include <set>

#include "judge/checkup.hpp"
#include "model/host_list.hpp"
#include "scheduler/slurm.hpp"
#include "supervisor/fleet.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

std::vector<std::string> folders_to_try() {
  std::vector<std::string> folders;
  const auto add = [&](const std::optional<std::string>& path) {
    if (path && path->starts_with("/") && std::find(folders.begin(), folders.end(), *path) == folders.end())
      folders.push_back(*path);
  };
  add(sys::read_link("/proc/self/cwd"));
  for (const char* name : {"HOME", "SCRATCH", "PSCRATCH", "WORK", "SLURM_SUBMIT_DIR", "PBS_O_WORKDIR"})
    add(sys::variable(name));
  return folders;
}

class Rounds {
 public:
  explicit Rounds(const scheduler::Allocation& allocation)
      : fleet_(allocation, {Seconds(3), Seconds(5)}, children_), request_{0, folders_to_try(), allocation.job_id} {}

  // Until every node has an agent, or it is known why not.
  void gather() {
    serve_until([this] { return !fleet_.is_inquiring(); }, Seconds(60));
  }

  // The answers of those hosts that give one.
  std::vector<model::Health> examine(const std::vector<std::string>& hosts) {
    ++request_.number;
    awaited_.clear();
    for (const auto& host : hosts) {
      if (fleet_.answers(host)) fleet_.send(*awaited_.insert(host).first, request_);
    }
    serve_until([this] { return awaited_.empty(); }, Seconds(25));
    std::sort(answers_.begin(), answers_.end(), [](const auto& a, const auto& b) { return a.host < b.host; });
    return std::exchange(answers_, {});
  }

  const Fleet& fleet() const { return fleet_; }

 private:
  void hear(const std::string& host, link::Message message) {
    // A new agent has taken the place of the one that was asked.
    if (std::holds_alternative<link::Hello>(message) && awaited_.contains(host)) fleet_.send(host, request_);
    auto* examined = std::get_if<link::Examined>(&message);
    if (examined != nullptr && examined->number == request_.number && awaited_.erase(host) > 0)
      answers_.push_back(std::move(examined->health));
  }

  void serve_until(const std::function<bool()>& done, Seconds limit) {
    for (sys::Instant last = sys::now(); limit > Seconds(0) && !done();) {
      std::vector<pollfd> descriptors = fleet_.descriptors();
      poll(descriptors.data(), descriptors.size(), 50);
      // A longer gap means that we were suspended.
      const Seconds elapsed = std::min(sys::now() - std::exchange(last, sys::now()), Seconds(0.3));
      limit -= elapsed;
      children_.collect();
      fleet_.receive([this](const std::string& host, link::Message message) { hear(host, std::move(message)); });
      fleet_.advance(elapsed);
    }
  }

  sys::Children children_;
  Fleet fleet_;
  link::Examine request_;
  std::set<std::string> awaited_;
  std::vector<model::Health> answers_;
};

// A daemon that another running job has started is no leftover.
void spare_running_jobs(const scheduler::Allocation& allocation, std::vector<model::Health>& nodes) {
  const auto has_strays = [](const model::Health& node) { return !node.strays.empty(); };
  if (allocation.kind != scheduler::Kind::slurm || std::none_of(nodes.begin(), nodes.end(), has_strays)) return;
  std::set<std::string> running;
  bool known = true;
  try {
    for (const auto& job : scheduler::own_running_slurm_jobs(Seconds(5))) running.insert(job.id);
  } catch (const std::runtime_error&) {
    known = false;
  }
  for (model::Health& node : nodes)
    std::erase_if(node.strays,
                  [&](const auto& stray) { return known ? running.contains(stray.job) : !stray.job.empty(); });
}

}  // namespace

model::Checkup check_nodes(const std::string& hosts) {
  constexpr int most_rounds = 3;
  const auto allocation = scheduler::find_allocation(sys::own_environment(), hosts, {});
  Rounds rounds(allocation);
  rounds.gather();

  model::Checkup checkup;
  std::vector<std::string> answering = allocation.hosts;
  for (int round = 0; round < most_rounds && (round == 0 || !checkup.problems.empty()); ++round) {
    std::vector<model::Health> nodes = rounds.examine(answering);
    answering.clear();
    for (const model::Health& node : nodes) answering.push_back(node.host);
    spare_running_jobs(allocation, nodes);
    model::Checkup latest = judge::judge_health(std::move(nodes), !allocation.scheduler_name().empty());
    if (round > 0) judge::confirm(latest, checkup);
    checkup = std::move(latest);
  }

  checkup.hosts = model::sorted_hosts(allocation.hosts);
  std::map<std::string, model::Absence> absent;
  for (const model::AbsentNode& node : rounds.fleet().absent()) absent[node.host] = node.absence;
  for (const auto& host : checkup.hosts) {
    if (std::binary_search(answering.begin(), answering.end(), host)) continue;
    if (!absent.contains(host)) {
      checkup.problems.push_back({host, model::Probe::answer, "It stopped answering during the check."});
    } else if (absent[host] == model::Absence::lost) {
      checkup.problems.push_back({host, model::Probe::answer, "It does not answer: nothing can be started there."});
    } else {
      checkup.unchecked.push_back(host);
    }
  }
  return checkup;
}

}  // namespace hangdog::supervisor
