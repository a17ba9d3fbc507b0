// What goes on from one attempt to the next: the job's standard output, whatever else it inherits open for writing, and
// the files that it appends to. None of them may end up with two attempts' output for the same steps.
#pragma once

#include <map>
#include <optional>

#include "recover/repeats/mend.hpp"
#include "supervisor/restart/lookout.hpp"
#include "supervisor/restart/pipe_filter.hpp"

namespace hangdog::supervisor {

class Outputs {
 public:
  // Before the first attempt.
  explicit Outputs(Signals& signals);

  // The files among the inherited ones.
  std::vector<std::string> inherited_files() const;
  // Before a further attempt; `files` are those that the last one wrote. Says why, if there must be none.
  bool expect_attempt(recover::Start start, const std::vector<std::string>& files);
  // After each attempt.
  void end_attempt();
  // After the last one. If that has `succeeded`, it takes the repeats out, keeps a copy of each such file in
  // `report_folder`, and says so. False if a result may be wrong all the same.
  bool finish(bool succeeded, const std::string& job_folder, const std::string& report_folder);

 private:
  struct Stream {
    std::vector<int> descriptors;
    bool is_shared = false;  // others may write to its file too
    recover::Patchwork file;
  };
  struct AppendedFile {
    recover::Patchwork file;
    bool has_grown = false;
    bool was_read = false;
  };

  Signals& signals_;
  std::vector<Stream> streams_;
  std::vector<PipeFilter> pipes_;
  std::map<std::string, AppendedFile> appended_;
  std::optional<Lookout> lookout_;
  bool has_lost_track_ = false;                     // of the files that are appended to
  recover::Start start_ = recover::Start::unknown;  // of the attempt that the lookout watches
};

}  // namespace hangdog::supervisor
