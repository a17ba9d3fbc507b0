#include "judge/farm.hpp"

#include <list>
#include <set>

#include "judge/description.hpp"
#include "judge/gate/gate.hpp"
#include "judge/who.hpp"
#include "model/host_list.hpp"

namespace hangdog::judge {
namespace {

using model::TaskState;

Observation against_its_past(const model::Pace& pace, const model::FarmRecord& farm) {
  const Observation siblings{"finished-tasks",
                             {{"count", farm.finished},
                              {"median_written", Bytes{farm.median_written}},
                              {"median_run", farm.median_run},
                              {"longest_run", farm.longest_run}}};
  return {"task-output",
          {{"written", Bytes{pace.written}},
           {"span", pace.writing_span},
           {"interval", only_if(pace.outputs > 1, pace.writing_span / std::max(pace.outputs - 1, 1))},
           {"silence", pace.silence},
           {"siblings", only_if(farm.finished > 0, siblings)}}};
}

// What an administrator asks first.
void add_four_answers(const Diagnosis& diagnosis, model::Finding& finding) {
  using model::Cause;
  if (diagnosis.blamed.empty()) return;
  const ThreadView& thread = *diagnosis.blamed[0];
  const model::Node& node = *thread.node;
  const model::Cause cause = finding.cause;
  const bool elsewhere =
      cause == Cause::file_system || cause == Cause::starved || cause == Cause::memory || cause == Cause::gpu;
  const float kept_waiting = std::min(thread.snapshot->kept_waiting, 1.0F);
  finding.add({"is-it-the-code",
               {{"at_fault", !elsewhere},
                {"proven", finding.proven},
                {"activity", activity_of(thread)},
                {"where", place_of(thread)},
                {"cpu", Share{thread.snapshot->cpu}}}});
  finding.add({"is-it-storage", {{"at_fault", cause == Cause::file_system}}});
  finding.add({"is-it-crowding",
               {{"at_fault", cause == Cause::starved},
                {"slowed", kept_waiting > 0.25},
                {"kept_waiting", Share{kept_waiting}},
                {"runnable", node.runnable.value_or(0)},
                {"cpus", node.cpus}}});
  finding.add({"is-it-memory",
               {{"at_fault", cause == Cause::memory},
                {"resident", Bytes{thread.process->resident}},
                {"free", only_if(node.memory_available.has_value(), Bytes{node.memory_available.value_or(0)})},
                {"major_faults", thread.process->major_faults}}});
}

model::TaskVerdict task_verdict(const model::Evidence& evidence, const std::string& key, const Assessment& assessment,
                                const gate::Ruling& ruling, bool takes_turns) {
  const auto known = evidence.tasks.find(key);
  const model::Task task = known == evidence.tasks.end() ? model::Task{} : known->second;
  const PartView& part = *assessment.part;
  model::TaskVerdict verdict{task.number, task.command, task.folder, part.threads[0]->node->host};
  verdict.part = key;
  verdict.invocation = task.invocation;
  verdict.farm = task.farm;
  verdict.rule = task.rule;
  verdict.age = part.threads[0]->process->age;
  verdict.where = where_of(assessment.diagnosis);
  if (assessment.waits_for_a_sibling && takes_turns) {
    verdict.state = TaskState::waiting_its_turn;
  } else if (assessment.state != model::State::moving) {
    verdict.state = TaskState::suspect;
  }
  gate::record(ruling, verdict);
  verdict.silence = silence_of(assessment, verdict.ground.has_value());
  if (verdict.ground || verdict.veto) {
    model::Finding& finding = verdict.finding.emplace(assessment.diagnosis.finding);
    if (model::is_a_workflow(task.farm)) {
      finding.add({"in-workflow",
                   {{"snakemake", task.farm == model::Farm::snakemake},
                    {"rule", task.rule.name},
                    {"output", task.rule.output}}});
    }
    add_ruling(evidence, key, verdict.ground, verdict.veto, finding.observations);
    if (!evidence.rules.brief_watch) finding.add(against_its_past(part.pace, evidence.farm));
    add_four_answers(assessment.diagnosis, finding);
  }
  return verdict;
}

void add_all(std::vector<std::string>& to, const std::vector<std::string>& more) {
  for (const auto& item : more) {
    if (std::find(to.begin(), to.end(), item) == to.end()) to.push_back(item);
  }
}

// The verdict on the farm is that on its worst tasks, told by the example of the first.
void sum_up(model::Verdict& verdict) {
  const auto is_hung = [](const auto& task) { return task.state == TaskState::hung || task.state == TaskState::ended; };
  const bool any_hung = std::any_of(verdict.tasks.begin(), verdict.tasks.end(), is_hung);
  const model::TaskVerdict* example = nullptr;
  model::Culprits culprits;
  bool proven = true;
  for (const model::TaskVerdict& task : verdict.tasks) {
    if (!task.finding || is_hung(task) != any_hung) continue;
    if (example == nullptr) example = &task;
    culprits.tasks.add(task.number);
    culprits.ranks.add(task.finding->culprits.ranks);
    add_all(culprits.hosts, task.finding->culprits.hosts);
    add_all(culprits.paths, task.finding->culprits.paths);
    culprits.pids.insert(culprits.pids.end(), task.finding->culprits.pids.begin(), task.finding->culprits.pids.end());
    proven &= task.finding->proven;
  }
  if (example == nullptr) return;
  verdict.adopt(*example->finding);
  verdict.state = gate::state_of(*example);
  verdict.ground = example->ground;
  verdict.exemptions = example->exemptions;
  verdict.veto = example->veto;
  verdict.observations.insert(
      verdict.observations.begin(),
      {"stuck-tasks", {{"tasks", culprits.tasks}, {"hung", any_hung}, {"example", example->number}}});
  culprits.hosts = model::sorted_hosts(std::move(culprits.hosts));
  verdict.culprits = std::move(culprits);
  verdict.proven = proven;
  verdict.where = example->where;
  verdict.silence = example->silence;
}

// A look leaves out the tasks that move.
std::optional<model::Seconds> all_count_as_stuck_in(const model::Evidence& evidence,
                                                    const std::list<std::pair<std::string, Assessment>>& assessments) {
  std::set<std::string_view> tasks;
  for (const auto& entry : evidence.paces) tasks.insert(entry.first.task);
  tasks.erase("");
  if (tasks.size() > assessments.size()) return std::nullopt;
  model::Seconds longest{};
  for (const auto& entry : assessments) {
    const auto left = gate::counts_as_stuck_in(entry.second);
    if (!left) return std::nullopt;
    longest = std::max(longest, *left);
  }
  return longest;
}

}  // namespace

void withdraw(model::TaskVerdict& task, model::Verdict& farm) {
  task.state = TaskState::moving;
  task.finding.reset();
  task.ground.reset();
  task.exemptions.clear();
  sum_up(farm);
}

Judgement judge_farm(const model::Evidence& evidence, const std::map<std::string, WaitGraph>& graphs) {
  std::list<std::pair<std::string, Assessment>> assessments;
  for (const auto& [key, graph] : graphs) {
    if (key.empty()) continue;
    assessments.emplace_back(key, assess(evidence, graph));
    if (assessments.back().second.part == nullptr) assessments.pop_back();
  }
  // A turn comes only if somebody is not waiting for one: another task, or the script.
  std::set<std::string> waiting;
  for (const auto& entry : assessments) {
    if (entry.second.waits_for_a_sibling) waiting.insert(entry.first);
  }
  const bool takes_turns = std::any_of(evidence.paces.begin(), evidence.paces.end(), [&](const auto& entry) {
    const std::string& task = entry.first.task;
    return task.empty() ? entry.second.silence < evidence.rules.patience && !evidence.rules.brief_watch
                        : !waiting.contains(task);
  });

  Judgement judgement{{.tasks = evidence.farm.ended}};
  model::Verdict& verdict = judgement.verdict;
  const WaitGraph nothing;
  const gate::Around around{graphs.contains("") ? graphs.at("") : nothing,
                            all_count_as_stuck_in(evidence, assessments)};
  for (const auto& [key, assessment] : assessments) {
    const bool ended = std::any_of(evidence.farm.ended.begin(), evidence.farm.ended.end(),
                                   [key = key](const auto& task) { return task.part == key; });
    if (ended) continue;
    gate::Ruling ruling = gate::rule(evidence, key, assessment, &around);
    verdict.tasks.push_back(task_verdict(evidence, key, assessment, ruling, takes_turns));
    judgement.keep(key, std::move(ruling));
  }
  verdict.tasks.insert(verdict.tasks.end(), evidence.farm.never_started.begin(), evidence.farm.never_started.end());
  std::stable_sort(verdict.tasks.begin(), verdict.tasks.end(),
                   [](const auto& a, const auto& b) { return a.number < b.number; });
  sum_up(verdict);
  for (const model::TaskVerdict& task : verdict.tasks) {
    if (!task.finding || !verdict.culprits.tasks.contains(task.number) || !verdict.groups.empty()) continue;
    for (const auto& [key, assessment] : assessments) {
      if (key != task.part) continue;
      model::Verdict alone;
      describe(assessment, true, alone);
      verdict.groups = std::move(alone.groups);
      verdict.quotes = std::move(alone.quotes);
    }
  }
  return judgement;
}

}  // namespace hangdog::judge
