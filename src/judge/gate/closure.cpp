#include "judge/gate/closure.hpp"

#include "judge/domain/world.hpp"
#include "judge/gate/idlers.hpp"
#include "judge/gate/plans.hpp"
#include "judge/gate/view.hpp"
#include "judge/gate/waits.hpp"
#include "judge/pacing.hpp"
#include "judge/who.hpp"
#include "model/calls.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Seconds;
using model::Veto;
using model::VetoReason;
using Processes = std::unordered_set<const model::Process*>;

// Bytes a second. MPI moves data faster than this, even where it packs them one by one.
constexpr double slowest_transfer = 10e6;

Veto about(const ThreadView& thread, Veto veto, const WaitGraph& graph) {
  const ThreadView& sleeper = sleeper_behind(thread, graph);
  const size_t children = graph.children_of(*thread.node, sleeper.process->pid).size();
  const bool is_about_time = veto.reason == VetoReason::timer || veto.reason == VetoReason::time_out;
  const bool is_ancestor =
      is_about_time && thread.activity != Activity::in_collective && children > (&sleeper == &thread ? 0 : 1);
  if (is_ancestor) veto.reason = VetoReason::ancestor_timer;
  veto.who = is_ancestor ? who({&sleeper}) : which_thread(thread);
  return veto;
}

// Such a message cannot be lost, and may be copied with nothing to show for it.
bool copies_to_itself(const model::Process& rank) {
  return rank.mpi && std::ranges::any_of(rank.mpi->ops, [&](const model::Operation& op) {
           return domain::is_send(op.kind) && op.peer == rank.mpi->pulse.rank && op.bytes >= model::large_transfer;
         });
}

// The record then holds only some of them. There may be so many that MPI takes long to search them for a match.
bool has_uncounted_requests(const model::Process& rank) {
  constexpr size_t most_on_record = 4096;
  return rank.mpi && rank.mpi->ops.size() >= most_on_record;
}

bool has_a_message_under_way(const PartView& world) {
  uint64_t sent = 0;
  uint64_t received = 0;
  for (const ThreadView* lead : world.leads) {
    if (lead == nullptr || !lead->process->mpi) return true;
    for (const model::Comm& comm : lead->process->mpi->comms) {
      for (const model::PeerTraffic& channel : comm.channels) {
        sent += channel.sent.count;
        received += channel.received.count;
      }
    }
  }
  return sent != received;
}

class Closer {
 public:
  explicit Closer(const Assessment& assessment)
      : assessment_(assessment),
        finding_(assessment.diagnosis.finding),
        graph_(assessment.part->graph),
        follows_(graph_),
        launched_(assessment) {}

  Closure close(const Around* around) && {
    result_.proven = finding_.proven;
    result_.opening = find_opening();
    if (!result_.opening && around != nullptr) result_.opening = plan_around(*assessment_.part, around->script, used_);
    if (!result_.opening && around != nullptr) result_.opening = may_be_left_to_others(*assessment_.part, *around);
    if (!result_.opening && !loops_.empty()) note_loops();
    result_.broken = rests_on_a_loss();
    return std::move(result_);
  }

 private:
  std::optional<Veto> find_opening() {
    // The culprits first, since what may wake them is what the user wants to hear.
    for (const ThreadView* thread : assessment_.diagnosis.blamed) {
      if (thread->activity == Activity::in_mpi || thread->process->identity.part != assessment_.part->key) continue;
      if (auto veto = opening_at(*thread, *assessment_.part)) return veto;
    }
    for (const PartView& part : assessment_.parts) {
      for (const ThreadView* thread : part.threads) {
        if (auto veto = opening_at(*thread, part)) return veto;
      }
    }
    return opening_among_the_stuck();
  }

  std::optional<Veto> opening_at(const ThreadView& thread, const PartView& part) {
    const model::Process& process = *thread.process;
    if (thread.activity == Activity::stopped || thread.activity == Activity::debugged)
      return about(thread, {VetoReason::stopped}, graph_);
    if (thread.activity != Activity::in_mpi && thread.rendezvous() == nullptr && only_launches(process))
      return result_.bystanders.insert(&process).second ? opening_at_launcher(thread) : std::nullopt;
    if (process.monitor && thread.activity != Activity::on_gpu) {
      loops_.push_back(&thread);
      return std::nullopt;
    }
    if (auto veto = time_out_of(thread, follows_, used_)) return veto;
    auto veto = opening_at_worker(thread, part);
    return veto ? std::optional(about(thread, std::move(*veto), graph_)) : std::nullopt;
  }

