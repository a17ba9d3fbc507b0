#include "recover/search.hpp"

#include <fnmatch.h>
#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>

#include "model/text.hpp"
#include "recover/obstacles.hpp"
#include "recover/whole.hpp"
#include "sys/file.hpp"

namespace hangdog::recover {
namespace {

namespace fs = std::filesystem;

// Files that a program writes at the same step as its checkpoint may come just after it.
constexpr double same_step_seconds = 1;

// A folder is as new as the newest file in it, and as large as all of them.
Checkpoint measured(const std::string& path) {
  Checkpoint checkpoint{.path = path};
  const auto add = [&](const char* file) {
    struct stat status {};
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode)) return;
    checkpoint.size += status.st_size;
    checkpoint.written = std::max(checkpoint.written, status.st_mtim.tv_sec + status.st_mtim.tv_nsec / 1e9);
  };
  add(path.c_str());
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error))
    add(entry->path().c_str());
  return checkpoint;
}

// Some file systems keep whole seconds, and then step 10 comes after step 9.
bool is_newer(const Checkpoint& a, const Checkpoint& b) {
  return a.written != b.written ? a.written > b.written : strverscmp(a.path.c_str(), b.path.c_str()) > 0;
}

bool is_rotated(const Plan& plan) { return plan.recipe && plan.recipe->checkpoint.rotated; }

// Of two patterns that match a name, the longer says more about it.
bool fits_better(const std::vector<std::string>& others, const std::string& path, const std::string& pattern) {
  return std::ranges::any_of(others, [&](const std::string& other) {
    return other.size() > pattern.size() && fnmatch(other.c_str(), path.c_str(), 0) == 0;
  });
}

bool is_among(const Checkpoint& file, const std::vector<Checkpoint>& known) {
  return std::ranges::any_of(known, [&](const Checkpoint& old) {
    return file.size == old.size && (file.written == old.written || (!file.start.empty() && file.start == old.start));
  });
}

// Each open file, and each folder above it.
std::set<std::string> busy_paths(const std::vector<std::string>& open_files) {
  std::set<std::string> busy;
  for (const std::string& file : open_files) {
    std::error_code error;
    for (fs::path path = fs::weakly_canonical(file, error); path.has_relative_path(); path = path.parent_path())
      busy.insert(path);
  }
  return busy;
}

void sort_results(const Plan& plan, Search& search) {
  for (const std::string& pattern : plan.results) {
    for (const std::string& path : paths_matching({pattern})) {
      if (fits_better(plan.patterns, path, pattern)) continue;
      (measured(path).written <= search.newest->written + same_step_seconds ? search.results_kept
                                                                            : search.results_repeated)
          .push_back(path);
    }
  }
  for (auto* paths : {&search.results_kept, &search.results_repeated}) {
    std::ranges::sort(*paths,
                      [](const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  }
}

}  // namespace

std::vector<Checkpoint> list_checkpoints(const Plan& plan) {
  const RE2 excluded(plan.recipe ? plan.recipe->checkpoint.exclude : "");
  std::vector<Checkpoint> files;
  std::set<std::string> seen;
  for (const std::string& pattern : plan.patterns) {
    const size_t first = files.size();
    for (const std::string& path : paths_matching({pattern})) {
      const std::string name(model::base_name(path));
      if ((!name.empty() && RE2::FullMatch(name, excluded)) || fits_better(plan.results, path, pattern) ||
          !seen.insert(path).second)
        continue;
      files.push_back(measured(path));
      struct stat status {};
      if (is_rotated(plan) && stat(path.c_str(), &status) == 0 && sys::is_on_disk(status))
        files.back().start = bytes_at(path, 0, 4096);
    }
    std::sort(files.begin() + static_cast<ptrdiff_t>(first), files.end(), is_newer);
  }
  if (is_rotated(plan) && plan.request.checkpoint.empty()) return files;
  std::ranges::sort(files, is_newer);
  return files;
}

Search find_checkpoint(const Plan& plan, const Circumstances& circumstances) {
  Search search;
  std::vector<Checkpoint> files = list_checkpoints(plan);
  search.from_earlier_runs =
      std::erase_if(files, [&](const Checkpoint& file) { return is_among(file, circumstances.before); });
  const std::set<std::string> busy = busy_paths(circumstances.open_files.value_or(std::vector<std::string>()));
  const Shape shape = plan.recipe ? plan.recipe->checkpoint.shape : Shape();
  size_t at = 0;
  for (; at < files.size() && !search.newest; ++at) {
    const Checkpoint& file = files[at];
    const Wholeness wholeness = wholeness_of(file.path, shape);
    if (wholeness == Wholeness::foreign && plan.request.checkpoint.empty()) continue;
    std::error_code error;
    // With no other sign, a last file that is smaller than the one before it was probably being written.
    const bool shrank = wholeness != Wholeness::whole && !circumstances.open_files && at == 0 && files.size() > 1 &&
                        file.size < files[1].size;
    const bool bad = wholeness == Wholeness::cut_short || file.size == 0 || shrank ||
                     busy.contains(fs::canonical(file.path, error)) ||
                     std::ranges::any_of(circumstances.cut_short, [&](const Checkpoint& old) {
                       return old.path == file.path && old.written == file.written && old.size == file.size;
                     });
    if (bad) {
      search.cut_short.push_back(file);
    } else {
      search.newest = file;
    }
  }
  if (search.newest) {
    sort_results(plan, search);
    search.cuts = cuts_for(plan, search.newest->path);
    search.obstacle = obstacle_to_resuming(plan);
  } else if (plan.lammps && plan.lammps->edits.empty()) {
    // The same command goes on from where this one did, and appends.
    search.cuts = cuts_for(plan, plan.lammps->starts_from);
  }
  if (plan.request.restart && plan.resumes_by_itself()) {
    // Where each rank saves a file of its own, the one that is cut short need not be the newest.
    for (; at < files.size(); ++at) {
      if (wholeness_of(files[at].path, shape) == Wholeness::cut_short) search.cut_short.push_back(files[at]);
    }
    if (plan.request.checkpoint.empty()) search.newest.swap(search.left_to_the_program);
  }
  for (const auto& [option, name] : plan.further_files) {
    if (std::error_code error; fs::exists(path_from(plan.line.folder, name), error))
      search.options_to_add.insert(search.options_to_add.end(), {option, name});
  }
  return search;
}

}  // namespace hangdog::recover
