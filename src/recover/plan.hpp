// How this job's checkpoints are found and used, settled before it starts.
// This and the search read the job's files, so they can block on a dead mount.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recover/lammps/resuming.hpp"
#include "recover/values.hpp"

namespace hangdog::recover {

struct Request {
  std::vector<std::string> command;
  std::string folder;               // absolute
  std::string checkpoint;           // --checkpoint
  std::string resume;               // --resume
  bool restart = false;             // --on-hang restart
  std::string input;                // the file on its standard input, if any
  bool lacks_its_launcher = false;  // the command is that of one of the job's processes
};

struct Plan {
  Request request;
  std::optional<Recipe> recipe;
  LaunchLine line;                                   // with a recipe
  std::vector<std::string> patterns;                 // of checkpoints; none if there is no way to find one
  std::vector<std::string> results;                  // patterns of files that a restart bears on
  std::map<std::string, std::string> further_files;  // to name when resuming, if they are there: by option
  std::vector<std::string> notices;                  // to print before the job starts
  std::string input;                                 // the program's input file, as it was named
  std::optional<int64_t> steps;                      // at which the run is to end
  std::string steps_file;                            // which tells how many are done, where the checkpoint does not
  bool is_set_to_resume = false;                     // by that input, from its newest checkpoint
  std::vector<AppendRule> appends;                   // with whole patterns
  std::string obstacle;                              // to resuming by the recipe: a sentence
  std::optional<lammps::Resuming> lammps;

  // Whether the program alone decides which checkpoint it loads, if any.
  bool resumes_by_itself() const { return recipe && recipe->resume.by_itself && request.resume.empty(); }
};

// As the program would name this path, and as the job's shell would name that file of the program's.
std::string from_its_folder(const Plan& plan, const std::string& path);
std::string from_the_jobs_folder(const Plan& plan, const std::string& name);

// Throws std::runtime_error for a broken recipe, and for {checkpoint} with no way to find one.
Plan make_plan(const Request& request, const Cookbook& cookbook);

}  // namespace hangdog::recover
