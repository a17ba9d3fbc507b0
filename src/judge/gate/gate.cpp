#include "judge/gate/gate.hpp"

#include "judge/gate/closure.hpp"
#include "judge/gate/view.hpp"
#include "judge/pacing.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Ground;
using model::Seconds;
using model::VetoReason;

// Beside a proof, the rest need only be seen to have come to a halt.
constexpr Seconds quiet_beside_a_proof{0.5};

Seconds quiet_for(Ground ground, const std::map<model::Part, model::Pace>& paces, const std::string& task) {
  return ground == Ground::users_word ? silence_in_view(paces, task) : standstill_of(paces, task);
}

Permit::Targets targets_of(const WaitGraph& graph, const Closure* closure) {
  Permit::Targets targets;
  const ThreadView* last = nullptr;
  std::vector<model::Target>* on_node = nullptr;
  for (const ThreadView& thread : graph.threads()) {
    if (last == nullptr || thread.node != last->node) on_node = &targets[thread.node->host];
    if (last == nullptr || thread.process != last->process)
      on_node->push_back({thread.process->ref(), closure != nullptr && !closure->bystanders.contains(thread.process)});
    last = &thread;
  }
  return targets;
}

}  // namespace

Ruling rule(const model::Evidence& evidence, const std::string& task, const Assessment& assessment,
            const WaitGraph* around) {
  if (assessment.part == nullptr) return model::Veto{VetoReason::out_of_view};
  if (auto gap = gap_in_view(evidence, assessment)) return *gap;
  if (assessment.suspended) return model::Veto{VetoReason::suspended};
  if (assessment.waits_for_a_sibling) return model::Veto{VetoReason::waits_its_turn};
  const WaitGraph& graph = assessment.part->graph;

  // A closed world, or one that is closed but for a broken part.
  Closure closure = close(assessment, around);
  if (!closure.opening) {
    const Seconds patience = patience_for(evidence.rules, assessment.part->pace);
    const Seconds needed = closure.proven ? std::min(quiet_beside_a_proof, patience) : patience;
    const Ground ground = closure.broken ? Ground::broken_part : Ground::closed_world;
    const Seconds quiet = quiet_for(ground, evidence.paces, task);
    const Seconds left = std::max(needed - quiet, closure.still_to_watch);
    if (left <= Seconds(0)) return Permit(ground, task, quiet, targets_of(graph, &closure));
    closure.opening = {.reason = VetoReason::too_soon, .within = left};
  }

  // The user's word.
  const Seconds silence = quiet_for(Ground::users_word, evidence.paces, task);
  if (const auto limit = silence_limit(evidence.rules, evidence.paces, task); limit && silence >= *limit)
    return Permit(Ground::users_word, task, silence, targets_of(graph, nullptr));
  return *closure.opening;
}

bool Permit::holds(const std::map<model::Part, model::Pace>& paces) const {
  return quiet_for(ground_, paces, task_) >= quiet_;
}

void record(const Ruling& ruling, model::Verdict& verdict) {
  if (const auto* permit = std::get_if<Permit>(&ruling)) {
    verdict.state = model::State::hung;
    verdict.ground = permit->ground();
  } else if (verdict.state == model::State::suspect) {
    verdict.veto = std::get<model::Veto>(ruling);
  }
}

void record(const Ruling& ruling, model::TaskVerdict& verdict) {
  if (const auto* permit = std::get_if<Permit>(&ruling)) {
    verdict.state = model::TaskState::hung;
    verdict.ground = permit->ground();
  } else if (verdict.state == model::TaskState::suspect) {
    verdict.veto = std::get<model::Veto>(ruling);
  }
}

model::State state_of(const model::TaskVerdict& task) {
  return task.state == model::TaskState::suspect ? model::State::suspect : model::State::hung;
}

}  // namespace hangdog::judge::gate
