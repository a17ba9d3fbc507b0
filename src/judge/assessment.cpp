#include "judge/assessment.hpp"

#include "judge/chatter.hpp"
#include "judge/pacing.hpp"
#include "model/launchers.hpp"

namespace hangdog::judge {
namespace {

using model::Seconds;
using model::State;

// Beside a proof, how long the script around a world must have been still not to count as at work.
constexpr Seconds still_for_a_while{5};

bool any_in(const Threads& threads, auto test) {
  return std::any_of(threads.begin(), threads.end(), [&](const ThreadView* thread) { return test(*thread); });
}

bool works(const ThreadView& thread) { return thread.runs() && !thread.process->loops_for_ever; }

// Silent computing is how many healthy programs work, so it takes more than silence to draw suspicion.
bool computes_suspiciously(const PartView& part, const Diagnosis& diagnosis) {
  const model::Rules& rules = part.evidence.rules;
  const model::Cause cause = diagnosis.finding.cause;
  const bool awaited = !part.waiting_ranks.empty() || any_in(part.threads, [](const ThreadView& thread) {
    return thread.activity == Activity::starting || thread.activity == Activity::in_collective ||
           (thread.waits_in(model::WaitKind::mutex) && thread.snapshot->settled);
  });
  if (awaited || part.pace.outputs >= 3 || rules.progress_pattern || repeats_itself(part)) return true;
  if (cause == model::Cause::outside_wait && !diagnosis.finding.culprits.paths.empty()) return true;
  if (cause == model::Cause::slow || cause == model::Cause::outside_wait) return false;
  if (cause == model::Cause::starved) return rules.brief_watch || diagnosis.blamed[0]->snapshot->cpu < 0.15;
  if (cause != model::Cause::endless_loop) return true;
  const bool behind_its_siblings =
      !part.key.task.empty() && part.pace.outputs > 0 && part.pace.written < part.evidence.farm.median_written;
  // Whoever asks for a learned limit wants to hear of a loop that it cannot end yet.
  const bool lacks_its_limit = rules.learns && !silence_limit(rules, part.evidence.paces, part.key.task);
  return rules.brief_watch || behind_its_siblings || lacks_its_limit || diagnosis.blamed[0]->snapshot->nan_in_registers;
}

// All of it, so this is a suspension and no fault. A pulse tells that only of signals, and not of a freezer.
bool is_suspended(const PartView& part) {
  return part.pace.paused > Seconds(0) ||
         (part.unseen.empty() &&
          any_in(part.threads, [](const ThreadView& thread) { return thread.activity == Activity::stopped; }) &&
          !any_in(part.threads, [](const ThreadView& thread) {
            return thread.activity != Activity::stopped && thread.activity != Activity::launching &&
                   !thread.waits_in(model::WaitKind::unknown);
          }));
}

State state_of(const PartView& part, const Diagnosis& diagnosis) {
  const model::Pace& pace = part.pace;
  const Seconds patience = patience_for(part.evidence.rules, pace);
  if (is_suspended(part)) return std::max(pace.paused, pace.silence) >= patience ? State::suspect : State::moving;
  if (diagnosis.finding.proven) return State::suspect;
  if (silence_of_work(part) < patience) return diagnosis.urgent ? State::suspect : State::moving;
  if (any_in(part.threads, works)) {
    const bool at_the_root = any_in(diagnosis.blamed, works) || diagnosis.finding.cause == model::Cause::outside_wait ||
                             diagnosis.finding.cause == model::Cause::lock ||
                             diagnosis.finding.cause == model::Cause::pipe;
    return !at_the_root || computes_suspiciously(part, diagnosis) ? State::suspect : State::moving;
  }
  return State::suspect;
}

// Which world speaks for a job with several. One that waits for another tells least.
std::tuple<bool, bool, State> gravity(const PartView& part, const Diagnosis& diagnosis, State state) {
  return {diagnosis.finding.proven, part.domain.outside.empty(), state};
}

bool has_ranks_left(const PartView& part) {
  return std::any_of(part.leads.begin(), part.leads.end(), [](const ThreadView* lead) { return lead != nullptr; });
}

// For what is in no MPI world, beside a world that is stuck: the script around it, or other work.
bool is_at_work(const PartView& part, const Diagnosis& stuck) {
  const Seconds patience = patience_for(part.evidence.rules, part.pace);
  const Seconds needed =
      stuck.finding.proven && !part.pace.outlived_a_proof ? std::min(patience, still_for_a_while) : patience;
  const bool only_waits_for_it = !any_in(part.threads, [&](const ThreadView& thread) {
    return thread.activity != Activity::launching && !thread.process->monitor &&
           !thread.waits_in(model::WaitKind::child) && !thread.waits_in(model::WaitKind::signal);
  });
  return !only_waits_for_it && (part.pace.standstill() < needed || any_in(part.threads, [](const ThreadView& thread) {
                                  return works(thread) || thread.waits_in(model::WaitKind::file);
                                }));
}

bool waits_for_a_sibling(const PartView& part, const Diagnosis& diagnosis) {
  if (part.key.task.empty() || diagnosis.finding.proven) return false;
  if (is_suspended(part)) return true;
  // Of a process that is known to be the job's.
  const auto in_another_part = [&](const ThreadView& thread, model::Pid pid) {
    return part.graph.threads_of(*thread.node, pid).empty();
  };
  if (diagnosis.finding.cause == model::Cause::lock && !diagnosis.blamed.empty()) {
    const auto& lock = diagnosis.blamed[0]->process->lock_file;
    if (lock && lock->age <= part.evidence.job.age) return true;
  }
  return !part.ends.empty() && !any_in(part.ends, works) && any_in(part.ends, [&](const ThreadView& root) {
    const model::Wait& wait = root.wait();
    if (root.activity == Activity::launching)
      return model::starts_steps(root.process->program) || root.process->program == "parallel";
    if (root.activity == Activity::stopped)
      return root.process->parent != 0 && part.graph.threads_of(*root.node, root.process->parent).empty();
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

std::vector<PartView> view_parts(const model::Evidence& evidence, const WaitGraph& graph, bool hopeful) {
  std::vector<PartView> parts;
  parts.reserve(graph.parts().size());
  for (const auto& entry : graph.parts()) parts.push_back(view_part(evidence, graph, entry.first, hopeful));
  return parts;
}

Assessment assess(const model::Evidence& evidence, const WaitGraph& graph) {
  Assessment result{view_parts(evidence, graph, false)};
  if (result.parts.empty()) return result;
  const bool has_worlds = std::any_of(result.parts.begin(), result.parts.end(), has_ranks_left);
  const auto is_judged = [&](const PartView& part) {
    return has_worlds ? has_ranks_left(part) : part.key.world.empty() || result.parts.size() == 1;
  };

  // The worst of the worlds speaks for all.
  bool a_world_moves = false;
  result.silence = Seconds::max();
  for (const PartView& part : result.parts) {
    result.silence = std::min(result.silence, part.pace.silence);
    if (!is_judged(part)) continue;
    Diagnosis diagnosis = diagnose(part);
    const State state = state_of(part, diagnosis);
    a_world_moves |= state == State::moving;
    if (result.part == nullptr ||
        gravity(part, diagnosis, state) > gravity(*result.part, result.diagnosis, result.state)) {
      result.part = &part;
      result.diagnosis = std::move(diagnosis);
      result.state = state;
    }
  }
  if (result.part == nullptr) return result;
  const PartView& worst = *result.part;
  model::Finding& finding = result.diagnosis.finding;
  const bool rest_works = std::any_of(result.parts.begin(), result.parts.end(), [&](const PartView& part) {
    return !is_judged(part) && is_at_work(part, result.diagnosis);
  });
  const bool waits_for_the_rest = !worst.domain.outside.empty() || any_in(worst.roots, [&](const ThreadView& root) {
    return root.process->identity.part != worst.key;
  });
  if (waits_for_the_rest && !finding.proven && (a_world_moves || rest_works)) result.state = State::moving;
  add_chatter(worst, finding);
  if (finding.proven && (a_world_moves || rest_works)) finding.add({"rest-at-work"});

  result.suspended = is_suspended(worst);
  result.waits_for_a_sibling = waits_for_a_sibling(worst, result.diagnosis);
  if (result.state != State::moving) result.silence = silence_of_work(worst);
  return result;
}

}  // namespace hangdog::judge
