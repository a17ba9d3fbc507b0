// Finds the newest whole checkpoint of this run. It only reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "recover/cut_back.hpp"
#include "recover/plan.hpp"

namespace hangdog::recover {

// A file or a folder.
struct Checkpoint {
  std::string path;
  double written = 0;  // seconds since 1970, by the file system's clock
  uint64_t size = 0;
  std::string start;  // its first bytes, where the program copies checkpoints
  HANGDOG_FIELDS(path, written, size, start)
};

// What matches the plan's patterns now. Taken before the first attempt, it tells earlier runs' files from this one's
// with no need for clocks to agree.
std::vector<Checkpoint> list_checkpoints(const Plan& plan);

struct Circumstances {
  std::vector<Checkpoint> before;  // leave it empty to accept those of an earlier job
  // Absolute paths that were open for writing when the job stopped. Nothing if that is not known, as after a crash.
  std::optional<std::vector<std::string>> open_files;
  std::vector<Checkpoint> cut_short;  // by earlier attempts: nothing has those open any more
};

struct Search {
  std::optional<Checkpoint> newest;
  // In place of `newest` where a restart may well begin again and write the same files, which would be no progress.
  std::optional<Checkpoint> left_to_the_program;
  std::vector<Checkpoint> cut_short;  // newer ones that were passed over
  size_t from_earlier_runs = 0;
  std::vector<std::string> results_kept;      // written up to the checkpoint
  std::vector<std::string> results_repeated;  // written after it
  std::vector<std::string> options_to_add;
  std::string input_copy;  // that resumes from `newest`, once it has been written
  std::vector<Cut> cuts;   // for going on from `newest`
  std::string obstacle;    // to that
  HANGDOG_FIELDS(newest, left_to_the_program, cut_short, from_earlier_runs, results_kept, results_repeated,
                 options_to_add, input_copy, cuts, obstacle)

  const std::optional<Checkpoint>& last_whole() const { return newest ? newest : left_to_the_program; }
};

Search find_checkpoint(const Plan& plan, const Circumstances& circumstances);

}  // namespace hangdog::recover
