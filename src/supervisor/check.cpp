#include "supervisor/check.hpp"

#include <algorithm>
#include <set>

#include "judge/checkup.hpp"
#include "model/host_list.hpp"
#include "supervisor/loop/event_loop.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// A user waits for the answer, so a node gets less time than under `run`.
constexpr AgentTiming timing_of_a_check{Seconds(3), Seconds(5)};
constexpr Seconds tick_of_a_check{0.05};
// Many silent nodes are inquired into a few at a time.
constexpr Seconds time_to_gather{60};
// An agent gives up on a folder or a GPU driver well within this.
constexpr Seconds time_to_examine{25};
constexpr Seconds queue_limit{5};

std::vector<std::string> folders_to_try() {
  std::vector<std::string> folders;
  const auto add = [&](const std::optional<std::string>& path) {
    if (path && path->starts_with("/") && std::find(folders.begin(), folders.end(), *path) == folders.end())
      folders.push_back(*path);
  };
  add(sys::read_link("/proc/self/cwd"));
  for (const char* name : {"HOME", "SCRATCH", "PSCRATCH", "WORK"}) add(sys::variable(name));
  for (const std::string_view name : scheduler::submit_folder_variables())
    add(sys::variable(std::string(name).c_str()));
  return folders;
}

class Rounds {
 public:
  explicit Rounds(const scheduler::Allocation& allocation)
      : loop_(allocation, timing_of_a_check, children_), request_{0, folders_to_try(), allocation.job_id} {}

  // Until every node has an agent, or it is known why not.
  void gather() {
    serve_until([this] { return !agents_.is_inquiring(); }, time_to_gather);
  }

  // The answers of those hosts that give one.
  std::vector<model::Health> examine(const std::vector<std::string>& hosts) {
    ++request_.number;
    awaited_.clear();
    Actions actions;
    for (const auto& host : hosts) {
      if (agents_.answers(host)) agents_.send(*awaited_.insert(host).first, request_, actions);
    }
    loop_.perform(std::move(actions));
    serve_until([this] { return awaited_.empty(); }, time_to_examine);
    std::sort(answers_.begin(), answers_.end(), [](const auto& a, const auto& b) { return a.host < b.host; });
    return std::exchange(answers_, {});
  }

  const Agents& agents() const { return agents_; }

 private:
  void hear(const std::string& host, link::Message& message, Actions& actions) {
    // A new agent has taken the place of the one that was asked.
    if (std::holds_alternative<link::Hello>(message) && awaited_.contains(host)) agents_.send(host, request_, actions);
    auto* examined = std::get_if<link::Examined>(&message);
    if (examined != nullptr && examined->number == request_.number && awaited_.erase(host) > 0)
      answers_.push_back(std::move(examined->health));
  }

  void serve_until(const std::function<bool()>& done, Seconds limit) {
    const auto step = [&](Event event) {
      Actions actions;
      if (const auto* tick = std::get_if<Tick>(&event)) {
        const Seconds elapsed = counted_time(tick->passed, tick_of_a_check);
        limit -= elapsed;
        agents_.advance(elapsed, actions);
      }
      if (const auto host = agents_.hear(event, actions)) hear(*host, std::get<Received>(event).message, actions);
      return actions;
    };
    loop_.run({step, [&] { return done() || limit <= Seconds(0); }, [] { return tick_of_a_check; }});
  }

  sys::Children children_;
  EventLoop loop_;
  Agents& agents_ = loop_.agents();
  link::Examine request_;
  std::set<std::string> awaited_;
  std::vector<model::Health> answers_;
};

// A daemon that another running job has started is no leftover.
void spare_running_jobs(const scheduler::Allocation& allocation, std::vector<model::Health>& nodes) {
  const auto has_strays = [](const model::Health& node) { return !node.strays.empty(); };
  if (std::none_of(nodes.begin(), nodes.end(), has_strays)) return;
  std::set<std::string> running;
  bool known = true;
  try {
    if (allocation.scheduler != &scheduler::of_the_queue()) return;
    for (const auto& job : allocation.scheduler->running_jobs(geteuid(), queue_limit)) running.insert(job.id);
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
    model::Checkup latest = judge::judge_health(std::move(nodes), !allocation.scheduler->traits.name.empty());
    if (round > 0) judge::confirm(latest, checkup);
    checkup = std::move(latest);
  }

  checkup.hosts = model::sorted_hosts(allocation.hosts);
  std::map<std::string, model::Absence> absent;
  for (const model::AbsentNode& node : rounds.agents().absent()) absent[node.host] = node.absence;
  for (const auto& host : checkup.hosts) {
    if (std::binary_search(answering.begin(), answering.end(), host)) continue;
    if (!absent.contains(host)) {
      checkup.problems.push_back({host, model::Probe::answer, {"stopped-answering"}});
    } else if (absent[host] == model::Absence::lost) {
      checkup.problems.push_back({host, model::Probe::answer, {"refuses-launches"}});
    } else {
      checkup.unchecked.push_back(host);
    }
  }
  return checkup;
}

}  // namespace hangdog::supervisor
