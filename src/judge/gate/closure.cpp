#include "judge/gate/closure.hpp"

#include "judge/gate/view.hpp"
#include "judge/gate/waits.hpp"
#include "judge/naming.hpp"
#include "judge/pacing.hpp"
#include "model/runtimes.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Seconds;
using model::Veto;
using model::VetoReason;

bool is_about_time(const Veto& veto) { return veto.reason == VetoReason::timer || veto.reason == VetoReason::time_out; }

// A shell sleeps through a child.
const Actor& sleeper_behind(const Actor& actor, const Stage& stage) {
  const auto parent = stage.actors_of(*actor.node, actor.process->parent);
  return actor.process->program == "sleep" && !parent.empty() ? parent[0] : actor;
}

Veto about(const Actor& actor, Veto veto, const Stage& stage) {
  const Actor& sleeper = sleeper_behind(actor, stage);
  const size_t children = stage.children_of(*actor.node, sleeper.process->pid).size();
  const bool is_ancestor = is_about_time(veto) && children > (&sleeper == &actor ? 0 : 1);
  if (is_ancestor) veto.reason = VetoReason::ancestor_timer;
  veto.who = is_ancestor ? who({&sleeper}) : thread_name(actor);
  return veto;
}

bool has_a_timer(const Actor& actor, const Stage& stage) {
  const auto is_sleep = [&](model::Pid child) {
    const model::Process& process = *stage.actors_of(*actor.node, child)[0].process;
    return process.program == "sleep" && !process.background;
  };
  return actor.process->has_alarm || (actor.activity == Activity::waiting && actor.wait().timed) ||
         std::ranges::any_of(stage.children_of(actor), is_sleep);
}

// What stands above a task's farm may have a plan for it too. A step's processes do not descend from their srun, so
// there it is any that wraps an srun in a time-out.
std::optional<Veto> timer_above(const Scene& scene, const Stage& around) {
  const auto task = scene.evidence.tasks.find(scene.part.task);
  const model::Farm farm = task == scene.evidence.tasks.end() ? model::Farm::none : task->second.farm;
  if (farm == model::Farm::pylauncher || farm == model::Farm::declared) return std::nullopt;
  const Actor& member = *scene.cast[0];
  for (const Actor& actor : around.actors()) {
    if (only_launches(*actor.process)) continue;
    const auto is_above = [&](const Actor& other) {
      const bool of_the_task = farm == model::Farm::steps
                                   ? other.process->program == "srun" && actor.process->has_alarm
                                   : other.node == member.node && other.process->pid == member.process->parent;
      return of_the_task && other.node == actor.node && around.descends_from(other, actor.process->pid);
    };
    if (has_a_timer(actor, around) && std::ranges::any_of(around.actors(), is_above))
      return Veto{VetoReason::ancestor_timer, who({&actor})};
  }
  return std::nullopt;
}

class Closer {
 public:
  explicit Closer(const Assessment& assessment)
      : assessment_(assessment), finding_(assessment.diagnosis.finding), stage_(assessment.scene->stage) {}

  Closure close(const Stage* around) && {
    result_.proven = finding_.proven;
    // The culprits first, since what may wake them is what the user wants to hear.
    for (const Actor* actor : assessment_.diagnosis.blamed) {
      if (actor->activity != Activity::in_mpi && actor->process->identity.part == assessment_.scene->part &&
          !admit(*actor, *assessment_.scene))
        return std::move(result_);
    }
    for (const Scene& scene : assessment_.scenes) {
      for (const Actor* actor : scene.cast) {
        if (!admit(*actor, scene)) return std::move(result_);
      }
    }
    spread_from_monitors();
    result_.opening = opening_among_the_stuck();
    if (!result_.opening && around != nullptr) result_.opening = timer_above(*assessment_.scene, *around);
    result_.proven &= awake_.empty();
    result_.broken = rests_on_a_loss();
    result_.bystanders.merge(awake_);
    return std::move(result_);
  }

 private:
  bool refuse(const Actor& actor, Veto veto) {
    result_.opening = about(actor, std::move(veto), stage_);
    return false;
  }

  // Whether the thread leaves the world closed.
  bool admit(const Actor& actor, const Scene& scene) {
    const model::Process& process = *actor.process;
    if (actor.activity == Activity::stopped || actor.activity == Activity::debugged)
      return refuse(actor, {VetoReason::stopped});
    if (actor.activity != Activity::in_mpi && only_launches(process)) {
      result_.bystanders.insert(&process);
      return finding_.cause == model::Cause::node_lost || has_launched(actor, scene) ||
             refuse(actor, {VetoReason::unknown_wait, "", "its launch"});
    }
    if (process.monitor && actor.activity != Activity::on_gpu) return admit_monitor(actor, scene);
    if (actor.waits_in(model::WaitKind::channel) && actor.stack != nullptr && model::is_idle_server(**actor.stack))
      return true;
    if (&process != last_process_) {
      last_process_ = &process;
      if (auto veto = opening_in(process, *actor.node, scene)) return refuse(actor, std::move(*veto));
    }
    const Actors& broken = assessment_.diagnosis.broken;
    if (std::ranges::find(broken, &actor) != broken.end()) return any_stuck_ = true;

    Reading reading = read_wait(actor, scene);
    if (auto* veto = std::get_if<Veto>(&reading)) return refuse(actor, std::move(*veto));
    if (actor.activity == Activity::in_mpi || actor.activity == Activity::runtime_idle) return admit_rank(actor, scene);
    waiters_.emplace_back(&actor, std::get<Enders>(std::move(reading)));
    return true;
  }

