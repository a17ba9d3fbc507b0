#include "judge/speed/workers.hpp"

#include <cmath>
#include <map>
#include <set>
#include <unordered_set>

#include "model/host_list.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::speed {
namespace {

using model::Occupation;

constexpr int fewest_rounds = 12;
constexpr int fewest_stacks = 6;

bool is_sampled(const model::Process& process) { return process.profile && process.profile->rounds >= fewest_rounds; }

Use use_in(Occupation occupation, const model::Profile& profile) {
  switch (occupation) {
    case Occupation::running:
      return Use::computing;
    case Occupation::in_mpi:
      return Use::waiting;
    case Occupation::on_files:
      return Use::files;
    case Occupation::paging:
      return profile.major_faults > 0 ? Use::paging : Use::asleep;
    case Occupation::stopped:
      return Use::stopped;
    case Occupation::asleep:
      break;
  }
  return Use::asleep;
}

// MPI may be linked into the program. A library that only has its names is a profiling tool, at work of its own.
bool is_in_mpi(const model::Stack& stack, const std::string& call) {
  return model::has_frame(stack, model::Library::mpi) ||
         std::ranges::any_of(stack.frames, [&](const model::Frame& frame) {
           return !call.empty() && frame.place.function.ends_with(call) && !model::contains(frame.module.path, ".so");
         });
}

Spot spot_of(const model::ProfileSample& sample, const model::Process& process) {
  const model::Stack& stack = *sample.stack;
  Spot spot{use_in(sample.occupation, *process.profile), 0, &sample, model::own_frame(stack),
            model::mpi_call_of(stack)};
  if (spot.use != Use::computing && spot.use != Use::asleep) return spot;
  const auto inner = std::ranges::find_if(stack.frames, [](const model::Frame& frame) {
    return frame.python || model::library_of(frame) != model::Library::system;
  });
  const auto call = model::runtime_call_of(stack);
  if (call) spot.call = call->name;
  // The recorder has counted its time in MPI already.
  if (call || (!process.profile->recorded && is_in_mpi(stack, spot.call))) {
    spot.use = Use::waiting;
  } else if (inner != stack.frames.end() && !inner->python && model::library_of(*inner) == model::Library::gpu) {
    // Under NCCL, it is on its GPU that a rank waits for the others.
    spot.use = process.torch && process.torch->uses_nccl ? Use::waiting : Use::gpu;
  } else if (model::worker_role_of(stack) == model::WorkerRole::awaits_a_batch) {
    spot.use = Use::loader;
  }
  return spot;
}

// While the whole node is paused, or its virtual machine gets no CPU, the sampling stands still too.
void add_lost_time(Worker& worker) {
  constexpr double beyond_chance = 0.3;
  const model::Profile& profile = worker.profile();
  if (!profile.main_ready) return;
  if (profile.seen_ready - *profile.main_ready < beyond_chance) return;
  const double unlost = *profile.main_ready / profile.seen_ready;
  for (double& part : worker.shares) part *= unlost;
  for (Spot& spot : worker.spots) spot.share *= unlost;
  worker[Use::stopped] += 1 - unlost;
}

Worker sampled_time_of(const model::Node& node, const model::Process& process) {
  const model::Profile& profile = *process.profile;
  Worker worker{&node, &process};
  for (const auto& [occupation, share] : profile.shares) {
    const auto count = std::ranges::count(profile.samples, occupation, &model::ProfileSample::occupation);
    if (count == 0) worker[use_in(occupation, profile)] += share;
    for (const model::ProfileSample& sample : profile.samples) {
      if (sample.occupation != occupation) continue;
      Spot& spot = worker.spots.emplace_back(spot_of(sample, process));
      worker[spot.use] += spot.share = share / static_cast<double>(count);
    }
  }
  worker.error =
      0.5 / std::sqrt(std::max(1, profile.recorded ? profile.rounds : std::min(profile.rounds, profile.stacks)));
  return worker;
}

// Time in which its DataLoader's workers wait for files is its own time for that.
void add_loaders(Worker& worker) {
  if (worker[Use::loader] == 0) return;
  Worker loaders;
  double at_work = 0;
  for (const model::Process& child : worker.node->processes) {
    if (child.parent != worker.process->pid || !is_sampled(child)) continue;
    for (const Spot& spot : sampled_time_of(*worker.node, child).spots) {
      if (model::worker_role_of(*spot.sample->stack) != model::WorkerRole::loads_a_batch) continue;
      loaders.spots.push_back(spot);
      at_work += spot.share;
    }
  }
  if (at_work == 0) return;
  std::erase_if(worker.spots, [](const Spot& spot) { return spot.use == Use::loader; });
  const double waited = std::exchange(worker[Use::loader], 0);
  for (Spot& spot : loaders.spots) {
    if (spot.use != Use::files) spot.use = Use::loader;
    worker[spot.use] += spot.share *= waited / at_work;
    worker.spots.push_back(std::move(spot));
  }
}

Worker worker_of(const model::Node& node, const model::Process& process) {
  Worker worker = sampled_time_of(node, process);
  add_loaders(worker);
  add_lost_time(worker);
  // Its other threads may do the work while the main one sleeps.
  const model::Profile& profile = *process.profile;
  const double by_others = std::clamp(profile.cpus_wanted - profile.main_ready.value_or(0), 0.0F, 1.0F);
  const double moved = std::min(worker[Use::asleep], by_others);
  worker[Use::asleep] -= moved;
  worker[Use::computing] += moved;
  return worker;
}

using Function = std::pair<std::string, std::string>;  // with its file

// Frames with no name go by their module.
Function function_at(const Spot& spot) {
  if (spot.own == nullptr) return {};
  return {spot.own->place.function, spot.own->place.function.empty() ? spot.own->module.path : spot.own->place.file};
}

std::map<Function, double> time_by_function(const Workers& workers, std::optional<Use> use) {
  std::map<Function, double> time;
  for (const Worker* worker : workers) {
    for (const Spot& spot : worker->spots) {
      if (use ? spot.use == *use : spot.use != Use::waiting)
        time[function_at(spot)] += spot.share / static_cast<double>(workers.size());
    }
  }
  return time;
}

}  // namespace

