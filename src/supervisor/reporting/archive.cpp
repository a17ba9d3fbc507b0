#include "supervisor/reporting/archive.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>
#include <utility>

#include "model/text.hpp"
#include "report/files.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/notices.hpp"
#include "supervisor/reporting/report_folder.hpp"
#include "supervisor/reporting/source.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// The job must not wait for a folder that is only slow.
constexpr sys::Seconds first_check_limit{0.3};

// A folder that takes longer is on a mount in trouble, and the report goes elsewhere.
constexpr model::Seconds folder_limit{2};
constexpr int most_folders_tried = 3;
// Twenty reports may be copied.
constexpr model::Seconds earlier_reports_limit{10};
// The job's files may be large, and bound for another file system.
constexpr model::Seconds kept_files_limit{600};

// mv removes nothing until its copy is whole, so these are safe whenever we are killed.
void move_kept_files(const std::string& from, const std::string& to) {
  const auto names = sys::in_child(folder_limit, [&] { return model::join(sys::list_folder(from), "/"); }).value_or("");
  for (const std::string_view name : model::split(names, '/')) {
    if (!name.starts_with("attempt-")) continue;
    const std::string source = fmt::format("{}/{}", from, name);
    const std::string target = fmt::format("{}/{}", to, name);
    const auto moved = sys::capture(
        {{"/bin/mv", "--no-target-directory", "--backup=numbered", "--", sys::absolute(source), sys::absolute(target)}},
        kept_files_limit);
    say(moved && moved->status == 0 ? fmt::format("the files that were kept in {}/ are now in {}/", source, target)
                                    : fmt::format("cannot move the files that were kept, so they stay in {}/", source));
  }
}

}  // namespace

Archive Archive::of_notices(std::string job) {
  Archive archive("");
  archive.notices_of_ = std::move(job);
  return archive;
}

void Archive::check() const {
  sys::in_child(first_check_limit, [this] {
    std::string path = folder_;
    struct stat status {};
    while (stat(path.c_str(), &status) != 0) {
      if (errno != ENOENT || path == ".") sys::fail(folder_);
      const size_t slash = path.rfind('/');
      path = slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
    }
    errno = ENOTDIR;
    if (!S_ISDIR(status.st_mode)) sys::fail(folder_);
    std::string trial = path + "/.hangdog-XXXXXX";
    if (mkdtemp(trial.data()) == nullptr) sys::fail(folder_);
    rmdir(trial.c_str());
    return std::string();
  });
}

void Archive::check_or_fall_back() {
  try {
    check();
  } catch (const std::runtime_error& error) {
    say(fmt::format("cannot write to {}, so any report goes to a new folder in /tmp on this node", error.what()));
    folder_.clear();
  }
}

std::string Archive::write(const model::Saved& saved, const std::string& rerun, bool revises) {
  for (int tries = 0; tries < most_folders_tried; ++tries) {
    if (const auto folder = write_to_a_free_folder(saved, rerun, revises)) return *folder;
  }
  throw std::runtime_error("its files cannot be put into " + folder_);
}

std::string Archive::free_folder(const std::string& job) const {
  const bool fits_a_name = !job.empty() && model::shell_quoted(job) == job && !model::contains(job, "/");
  const auto folder = sys::in_child(folder_limit, [&] {
    return folder_free_for_a_report(folder_, fits_a_name ? "hangdog-" + job : "hangdog-report");
  });
  if (!folder) throw std::runtime_error(folder_ + " does not answer");
  return *folder;
}

std::optional<std::string> Archive::write_to_a_free_folder(const model::Saved& saved, const std::string& rerun,
                                                           bool revises) {
  const std::string folder = free_folder(saved.incident.job.id);
  if (folder != folder_ && folder != last_used_)
    say(fmt::format("{} has files under a report's names that hangdog did not write, so the report goes to {}", folder_,
                    folder));
  const std::string stored = model::to_stored(saved);
  ReportFiles files = report::report_files(saved.incident, folder,
                                           quotes_source_ ? source_around(saved.incident) : std::vector<model::Quote>(),
                                           saved.evidence);
  if (!rerun.empty()) files.insert(files.begin(), {"rerun.txt", rerun});
  revises &= std::exchange(last_used_, folder) == folder;
  const auto written = sys::in_child(folder_limit + model::Seconds(stored.size() / 20e6), [&] {
    return std::string(write_report(folder, files, stored, revises) ? "written" : "");
  });
  if (!written) throw std::runtime_error(folder + " does not answer");
  return model::only_if(!written->empty(), folder);
}

std::string Archive::save(const model::Saved& saved, const std::string& rerun, bool revises) {
  std::string complaint;
  try {
    if (const auto job = std::exchange(notices_of_, {})) folder_ = new_folder_for_notices(*job);
    if (!folder_.empty()) return write(saved, rerun, revises);
  } catch (const std::runtime_error& error) {
    complaint = fmt::format("cannot save the report ({}), so ", error.what());
  }
  try {
    std::string local = "/tmp/hangdog-XXXXXX";
    if (mkdtemp(local.data()) == nullptr) sys::fail("/tmp");
    say(fmt::format("{}{} goes to {} on this node", complaint, complaint.empty() ? "the report" : "it", local));
    folder_ = local;
    return write(saved, rerun, revises);
  } catch (const std::runtime_error& error) {
    say(fmt::format("cannot save the report: {}", error.what()));
    return "";
  }
}

std::optional<std::string> Archive::move_to(const std::string& folder, const model::Saved& last,
                                            const std::string& rerun) {
  const std::string from = last_used_;
  Archive moved(folder, quotes_source_);
  try {
    const std::string to = moved.free_folder(last.incident.job.id);
    const auto copy = [&] {
      copy_earlier_reports(from, to);
      return std::string();
    };
    if (!from.empty()) sys::in_child(earlier_reports_limit, copy);
    moved.write(last, rerun, false);
    if (!from.empty()) move_kept_files(from, moved.last_used_);
  } catch (const std::runtime_error& error) {
    say(fmt::format("cannot save the report in {} ({}){}", folder, error.what(),
                    from.empty() ? "" : ", so it stays in " + from));
    return std::nullopt;
  }
  *this = std::move(moved);
  return last_used_;
}

}  // namespace hangdog::supervisor
