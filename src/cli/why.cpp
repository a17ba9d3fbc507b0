#include "supervisor/why.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "report/mask.hpp"
#include "report/phrases.hpp"
#include "scheduler/scheduler.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/help_desk/as_owner.hpp"
#include "supervisor/reporting/last_reports.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {
namespace {

int hand_over(const std::string& answer) { return sys::write_all(STDOUT_FILENO, answer) ? 0 : could_not; }

model::Saved look_at_own_job(const WhyOptions& options) {
  try {
    const ProgressLine line("watching the job");
    return options.pid ? supervisor::why_process(*options.pid, options.survey)
                       : supervisor::why_job(options.job, options.survey);
  } catch (const scheduler::NoSuchJob&) {
    auto saved = options.survey.brief ? std::nullopt : supervisor::last_report_of(options.job);
    if (!saved) throw;
    supervisor::say(fmt::format("job {} cannot be looked at any more; this is the last report on it, of {}",
                                options.job, report::time_stamp(saved->incident.taken_at)));
    return std::move(*saved);
  }
}

model::Saved look_at_job_of(const sys::Account& owner, const WhyOptions& options) {
  const ProgressLine line("watching the job");
  return supervisor::look_as(owner, {options.pid ? fmt::format("--pid={}", *options.pid) : options.job},
                             options.survey);
}

}  // namespace

int why(const WhyOptions& options) {
  if (options.here) return hand_over(model::to_stored(supervisor::why_job_here(options.job, options.survey)) + "\n");
  if (options.survey.brief) return hand_over(supervisor::encoded_brief(look_at_own_job(options).incident));
  Presentation presentation = options.presentation;
  presentation.check();
  const auto owner =
      options.pid ? supervisor::other_owner_of_process(*options.pid) : supervisor::other_owner_of_job(options.job);
  presentation.of_another_user = owner.has_value();
  model::Saved saved = owner ? look_at_job_of(*owner, options) : look_at_own_job(options);
  if (options.stored) {
    supervisor::mask().apply_to(saved);
    return hand_over(model::to_stored(saved));
  }
  const model::State state = saved.incident.verdict.state;
  present(std::move(saved), "", presentation);
  return state == model::State::moving || state == model::State::finished ? 0 : 1;
}

}  // namespace hangdog::cli
