// Copies what an attempt wrote, before the next attempt can overwrite it. It only reads the job's own files. Any of
// these calls can block.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::recover {

struct Leavings {
  std::vector<std::string> folders;   // in which it worked; searched to any depth
  std::vector<std::string> paths;     // that it had open or was given; searched with what lies beside them
  std::vector<std::string> left_out;  // hangdog's own files and folders
  double since = 0;                   // when the attempt began, in seconds since 1970
  // If the next attempt resumes, it writes again only what was written after this time, and small files.
  std::optional<double> checkpoint_written;
  bool only_small_files = false;       // a recipe resumes it, so its large outputs go on where they were
  std::vector<std::string> to_be_cut;  // kept whatever their size
};

struct AtRisk {
  std::vector<std::string> files;
  uint64_t bytes = 0;
  bool searched_all = true;
  uint64_t others = 0;  // files that it wrote and that need no copy: empty ones, and large ones
  HANGDOG_FIELDS(files, bytes, searched_all, others)
};
AtRisk find_files_at_risk(const Leavings& leavings);

using Copies = std::vector<std::pair<std::string, std::string>>;  // each file, and its copy
// Into the new folder `target`: under its path from `base`, or else under its whole path. Throws std::runtime_error if
// any cannot be kept, and then leaves nothing there.
Copies keep_files(const AtRisk& at_risk, const std::string& base, const std::string& target);
// The same for one file, which is read at `path` and known by `name`. Returns the copy's path.
std::string keep_file(const std::string& path, const std::string& name, const std::string& base,
                      const std::string& target);
// Removes the copies of files that are unchanged or have only grown, and the folders that this leaves empty.
void drop_needless_copies(const Copies& copies, const std::string& target);

}  // namespace hangdog::recover
