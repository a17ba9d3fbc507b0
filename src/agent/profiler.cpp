#include "agent/profiler.hpp"

#include <algorithm>
#include <numeric>

#include "model/text.hpp"
#include "probe/cgroup.hpp"
#include "probe/speed.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// A driver measures a GPU's use over about as long.
constexpr model::Seconds between_gpu_readings{0.5};
// Enough to tell a processor that runs at a fraction of its speed.
constexpr model::Seconds time_for_the_speed_trial{0.01};
constexpr size_t most_profiled = 512;
// Of a CPU.
constexpr double least_busy = 0.1;

uint64_t count_refaults() {
  const std::string counters = sys::read_file("/proc/vmstat").value_or("");
  uint64_t sum = 0;
  for (const char* name : {"workingset_refault ", "workingset_refault_file ", "pswpin "})
    sum += probe::number_in(counters, name).value_or(0);
  return sum;
}

}  // namespace

Profiler::Profiler(std::shared_ptr<probe::StackReader> stacks)
    : sampling_(std::move(stacks)), refaults_at_start_(count_refaults()) {
  for (const model::Pid pid : probe::list_processes())
    cpu_at_start_[pid] = probe::read_cpu_time(pid).value_or(model::Seconds());
}

Profiler::Accounts Profiler::accounts_of(model::Pid pid) {
  const probe::Stat stat = probe::read_stat(pid).value_or(probe::Stat{});
  Accounts accounts{sys::now(), {}, stat.major_faults, stat.cpu};
  for (const model::Pid tid : probe::list_threads(pid)) {
    if (const auto schedule = probe::read_schedule(pid, tid)) accounts.threads[tid] = *schedule;
  }
  const auto [cgroup, is_new] = throttlings_.try_emplace(sys::read_file(probe::proc_path(pid, "cgroup")).value_or(""));
  if (is_new) cgroup->second = probe::read_cgroup(cgroup->first).times_throttled.value_or(0);
  accounts.times_throttled = cgroup->second;
  return accounts;
}

void Profiler::follow(Members& members) {
  throttlings_.clear();
  std::erase_if(at_start_, [&](const auto& entry) {
    const Member* member = members.find(entry.first);
    const bool is_over = member == nullptr || member->identity.launcher;
    if (is_over) sampling_.remove(entry.first.pid);
    return is_over;
  });
  for (const auto& [pid, member] : members.all()) {
    const bool is_known = at_start_.contains(member.ref());
    if (!is_known && (member.identity.launcher || at_start_.size() >= most_profiled)) continue;
    if (!is_known) at_start_[member.ref()] = accounts_of(pid);
    sampling_.add(pid, member.recorder);
  }
  try_cores(members);
}

// Those of a few ranks each time.
void Profiler::try_cores(Members& members) {
  constexpr int trials_at_a_time = 4;
  auto& all = members.all();
  int left = trials_at_a_time;
  for (size_t seen = 0; seen < all.size() && left > 0; ++seen) {
    const auto next = all.upper_bound(last_tried_);
    const Member& member = (next == all.end() ? all.begin() : next)->second;
    last_tried_ = member.pid;
    const auto stat = member.identity.rank < 0 ? std::nullopt : probe::read_stat(member.pid);
    if (!stat || stat->state != 'R') continue;
    const auto speed = probe::measure_core(stat->last_cpu);
    if (!speed) return;
    core_speeds_[member.pid].push_back(*speed);
    --left;
  }
}

void Profiler::add(const std::vector<model::Gpu>& gpus) {
  next_gpu_reading_ = sys::now() + between_gpu_readings;
  for (const model::Gpu& gpu : gpus) {
    if (!gpu.use) continue;
    model::GpuLoad& load = gpus_[gpu.index];
    ++load.readings;
    load.use += static_cast<float>(*gpu.use) / 100;
    load.slowed_down += gpu.slowed_down.value_or(false) ? 1 : 0;
    load.too_hot |= gpu.too_hot;
  }
}

void Profiler::add_accounts(model::Pid pid, const Accounts& start, const Accounts& end, model::Profile& profile) {
  profile.length = end.read - start.read;
  profile.major_faults = static_cast<float>(
      static_cast<double>(end.major_faults - std::min(end.major_faults, start.major_faults)) / profile.length.count());
  profile.throttled = end.times_throttled > start.times_throttled;
  for (const auto& [tid, now] : end.threads) {
    const probe::Schedule then = start.threads.contains(tid) ? start.threads.at(tid) : probe::Schedule{};
    const auto used = static_cast<float>((now.ran - then.ran) / profile.length);
    const auto wanted = used + static_cast<float>((now.kept_waiting - then.kept_waiting) / profile.length);
    profile.cpus_used += used;
    profile.cpus_wanted += wanted;
    if (tid == pid) profile.main_ready = wanted;
    if (wanted < least_busy) continue;
    ++profile.busy_threads;
    profile.allowed_cpus.add(probe::allowed_cpus_of(tid));
  }
  // Commands and threads that came and went. One that began long before brings all its time with it.
  const float unsampled =
      std::min(static_cast<float>((end.cpu - start.cpu) / profile.length) - profile.cpus_used, 1.0F);
  if (unsampled < least_busy) return;
  profile.cpus_used += unsampled;
  profile.cpus_wanted += unsampled;
}

std::vector<model::Rival> Profiler::find_rivals(Members& members) const {
  constexpr size_t most_rivals = 16;
  std::vector<model::Rival> rivals;
  for (const model::Pid pid : probe::list_processes()) {
    if (members.all().contains(pid) || pid == getpid()) continue;
    const model::Seconds before = cpu_at_start_.contains(pid) ? cpu_at_start_.at(pid) : model::Seconds();
    const double used = (probe::read_cpu_time(pid).value_or(before) - before) / (sys::now() - began_);
    const auto stat = used < least_busy ? std::nullopt : probe::read_stat(pid);
    if (stat) rivals.push_back({pid, stat->name, static_cast<float>(used), probe::allowed_cpus_of(pid)});
  }
  std::ranges::sort(rivals, std::greater(), &model::Rival::cpus_used);
  rivals.resize(std::min(rivals.size(), most_rivals));
  return rivals;
}

Profiler::Result Profiler::finish(Members& members) {
  follow(members);
  Result result{.processes = sampling_.finish()};
  throttlings_.clear();
  for (const auto& [process, start] : at_start_)
    add_accounts(process.pid, start, accounts_of(process.pid), result.processes[process.pid]);
  for (const auto& [pid, speeds] : core_speeds_) {
    if (const auto profile = result.processes.find(pid); profile != result.processes.end())
      profile->second.core_speed =
          static_cast<float>(std::reduce(speeds.begin(), speeds.end()) / static_cast<double>(speeds.size()));
  }
  result.node.refaults =
      static_cast<float>(static_cast<double>(count_refaults() - refaults_at_start_) / (sys::now() - began_).count());
  result.node.rivals = find_rivals(members);
  result.node.gpus.reserve(gpus_.size());
  for (const auto& [index, sums] : gpus_) {
    const auto readings = static_cast<float>(sums.readings);
    result.node.gpus.push_back({index, sums.readings, sums.use / readings, sums.slowed_down / readings, sums.too_hot});
  }
  result.node.speed = probe::measure_arithmetic(time_for_the_speed_trial);
  return result;
}

void Profiler::Result::move_into(model::Node& snapshot) {
  snapshot.profile = std::move(node);
  for (model::Process& process : snapshot.processes) {
    if (auto profile = processes.extract(process.pid)) process.profile = std::move(profile.mapped());
  }
}

}  // namespace hangdog::agent