double Worker::contention() const {
  constexpr double too_little_to_tell = 0.1;
  return profile().cpus_wanted < too_little_to_tell ? 0 : 1 - profile().cpus_used / profile().cpus_wanted;
}

std::vector<Worker> ranks_of(const PartView& part) {
  std::vector<Worker> workers;
  for (const ThreadView* lead : part.leads) {
    if (lead == nullptr || !is_sampled(*lead->process)) continue;
    const model::Profile& profile = *lead->process->profile;
    if (!profile.recorded && profile.stacks < fewest_stacks) continue;
    workers.emplace_back(worker_of(*lead->node, *lead->process)).rank = lead->rank();
  }
  return workers;
}

std::vector<Worker> busy_processes_of(const model::Evidence& evidence) {
  constexpr double mostly = 0.85;
  std::vector<Worker> busy;
  std::vector<Worker> sleepers;
  for (const model::Node& node : evidence.nodes) {
    std::set<model::Pid> parents;
    for (const model::Process& process : node.processes) parents.insert(process.parent);
    for (const model::Process& process : node.processes) {
      if (!is_sampled(process) || only_launches(process)) continue;
      Worker worker = worker_of(node, process);
      if (worker[Use::asleep] < mostly) {
        busy.push_back(std::move(worker));
      } else if (!parents.contains(process.pid) && !process.monitor) {
        sleepers.push_back(std::move(worker));
      }
    }
  }
  return busy.empty() ? sleepers : busy;
}

double mean(const Workers& workers, const std::function<double(const Worker&)>& figure) {
  double sum = 0;
  for (const Worker* worker : workers) sum += figure(*worker);
  return workers.empty() ? 0 : sum / static_cast<double>(workers.size());
}

double mean(const Workers& workers, Use use) {
  return mean(workers, [use](const Worker& worker) { return worker[use]; });
}

Workers those_that(const Workers& workers, const std::function<bool(const Worker&)>& test) {
  Workers found = workers;
  std::erase_if(found, [&](const Worker* worker) { return !test(*worker); });
  return found;
}

Workers all_but(const Workers& workers, const Workers& left_out) {
  const std::unordered_set<const Worker*> known(left_out.begin(), left_out.end());
  return those_that(workers, [&](const Worker& worker) { return !known.contains(&worker); });
}

model::Who who_are(const Workers& workers) {
  constexpr size_t most_programs = 3;
  model::Who who;
  for (const Worker* worker : workers) {
    if (worker->rank >= 0) {
      who.ranks.add(worker->rank);
      continue;
    }
    who.pids.push_back(worker->process->pid);
    if (who.programs.size() < most_programs && std::ranges::count(who.programs, worker->process->program) == 0)
      who.programs.push_back(worker->process->program);
  }
  return who;
}

std::vector<std::string> hosts_of(const Workers& workers) {
  std::set<std::string> hosts;
  for (const Worker* worker : workers) hosts.insert(worker->node->host);
  return model::sorted_hosts({hosts.begin(), hosts.end()});
}

const Spot* telling_spot(const Workers& workers, const Workers& others, std::optional<Use> use) {
  std::map<Function, double> excess = time_by_function(workers, use);
  for (const auto& [function, share] : time_by_function(others, use)) {
    if (excess.contains(function)) excess[function] -= share;
  }
  if (excess.size() > 1) excess.erase(Function());
  if (excess.empty()) return nullptr;
  const Function chosen = std::ranges::max_element(excess, {}, [](const auto& entry) { return entry.second; })->first;
  std::map<std::pair<int32_t, std::string>, double> by_line_and_file;
  const Spot* typical = nullptr;
  double most = -1;
  for (const Worker* worker : workers) {
    for (const Spot& spot : worker->spots) {
      if ((use ? spot.use != *use : spot.use == Use::waiting) || function_at(spot) != chosen) continue;
      const double share = by_line_and_file[{spot.own == nullptr ? 0 : spot.own->place.line, spot.sample->path}] +=
          spot.share;
      if (share > most) std::tie(typical, most) = std::pair(&spot, share);
    }
  }
  return typical;
}

std::optional<model::Place> place_at(const Spot* spot) {
  return spot == nullptr || spot->own == nullptr ? std::nullopt : std::optional(model::place_of(*spot->own));
}

double likeness_of_work(const Workers& some, const Workers& others) {
  const auto shares_of = [](const Workers& workers) {
    std::map<Function, double> time = time_by_function(workers, Use::computing);
    double all = 0;
    for (const auto& entry : time) all += entry.second;
    for (auto& entry : time) entry.second /= std::max(all, 1e-9);
    return time;
  };
  std::map<Function, double> theirs = shares_of(others);
  double common = 0;
  for (const auto& [function, share] : shares_of(some)) common += std::min(share, theirs[function]);
  return common;
}

}  // namespace hangdog::judge::speed
