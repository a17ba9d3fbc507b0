#include "judge/gate/closure.hpp"

#include "judge/gate/view.hpp"
#include "judge/gate/waits.hpp"
#include "judge/pacing.hpp"
#include "judge/who.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Seconds;
using model::Veto;
using model::VetoReason;

bool is_about_time(const Veto& veto) { return veto.reason == VetoReason::timer || veto.reason == VetoReason::time_out; }

// A shell sleeps through a child.
const ThreadView& sleeper_behind(const ThreadView& thread, const WaitGraph& graph) {
  const auto parent = graph.threads_of(*thread.node, thread.process->parent);
  return thread.process->program == "sleep" && !parent.empty() ? parent[0] : thread;
}

Veto about(const ThreadView& thread, Veto veto, const WaitGraph& graph) {
  const ThreadView& sleeper = sleeper_behind(thread, graph);
  const size_t children = graph.children_of(*thread.node, sleeper.process->pid).size();
  const bool is_ancestor =
      is_about_time(veto) && thread.activity != Activity::in_collective && children > (&sleeper == &thread ? 0 : 1);
  if (is_ancestor) veto.reason = VetoReason::ancestor_timer;
  veto.who = is_ancestor ? who({&sleeper}) : which_thread(thread);
  return veto;
}

bool has_a_timer(const ThreadView& thread, const WaitGraph& graph) {
  const auto is_sleep = [&](model::Pid child) {
    const model::Process& process = *graph.threads_of(*thread.node, child)[0].process;
    return process.program == "sleep" && !process.background;
  };
  return thread.process->has_alarm || (thread.activity == Activity::waiting && thread.wait().timed) ||
         std::ranges::any_of(graph.children_of(thread), is_sleep);
}

// What stands above a task's farm may have a plan for it too. A step's processes do not descend from their srun, so
// there it is any that wraps an srun in a time-out.
std::optional<Veto> timer_above(const PartView& part, const WaitGraph& around) {
  const auto task = part.evidence.tasks.find(part.key.task);
  const model::Farm farm = task == part.evidence.tasks.end() ? model::Farm::none : task->second.farm;
  if (farm == model::Farm::pylauncher || farm == model::Farm::declared) return std::nullopt;
  const ThreadView& member = *part.threads[0];
  for (const ThreadView& thread : around.threads()) {
    if (only_launches(*thread.process) || model::workflow_of(thread.process->program) != model::Farm::none) continue;
    const auto is_above = [&](const ThreadView& other) {
      const bool of_the_task = farm == model::Farm::steps
                                   ? model::starts_steps(other.process->program) && thread.process->has_alarm
                                   : other.node == member.node && other.process->pid == member.process->parent;
      return of_the_task && other.node == thread.node && around.descends_from(other, thread.process->pid);
    };
    if (has_a_timer(thread, around) && std::ranges::any_of(around.threads(), is_above))
      return Veto{VetoReason::ancestor_timer, who({&thread})};
  }
  return std::nullopt;
}

class Closer {
 public:
  explicit Closer(const Assessment& assessment)
      : assessment_(assessment), finding_(assessment.diagnosis.finding), graph_(assessment.part->graph) {}

  Closure close(const WaitGraph* around) && {
    result_.proven = finding_.proven;
    // The culprits first, since what may wake them is what the user wants to hear.
    for (const ThreadView* thread : assessment_.diagnosis.blamed) {
      if (thread->activity != Activity::in_mpi && thread->process->identity.part == assessment_.part->key &&
          !admit(*thread, *assessment_.part))
        return std::move(result_);
    }
    for (const PartView& part : assessment_.parts) {
      for (const ThreadView* thread : part.threads) {
        if (!admit(*thread, part)) return std::move(result_);
      }
    }
    spread_from_monitors();
    result_.opening = opening_among_the_stuck();
    if (!result_.opening && around != nullptr) result_.opening = timer_above(*assessment_.part, *around);
    result_.proven &= awake_.empty();
    result_.broken = rests_on_a_loss();
    result_.bystanders.merge(awake_);
    return std::move(result_);
  }

 private:
  bool refuse(const ThreadView& thread, Veto veto) {
    result_.opening = about(thread, std::move(veto), graph_);
    return false;
  }

  // Whether the thread leaves the world closed.
  bool admit(const ThreadView& thread, const PartView& part) {
    const model::Process& process = *thread.process;
    if (thread.activity == Activity::stopped || thread.activity == Activity::debugged)
      return refuse(thread, {VetoReason::stopped});
    if (thread.activity != Activity::in_mpi && thread.rendezvous() == nullptr && only_launches(process)) {
      result_.bystanders.insert(&process);
      return finding_.cause == model::Cause::node_lost || has_launched(thread, part) ||
             refuse(thread, {VetoReason::unknown_wait, {}, {"its-launch"}});
    }
    if (process.monitor && thread.activity != Activity::on_gpu) return admit_monitor(thread, part);
    if (thread.waits_in(model::WaitKind::channel) && thread.stack != nullptr && model::is_idle_server(**thread.stack))
      return true;
    if (&process != last_process_) {
      last_process_ = &process;
      if (auto veto = opening_in(process, *thread.node, part)) return refuse(thread, std::move(*veto));
    }
    const Threads& broken = assessment_.diagnosis.broken;
    if (std::ranges::find(broken, &thread) != broken.end()) return any_stuck_ = true;

    Reading reading = read_wait(thread, part);
    if (auto* veto = std::get_if<Veto>(&reading)) return refuse(thread, std::move(*veto));
    if (thread.activity == Activity::in_mpi || thread.activity == Activity::runtime_idle)
      return admit_rank(thread, part);
    waiters_.emplace_back(&thread, std::get<Enders>(std::move(reading)));
    return true;
  }

