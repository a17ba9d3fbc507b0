#include "supervisor/why.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "report/phrases.hpp"
#include "scheduler/scheduler.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/last_reports.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {

int why(const WhyOptions& options) {
  if (options.here)
    return sys::write_all(STDOUT_FILENO, model::to_stored(supervisor::why_job_here(options.job, options.watch)) + "\n")
               ? 0
               : could_not;
  options.presentation.check();
  const auto look = [&] {
    const ProgressLine line("watching for " + model::spoken(options.watch));
    return options.pid ? supervisor::why_process(*options.pid, options.watch)
                       : supervisor::why_job(options.job, options.watch);
  };
  std::optional<model::Saved> saved;
  try {
    saved = look();
  } catch (const scheduler::NoSuchJob&) {
    saved = supervisor::last_report_of(options.job);
    if (!saved) throw;
    supervisor::say(fmt::format("job {} cannot be looked at any more; this is the last report on it, of {}",
                                options.job, report::time_stamp(saved->incident.taken_at)));
  }
  const model::State state = saved->incident.verdict.state;
  present(std::move(*saved), "", options.presentation);
  return state == model::State::moving || state == model::State::finished ? 0 : 1;
}

}  // namespace hangdog::cli