  std::optional<Veto> opening_at_launcher(const ThreadView& launcher) {
    auto veto = busy_launcher(*launcher.process);
    if (const Seconds delay = launcher.process->launch->delay; delay > Seconds(0)) {
      const Seconds left = delay + between_tasks - assessment_.part->pace.standstill();
      result_.still_to_watch = std::max(result_.still_to_watch, left);
    }
    if (!veto && is_between_two_tasks(launcher)) veto = {VetoReason::woke};
    if (!veto && !launched_.is_in_view(launcher, used_)) veto = {VetoReason::unknown_wait, {}, {"its-launch"}};
    if (veto) {
      veto->who = who({&launcher});
      return veto;
    }
    used_.insert(Exemption::idle_launcher);
    veto = plan_of_launcher(launcher, follows_, used_);
    if (!veto) veto = inherited_alarm(launcher);
    return veto ? veto : time_of_grace(launcher, assessment_, follows_, used_);
  }

  // An alarm outlasts exec, so a script may have set one for a launcher that has no recorder to tell of it.
  std::optional<Veto> inherited_alarm(const ThreadView& launcher) {
    const ThreadView* parent = graph_.parent_of(launcher);
    if (parent == nullptr || only_launches(*parent->process)) return std::nullopt;
    // A container that has inherited one is not given the recorder, so what runs inside vetoes.
    if (model::runs_a_container(launcher.process->program)) return std::nullopt;
    auto veto = unread_alarm(launcher, follows_, assessment_.part->evidence.rules, used_);
    return veto ? std::optional(about(launcher, std::move(*veto), graph_)) : std::nullopt;
  }

  std::optional<Veto> opening_at_worker(const ThreadView& thread, const PartView& part) {
    const model::Process& process = *thread.process;
    if (std::exchange(last_process_, &process) != &process) {
      if (auto veto = opening_in(process, *thread.node, part)) return veto;
      if (auto veto = inherited_cpu_limit(thread, part, follows_, used_)) return veto;
      if (auto veto = failure_detector_of(process)) return veto;
      if (auto veto = helpers_.busy_in(process, used_)) return veto;
    }
    if (thread.waits_in(model::WaitKind::channel) && thread.stack != nullptr && model::is_idle_server(**thread.stack)) {
      used_.insert(Exemption::idle_fork_server);
      return std::nullopt;
    }
    if (std::ranges::count(assessment_.diagnosis.broken, &thread) > 0) {
      has_a_core_ = true;
      return std::nullopt;
    }
    Reading reading = read_wait(thread, part, used_);
    if (auto* veto = std::get_if<Veto>(&reading)) return std::move(*veto);
    if (thread.activity == Activity::in_mpi || thread.activity == Activity::runtime_idle)
      return opening_at_rank(thread, part);
    waiters_.emplace_back(&thread, std::get<Enders>(std::move(reading)));
    return std::nullopt;
  }

  // Without a proof, a rank in MPI may be at work there, slowly, or be waiting for its launcher.
  std::optional<Veto> opening_at_rank(const ThreadView& thread, const PartView& part) {
    if ((&part == assessment_.part && finding_.proven) || (part.domain.finding && part.domain.finding->proven)) {
      has_a_core_ = true;
      return sign_of_a_transfer(thread, part);
    }
    result_.proven = false;
    if (!model::launcher_has_a_part_in(thread.call)) {
      has_a_core_ = true;
      return sign_of_work_in_mpi(thread, part);
    }
    if (model::kind_of_call(thread.call) == model::CallKind::finalize) {
      // It waits for the other ranks too, and those may be the core.
      in_finalize_ = &thread;
      if (!sign_of_work_in_mpi(thread, part)) return std::nullopt;
    }
    return Veto{VetoReason::outside, {}, {"its-launcher"}};
  }

