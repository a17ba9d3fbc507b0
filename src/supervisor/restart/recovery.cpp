#include "supervisor/restart/recovery.hpp"

#include <fmt/core.h>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/concealing.hpp"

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
                             {},
                             outcome.began,
                             found.written};
  leavings.folders.push_back(outcome.job.folder);
  if (outcome.open_files)
    leavings.paths.insert(leavings.paths.end(), outcome.open_files->begin(), outcome.open_files->end());
  leavings.only_small_files = found.resumption.resumes && context_.options.resume.empty();
  return keeper_.keep(std::move(leavings), outcome.job.folder, context_.reporter.folder(), attempts_.size());
}

Words Recovery::next_command(const Outcome& outcome) {
  const auto told_to_end = [this] {
    context_.signals.pass_on(0);
    return context_.signals.told_to_end();
  };
  if (!told_to_end()) keeper_.drop_needless_copies();
  if (context_.options.on_hang != OnHang::restart || !outcome.remains || told_to_end()) return {};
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
  const recover::Decision decision = recover::decide(attempts_, context_.options.retries);
  if (!decision.reason.empty() && (!decision.retry || !found->resumption.command.empty())) say(decision.reason);
  if (!decision.retry) return {};
  for (const auto& note : found->resumption.notes) say(note);
  Words bad = bad_nodes(verdict, context_.placement.in_use().size());
  bad.insert(bad.end(), attempt.lost_hosts.begin(), attempt.lost_hosts.end());
  // A new job would get its input afresh.
  const bool may_resubmit = context_.options.resubmit && !bad.empty();
  if (found->resumption.command.empty() || (!may_resubmit && !has_its_input()) || !keep_files(outcome, *found) ||
      !avoid(model::sorted_hosts(bad), lost, *found) || (may_resubmit && !has_its_input()) || told_to_end())
    return {};
  say(fmt::format("restarting, attempt {}: {}", attempts_.size() + 1,
                  model::shortened(concealed_line(found->resumption.command), 400)));
  context_.reporter.perform(NoteEvent{model::EventKind::restart, model::join(found->resumption.notes, " ")});
  return found->resumption.command;
}

}  // namespace hangdog::supervisor
