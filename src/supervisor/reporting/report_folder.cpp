#include "supervisor/reporting/report_folder.hpp"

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
constexpr std::string_view end_of_the_list = R"(",)";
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

std::string list_of_files(const std::string& folder) {
  return sys::read_file(fmt::format("{}/{}", folder, evidence_file), longest_list).value_or("");
}

// Whether the file at `path` is the one that hangdog wrote under `name`.
bool is_listed(const std::string& list, const std::string& name, const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (name == evidence_file) return sys::read_file(path, start_of_the_list.size()) == start_of_the_list;
  return list.starts_with(start_of_the_list) &&
         model::contains(list, entry_for(name, sys::read_file(path).value_or("")));
}

bool exists(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

// Puts `bytes`, or nothing, in the place of hangdog's own file. The job runs on and may write under this very name at
// any moment, so what was there is held by a second link, judged once it is out of reach, and put back if it is not
// ours.
bool replace_own_file(const std::string& folder, const std::string& list, const std::string& name,
                      const std::string* bytes) {
  const std::string path = fmt::format("{}/{}", folder, name);
  if (bytes == nullptr && !exists(path)) return true;
  const std::string draft = sys::write_draft(path, bytes != nullptr ? *bytes : "");
  const std::string held = draft + "~";
  bool replaced = bytes != nullptr && ::link(draft.c_str(), path.c_str()) == 0;
  if (!replaced && (!exists(path) || is_listed(list, name, path))) {
    const bool holds = ::link(path.c_str(), held.c_str()) == 0;  // not every file system has links
    replaced = (bytes != nullptr ? rename(draft.c_str(), path.c_str()) : unlink(path.c_str())) == 0;
    if (holds && !is_listed(list, name, held)) {
      rename(held.c_str(), path.c_str());
      replaced = false;
    }
    unlink(held.c_str());
  }
  unlink(draft.c_str());
  return replaced;
}

// Whether all that is there under a report's names is as hangdog wrote it.
bool is_free(const std::string& folder) {
  const auto path_of = [&](const std::string& name) { return folder + "/" + name; };
  struct stat status {};
  if (lstat(path_of("earlier").c_str(), &status) == 0 && !S_ISDIR(status.st_mode)) return false;
  const std::string list = list_of_files(folder);
  return std::ranges::all_of(all_names(), [&](const std::string& name) {
    return !exists(path_of(name)) || is_listed(list, name, path_of(name));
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
    if (++count > 1 && (count > most_earlier_reports || bytes > most_earlier_bytes || too_old)) remove_reports(path);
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

bool write_report(const std::string& folder, const ReportFiles& files, const std::string& evidence, bool revises) {
  sys::make_folder(folder);
  if (!revises) set_aside(folder);
  const std::string old_list = list_of_files(folder);
  auto stale = report::report_file_names();
  std::string stored(start_of_the_list);
  for (const auto& [name, bytes] : files) {
    std::erase(stale, name);
    stored += entry_for(name, bytes);
  }
  stored.append(end_of_the_list).append(evidence, 1);
  const auto remove = [&](const std::string& name) { return replace_own_file(folder, old_list, name, nullptr); };
  const auto write = [&](const auto& file) { return replace_own_file(folder, old_list, file.first, &file.second); };
  return std::ranges::all_of(stale, remove) && replace_own_file(folder, old_list, evidence_file, &stored) &&
         std::ranges::all_of(files, write);
}

void copy_earlier_reports(const std::string& from, const std::string& to) {
  const auto newest_first = earlier_reports(from);
  for (const auto& earlier : std::map<int, std::string>(newest_first.begin(), newest_first.end())) {
    const auto read = [&](const std::string& name) {
      return sys::read_file(fmt::format("{}/{}", earlier.second, name), SIZE_MAX);
    };
    std::string evidence = read(evidence_file).value_or("");
    const size_t list_ends = evidence.find(end_of_the_list);
    if (!evidence.starts_with(start_of_the_list) || list_ends == std::string::npos) continue;
    ReportFiles files;
    for (const std::string& name : report::report_file_names()) {
      if (auto bytes = read(name)) files.emplace_back(name, std::move(*bytes));
    }
    write_report(to, files, evidence.replace(0, list_ends + end_of_the_list.size(), "{"), false);
  }
}

uint64_t bytes_of_reports(const std::string& folder) {
  uint64_t bytes = 0;
  for (const auto& [number, path] : earlier_reports(folder)) bytes += bytes_of_reports(path);
  for (const std::string& name : all_names()) {
    if (struct stat status{}; lstat(fmt::format("{}/{}", folder, name).c_str(), &status) == 0) bytes += status.st_size;
  }
  return bytes;
}

void remove_reports(const std::string& folder) {
  if (!is_free(folder)) return;
  for (const auto& [number, path] : earlier_reports(folder)) remove_reports(path);
  rmdir((folder + "/earlier").c_str());
  for (const std::string& name : all_names()) unlink(fmt::format("{}/{}", folder, name).c_str());
  rmdir(folder.c_str());
}

}  // namespace hangdog::supervisor