  // A proof rests on the record, which may have missed a receive. And programs get away with what the standard forbids,
  // such as leaving out a gather to which a rank adds nothing. So whatever the proof says, a large message or
  // collective may be under way. So may a message from a rank in MPI_Finalize, where the last callbacks are not on
  // record.
  std::optional<Veto> sign_of_a_transfer(const ThreadView& thread, const PartView& part) {
    constexpr Seconds long_enough_to_see{2};
    const model::Process& process = *thread.process;
    if (!process.mpi) return std::nullopt;
    for (const model::Operation& op : process.mpi->ops) {
      const bool may_be_large = op.bytes >= model::large_transfer || op.bytes == model::any_value;
      const bool is_awaited = op.waiter == thread.snapshot->tid && !model::moves_no_data(thread.call);
      const bool may_be_under_way =
          domain::is_send(op.kind) ||
          (is_awaited && (op.kind == model::OperationKind::collective ||
                          (op.kind == model::OperationKind::receive && finding_.cause == model::Cause::rank_exited)));
      if (!may_be_under_way || !may_be_large) continue;
      if (part.evidence.rules.brief_watch)
        return model::only_if(process.data_still_for == Seconds(0), Veto{VetoReason::working});
      const Seconds to_see = std::min(patience_for(part.evidence.rules, part.pace), long_enough_to_see);
      result_.still_to_watch =
          std::max({result_.still_to_watch, to_see - process.data_still_for.value_or(Seconds(0)),
                    Seconds(static_cast<double>(op.bytes) / slowest_transfer) - part.pace.stillness});
    }
    return std::nullopt;
  }

  std::optional<Veto> sign_of_work_in_mpi(const ThreadView& thread, const PartView& part) {
    const model::Rules& rules = part.evidence.rules;
    const Seconds patience = patience_for(rules, part.pace);
    // On an overloaded node, ranks whose calls match may just not have had the CPU to finish them.
    constexpr Seconds ample_for_a_call{0.5};
    const Seconds cpu_to_finish = std::min(patience / 4, ample_for_a_call);
    const bool calls_may_match = finding_.cause == model::Cause::network || finding_.cause == model::Cause::unknown;
    const Seconds cpu_had = part.pace.stillness * thread.snapshot->cpu;
    if (thread.snapshot->state == model::RunState::running &&
        (calls_may_match ? cpu_had < cpu_to_finish : thread.snapshot->cpu == 0))
      return Veto{VetoReason::working};
    if (thread.activity == Activity::runtime_idle) return std::nullopt;
    const model::Process& process = *thread.process;
    if (calls_may_match && copies_to_itself(process)) return Veto{VetoReason::working};
    if (has_uncounted_requests(process) && tallied_worlds_.insert(&part).second && has_a_message_under_way(part))
      return Veto{VetoReason::unread};
    if (!process.data_still_for) return Veto{VetoReason::unread};
    if (*process.data_still_for == Seconds(0)) return Veto{VetoReason::working};
    if (rules.brief_watch) return std::nullopt;
    // Data that equal what they replace change no page, and need not pass through a queue.
    const auto bytes = static_cast<double>(model::bytes_to_send(*process.mpi, process.resident));
    result_.still_to_watch = std::max({result_.still_to_watch, patience / 10 - *process.data_still_for,
                                       Seconds(bytes / slowest_transfer) - part.pace.stillness});
    return std::nullopt;
  }

  const model::Process* process_near(const ThreadView& thread, model::Pid pid) const {
    return graph_.threads_of(*thread.node, pid)[0].process;
  }

  // Unless there is a proof, it may be waiting for just what that handler does.
  bool may_wait_for_a_handler(const Enders& enders) const {
    return enders.with_a_handler != nullptr && !finding_.proven;
  }

  // A launcher, a loop or a signal handler is not stuck, so neither need be whatever waits for one.
  Processes those_that_wait_for_the_exempt(Processes released) const {
    Processes found = result_.bystanders;
    for (const ThreadView* loop : loops_) found.insert(loop->process);
    found.merge(released);
    return with_those_that_wait_for(std::move(found));
  }

  Processes those_that_a_handler_may_release() const {
    Processes found;
    for (const auto& [thread, enders] : waiters_) {
      if (may_wait_for_a_handler(enders)) found.insert(thread->process);
    }
    return with_those_that_wait_for(std::move(found));
  }

