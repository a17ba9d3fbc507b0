#include "supervisor/reporting/last_reports.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <map>

#include "sys/deadline.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"

namespace hangdog::supervisor {
namespace {

constexpr size_t most_reports = 1000;
constexpr uint64_t most_bytes = uint64_t{50} << 20;
// Schedulers use their job ids again, but not so soon.
constexpr sys::Seconds oldest_report = std::chrono::days(30);
constexpr std::string_view ending = ".hangdog.json";

std::string folder() { return sys::hangdog_home() + "/reports"; }

std::string path_of(std::string job) {
  std::erase(job, '/');
  return fmt::format("{}/{}{}", folder(), job, ending);
}

bool is_too_old(const struct stat& status) {
  return sys::wall_clock() - static_cast<double>(status.st_mtime) > oldest_report.count();
}

void drop_old_copies(const std::string& newest) {
  std::multimap<time_t, std::pair<std::string, struct stat>, std::greater<>> reports;
  for (const std::string& name : sys::list_folder(folder())) {
    const std::string path = fmt::format("{}/{}", folder(), name);
    if (struct stat status{}; name.ends_with(ending) && stat(path.c_str(), &status) == 0)
      reports.insert({status.st_mtime, {path, status}});
  }
  size_t count = 0;
  uint64_t bytes = 0;
  for (const auto& entry : reports) {
    const auto& [path, status] = entry.second;
    bytes += status.st_size;
    if ((++count > most_reports || bytes > most_bytes || is_too_old(status)) && path != newest) unlink(path.c_str());
  }
}

}  // namespace

void keep_last_report(const model::Incident& incident) {
  const auto kept = sys::in_child(sys::home_limit, [&] {
    sys::make_folder(folder());
    sys::write_file(path_of(incident.job.id), model::to_stored({.incident = incident}));
    drop_old_copies(path_of(incident.job.id));
    return std::string();
  });
  if (!kept) throw std::runtime_error(folder() + " does not answer");
}

std::optional<model::Saved> last_report_of(const std::string& job) {
  const std::string path = path_of(job);
  struct stat status {};
  const auto text = stat(path.c_str(), &status) != 0 || is_too_old(status) ? std::nullopt : sys::read_file(path);
  try {
    return text ? std::optional(model::from_stored(*text)) : std::nullopt;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

}  // namespace hangdog::supervisor
