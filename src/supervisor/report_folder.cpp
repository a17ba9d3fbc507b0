#include "supervisor/report_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <map>

#include "model/text.hpp"
#include "report/files.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

constexpr std::string_view start_of_the_list = R"({"files":")";
constexpr size_t longest_list = 512;
constexpr size_t most_earlier_reports = 20;
constexpr uint64_t most_earlier_bytes = uint64_t{256} << 20;
constexpr sys::Seconds oldest_earlier_report = std::chrono::days(90);

std::string entry_for(const std::string& name, const std::string& bytes) {
  return fmt::format("{}={:016x};", name, XXH3_64bits(bytes.data(), bytes.size()));
}

std::vector<std::string> all_names() {
  auto names = report::report_file_names();
  names.emplace_back(evidence_file);
  return names;
}

// Whether all that is there under a report's names is as hangdog wrote it.
bool is_free(const std::string& folder) {
  const auto path_of = [&](const std::string& name) { return folder + "/" + name; };
  struct stat status {};
  if (lstat(path_of("earlier").c_str(), &status) == 0 && !S_ISDIR(status.st_mode)) return false;
  std::vector<std::string> present = all_names();
  std::erase_if(present, [&](const std::string& name) { return lstat(path_of(name).c_str(), &status) != 0; });
  const auto is_a_file = [&](const std::string& name) {
    return lstat(path_of(name).c_str(), &status) == 0 && S_ISREG(status.st_mode);
  };
  if (!std::ranges::all_of(present, is_a_file)) return false;
  const std::string list = sys::read_file(path_of(evidence_file), longest_list).value_or("");
  return std::ranges::all_of(present, [&](const std::string& name) {
    return list.starts_with(start_of_the_list) &&
           (name == evidence_file ||
            model::contains(list, entry_for(name, sys::read_file(path_of(name)).value_or(""))));
  });
}

std::map<int, std::string, std::greater<>> earlier_reports(const std::string& folder) {
  std::map<int, std::string, std::greater<>> reports;
  for (const std::string& name : sys::list_folder(folder + "/earlier")) {
    if (const auto number = model::to_number<int>(name)) reports[*number] = fmt::format("{}/earlier/{}", folder, name);
  }
  return reports;
}

// The newest always stays.
void drop_old_reports(const std::string& folder) {
  size_t count = 0;
  uint64_t bytes = 0;
  for (const auto& [number, path] : earlier_reports(folder)) {
    struct stat status {};
    if (stat(fmt::format("{}/{}", path, evidence_file).c_str(), &status) != 0) continue;
    bytes += status.st_size;
    const bool too_old = sys::wall_clock() - static_cast<double>(status.st_mtime) > oldest_earlier_report.count();
    if (++count == 1 || (count <= most_earlier_reports && bytes <= most_earlier_bytes && !too_old) || !is_free(path))
      continue;
    for (const std::string& name : all_names()) unlink(fmt::format("{}/{}", path, name).c_str());
    rmdir(path.c_str());
  }
}

void set_aside(const std::string& folder) {
  if (access((folder + "/report.json").c_str(), F_OK) != 0) return;
  sys::make_folder(folder + "/earlier");
  const auto reports = earlier_reports(folder);
  std::string earlier;
  for (int64_t number = reports.empty() ? 1 : reports.begin()->first + int64_t{1};
       mkdir((earlier = fmt::format("{}/earlier/{}", folder, number)).c_str(), 0700) != 0; ++number) {
    if (errno != EEXIST) sys::fail(earlier);
  }
  // Copied, so that the folder is never without a report.
  for (const auto& name : all_names()) {
    if (const auto bytes = sys::read_file(fmt::format("{}/{}", folder, name), SIZE_MAX))
      sys::write_file(fmt::format("{}/{}", earlier, name), *bytes);
  }
  drop_old_reports(folder);
}

}  // namespace

bool is_of_a_report(const std::string& name) { return name == "earlier" || std::ranges::count(all_names(), name) > 0; }

std::string folder_free_for_a_report(const std::string& folder, const std::string& name) {
  std::string path = folder;
  for (int number = 1; !is_free(path); ++number)
    path = fmt::format("{}{}{}{}", folder, folder.ends_with('/') ? "" : "/", name,
                       number == 1 ? "" : fmt::format("-{}", number));
  return path;
}

void write_report(const std::string& folder, const ReportFiles& files, const std::string& evidence, bool revises) {
  sys::make_folder(folder);
  if (!revises) set_aside(folder);
  auto stale = report::report_file_names();
  std::string list(start_of_the_list);
  for (const auto& [name, bytes] : files) {
    std::erase(stale, name);
    list += entry_for(name, bytes);
  }
  for (const auto& name : stale) unlink(fmt::format("{}/{}", folder, name).c_str());
  sys::write_file(fmt::format("{}/{}", folder, evidence_file), list.append("\",").append(evidence, 1));
  for (const auto& [name, bytes] : files) sys::write_file(fmt::format("{}/{}", folder, name), bytes);
}

}  // namespace hangdog::supervisor
