#include "agent/monitors.hpp"

#include <csignal>

#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/waits.hpp"

namespace hangdog::agent {
namespace {

using model::Seconds;

// To come round twice is to be there three times.
constexpr size_t visits_needed = 3;
// A program with more sleeps than this is no simple loop.
constexpr size_t most_places = 8;
// Of one CPU. More than this is work, with pauses in it.
constexpr double most_cpu_share = 0.2;
// A round may take this much longer than the longest seen, and then it has left the loop.
constexpr double slack_of_a_round = 1.5;
// Pulses come up to this far apart, so a round may seem as much longer.
constexpr Seconds slack_of_a_pulse{1.5};
// A child that is older is no passing `free` or `nvidia-smi`, and is judged by itself.
constexpr Seconds age_of_a_passing_child{3};

const Member* parent_of(const Member& member, Members& members) {
  const auto parent = members.all().find(member.stat.parent);
  return parent == members.all().end() ? nullptr : &parent->second;
}

bool may_be_a_monitor(const Member& member, Members& members) {
  if (member.identity.launcher || member.recorder || member.heads_rank || member.heads_task) return false;
  const Member* parent = parent_of(member, members);
  // With no parent in the job, it is the command itself, or has been left behind by `(loop &)`.
  if (parent == nullptr) return !members.is_root(member) && runs_in_background(member, members);
  if (parent->identity.launcher) return false;
  if (model::runs_a_shell(*parent->command)) return runs_in_background(member, members);
  // A parent with a handler for it may be waiting for this child's end, whatever call it is in.
  return (parent->stat.caught & model::signal_bit(SIGCHLD)) == 0;
}

// It has no rounds, and only shows what others write.
bool follows_a_file(const Member& member) {
  const auto is_follow = [](const std::string& word) {
    return word.starts_with("--follow") || (word.starts_with("-") && word.find_first_of("fF") != std::string::npos);
  };
  return member.program == "tail" && std::ranges::any_of(*member.command, is_follow);
}

}  // namespace

// Without job control, a shell has such a command ignore SIGINT and SIGQUIT; with it, the command gets a group of its
// own. bash ignores SIGQUIT in any case, and other programs may have put a handler on SIGINT.
bool runs_in_background(const Member& member, Members& members) {
  const auto ignores = [&](int signal) { return (member.stat.ignored & model::signal_bit(signal)) != 0; };
  const Member* parent = parent_of(member, members);
  return ignores(SIGINT) || (ignores(SIGQUIT) && !model::runs_a_shell(*member.command)) ||
         (parent != nullptr && parent->stat.group != member.stat.group);
}

void Monitors::note(const Member& sleeper, uint64_t place, uint64_t visit) {
  Sleeper& known = sleepers_[sleeper.ref()];
  if (known.visits.size() == most_places && !known.visits.contains(place)) known.visits.clear();
  std::deque<Visit>& visits = known.visits[known.place = place];
  if (!visits.empty() && visits.back().id == visit) return;
  visits.push_back({visit, sys::now(), sleeper.stat.cpu});
  if (visits.size() > visits_needed) visits.pop_front();
}

void Monitors::observe(Members& members) {
  std::erase_if(sleepers_, [&](const auto& entry) { return members.find(entry.first) == nullptr; });
  for (const auto& [pid, member] : members.all()) {
    if (member.program == "sleep") {
      const Member* shell = parent_of(member, members);
      if (shell != nullptr && may_be_a_monitor(*shell, members))
        note(*shell, std::hash<std::string>()(model::join(*member.command, " ")), pid);
    } else if (member.stat.state == 'S' && may_be_a_monitor(member, members)) {
      const auto site = probe::call_site(pid, pid);
      const auto schedule = site && site->timed ? probe::read_schedule(pid, pid) : std::nullopt;
      if (schedule) note(member, value_of(site->program_counter) * 31 + value_of(site->stack_pointer), schedule->turns);
    }
  }
}

bool Monitors::is_monitor(const Member& member) const {
  const auto known = sleepers_.find(member.ref());
  if (known == sleepers_.end()) return false;
  const std::deque<Visit>& visits = known->second.visits.at(known->second.place);
  if (visits.size() < visits_needed) return false;
  const Seconds round = std::max(visits[1].began - visits[0].began, visits[2].began - visits[1].began);
  const sys::Instant now = sys::now();
  const Seconds tick_of_cpu_time{0.01};
  return now - visits.back().began < round * slack_of_a_round + slack_of_a_pulse &&
         member.stat.cpu - visits[0].cpu <= (now - visits[0].began) * most_cpu_share + tick_of_cpu_time;
}

bool Monitors::covers(Members& members, const Member& member) const {
  if (follows_a_file(member)) return may_be_a_monitor(member, members);
  if (sleepers_.empty()) return false;
  for (const Member* at = &member; at != nullptr; at = parent_of(*at, members)) {
    if (is_monitor(*at)) return true;
    if (at->program != "sleep" && at->stat.age() > age_of_a_passing_child) return false;
  }
  return false;
}

}  // namespace hangdog::agent
