#include "judge/assessment.hpp"

#include "judge/pacing.hpp"

namespace hangdog::judge {
namespace {

using model::Seconds;
using model::State;

// Beside a proof, how long the script around a world must have been still not to count as at work.
constexpr Seconds still_for_a_while{5};

bool any_in(const Actors& actors, auto test) {
  return std::any_of(actors.begin(), actors.end(), [&](const Actor* actor) { return test(*actor); });
}

bool works(const Actor& actor) { return actor.runs() && !actor.process->loops_for_ever; }

// Silent computing is how many healthy programs work, so it takes more than silence to draw suspicion.
bool computes_suspiciously(const Scene& scene, const Diagnosis& diagnosis) {
  const model::Rules& rules = scene.evidence.rules;
  const model::Cause cause = diagnosis.finding.cause;
  const bool awaited = !scene.waiting_in_mpi.empty() || any_in(scene.cast, [](const Actor& actor) {
    return actor.activity == Activity::starting || (actor.waits_in(model::WaitKind::mutex) && actor.thread->settled);
  });
  if (awaited || scene.pace.outputs >= 3 || rules.progress_pattern) return true;
  if (cause == model::Cause::slow || cause == model::Cause::outside_wait) return false;
  if (cause == model::Cause::starved) return rules.brief_watch || diagnosis.blamed[0]->thread->cpu < 0.15;
  if (cause != model::Cause::endless_loop) return true;
  const bool behind_its_siblings =
      !scene.part.task.empty() && scene.pace.outputs > 0 && scene.pace.written < scene.evidence.farm.median_written;
  return rules.brief_watch || behind_its_siblings || diagnosis.blamed[0]->thread->nan_in_registers;
}

// All of it, so this is a suspension and no fault. A pulse tells that only of signals, and not of a freezer.
bool is_suspended(const Scene& scene) {
  return scene.pace.paused > Seconds(0) ||
         (scene.unseen.empty() &&
          any_in(scene.cast, [](const Actor& actor) { return actor.activity == Activity::stopped; }) &&
          !any_in(scene.cast, [](const Actor& actor) {
            return actor.activity != Activity::stopped && actor.activity != Activity::launching &&
                   !actor.waits_in(model::WaitKind::unknown);
          }));
}

State state_of(const Scene& scene, const Diagnosis& diagnosis) {
  const model::Pace& pace = scene.pace;
  const Seconds patience = patience_for(scene.evidence.rules, pace);
  if (is_suspended(scene)) return std::max(pace.paused, pace.silence) >= patience ? State::suspect : State::moving;
  if (diagnosis.finding.proven) return State::suspect;
  if (pace.silence < patience) return diagnosis.urgent ? State::suspect : State::moving;
  if (any_in(scene.cast, works)) {
    const bool at_the_root = any_in(diagnosis.blamed, works) || diagnosis.finding.cause == model::Cause::outside_wait ||
                             diagnosis.finding.cause == model::Cause::lock ||
                             diagnosis.finding.cause == model::Cause::pipe;
    return !at_the_root || computes_suspiciously(scene, diagnosis) ? State::suspect : State::moving;
  }
  return State::suspect;
}

// Which world speaks for a job with several. One that waits for another tells least.
std::tuple<bool, bool, State> gravity(const Scene& scene, const Diagnosis& diagnosis, State state) {
  return {diagnosis.finding.proven, scene.mpi.outside.empty(), state};
}

bool has_ranks_left(const Scene& scene) {
  return std::any_of(scene.leads.begin(), scene.leads.end(), [](const Actor* lead) { return lead != nullptr; });
}

// For what is in no MPI world, beside a world that is stuck: the script around it, or other work.
bool is_at_work(const Scene& scene, const Diagnosis& stuck) {
  const Seconds patience = patience_for(scene.evidence.rules, scene.pace);
  const Seconds needed =
      stuck.finding.proven && !scene.pace.outlived_a_proof ? std::min(patience, still_for_a_while) : patience;
  const bool only_waits_for_it = !any_in(scene.cast, [&](const Actor& actor) {
    return actor.activity != Activity::launching && !actor.process->monitor &&
           !actor.waits_in(model::WaitKind::child) && !actor.waits_in(model::WaitKind::signal);
  });
  return !only_waits_for_it && (scene.pace.standstill() < needed || any_in(scene.cast, [](const Actor& actor) {
                                  return works(actor) || actor.waits_in(model::WaitKind::file);
                                }));
}

bool waits_for_a_sibling(const Scene& scene, const Diagnosis& diagnosis) {
  if (scene.part.task.empty() || diagnosis.finding.proven) return false;
  if (is_suspended(scene)) return true;
  // Of a process that is known to be the job's.
  const auto in_another_part = [&](const Actor& actor, model::Pid pid) {
    return scene.stage.actors_of(*actor.node, pid).empty();
  };
  if (diagnosis.finding.cause == model::Cause::lock && !diagnosis.blamed.empty()) {
    const auto& lock = diagnosis.blamed[0]->process->lock_file;
    if (lock && lock->age <= scene.evidence.job.age) return true;
  }
  return !scene.roots.empty() && !any_in(scene.roots, works) && any_in(scene.roots, [&](const Actor& root) {
    const model::Wait& wait = root.wait();
    if (root.activity == Activity::launching)
      return root.process->program == "srun" || root.process->program == "parallel";
    if (root.activity == Activity::stopped)
      return root.process->parent != 0 && scene.stage.actors_of(*root.node, root.process->parent).empty();
    // A holder on another node cannot be seen.
    if (root.waits_in(model::WaitKind::file_lock)) return wait.owner_name.empty() && in_another_part(root, wait.owner);
    if (root.activity == Activity::waiting && wait.between_processes && !wait.path.empty()) return true;
    return std::any_of(wait.channels.begin(), wait.channels.end(), [&](const model::Channel& channel) {
      return channel.fd != 0 && std::any_of(channel.peers.begin(), channel.peers.end(),
                                            [&](model::Pid peer) { return in_another_part(root, peer); });
    });
  });
}

}  // namespace

std::vector<Scene> set_scenes(const model::Evidence& evidence, const Stage& stage, bool hopeful) {
  std::vector<Scene> scenes;
  scenes.reserve(stage.troupes().size());
  for (const auto& entry : stage.troupes()) scenes.push_back(set_scene(evidence, stage, entry.first, hopeful));
  return scenes;
}

Assessment assess(const model::Evidence& evidence, const Stage& stage) {
  Assessment result{set_scenes(evidence, stage, false)};
  if (result.scenes.empty()) return result;
  const bool has_worlds = std::any_of(result.scenes.begin(), result.scenes.end(), has_ranks_left);
  const auto is_judged = [&](const Scene& scene) {
    return has_worlds ? has_ranks_left(scene) : scene.part.world.empty() || result.scenes.size() == 1;
  };

  // The worst of the worlds speaks for all.
  bool a_world_moves = false;
  result.silence = Seconds::max();
  for (const Scene& scene : result.scenes) {
    result.silence = std::min(result.silence, scene.pace.silence);
    if (!is_judged(scene)) continue;
    Diagnosis diagnosis = diagnose(scene);
    const State state = state_of(scene, diagnosis);
    a_world_moves |= state == State::moving;
    if (result.scene == nullptr ||
        gravity(scene, diagnosis, state) > gravity(*result.scene, result.diagnosis, result.state)) {
      result.scene = &scene;
      result.diagnosis = std::move(diagnosis);
      result.state = state;
    }
  }
  if (result.scene == nullptr) return result;
  const Scene& worst = *result.scene;
  model::Finding& finding = result.diagnosis.finding;
  const bool rest_works = std::any_of(result.scenes.begin(), result.scenes.end(), [&](const Scene& scene) {
    return !is_judged(scene) && is_at_work(scene, result.diagnosis);
  });
  const bool waits_for_the_rest = !worst.mpi.outside.empty() || any_in(worst.roots, [&](const Actor& root) {
    return root.process->identity.part != worst.part;
  });
  if (waits_for_the_rest && !finding.proven && (a_world_moves || rest_works)) result.state = State::moving;
  if (finding.proven && (a_world_moves || rest_works))
    finding.facts.emplace_back("Another part of the job is still at work.");

  result.suspended = is_suspended(worst);
  result.waits_for_a_sibling = waits_for_a_sibling(worst, result.diagnosis);
  if (result.state != State::moving) result.silence = worst.pace.silence;
  return result;
}

}  // namespace hangdog::judge
