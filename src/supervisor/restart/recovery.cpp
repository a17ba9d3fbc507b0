#include "supervisor/restart/recovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/concealing.hpp"
#include "supervisor/restart/other_writers.hpp"

namespace hangdog::supervisor {
namespace {

using Words = std::vector<std::string>;

constexpr const char* resubmissions_variable = "HANGDOG_RESUBMITTED";
constexpr const char* cut_short_variable = "HANGDOG_CUT_SHORT";

// The nodes that are themselves at fault, as against those on which a program's fault showed.
Words bad_nodes(const model::Verdict& verdict, size_t nodes_in_use) {
  using enum model::Cause;
  const Words& hosts = verdict.culprits.hosts;
  const bool singled_out = hosts.size() == 1 && nodes_in_use > 1;
  if (verdict.cause == node_lost || verdict.cause == gpu ||
      (singled_out && (verdict.cause == network || verdict.cause == file_system)))
    return hosts;
  return {};
}

}  // namespace

int times_resubmitted() {
  return model::to_number<int>(sys::variable(resubmissions_variable).value_or("")).value_or(0);
}

Words Recovery::first_command() {
  if (context_.options.on_hang != OnHang::restart || times_resubmitted() == 0) return context_.options.command;
  const std::string cut_short = sys::variable(cut_short_variable).value_or("");
  const auto paths = model::split(cut_short, '\n');
  const auto found = checkpoints_.find(Words(paths.begin(), paths.end()));
  if (!found) throw std::runtime_error("cannot resume: the checkpoints do not answer");
  if (found->resumption.command.empty()) throw std::runtime_error(model::join(found->resumption.notes, " "));
  for (const auto& note : found->resumption.notes) say(note);
  return found->resumption.command;
}

// Whether the next attempt can run in this allocation.
bool Recovery::avoid(const Words& bad, const Words& lost, const Checkpoints::Found& found) {
  if (bad.empty()) return true;
  const std::string named = model::named_hosts(bad);
  if (context_.placement.replace(bad, lost)) {
    say(fmt::format("leaving out {}, and going on with {}", named, model::named_hosts(context_.placement.in_use())));
    return true;
  }
  if (!context_.options.resubmit) {
    const bool usable = std::find_first_of(bad.begin(), bad.end(), lost.begin(), lost.end()) == bad.end();
    say(fmt::format("there is no spare for {}, so {}. --spare-nodes or --resubmit would get around it.", named,
                    usable ? "it is tried again" : "the job cannot go on"));
    return usable;
  }
  try {
    if (times_resubmitted() >= context_.options.retries)
      throw std::runtime_error(fmt::format("that was done {} already", model::counted(times_resubmitted(), "time")));
    const std::string id =
        context_.allocation.scheduler->resubmit(context_.allocation, bad,
                                                {{resubmissions_variable, std::to_string(times_resubmitted() + 1)},
                                                 {cut_short_variable, model::join(found.cut_short, "\n")}});
    say(fmt::format("submitted the batch script again as job {}, without {}", id, named));
    has_resubmitted_ = true;
  } catch (const std::runtime_error& error) {
    say(fmt::format("not submitting the job again: {}", error.what()));
  }
  return false;
}

bool Recovery::has_its_input() {
  if (input_ && input_->rewind()) return true;
  say("Not restarting: the job has read input from a pipe, and cannot have that again. Put the input in a "
      "file, "
      "and give it with <.");
  return false;
}

bool Recovery::keep_files(const Outcome& outcome, const Checkpoints::Found& found) {
  recover::Leavings leavings{{outcome.traces.folders.begin(), outcome.traces.folders.end()},
                             {outcome.traces.paths.begin(), outcome.traces.paths.end()},
                             outputs_->inherited_files(),
                             outcome.began,
                             found.written};
  leavings.folders.push_back(outcome.job.folder);
  if (outcome.open_files)
    leavings.paths.insert(leavings.paths.end(), outcome.open_files->begin(), outcome.open_files->end());
  leavings.only_small_files = found.resumption.resumes && context_.options.resume.empty();
  for (const recover::Cut& cut : found.cuts) {
    if (cut.length) leavings.to_be_cut.push_back(cut.path);
  }
  return keeper_.keep(std::move(leavings), outcome.job.folder, context_.reporter.folder(), attempts_.size());
}

bool Recovery::prepare_outputs(const Checkpoints::Found& found) {
  using enum recover::Start;
  const bool resumes = found.resumption.resumes || found.script_resumes;
  const recover::AtRisk& left = keeper_.found();
  const auto others = files_of_other_writers();
  const auto is_the_jobs = [&](const std::string& path) { return !others.contains(path); };
  // One empty file, such as a lock, is too little to go on from.
  has_left_state_ |= std::ranges::any_of(left.files, is_the_jobs) || left.others > 1 || !left.searched_all;
  const bool begins_again = found.resumption.command == context_.options.command && !has_left_state_;
  // A file cannot be mended under a writer that keeps its own place in it.
  Words files;
  std::ranges::copy_if(left.files, std::back_inserter(files),
                       [&](const std::string& path) { return is_the_jobs(path) || others.at(path); });
  // The recipe's own files have been set back already.
  for (const recover::Cut& cut : found.cuts) std::erase(files, std::filesystem::path(cut.path).lexically_normal());
  return outputs_->expect_attempt(resumes ? checkpoint : begins_again ? beginning : unknown, files);
}

bool Recovery::told_to_end() {
  context_.signals.pass_on(0);
  return context_.signals.told_to_end();
}

// Gets all ready for that.
bool Recovery::may_retry(const Outcome& outcome, const Checkpoints::Found& found, const Words& lost) {
  const recover::Decision decision = recover::decide(attempts_, context_.options.retries);
  if (!decision.reason.empty() && (!decision.retry || !found.resumption.command.empty())) say(decision.reason);
  if (!decision.retry) return false;
  for (const auto& note : found.resumption.notes) say(note);
  if (found.resumption.command.empty()) return false;
  Words bad = bad_nodes(*outcome.verdict, context_.placement.in_use().size());
  bad.insert(bad.end(), attempts_.back().lost_hosts.begin(), attempts_.back().lost_hosts.end());
  // A new job would get its input afresh.
  const bool may_resubmit = context_.options.resubmit && !bad.empty();
  if (!may_resubmit && !has_its_input()) return false;
  if (!keep_files(outcome, found) || !keeper_.cut_back(found.cuts)) return false;
  if (!avoid(model::sorted_hosts(bad), lost, found) || (may_resubmit && !has_its_input())) return false;
  return prepare_outputs(found) && !told_to_end();
}

Words Recovery::command_after(const Outcome& outcome) {
  if (!outcome.remains || told_to_end()) return {};
  auto found = checkpoints_.find(outcome.open_files);
  if (!found) {
    say("not restarting: the checkpoints do not answer");
    return {};
  }
  checkpoints_.look_inside_the_script(outcome.traces, outcome.began, outcome.open_files, *found);
  Words lost;
  for (const auto& node : context_.loop.agents().absent(true)) {
    if (node.absence == model::Absence::lost) lost.push_back(node.host);
  }
  const model::Verdict& verdict = *outcome.verdict;
  recover::Attempt attempt{verdict.state == model::State::hung ? recover::Ending::hung : recover::Ending::crashed,
                           verdict.cause, verdict.proven, verdict.where, found->is_new};
  for (const auto& host : outcome.remains->unclear_hosts) {
    (std::find(lost.begin(), lost.end(), host) != lost.end() ? attempt.lost_hosts : attempt.hosts_with_survivors)
        .push_back(host);
  }
  attempts_.push_back(attempt);
  if (!may_retry(outcome, *found, lost)) {
    for (const std::string& line : has_resubmitted_ ? Words() : found->second_job) say(line);
    return {};
  }
  say(fmt::format("restarting, attempt {}: {}", attempts_.size() + 1,
                  model::shortened(concealed_line(found->resumption.command), 400)));
  context_.reporter.perform(NoteEvent{model::EventKind::restart, model::join(found->resumption.notes, " ")});
  return found->resumption.command;
}

Words Recovery::next_command(Outcome& outcome) {
  if (!outputs_) return {};
  // Before we read those files ourselves.
  outputs_->end_attempt();
  if (!told_to_end()) keeper_.drop_needless_copies();
  Words command = command_after(outcome);
  if (!command.empty()) return command;
  const bool succeeded = outcome.status == 0 && !told_to_end();
  if (!outputs_->finish(succeeded, outcome.job.folder, context_.reporter.folder())) outcome.status = ended_a_hang;
  return {};
}

}  // namespace hangdog::supervisor