  // Its passing children may do anything, and the monitor itself may sleep as it likes.
  bool admit_monitor(const Actor& actor, const Scene& scene) {
    awake_.insert(actor.process);
    if (actor.process->program == "sleep") return true;
    if (!actor.process->motion || !actor.process->exposure) return refuse(actor, {VetoReason::unread});
    // A shell's memory changes with each command that it starts.
    if (changes_data(*actor.process) && !model::runs_a_shell(*actor.process->command))
      return refuse(actor, {VetoReason::working});
    if (auto veto = opening_by_gpu(*actor.process, *actor.node, scene)) return refuse(actor, std::move(*veto));
    if (actor.is_main()) return true;
    const Reading reading = read_wait(actor, scene);
    const auto* veto = std::get_if<Veto>(&reading);
    return veto == nullptr || is_about_time(*veto) || refuse(actor, *veto);
  }

  // Without a proof, a rank in MPI may be at work there, slowly.
  bool admit_rank(const Actor& actor, const Scene& scene) {
    any_stuck_ = true;
    const model::Rules& rules = scene.evidence.rules;
    if ((&scene == assessment_.scene && finding_.proven) || (scene.mpi.finding && scene.mpi.finding->proven))
      return true;
    result_.proven = false;
    const Seconds patience = patience_for(rules, scene.pace);
    // On an overloaded node, ranks whose calls match may just not have had the CPU to finish them.
    const Seconds cpu_to_finish = std::min(patience / 4, Seconds(0.5));
    const bool calls_may_match = finding_.cause == model::Cause::network || finding_.cause == model::Cause::unknown;
    const Seconds cpu_had = scene.pace.stillness * actor.thread->cpu;
    if (actor.thread->state == model::RunState::running &&
        (calls_may_match ? cpu_had < cpu_to_finish : actor.thread->cpu == 0))
      return refuse(actor, {VetoReason::working});
    if (actor.activity == Activity::runtime_idle) return true;
    const auto& still_for = actor.process->data_still_for;
    if (!still_for) return refuse(actor, {VetoReason::unread});
    if (*still_for == Seconds(0)) return refuse(actor, {VetoReason::working});
    if (!rules.brief_watch) result_.still_to_watch = std::max(result_.still_to_watch, patience / 10 - *still_for);
    return true;
  }

  // A monitor is not stuck, so neither is a process whose wait it can end. It is taken never to exit.
  void spread_from_monitors() {
    for (size_t before = 0; std::exchange(before, awake_.size()) != awake_.size();) {
      for (const auto& [actor, enders] : waiters_) {
        const auto is_awake = [this, node = actor->node](model::Pid pid) {
          return awake_.contains(stage_.actors_of(*node, pid)[0].process);
        };
        // Without a proof, what stands still beside the awaited one may only be its idle server.
        const bool is_awaited = !finding_.proven && enders.likeliest != 0 && is_awake(enders.likeliest);
        if (is_awaited || (enders.by_exiting ? std::ranges::all_of(enders.pids, is_awake)
                                             : std::ranges::any_of(enders.pids, is_awake)))
          awake_.insert(actor->process);
      }
    }
  }

  std::optional<Veto> opening_among_the_stuck() {
    for (const auto& [actor, enders] : waiters_) {
      if (awake_.contains(actor->process)) continue;
      any_stuck_ |= !enders.by_exiting;
      if (actor->activity == Activity::waiting && !actor->thread->settled && !waits_for_the_gil(*actor))
        return about(*actor, {VetoReason::woke}, stage_);
    }
    if (awake_.empty()) return any_stuck_ ? std::nullopt : std::optional(Veto{VetoReason::unknown_wait});
    const Actor* monitor = nullptr;
    for (const Actor& actor : stage_.actors()) {
      if (!awake_.contains(actor.process)) {
        for (auto above = stage_.actors_of(*actor.node, actor.process->parent); !above.empty();
             above = stage_.actors_of(*actor.node, above[0].process->parent)) {
          if (awake_.contains(above[0].process)) return Veto{VetoReason::ancestor_timer, who({above.data()})};
        }
      } else if (actor.process->mpi) {
        return about(actor, {VetoReason::woke}, stage_);
      } else if (monitor == nullptr && actor.process->monitor) {
        monitor = &actor;
      }
    }
    const auto is_awake = [this](const Actor* actor) { return awake_.contains(actor->process); };
    const Actors& blamed = assessment_.diagnosis.blamed;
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
  const Stage& stage_;
  Closure result_;
  const model::Process* last_process_ = nullptr;
  bool any_stuck_ = false;  // in something other than a wait for a child
  std::vector<std::pair<const Actor*, Enders>> waiters_;
  std::unordered_set<const model::Process*> awake_;
};

}  // namespace

Closure close(const Assessment& assessment, const Stage* around) { return Closer(assessment).close(around); }

}  // namespace hangdog::judge::gate