  // Whether the job could go on without it once those are released, as it would without an idle helper.
  bool may_be_left_behind(const ThreadView& thread, const Processes& released) const {
    if (released.empty()) return false;
    const ThreadView* child = &thread;
    while (const ThreadView* parent = graph_.parent_of(*child)) {
      if (released.contains(parent->process))
        return child->process->background || !model::runs_a_shell(*parent->process->command);
      child = parent;
    }
    return std::ranges::any_of(waiters_, [&](const auto& waiter) {
      return released.contains(waiter.first->process) && graph_.parent_of(*waiter.first) == nullptr;
    });
  }

  // However indirectly.
  Processes with_those_that_wait_for(Processes found) const {
    for (size_t before = 0; std::exchange(before, found.size()) != found.size();) {
      for (const auto& [thread, enders] : waiters_) {
        const auto is_found = [&, near = thread](model::Pid pid) { return found.contains(process_near(*near, pid)); };
        if (std::ranges::any_of(enders.pids, is_found)) found.insert(thread->process);
      }
    }
    return found;
  }

  std::optional<Veto> opening_among_the_stuck() {
    const Processes released = those_that_a_handler_may_release();
    const Processes no_core = those_that_wait_for_the_exempt(released);
    for (const auto& [thread, enders] : waiters_) {
      if (no_core.contains(thread->process) && !loops_.empty()) continue;
      if (thread->activity == Activity::waiting && !thread->snapshot->settled && !waits_for_the_gil(*thread))
        return about(*thread, {VetoReason::woke}, graph_);
      has_a_core_ = has_a_core_ || (!enders.by_exiting && !no_core.contains(thread->process) &&
                                    !may_be_left_behind(*thread, released));
    }
    if (!has_a_core_) return why_there_is_no_core();
    for (const auto& waiter : waiters_) {
      if (auto veto = unread_alarm(*waiter.first, follows_, assessment_.part->evidence.rules, used_))
        return about(*waiter.first, *veto, graph_);
    }
    return std::nullopt;
  }

  Veto why_there_is_no_core() const {
    if (in_finalize_ != nullptr) return about(*in_finalize_, {VetoReason::outside, {}, {"its-launcher"}}, graph_);
    if (!loops_.empty()) return {VetoReason::timer, who({&sleeper_behind(*loops_[0], graph_)})};
    for (const auto& [thread, enders] : waiters_) {
      if (may_wait_for_a_handler(enders))
        return about(*enders.with_a_handler, veto_by_handler(*enders.with_a_handler->process), graph_);
    }
    return {VetoReason::unknown_wait};
  }

  void note_loops() {
    Processes loops;
    for (const ThreadView* loop : loops_) loops.insert(loop->process);
    // From the inside out: a loop may stand in a pipeline, and that in a subshell.
    for (size_t before = 0; std::exchange(before, loops.size()) != loops.size();) {
      for (const auto& [thread, enders] : waiters_) {
        const auto is_a_loop = [&, near = thread](model::Pid pid) { return loops.contains(process_near(*near, pid)); };
        if (!enders.by_exiting || std::ranges::none_of(enders.pids, is_a_loop)) continue;
        loops.insert(thread->process);
        result_.loop_may_be_awaited |= graph_.parent_of(*thread) == nullptr;
      }
    }
    result_.loop_may_be_awaited &= !result_.proven;
    result_.loop = veto_by_loop(*loops_[0], graph_, result_.loop_may_be_awaited);
  }

  bool rests_on_a_loss() const {
    using enum model::Cause;
    const model::Cause cause = finding_.cause;
    return !finding_.proven && (cause == node_lost || cause == gpu || cause == network || cause == rank_exited);
  }

  const Assessment& assessment_;
  const model::Finding& finding_;
  const WaitGraph& graph_;
  WhatFollows follows_;
  const Launched launched_;
  HelperThreads helpers_;
  Closure result_;
  Exemptions& used_ = result_.exemptions;
  const model::Process* last_process_ = nullptr;
  std::unordered_set<const PartView*> tallied_worlds_;
  // Some thread that does the job's work waits in a cycle, for what nobody can end, or for a broken part.
  bool has_a_core_ = false;
  const ThreadView* in_finalize_ = nullptr;
  std::vector<std::pair<const ThreadView*, Enders>> waiters_;  // all but ranks in MPI
  Threads loops_;                                              // monitors, with their passing children
};

}  // namespace

Closure close(const Assessment& assessment, const Around* around) { return Closer(assessment).close(around); }

}  // namespace hangdog::judge::gate
