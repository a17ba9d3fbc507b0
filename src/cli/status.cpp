#include "report/status.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "supervisor/help_desk/monitoring.hpp"
#include "sys/file.hpp"
#include "sys/file_limit.hpp"

namespace hangdog::cli {

int status(const StatusOptions& options) {
  if (!options.prometheus.empty()) supervisor::require_a_place_for_metrics(options.prometheus);
  sys::allow_many_files();
  report::Statuses jobs = [&] {
    ProgressLine line("looking at jobs");
    return supervisor::sweep(options.sweep, [&](size_t done, size_t total) { line.count(done, total); });
  }();
  report::put_the_worst_first(jobs);
  sys::write_all(STDOUT_FILENO, options.json ? report::status_json(jobs) : report::status_text(jobs));
  if (!options.notify.empty()) supervisor::notify_of_new_incidents(options.notify, jobs);
  if (!options.prometheus.empty()) supervisor::write_metrics(options.prometheus, jobs);
  if (std::ranges::any_of(jobs, &model::JobStatus::is_stuck)) return 1;
  return std::ranges::all_of(jobs, [](const model::JobStatus& job) { return job.brief.state.has_value(); }) ? 0
                                                                                                            : could_not;
}

}  // namespace hangdog::cli
