// The job's checkpoints. They are on the job's own file systems, so each search is made in a child process.
#pragma once

#include <optional>

#include "model/evidence.hpp"
#include "recover/resume.hpp"
#include "supervisor/state/traces.hpp"

namespace hangdog::supervisor {

class Checkpoints {
 public:
  // Says what the user must know before the job starts. Throws std::runtime_error if it cannot work as asked.
  // With `continues`, those that an earlier job left count too.
  Checkpoints(const recover::Request& request, bool continues);

  std::vector<std::string> advice(const model::Evidence& evidence, const model::Verdict& verdict) const;

  struct Found {
    recover::Resumption resumption;
    bool is_new = false;
    std::vector<std::string> cut_short;
    std::optional<double> written;        // of the checkpoint, if the next attempt resumes from one
    std::vector<recover::Cut> cuts;       // for that
    std::vector<std::string> second_job;  // lines to print if there is no next attempt
    bool script_resumes = false;
  };
  // Nothing if the files do not answer.
  std::optional<Found> find(const std::optional<std::vector<std::string>>& open_files);
  // Where the command itself has no recipe: goes by the programs that were seen to run `since` that time.
  void look_inside_the_script(const Traces& traces, double since,
                              const std::optional<std::vector<std::string>>& open_files, Found& found) const;

 private:
  std::optional<recover::Plan> plan_;
  recover::Circumstances circumstances_;
  std::optional<recover::Checkpoint> last_used_;
  int searches_ = 0;
};

// For a job that is known only from a snapshot: it goes by the command and folder of one of its processes.
// If hangdog `restarts` the job, it gives no line for a second one.
std::vector<std::string> checkpoint_advice_from(const model::Evidence& evidence, const model::Verdict& verdict,
                                                bool restarts = false);

}  // namespace hangdog::supervisor
