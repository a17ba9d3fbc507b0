#include "supervisor/help_desk/monitoring.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "model/text.hpp"
#include "report/status.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/notification.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"

namespace hangdog::supervisor {
namespace {

// Enough for a mail. A command that takes longer is left to run.
constexpr sys::Seconds time_to_notify{10};
// No sweep has met that job for so long, so it is over.
constexpr sys::Seconds life_of_a_note = std::chrono::days(7);
// By which a sweep that began earlier may have seen the job younger.
constexpr sys::Seconds overlap_of_sweeps{60};

void drop_old_notes(const std::string& folder) {
  for (const std::string& name : sys::list_folder(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    struct stat status {};
    if (name.ends_with(".notified") && stat(path.c_str(), &status) == 0 &&
        sys::wall_clock() - static_cast<double>(status.st_mtime) > life_of_a_note.count())
      unlink(path.c_str());
  }
}

// The note holds when the job started. Of two sweeps at once, only one can make it.
bool is_a_new_incident(const std::string& path, double started) {
  const auto noted = model::to_number<double>(sys::read_file(path).value_or(""));
  if (noted && started > *noted + overlap_of_sweeps.count()) unlink(path.c_str());
  const sys::Fd note(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!note && errno != EEXIST) sys::fail(path);
  if (note) sys::write_all(note.get(), fmt::format("{:.0f}", started));
  return static_cast<bool>(note);
}

}  // namespace

void notify_of_new_incidents(const std::string& command, const std::vector<model::JobStatus>& jobs) {
  const std::string folder = sys::hangdog_home() + "/incidents";
  sys::make_folder(folder);
  for (const model::JobStatus& job : jobs) {
    if (model::contains(job.id, "/")) continue;
    const std::string note = fmt::format("{}/{}.notified", folder, job.id);
    utimensat(AT_FDCWD, note.c_str(), nullptr, 0);
    if (job.brief.state == model::State::moving) unlink(note.c_str());
    if (!job.is_stuck() || !is_a_new_incident(note, job.started)) continue;
    sys::Launch launch = notification(command, job);
    launch.before_exec = [here = sys::read_link("/proc/self/cwd").value_or("/")] {
      [[maybe_unused]] const int ignored = chdir(here.c_str());
    };
    const auto done = sys::capture(launch, time_to_notify, true);
    if (!done || done->status == 0) continue;
    unlink(note.c_str());
    say(fmt::format("--notify failed for job {} with status {}: {}", job.id, done->status,
                    model::shortened(model::trim(done->errors), 200)));
  }
  drop_old_notes(folder);
}

void require_a_place_for_metrics(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return;
  if (!S_ISREG(status.st_mode) ||
      (status.st_size > 0 && !sys::read_file(path, 100).value_or("").starts_with(report::start_of_metrics)))
    throw std::runtime_error(path + " is not a file of hangdog's metrics, so it is left as it is; name another");
}

void write_metrics(const std::string& path, const std::vector<model::JobStatus>& jobs) {
  sys::write_file(path, report::status_metrics(jobs, sys::wall_clock()), 0644);
}

}  // namespace hangdog::supervisor
