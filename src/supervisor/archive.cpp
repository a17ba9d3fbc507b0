#include "supervisor/archive.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>

#include "report/files.hpp"
#include "supervisor/console.hpp"
#include "supervisor/source.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

constexpr model::Seconds folder_limit{2};

void set_aside(const std::string& folder) {
  if (access((folder + "/report.json").c_str(), F_OK) != 0) return;
  sys::make_folder(folder + "/earlier");
  std::string earlier;
  for (int number = 1; mkdir((earlier = fmt::format("{}/earlier/{}", folder, number)).c_str(), 0700) != 0; ++number) {
    if (errno != EEXIST) sys::fail(earlier);
  }
  auto names = report::report_file_names();
  names.emplace_back(evidence_file);
  // Copied, so that the folder is never without a report.
  for (const auto& name : names) {
    if (const auto bytes = sys::read_file(fmt::format("{}/{}", folder, name), SIZE_MAX))
      sys::write_file(fmt::format("{}/{}", earlier, name), *bytes);
  }
}

void write_folder(const std::string& folder, const model::Saved& saved, const std::string& stored, bool revises) {
  auto files = report::report_files(saved.incident, folder, source_around(saved.incident), saved.evidence);
  files.insert(files.begin(), {evidence_file, stored});
  const auto written = sys::in_child(folder_limit + model::Seconds(stored.size() / 20e6), [&] {
    sys::make_folder(folder);
    if (!revises) set_aside(folder);
    auto stale = report::report_file_names();
    stale.emplace_back(evidence_file);
    for (const auto& file : files) std::erase(stale, file.first);
    for (const auto& name : stale) unlink(fmt::format("{}/{}", folder, name).c_str());
    for (const auto& [name, bytes] : files) sys::write_file(fmt::format("{}/{}", folder, name), bytes);
    return std::string();
  });
  if (!written) throw std::runtime_error(folder + " does not answer");
}

}  // namespace

void Archive::check() const {
  sys::in_child(model::Seconds(0.3), [this] {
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

std::string Archive::save(const model::Saved& saved, bool revises) {
  const std::string stored = model::to_stored(saved);
  for (bool last_resort = false;; last_resort = true) {
    try {
      write_folder(folder_, saved, stored, std::exchange(saved_before_, true) && revises);
      return folder_;
    } catch (const std::runtime_error& error) {
      std::string local = "/tmp/hangdog-XXXXXX";
      if (last_resort || mkdtemp(local.data()) == nullptr) {
        say(fmt::format("cannot save the report: {}", error.what()));
        return "";
      }
      say(fmt::format("cannot save the report ({}), so it goes to {} on this node", error.what(), local));
      folder_ = local;
    }
  }
}

}  // namespace hangdog::supervisor
