#include "judge/gate/gate.hpp"

#include "judge/gate/closure.hpp"
#include "judge/gate/view.hpp"
#include "judge/gate/waits.hpp"
#include "judge/pacing.hpp"
#include "judge/who.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Ground;
using model::Seconds;
using model::VetoReason;

// Beside a proof, the rest need only be seen to have come to a halt.
constexpr Seconds quiet_beside_a_proof{0.5};

// Twice the longest that a launcher leaves by default between its SIGTERM and its SIGKILL.
constexpr Seconds longest_grace{60};

// Until a world that is closed now has been so for long enough.
Seconds time_left(const Closure& closure, const PartView& part) {
  const auto& paces = part.evidence.paces;
  const Seconds patience = patience_for(part.evidence.rules, part.pace);
  const Seconds needed = closure.proven ? std::min(quiet_beside_a_proof, patience) : patience;
  const Seconds left = std::max(needed - standstill_of(paces, part.key.task), closure.still_to_watch);
  // What has ended may have been a watchdog, whose signal a launcher has yet to act on.
  const auto since_an_exit = part.evidence.rules.brief_watch ? std::nullopt : since_a_silent_exit(paces, part.key.task);
  return since_an_exit ? std::max(left, std::min(patience, longest_grace) - *since_an_exit) : left;
}

Seconds quiet_for(Ground ground, const Exemptions& used, const std::map<model::Part, model::Pace>& paces,
                  const std::string& task) {
  if (ground != Ground::users_word) return standstill_of(paces, task);
  return used.contains(Exemption::background_output) ? silence_beside_loops(paces, task) : silence_in_view(paces, task);
}

// A learned limit is a guess, and the largest case of a sweep is silent for longer than any before it.
std::optional<model::Veto> sign_of_computing(const Assessment& assessment) {
  for (const PartView& part : assessment.parts) {
    for (const ThreadView* thread : part.threads) {
      const model::Process& process = *thread->process;
      if (process.identity.launcher) continue;
      // The work may be in a runtime's own threads, while this one waits for them.
      const auto runs = [](const model::Thread& one) { return one.state == model::RunState::running; };
      const bool computes = thread->activity == Activity::computing ||
                            (changes_data(process) && std::ranges::any_of(process.threads, runs));
      auto veto = computes            ? model::Veto{VetoReason::working}
                  : !process.exposure ? model::Veto{VetoReason::unread}
                                      : opening_by_gpu(process, *thread->node, part);
      if (!veto) continue;
      veto->who = which_thread(*thread);
      return veto;
    }
  }
  return std::nullopt;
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
            const Around* around) {
  if (assessment.part == nullptr) return model::Veto{VetoReason::out_of_view};
  Exemptions used;
  if (auto gap = gap_in_view(evidence, assessment, used)) return *gap;
  if (assessment.suspended) return model::Veto{VetoReason::suspended};
  if (assessment.waits_for_a_sibling) return model::Veto{VetoReason::waits_its_turn};
  const WaitGraph& graph = assessment.part->graph;

  // A closed world, or one that is closed but for a broken part.
  Closure closure = close(assessment, around);
  if (!closure.opening) {
    const Ground ground = closure.broken ? Ground::broken_part : Ground::closed_world;
    const Seconds quiet = standstill_of(evidence.paces, task);
    const Seconds left = time_left(closure, *assessment.part);
    if (closure.loop) {
      closure.opening = closure.loop;
    } else if (left <= Seconds(0)) {
      used.merge(closure.exemptions);
      return Permit(ground, task, quiet, targets_of(graph, &closure), std::move(used));
    } else {
      closure.opening = {.reason = VetoReason::too_soon, .within = left};
    }
  }

  // The user's word.
  const auto limit = silence_limit(evidence.rules, evidence.paces, task);
  if (!limit) return *closure.opening;
  const bool passes_over_loops = closure.loop && !closure.loop_may_be_awaited && !evidence.rules.learns;
  if (passes_over_loops) used.insert(Exemption::background_output);
  const Seconds silence = quiet_for(Ground::users_word, used, evidence.paces, task);
  if (silence < *limit) return *closure.opening;
  if (auto veto = evidence.rules.learns ? sign_of_computing(assessment) : std::nullopt) return *veto;
  return Permit(Ground::users_word, task, silence, targets_of(graph, nullptr), std::move(used));
}

bool Permit::holds(const std::map<model::Part, model::Pace>& paces) const {
  return quiet_for(ground_, exemptions_, paces, task_) >= quiet_;
}

std::optional<Seconds> counts_as_stuck_in(const Assessment& task) {
  if (task.waits_for_a_sibling) return model::only_if(only_its_siblings_can_release(task.part->graph), Seconds(0));
  const Closure closure = close(task, nullptr);
  return model::only_if(!closure.opening && !closure.loop, time_left(closure, *task.part));
}

bool only_a_loop_goes_on(const Ruling& ruling, const Assessment& assessment) {
  const auto* veto = std::get_if<model::Veto>(&ruling);
  if (veto == nullptr || veto->reason != VetoReason::background_loop) return false;
  const PartView& part = *assessment.part;
  return standstill_of(part.evidence.paces, part.key.task) >= patience_for(part.evidence.rules, part.pace);
}

void record(const Ruling& ruling, model::Verdict& verdict) {
  if (const auto* permit = std::get_if<Permit>(&ruling)) {
    verdict.state = model::State::hung;
    verdict.ground = permit->ground();
    verdict.exemptions.assign(permit->exemptions().begin(), permit->exemptions().end());
  } else if (verdict.state == model::State::suspect) {
    verdict.veto = std::get<model::Veto>(ruling);
  }
}

void record(const Ruling& ruling, model::TaskVerdict& verdict) {
  if (const auto* permit = std::get_if<Permit>(&ruling)) {
    verdict.state = model::TaskState::hung;
    verdict.ground = permit->ground();
    verdict.exemptions.assign(permit->exemptions().begin(), permit->exemptions().end());
  } else if (verdict.state == model::TaskState::suspect) {
    verdict.veto = std::get<model::Veto>(ruling);
  }
}

model::State state_of(const model::TaskVerdict& task) {
  return task.state == model::TaskState::suspect ? model::State::suspect : model::State::hung;
}

}  // namespace hangdog::judge::gate
