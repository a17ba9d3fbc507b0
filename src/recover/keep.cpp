#include "recover/keep.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <set>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::recover {
namespace {

namespace fs = std::filesystem;

// A file server's clock may be behind ours, and some keep whole seconds.
constexpr double slack_in_seconds = 2;
constexpr uint64_t small_file_bytes = uint64_t{64} << 20;
// The working folder may be a whole home. The search goes outward from the nearest files.
constexpr size_t most_entries = 200'000;

class FileSearch {
 public:
  explicit FileSearch(const Leavings& leavings) : leavings_(leavings) {
    for (const std::string& path : leavings.left_out) {
      if (struct stat status{}; stat(path.c_str(), &status) == 0) left_out_.emplace(status.st_dev, status.st_ino);
    }
    for (const std::string& path : leavings.to_be_cut) consider(path, false, true);
    for (const std::string& path : leavings.paths) {
      std::error_code error;
      consider(path, false);
      queue_.emplace_back(fs::is_directory(path, error) ? fs::path(path) : fs::path(path).parent_path(), false);
    }
    for (const std::string& folder : leavings.folders) queue_.emplace_front(folder, folder != "/");
    std::set<std::pair<fs::path, bool>> listed;
    for (size_t entries = 0; !queue_.empty() && entries < most_entries; queue_.pop_front()) {
      const auto [folder, deep] = queue_.front();
      if (!listed.emplace(folder, deep).second) continue;
      for (const std::string& name : sys::list_folder(folder)) {
        ++entries;
        consider(folder / name, deep && name != ".git");
      }
    }
  }

  const std::map<fs::path, uint64_t>& files() const { return files_; }
  uint64_t others() const { return others_; }
  bool is_whole() const { return queue_.empty(); }

 private:
  void consider(const fs::path& path, bool deep, bool is_to_be_cut = false) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || left_out_.contains({status.st_dev, status.st_ino})) return;
    // Links may lead in a circle.
    if (S_ISDIR(status.st_mode) && deep && left_out_.emplace(status.st_dev, status.st_ino).second)
      queue_.emplace_back(path, true);
    const auto written = static_cast<double>(status.st_mtime) + slack_in_seconds;
    const auto size = static_cast<uint64_t>(status.st_size);
    const bool at_risk = is_to_be_cut || size <= small_file_bytes ||
                         (!leavings_.only_small_files && written >= leavings_.checkpoint_written.value_or(0));
    const bool is_its_work = S_ISREG(status.st_mode) && status.st_uid == geteuid() && written >= leavings_.since;
    if (!is_its_work || !left_out_.emplace(status.st_dev, status.st_ino).second) return;
    if (size > 0 && at_risk) {
      files_[path.lexically_normal()] = size;
    } else {
      ++others_;
    }
  }

  const Leavings& leavings_;
  std::set<std::pair<dev_t, ino_t>> left_out_;
  std::deque<std::pair<fs::path, bool>> queue_;  // folders, and whether to go below them
  std::map<fs::path, uint64_t> files_;           // with their sizes
  uint64_t others_ = 0;
};

bool starts_with_file(const std::string& path, const std::string& start) {
  constexpr size_t block = size_t{1} << 20;
  const sys::Fd whole = sys::open_to_read(path);
  const sys::Fd part = sys::open_to_read(start);
  for (;;) {
    const auto bytes = sys::read_all(part.get(), block);
    if (!bytes || !whole || sys::read_all(whole.get(), bytes->size()) != bytes) return false;
    if (bytes->empty()) return true;
  }
}

fs::path place_of_the_copy(const fs::path& file, const std::string& base, const std::string& target) {
  const fs::path relative = file.lexically_relative(base);
  fs::path copy = fs::path(target) / (relative.empty() || *relative.begin() == ".." ? file.relative_path() : relative);
  fs::create_directories(copy.parent_path());
  return copy;
}

}  // namespace

AtRisk find_files_at_risk(const Leavings& leavings) {
  const FileSearch search(leavings);
  AtRisk at_risk{.searched_all = search.is_whole(), .others = search.others()};
  for (const auto& [path, size] : search.files()) {
    at_risk.files.push_back(path);
    at_risk.bytes += size;
  }
  return at_risk;
}

Copies keep_files(const AtRisk& at_risk, const std::string& base, const std::string& target) {
  Copies copies;
  sys::make_folder(target);
  try {
    // The next attempt needs as much room again. Without --out, the copies move to the job's folder at the end.
    const uint64_t room = std::min(fs::space(target).available, fs::space(base).available);
    if (room < at_risk.bytes * 2)
      throw std::runtime_error(fmt::format("that is {}, and only {} are free", model::spoken_bytes(at_risk.bytes),
                                           model::spoken_bytes(room)));
    for (const fs::path file : at_risk.files) {
      const fs::path copy = place_of_the_copy(file, base, target);
      std::error_code error;
      if (fs::copy_file(file, copy, error)) copies.emplace_back(file, copy);
      // Another job's file may have gone since the search.
      if (error && fs::exists(file)) throw std::system_error(error, file);
    }
  } catch (const std::runtime_error&) {
    std::error_code ignored;
    fs::remove_all(target, ignored);
    throw;
  }
  return copies;
}

std::string keep_file(const std::string& path, const std::string& name, const std::string& base,
                      const std::string& target) {
  sys::make_folder(target);
  const std::string first_choice = place_of_the_copy(name, base, target);
  std::string copy = first_choice;
  for (int number = 2; fs::exists(copy); ++number) copy = fmt::format("{}-{}", first_choice, number);
  fs::copy_file(path, copy);
  return copy;
}

void drop_needless_copies(const Copies& copies, const std::string& target) {
  for (const auto& [file, copy] : copies) {
    if (!starts_with_file(file, copy)) continue;
    unlink(copy.c_str());
    for (fs::path folder = fs::path(copy).parent_path();
         folder.native().starts_with(target) && rmdir(folder.c_str()) == 0;)
      folder = folder.parent_path();
  }
}

}  // namespace hangdog::recover
