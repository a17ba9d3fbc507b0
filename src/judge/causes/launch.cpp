#include "judge/causes.hpp"

#include "model/launchers.hpp"

namespace hangdog::judge {
namespace {

bool tells_of_a_pending_step(const PartView& part) {
  for (const model::Node& node : part.evidence.nodes) {
    for (const model::Output& output : node.outputs) {
      if (!output.last_error.empty() && model::says_that_a_step_waits(output.last_error.back())) return true;
    }
  }
  return false;
}

Diagnosis never_started(const PartView& part, const Threads& launchers) {
  const bool ran_before = std::any_of(part.evidence.nodes.begin(), part.evidence.nodes.end(),
                                      [](const auto& node) { return !node.departed.empty(); });
  Diagnosis diagnosis = blame(launchers, model::Cause::launch,
                              {"nothing-launched", {{"who", who(launchers)}, {"ran_before", ran_before}}});
  const bool srun = std::ranges::any_of(
      launchers, [](const ThreadView* thread) { return model::starts_steps(thread->process->program); });
  const model::Job& job = part.evidence.job;
  diagnosis.add(srun || tells_of_a_pending_step(part)
                    ? Observation{"step-pending", {{"job", job.scheduler == "Slurm" ? job.raw_id : ""}}}
                    : Observation{"launcher-suspected"});
  return diagnosis;
}

}  // namespace

// Ranks need their launcher to start, to print and to finish.
std::optional<Diagnosis> held_up_launcher(const PartView& part) {
  if (std::ranges::any_of(part.roots, &ThreadView::runs)) return std::nullopt;
  const auto is_held_up = [](const model::Thread& thread) {
    return thread.settled && (model::wants_to_write(*thread.wait) || thread.wait->kind == model::WaitKind::file);
  };
  // The first is the outermost, which the others pass their output to.
  for (const ThreadView& launcher : part.graph.threads()) {
    if (launcher.activity != Activity::launching) continue;
    const auto thread = std::ranges::find_if(launcher.process->threads, is_held_up);
    if (thread == launcher.process->threads.end()) continue;
    const model::Wait& wait = *thread->wait;
    const auto output = std::ranges::find_if(wait.channels, &model::Channel::writing);
    const bool on_a_file = output == wait.channels.end();
    if (!on_a_file && output->kind == model::ChannelKind::socket && output->fd > 2) continue;
    Diagnosis diagnosis = blame({&launcher}, on_a_file ? model::Cause::file_system : model::Cause::outside_wait,
                                {"launcher-held-up",
                                 {{"who", who({&launcher})},
                                  {"call", wait.call},
                                  {"path", wait.path},
                                  {"readers", on_a_file ? std::vector<std::string>() : output->outsiders}}});
    // Nothing has shown that the fault is its node's.
    diagnosis.finding.culprits.hosts.clear();
    if (!wait.path.empty()) diagnosis.finding.culprits.paths = {wait.path};
    if (const auto& mount = wait.mount)
      diagnosis.add({"on-mount", {{"mount", mount->point}, {"type", mount->type}, {"source", mount->source}}});
    return diagnosis;
  }
  return std::nullopt;
}

std::optional<Diagnosis> launch(const PartView& part) {
  const Threads in_init =
      PartView::select(part.threads, [](const ThreadView& thread) { return thread.activity == Activity::starting; });
  if (in_init.empty()) {
    const Threads launchers =
        part.roots_that([](const ThreadView& thread) { return thread.activity == Activity::launching; });
    if (launchers.empty() || launchers.size() < part.roots.size()) return std::nullopt;
    return never_started(part, launchers);
  }
  const model::RankSet waiting = culprits_of(in_init).ranks;
  model::RankSet late;
  if (!part.leads.empty()) late.add(0, static_cast<int32_t>(part.leads.size()) - 1);
  late = late.without(waiting);
  Threads blamed =
      late.empty() ? in_init : part.roots_that([&](const ThreadView& thread) { return late.contains(thread.rank()); });
  Diagnosis diagnosis = blame(blamed, model::Cause::launch, {"stuck-in-init", {{"who", who(in_init)}, {"late", late}}});
  model::Finding& finding = diagnosis.finding;
  if (!late.empty()) finding.culprits.ranks = late;
  if (!late.empty() && !blamed.empty()) {
    finding.add({"late-ranks-stand",
                 {{"who", who(blamed)}, {"activity", activity_of(*blamed[0])}, {"where", place_of(*blamed[0])}}});
  }
  for (const GoneRank& rank : std::span(part.gone).first(std::min<size_t>(part.gone.size(), 2))) {
    finding.add({"rank-already-ended", {{"rank", rank.departure->identity.rank}, {"host", rank.node->host}}});
  }
  return diagnosis;
}

}  // namespace hangdog::judge
