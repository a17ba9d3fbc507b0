#include "agent/members.hpp"

#include <algorithm>
#include "agent/gnu_parallel.hpp"

#include "agent/torch_ranks.hpp"
#include "model/launchers.hpp"
#include "sys/birthmark.hpp"
#include "sys/pidfd.hpp"

namespace hangdog::agent {
namespace {

using model::Pid;
using model::Seconds;

// A child that is going to exec has done so by then.
constexpr Seconds fork_to_exec{0.05};

// A process that sshd or slurmstepd has forked gets the job's variables only with its exec, or a few execs later.
constexpr Seconds youth{5};
constexpr Seconds read_limit{1};

bool is_a_helper(const Newcomer& process) { return process.variables.contains("HANGDOG_HELPER"); }

// Some launchers pass on only variables with a prefix of their own.
bool has_the_mark(const Newcomer& process, const std::string& mark) {
  return !mark.empty() && std::ranges::any_of(process.variables, [&](const auto& variable) {
    return variable.first.ends_with("HANGDOG_MARK") && variable.second == mark;
  });
}

// A wrapper script often has the name of the program that it becomes.
bool has_executed(const probe::Stat& now, const probe::Stat& before) {
  const bool has_new_arguments = now.arguments_at != 0 && now.arguments_at != before.arguments_at;
  return now.name != before.name || now.forked != before.forked || has_new_arguments;
}

bool is_as_it_was(const probe::Stat& now, const probe::Stat& before) {
  return now.started == before.started && now.parent == before.parent && !has_executed(now, before);
}

}  // namespace

Members::Members(link::Watch watch, std::string host) : watch_(std::move(watch)), host_(std::move(host)) {
  if (host_ != watch_.root_host) watch_.root = watch_.supervisor = 0;
}

void Members::discover(bool thorough) {
  const auto newest = probe::newest_pid();
  if (thorough || !newest || newest != newest_pid_) {
    newest_pid_ = newest;
    const std::vector<Pid> pids = probe::list_processes();
    std::erase_if(strangers_, [&](const auto& entry) {
      return (thorough && probe::is_ours(entry.first)) || !std::binary_search(pids.begin(), pids.end(), entry.first);
    });
    std::erase_if(unmarked_, [&](const auto& entry) {
      return thorough || !std::binary_search(pids.begin(), pids.end(), entry.first);
    });
    for (const Pid pid : pids) consider(pid);
    other_jobs_.forget_all_but(pids);
  }
  std::vector<Pid> young;
  const sys::Instant now = sys::now();
  for (const auto& [pid, until] : strangers_) {
    if (now < until) young.push_back(pid);
  }
  for (const Pid pid : young) strangers_.erase(pid);
  for (const Pid pid : young) consider(pid);
  searched_ = true;
}

// A watchdog may keep forking and leaving, so that each of its processes is gone before a long search gets to it.
bool Members::catch_up() {
  constexpr int most_passes = 16;
  for (int pass = 0; pass < most_passes; ++pass) {
    bool missed_one = false;
    for (const Pid pid : probe::list_processes()) {
      if (strangers_.contains(pid) || consider(pid)) continue;
      const auto stat = probe::read_stat(pid);
      missed_one |= !stat || stat->ended();
    }
    if (!missed_one) return true;
  }
  return false;
}

// Whether it is a member now.
bool Members::consider(Pid pid) {
  if (members_.contains(pid)) return true;
  if (strangers_.contains(pid)) return false;
  strangers_[pid] = {};
  const auto stat = probe::read_stat(pid);
  if (!stat || stat->ended() || stat->of_the_kernel || pid == getpid() || pid == watch_.supervisor) return false;
  // Parents first, since pids wrap around.
  // One that was met before its exec may have become the job's since, and this child must be in its task.
  if (const auto parent = strangers_.find(stat->parent);
      parent != strangers_.end() && stat->age() < youth && parent->second > sys::now() - stat->age())
    strangers_.erase(parent);
  const bool descends = stat->parent > 0 && consider(stat->parent);
  strangers_[pid] = sys::now() + youth - stat->age();
  if (!descends && pid != watch_.root && !probe::is_ours(pid)) return false;
  // Each reading takes a thread, and so a pid. Where pids come round quickly, a late signal may hit another job.
  if (const auto read = unmarked_.find(pid); !descends && read != unmarked_.end() && is_as_it_was(*stat, read->second))
    return false;
  const auto process = read_newcomer(pid, *stat);
  if (!process) return false;
  if (!belongs(*process, *stat)) {
    if (!process->variables.empty() && !has_the_mark(*process, watch_.mark)) unmarked_[pid] = *stat;
    return false;
  }
  strangers_.erase(pid);
  Member& member = members_[pid];
  member.pid = pid;
  member.stat = *stat;
  member.older_than_the_watch = !searched_;
  // Until the next pulse has judged it.
  member.is_monitor = descends && members_.at(stat->parent).is_monitor;
  adopt(member, *process);
  return true;
}

Member* Members::find(const model::ProcessRef& process) {
  const auto found = members_.find(process.pid);
  return found != members_.end() && found->second.ref() == process ? &found->second : nullptr;
}

// An orphan has the birthmark. The supervisor stands in the command's place, so its children count too: they are those
// of a shell that ran it by exec.
bool Members::comes_from_the_command(Pid pid, const probe::Stat& stat) const {
  if (watch_.supervisor == 0 || watch_.mark.empty()) return false;
  return stat.parent == watch_.supervisor || sys::has_birthmark(pid, watch_.mark);
}

bool Members::belongs(const Newcomer& process, const probe::Stat& stat) {
  const auto is = [&](std::string_view name, const std::string& wanted) {
    const auto found = process.variables.find(name);
    return !wanted.empty() && found != process.variables.end() && found->second == wanted;
  };
  if (process.pid == watch_.root) return true;
  if (is_a_helper(process) || (stat.parent == watch_.supervisor && stat.name == "hangdog")) return false;
  if (members_.contains(stat.parent) || is(watch_.job_variable, watch_.job_id)) return true;
  if (comes_from_the_command(process.pid, stat)) return true;
  return has_the_mark(process, watch_.mark) && !other_jobs_.claims(process.pid, stat, process.variables);
}

// A container's runtime sheds its variables, so if we have met it late, only its command can tell which rank it is.
Pid Members::launcher_behind(Pid parent) const {
  const auto member = members_.find(parent);
  if (member != members_.end()) {
    const Member& above = member->second;
    const bool says_nothing = above.identity.rank < 0 && above.identity.part.task.empty();
    return says_nothing && model::runs_a_container(above.program) ? launcher_behind(above.stat.parent) : parent;
  }
  const auto stat = probe::read_stat(parent);
  const bool is_a_runtime = stat && (stat->name.starts_with("starter") || model::runs_a_container(stat->name));
  return is_a_runtime ? launcher_behind(stat->parent) : parent;
}

std::optional<Newcomer> Members::read_newcomer(Pid pid, const probe::Stat& stat) {
  Newcomer process{pid, stat.name};
  // We may have met the parent between its fork and its exec.
  if (const auto parent = members_.find(stat.parent); parent != members_.end()) refresh(parent->second);
  process.parent.pid = launcher_behind(stat.parent);
  if (const auto parent = members_.find(process.parent.pid); parent != members_.end()) {
    process.parent = {parent->first, parent->second.stat.name, *parent->second.command, parent->second.identity};
  }
  return sys::within(read_limit,
                     [process]() mutable {
                       process.command = probe::read_command(process.pid);
                       process.variables = probe::read_variables(process.pid);
                       if (!process.parent.identity) {
                         process.parent.name = probe::read_stat(process.parent.pid).value_or(probe::Stat{}).name;
                         process.parent.command = probe::read_command(process.parent.pid);
                       }
                       return process;
                     })
      .value_or(process);
}

// The parentheses and pipelines of a task's line. /proc shows them with the variables that their shell began with.
void Members::take_in_subshells(const Member& member) {
  for (auto above = members_.find(member.stat.parent);
       above != members_.end() && above->second.stat.forked && is_launchers_shell(above->second);
       above = members_.find(above->second.stat.parent))
    above->second.identity.part.task = member.identity.part.task;
}

// Its processes are then judged with the rest of the job.
void Members::dissolve(const std::string& task) {
  if (!task.starts_with("workflow:")) return;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `task` may be one of those that are cleared
  const std::string key = task;
  for (auto& [pid, member] : members_) {
    if (member.identity.part.task != key) continue;
    member.identity.part.task.clear();
    member.has_left_its_task = true;
  }
}

// Null for any other process.
std::shared_ptr<const model::ParallelOptions> Members::options_of_parallel(Pid pid) const {
  const auto member = members_.find(pid);
  return member == members_.end() ? nullptr : member->second.parallel;
}

// Again after each exec. It keeps what it was: an orphan's new parent says nothing about it.
void Members::adopt(Member& member, const Newcomer& process) {
  auto [identity, task] = identify(process, watch_, host_);
  if (member.has_left_its_task) {
    identity.part.task.clear();
    task.reset();
  }
  member.awaits_its_command = false;
  member.program = program_name(process.name, process.command);
  member.command = process.command;
  member.met_in_mid_exec = process.command.empty() || process.variables.empty();
  recorders_.check_preload(member, process);
  member.parallel = member.stat.forked ? options_of_parallel(member.stat.parent) : nullptr;
  if (!member.parallel && model::launcher_named(member.program) == &model::launcher_of(model::Farm::parallel))
    member.parallel = std::make_shared<model::ParallelOptions>(read_options_of_parallel(process, member.stat.age()));
  if (!member.identity.part.task.empty() && (!task || member.heads_task != model::Farm::launcher)) {
    identity.part.task = member.identity.part.task;
  }
  const bool starts_torch_ranks = model::starts_torch_ranks(member.program, process.command);
  if (member.identity.rank >= 0) {
    member.identity.launcher = identity.launcher;
    if (starts_torch_ranks) give_up_rank(member, members_);
    return;
  }
  if (!member.former_world.empty() && !identity.part.world.starts_with("torch:")) return;
  member.identity = identity;
  if (starts_torch_ranks) give_up_rank(member, members_);
  member.heads_rank = member.identity.rank >= 0 && (!process.parent.identity || process.parent.identity->rank < 0);
  if (member.heads_rank && !member.exit_notice) member.exit_notice = sys::open_pidfd(member.pid);
  if (task && task->farm == model::Farm::launcher) take_in_subshells(member);
  // Nothing would tell which task the processes belong to that a daemon starts for it.
  if (model::starts_steps(member.program) || (watch_.spans_nodes && model::starts_remotely(member.program)))
    dissolve(member.identity.part.task);
  if (!task || member.heads_task || member.has_left_its_task) return;
  // Before its exec, a task still has its launcher's command, and during it none. A shell's child may never exec.
  const bool before_exec =
      member.stat.forked && (task->farm == model::Farm::xargs || member.stat.age() <= fork_to_exec);
  member.awaits_its_command = (before_exec || process.command.empty()) && member.stat.age() < youth;
  if (!member.awaits_its_command) announce(member, std::move(*task), process);
}

void Members::announce(Member& member, model::Task task, const Newcomer& process) {
  member.heads_task = task.farm;
  if (const auto options = options_of_parallel(process.parent.pid)) task.tries = options->tries;
  auto whole = task_reader_.read(std::move(task), process);
  if (!whole) return dissolve(member.identity.part.task);
  member.is_retried = whole->tries > 1;
  new_tasks_.emplace_back(member.identity.part.task, std::move(*whole));
}

bool Members::refresh(Member& member) {
  if (ended_.contains(member.pid)) return false;
  auto stat = probe::read_stat(member.pid);
  if (stat && stat->started != member.stat.started) stat.reset();
  if (!stat || stat->ended()) {
    ended_.insert(member.pid);
    departures_.add(member, stat);
    return false;
  }
  const bool is_a_new_program = has_executed(*stat, member.stat);
  member.stat = *stat;
  if (is_a_new_program || member.awaits_its_command || (member.met_in_mid_exec && stat->age() < youth)) {
    const auto process = read_newcomer(member.pid, *stat);
    // In the middle of its exec it showed no variables, and passed for one of the job's.
    if (process && is_a_helper(*process) && !is_root(member)) {
      ended_.insert(member.pid);
      return false;
    }
    if (process) adopt(member, *process);
  }
  return true;
}

void Members::refresh_all() {
  for (auto& entry : members_) refresh(entry.second);
  sweep();
}

void Members::sweep() {
  if (ended_.empty()) return;
  for (const Pid pid : ended_) {
    // What a workflow's task leaves running, such as a server, is there for the later ones.
    if (const Member& member = members_.at(pid); member.heads_task && !member.is_being_ended)
      dissolve(member.identity.part.task);
    members_.erase(pid);
    task_reader_.forget(pid);
  }
  ended_.clear();
  departures_.prune(members_);
}

void Members::add_descriptors(std::vector<pollfd>& descriptors) const {
  descriptors.push_back({recorders_.door(), POLLIN, 0});
  for (const auto& entry : members_) {
    if (entry.second.exit_notice) descriptors.push_back({entry.second.exit_notice.get(), POLLIN, 0});
  }
}

void Members::handle_events() {
  for (const Pid pid : recorders_.take_callers()) {
    strangers_.erase(pid);
    if (consider(pid) && refresh(members_[pid])) find_recorder(members_[pid]);
  }
  for (auto& entry : members_) {
    pollfd notice{entry.second.exit_notice.get(), POLLIN, 0};
    if (notice.fd >= 0 && poll(&notice, 1, 0) > 0 && refresh(entry.second)) entry.second.exit_notice = sys::Fd();
  }
  sweep();
}

link::Roster Members::roster() const {
  std::map<std::string, std::vector<model::Rank>> ranks;
  for (const auto& entry : members_) {
    const model::Identity& identity = entry.second.identity;
    if (identity.rank >= 0) ranks[identity.part.world].push_back(identity.rank);
  }
  link::Roster roster;
  for (auto& [world, list] : ranks) roster.ranks.emplace_back(world, model::RankSet::of(std::move(list)));
  return roster;
}

void Members::take_news(model::Pulse& pulse) {
  pulse.new_tasks = std::exchange(new_tasks_, {});
  pulse.deaths = departures_.take_deaths();
  recorders_.take_news(pulse);
}

}  // namespace hangdog::agent
