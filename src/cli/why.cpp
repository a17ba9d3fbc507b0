#include "supervisor/why.hpp"

#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {

int why(const WhyOptions& options) {
  if (options.here)
    return sys::write_all(STDOUT_FILENO, model::to_stored(supervisor::why_job_here(options.job, options.watch)) + "\n")
               ? 0
               : could_not;
  options.presentation.check();
  const model::Saved saved = [&] {
    const ProgressLine line("watching for " + model::spoken(options.watch));
    return options.pid ? supervisor::why_process(*options.pid, options.watch)
                       : supervisor::why_job(options.job, options.watch);
  }();
  present(saved, options.presentation);
  return saved.incident.verdict.state == model::State::moving ? 0 : 1;
}

}  // namespace hangdog::cli
