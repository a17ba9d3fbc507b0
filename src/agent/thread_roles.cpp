#include "agent/thread_roles.hpp"

#include <algorithm>
#include <bit>

#include "model/python_calls.hpp"
#include "model/runtimes.hpp"

namespace hangdog::agent {
namespace {

using model::Chatter;

// It holds up a pulse, once for each thread.
constexpr model::Seconds stack_limit{1};
// More than an interpreter needs to find that its wait has timed out, and to wait again.
constexpr model::Seconds cpu_of_a_wake{0.002};
// Of one CPU. A thread that uses more is at work, whatever it is for.
constexpr double share_of_work = 0.3;

// Nothing if that takes too long, and an empty stack if the thread runs just now.
std::optional<model::Stack> read_stack(model::Pid pid, model::Pid tid, const StackReading& stacks) {
  return sys::within(stack_limit, [=] {
    const auto read = stacks->read(pid, probe::read_memory_map(pid), {{tid}, 0, sys::now() + stack_limit});
    return read.threads.empty() || read.threads[0].samples.empty() ? model::Stack{} : read.threads[0].samples[0];
  });
}

}  // namespace

bool sleeps_for_a_time(const std::optional<probe::CallSite>& site) {
  return site && site->timed && !site->on_descriptors;
}

Chatter ThreadRoles::chatter_of(const Member& member, model::Pid tid, const StackReading& stacks) {
  Role& role = roles_[tid];
  const bool is_main = tid == member.pid;
  if (role.settled) return role.chatter;
  if (is_main && !(model::may_run_an_event_loop(*member.command) &&
                   probe::call_site(member.pid, tid).value_or(probe::CallSite{}).on_descriptors))
    return Chatter::none;
  // A Python thread may come to its loop only later, so it is asked again, ever more rarely.
  if (!std::has_single_bit(++role.times_asked)) return Chatter::none;
  role.chatter = model::chatter_of_thread(probe::read_stat(member.pid, tid).value_or(probe::Stat{}).name);
  const auto stack = role.chatter == Chatter::none ? read_stack(member.pid, tid, stacks) : std::nullopt;
  if (stack && stack->frames.empty()) {
    --role.times_asked;
    return Chatter::none;
  }
  if (stack)
    role.chatter =
        !is_main && model::is_service_thread(*stack, false) ? Chatter::housekeeping : model::chatter_of_thread(*stack);
  role.settled = role.chatter != Chatter::none || (stack && !model::runs_python(*member.command));
  return role.chatter;
}

bool ThreadRoles::retries_a_rendezvous(const Member& member, const StackReading& stacks) {
  if (member.torch || !model::runs_python(*member.command) ||
      !sleeps_for_a_time(probe::call_site(member.pid, member.pid)) || !std::has_single_bit(++naps_))
    return false;
  const auto stack = read_stack(member.pid, member.pid, stacks);
  if (!stack || !model::rendezvous_of({stack->python})) return false;
  naps_ = 0;
  return true;
}

ThreadRoles::Run ThreadRoles::read_run(model::Pid pid, model::Pid tid, model::Seconds span) {
  Role& role = roles_[tid];
  const auto now = probe::read_schedule(pid, tid);
  const auto before = std::exchange(role.schedule, now);
  // A kernel without these counters shows zeros.
  const bool comparable = now && before && now->turns != 0;
  if (comparable && now == before && role.site) return {false};
  const auto site_before = std::exchange(role.site, probe::call_site(pid, tid));
  if (!comparable) return {};
  const model::Seconds ran = now->ran - before->ran;
  const bool waits_on =
      role.site && role.site->timed && role.site->on_futex && role.site == site_before && ran < cpu_of_a_wake;
  return {!waits_on, ran / span};
}

void ThreadRoles::take_baseline(const Member& member) {
  const model::Seconds span = sys::now() - std::exchange(read_at_, sys::now());
  for (const model::Pid tid : probe::list_threads(member.pid)) read_run(member.pid, tid, span);
}

Stir ThreadRoles::stir(const Member& member, const StackReading& stacks) {
  const model::Seconds span = sys::now() - std::exchange(read_at_, sys::now());
  const auto stir_of = [&](model::Pid tid, const Run& run) {
    if (run.cpu_share > share_of_work) return Stir::works;
    if (!run.went_on || chatter_of(member, tid, stacks) != Chatter::none) return Stir::none;
    return tid != member.pid && sleeps_for_a_time(roles_[tid].site) ? Stir::ticks : Stir::works;
  };
  Stir stir = stir_of(member.pid, read_run(member.pid, member.pid, span));
  if (stir == Stir::works || member.stat.threads == 1) return stir;
  const std::vector<model::Pid> tids = probe::list_threads(member.pid);
  keep_only(tids);
  for (const model::Pid tid : tids) {
    if (tid == member.pid) continue;
    const Run run = read_run(member.pid, tid, span);
    if (stir != Stir::works) stir = std::max(stir, stir_of(tid, run));
  }
  return stir;
}

void ThreadRoles::keep_only(const std::vector<model::Pid>& tids) {
  const std::set<model::Pid> living(tids.begin(), tids.end());
  std::erase_if(roles_, [&](const auto& entry) { return !living.contains(entry.first); });
}

}  // namespace hangdog::agent
