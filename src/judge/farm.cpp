#include "judge/farm.hpp"

#include <fmt/core.h>

#include <list>
#include <set>

#include "judge/description.hpp"
#include "judge/gate/gate.hpp"
#include "judge/naming.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

using model::TaskState;

std::string against_its_past(const model::Pace& pace, const model::FarmRecord& farm) {
  std::string text = pace.outputs < 2 ? fmt::format("It has written {}", model::spoken_bytes(pace.written))
                                      : fmt::format("It wrote {} over {}, about every {}",
                                                    model::spoken_bytes(pace.written), model::spoken(pace.writing_span),
                                                    model::spoken(pace.writing_span / (pace.outputs - 1)));
  text += fmt::format(", and nothing for {}.", model::spoken(pace.silence));
  if (farm.finished == 0) return text;
  return text + fmt::format(" The {} that finished wrote {} in {} (medians); the longest took {}.",
                            model::counted(farm.finished, "task"), model::spoken_bytes(farm.median_written),
                            model::spoken(farm.median_run), model::spoken(farm.longest_run));
}

// What an administrator asks first.
std::vector<std::string> four_answers(const Diagnosis& diagnosis) {
  if (diagnosis.blamed.empty()) return {};
  const ThreadView& thread = *diagnosis.blamed[0];
  const model::Cause cause = diagnosis.finding.cause;
  const auto answer = [](bool yes) { return yes ? "Yes" : "No"; };
  const bool elsewhere = cause == model::Cause::file_system || cause == model::Cause::starved ||
                         cause == model::Cause::memory || cause == model::Cause::gpu;
  const model::Process& process = *thread.process;
  return {fmt::format("The code? {}: it is {}{}, at {:.0f}% of a CPU.",
                      elsewhere                  ? "No"
                      : diagnosis.finding.proven ? "Yes"
                                                 : "Most likely",
                      doing(thread), in_place(thread), thread.snapshot->cpu * 100),
          fmt::format("Slow storage? {}: it is {}waiting for a file.", answer(cause == model::Cause::file_system),
                      cause == model::Cause::file_system ? "" : "not "),
          fmt::format("Oversubscription? {}: it waits for a CPU {:.0f}% of the time; {} threads want {}.",
                      cause == model::Cause::starved         ? "Yes"
                      : thread.snapshot->kept_waiting > 0.25 ? "Some, but that only slows it"
                                                             : "No",
                      std::min(thread.snapshot->kept_waiting, 1.0F) * 100, thread.node->runnable.value_or(0),
                      model::counted(thread.node->cpus, "CPU")),
          fmt::format(
              "Memory? {}: it uses {}, the node has {} free, and {:.0f} pages a second come from disk.",
              answer(cause == model::Cause::memory), model::spoken_bytes(process.resident),
              thread.node->memory_available ? model::spoken_bytes(*thread.node->memory_available) : "an unknown amount",
              process.major_faults)};
}

model::TaskVerdict task_verdict(const model::Evidence& evidence, const std::string& key, const Assessment& assessment,
                                const gate::Ruling& ruling, bool takes_turns) {
  const auto known = evidence.tasks.find(key);
  const model::Task task = known == evidence.tasks.end() ? model::Task{} : known->second;
  const PartView& part = *assessment.part;
  model::TaskVerdict verdict{task.number, task.command, task.folder, part.threads[0]->node->host};
  verdict.part = key;
  verdict.invocation = task.invocation;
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
    verdict.finding = assessment.diagnosis.finding;
    auto& facts = verdict.finding->facts;
    add_ruling(evidence.rules, verdict.ground, verdict.veto, facts, verdict.finding->advice);
    if (!evidence.rules.brief_watch) facts.push_back(against_its_past(part.pace, evidence.farm));
    for (auto& answer : four_answers(assessment.diagnosis)) facts.push_back(std::move(answer));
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
  verdict.veto = example->veto;
  const bool one = culprits.tasks.size() == 1;
  verdict.summary = fmt::format("{} {}. {}{}", model::capitalised(culprits.tasks.named("task")),
                                any_hung ? "hung"
                                : one    ? "looks stuck"
                                         : "look stuck",
                                one ? "" : fmt::format("In task {}: ", example->number), example->finding->summary);
  culprits.hosts = model::sorted_hosts(std::move(culprits.hosts));
  verdict.culprits = std::move(culprits);
  verdict.proven = proven;
  verdict.where = example->where;
  verdict.silence = example->silence;
}

}  // namespace

void withdraw(model::TaskVerdict& task, model::Verdict& farm) {
  task.state = TaskState::moving;
  task.finding.reset();
  task.ground.reset();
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
  const WaitGraph* around = graphs.contains("") ? &graphs.at("") : nullptr;
  for (const auto& [key, assessment] : assessments) {
    const bool ended = std::any_of(evidence.farm.ended.begin(), evidence.farm.ended.end(),
                                   [key = key](const auto& task) { return task.part == key; });
    if (ended) continue;
    gate::Ruling ruling = gate::rule(evidence, key, assessment, around);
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
