#include "judge/judge.hpp"

#include "judge/crash.hpp"
#include "judge/description.hpp"
#include "judge/farm.hpp"
#include "judge/gate/gate.hpp"
#include "judge/speed/held_back.hpp"

namespace hangdog::judge {
namespace {

using model::State;

// By task, where "" is all that is in none.
std::map<std::string, WaitGraph> build_graphs(const model::Evidence& evidence, ThreadClassifier& classifier) {
  std::map<std::string, WaitGraph> graphs;
  size_t processes = 0;
  for (const model::Node& node : evidence.nodes) processes += node.processes.size();
  for (const model::Node& node : evidence.nodes) {
    for (const model::Process& process : node.processes) {
      const auto [graph, is_new] = graphs.try_emplace(process.identity.part.task);
      if (is_new && graph->first.empty()) graph->second.reserve(processes);
      graph->second.add(classifier, node, process);
    }
  }
  return graphs;
}

Judgement judge_whole(const model::Evidence& evidence, const WaitGraph& graph, bool beside_tasks) {
  const Assessment assessment = assess(evidence, graph);
  // A script or server that stands still there may only be waiting for the tasks.
  const bool is_stuck_by_itself =
      assessment.part != nullptr && assessment.state != State::moving &&
      (assessment.diagnosis.finding.proven || (assessment.part->is_world() && assessment.part->unseen.empty()));
  if (beside_tasks && !is_stuck_by_itself) return {};
  gate::Ruling ruling = gate::rule(evidence, "", assessment, nullptr);
  const bool beside_a_loop = gate::only_a_loop_goes_on(ruling, assessment);
  Judgement judgement{{beside_a_loop ? State::suspect : assessment.state}};
  model::Verdict& verdict = judgement.verdict;
  gate::record(ruling, verdict);
  judgement.keep("", std::move(ruling));
  describe(assessment, verdict.state != State::moving, verdict);
  add_ruling(evidence, "", verdict.ground, verdict.veto, verdict.observations);
  if (assessment.part == nullptr) return judgement;
  verdict.silence = silence_of(assessment, verdict.ground || beside_a_loop);
  if (verdict.state == State::moving && assessment.silence >= evidence.rules.patience)
    verdict.add({"computes-silently"});
  return judgement;
}

// `why` has watched only for a moment, but the job's files tell how long it has been quiet.
void add_silence_of_files(const model::Evidence& evidence, model::Verdict& verdict) {
  std::optional<model::Seconds> newest;
  for (const model::Node& node : evidence.nodes) {
    for (const model::Output& output : node.outputs) {
      if (output.unchanged_for) newest = std::min(newest.value_or(*output.unchanged_for), *output.unchanged_for);
    }
  }
  if (newest && verdict.silence && verdict.tasks.empty())
    verdict.silence = std::max(*verdict.silence, std::min(*newest, evidence.job.age));
}

void add_lack_of_a_match(const model::Evidence& evidence, model::Verdict& verdict) {
  const auto awaits_one = [&](const std::string& task) {
    const auto pace = evidence.paces.lower_bound({task, ""});
    return pace != evidence.paces.end() && pace->first.task == task && pace->second.awaits_a_match;
  };
  const bool lacks = verdict.tasks.empty() ? awaits_one("") : std::ranges::any_of(verdict.tasks, [&](const auto& task) {
    return !task.part.empty() && awaits_one(task.part);
  });
  if (lacks) verdict.add({"no-progress-match"});
}

Observation signs_of_progress(const model::Evidence& evidence) {
  unsigned signs = 0;
  std::string value;
  bool chatter = false;
  for (const auto& [part, pace] : evidence.paces) {
    signs |= pace.signs;
    chatter |= pace.chattered_for > model::Seconds(0);
    if (!pace.value.empty()) value = pace.value;
  }
  model::Observations seen;
  if ((signs & model::by_pattern) != 0) seen.push_back({"sign-of-pattern", {{"value", value}}});
  if ((signs & model::by_operations) != 0) seen.push_back({"sign-of-operations"});
  if ((signs & model::by_writing) != 0 || (signs == 0 && chatter)) seen.push_back({"sign-of-writing"});
  if ((signs & model::by_reading) != 0) seen.push_back({"sign-of-reading"});
  if ((signs & model::by_network) != 0) seen.push_back({"sign-of-network"});
  if ((signs & model::by_mapping) != 0) seen.push_back({"sign-of-mapping"});
  return {"signs-of-progress", {{"signs", seen}}};
}

void mark_as_timed_out(const model::Evidence& evidence, model::Verdict& verdict) {
  if (verdict.state == State::moving) {
    verdict.observations = {
        {"cut-off-while-moving", {{"by_time_limit", evidence.occasion == model::Occasion::time_limit}}}};
  }
  verdict.state = State::timed_out;
  verdict.veto.reset();
  for (model::TaskVerdict& task : verdict.tasks) {
    if (task.state != model::TaskState::ended && task.state != model::TaskState::never_started)
      task.state = model::TaskState::unfinished;
  }
}

}  // namespace

void Judgement::keep(const std::string& task, gate::Ruling ruling) {
  if (auto* permit = std::get_if<gate::Permit>(&ruling)) {
    permits.emplace(task, std::move(*permit));
  } else if (const auto& veto = std::get<model::Veto>(ruling);
             veto.reason == model::VetoReason::too_soon && veto.within) {
    nearly[task] = *veto.within;
  }
}

Judgement decide(const model::Evidence& evidence) {
  Judgement judgement;
  model::Verdict& verdict = judgement.verdict;
  if (evidence.occasion == model::Occasion::crash) {
    auto crash = find_crash(evidence);
    verdict.state = crash ? State::crashed : State::finished;
    verdict.add({"ended-by-itself"});
    if (crash) verdict.adopt(std::move(*crash));
    if (crash) add_last_words(evidence, "", verdict);
    return judgement;
  }
  ThreadClassifier classifier;
  auto graphs = build_graphs(evidence, classifier);
  const bool tasks_run = graphs.size() > graphs.count("");
  if (!tasks_run || graphs.contains("")) judgement = judge_whole(evidence, graphs[""], tasks_run);
  if (tasks_run || !evidence.farm.ended.empty() || !evidence.farm.never_started.empty()) {
    Judgement farm = judge_farm(evidence, graphs);
    const bool tasks_matter_more = !farm.permits.empty() || (farm.verdict.state != State::moving && !verdict.proven);
    if (verdict.state == State::moving || (tasks_run && tasks_matter_more)) {
      verdict = std::move(farm.verdict);
    } else {
      verdict.tasks = std::move(farm.verdict.tasks);
    }
    judgement.permits.merge(farm.permits);
    judgement.nearly.merge(farm.nearly);
  }
  if (verdict.observations.empty()) verdict.observations = {{"making-progress"}, signs_of_progress(evidence)};
  if (verdict.state == State::moving && evidence.occasion == model::Occasion::watch)
    add_what_holds_it_back(evidence, graphs, verdict);
  if (evidence.rules.brief_watch && verdict.state != State::moving) add_silence_of_files(evidence, verdict);
  if (evidence.occasion != model::Occasion::watch) mark_as_timed_out(evidence, verdict);
  add_lack_of_a_match(evidence, verdict);
  add_unseen(evidence, verdict);
  return judgement;
}

bool is_worth_a_deep_look(const model::Evidence& evidence) {
  ThreadClassifier classifier;
  for (const auto& entry : build_graphs(evidence, classifier)) {
    for (const PartView& part : view_parts(evidence, entry.second, true)) {
      const auto& finding = part.domain.finding;
      if ((finding && finding->cause != model::Cause::network) || mutex_cycle(part)) return true;
      if (std::any_of(part.threads.begin(), part.threads.end(), [&](const ThreadView* thread) {
            const auto& motion = thread->process->motion;
            return thread->runs() && thread->process->threads.size() == 1 && motion && motion->changed == 0;
          })) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace hangdog::judge
