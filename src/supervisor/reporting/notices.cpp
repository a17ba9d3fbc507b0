#include "supervisor/reporting/notices.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <map>

#include "supervisor/reporting/report_folder.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"
#include "sys/home.hpp"

namespace hangdog::supervisor {
namespace {

constexpr size_t most_notice_folders = 200;
constexpr uint64_t most_notice_bytes = uint64_t{256} << 20;
constexpr sys::Seconds oldest_notice = std::chrono::days(30);

void drop_old_notices(const std::string& all) {
  std::multimap<time_t, std::string, std::greater<>> folders;
  for (const std::string& name : sys::list_folder(all)) {
    const std::string path = fmt::format("{}/{}", all, name);
    if (struct stat status{}; lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode))
      folders.emplace(status.st_mtime, path);
  }
  size_t count = 0;
  uint64_t bytes = 0;
  for (const auto& [changed, path] : folders) {
    const bool too_old = sys::wall_clock() - static_cast<double>(changed) > oldest_notice.count();
    if (too_old || ++count > most_notice_folders || (bytes += bytes_of_reports(path)) > most_notice_bytes)
      remove_reports(path);
  }
}

}  // namespace

std::string new_folder_for_notices(std::string job) {
  std::erase(job, '/');
  const std::string all = sys::hangdog_home() + "/notices";
  const auto folder = sys::in_child(sys::home_limit, [&] {
    sys::make_folder(all);
    std::string path = fmt::format("{}/{}-XXXXXX", all, job);
    if (mkdtemp(path.data()) == nullptr) sys::fail(all);
    return path;
  });
  if (!folder) throw std::runtime_error(all + " does not answer");
  // What is not done in time is left to the next run.
  sys::in_child(sys::home_limit, [&] {
    drop_old_notices(all);
    return std::string();
  });
  return *folder;
}

}  // namespace hangdog::supervisor