  // Its passing children may do anything, and the monitor itself may sleep as it likes.
  bool admit_monitor(const ThreadView& thread, const PartView& part) {
    awake_.insert(thread.process);
    if (thread.process->program == "sleep") return true;
    if (!thread.process->motion || !thread.process->exposure) return refuse(thread, {VetoReason::unread});
    // A shell's memory changes with each command that it starts.
    if (changes_data(*thread.process) && !model::runs_a_shell(*thread.process->command))
      return refuse(thread, {VetoReason::working});
    if (auto veto = opening_by_gpu(*thread.process, *thread.node, part)) return refuse(thread, std::move(*veto));
    if (thread.is_main()) return true;
    const Reading reading = read_wait(thread, part);
    const auto* veto = std::get_if<Veto>(&reading);
    return veto == nullptr || is_about_time(*veto) || refuse(thread, *veto);
  }

  // Without a proof, a rank in MPI may be at work there, slowly.
  bool admit_rank(const ThreadView& thread, const PartView& part) {
    any_stuck_ = true;
    const model::Rules& rules = part.evidence.rules;
    if ((&part == assessment_.part && finding_.proven) || (part.domain.finding && part.domain.finding->proven))
      return true;
    result_.proven = false;
    const Seconds patience = patience_for(rules, part.pace);
    // On an overloaded node, ranks whose calls match may just not have had the CPU to finish them.
    constexpr Seconds ample_for_a_call{0.5};
    const Seconds cpu_to_finish = std::min(patience / 4, ample_for_a_call);
    const bool calls_may_match = finding_.cause == model::Cause::network || finding_.cause == model::Cause::unknown;
    const Seconds cpu_had = part.pace.stillness * thread.snapshot->cpu;
    if (thread.snapshot->state == model::RunState::running &&
        (calls_may_match ? cpu_had < cpu_to_finish : thread.snapshot->cpu == 0))
      return refuse(thread, {VetoReason::working});
    if (thread.activity == Activity::runtime_idle) return true;
    const auto& still_for = thread.process->data_still_for;
    if (!still_for) return refuse(thread, {VetoReason::unread});
    if (*still_for == Seconds(0)) return refuse(thread, {VetoReason::working});
    if (!rules.brief_watch) result_.still_to_watch = std::max(result_.still_to_watch, patience / 10 - *still_for);
    return true;
  }

  // A monitor is not stuck, so neither is a process whose wait it can end. It is taken never to exit.
  void spread_from_monitors() {
    for (size_t before = 0; std::exchange(before, awake_.size()) != awake_.size();) {
      for (const auto& [thread, enders] : waiters_) {
        const auto is_awake = [this, node = thread->node](model::Pid pid) {
          return awake_.contains(graph_.threads_of(*node, pid)[0].process);
        };
        // Without a proof, what stands still beside the awaited one may only be its idle server.
        const bool is_awaited = !finding_.proven && enders.likeliest != 0 && is_awake(enders.likeliest);
        if (is_awaited || (enders.by_exiting ? std::ranges::all_of(enders.pids, is_awake)
                                             : std::ranges::any_of(enders.pids, is_awake)))
          awake_.insert(thread->process);
      }
    }
  }

  std::optional<Veto> opening_among_the_stuck() {
    for (const auto& [thread, enders] : waiters_) {
      if (awake_.contains(thread->process)) continue;
      any_stuck_ |= !enders.by_exiting;
      if (thread->activity == Activity::waiting && !thread->snapshot->settled && !waits_for_the_gil(*thread))
        return about(*thread, {VetoReason::woke}, graph_);
    }
    if (awake_.empty()) return any_stuck_ ? std::nullopt : std::optional(Veto{VetoReason::unknown_wait});
    const ThreadView* monitor = nullptr;
    for (const ThreadView& thread : graph_.threads()) {
      if (!awake_.contains(thread.process)) {
        for (auto above = graph_.threads_of(*thread.node, thread.process->parent); !above.empty();
             above = graph_.threads_of(*thread.node, above[0].process->parent)) {
          if (awake_.contains(above[0].process)) return Veto{VetoReason::ancestor_timer, who({above.data()})};
        }
      } else if (thread.process->mpi) {
        return about(thread, {VetoReason::woke}, graph_);
      } else if (monitor == nullptr && thread.process->monitor) {
        monitor = &thread;
      }
    }
    const auto is_awake = [this](const ThreadView* thread) { return awake_.contains(thread->process); };
    const Threads& blamed = assessment_.diagnosis.blamed;
    if (any_stuck_ && std::ranges::none_of(blamed, is_awake)) return std::nullopt;
    return Veto{VetoReason::timer, who({monitor})};
  }

  bool rests_on_a_loss() const {
    using enum model::Cause;
    const model::Cause cause = finding_.cause;
    return !finding_.proven && (cause == node_lost || cause == gpu || cause == network || cause == rank_exited);
  }

  const Assessment& assessment_;
  const model::Finding& finding_;
  const WaitGraph& graph_;
  Closure result_;
  const model::Process* last_process_ = nullptr;
  bool any_stuck_ = false;  // in something other than a wait for a child
  std::vector<std::pair<const ThreadView*, Enders>> waiters_;
  std::unordered_set<const model::Process*> awake_;
};

}  // namespace

Closure close(const Assessment& assessment, const WaitGraph* around) { return Closer(assessment).close(around); }

}  // namespace hangdog::judge::gate
