// What the job's output shows: values for --progress, and its last words.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "agent/members.hpp"
#include "agent/output_files.hpp"
#include "agent/srun.hpp"
#include "probe/output.hpp"

namespace hangdog::agent {

class Outputs {
 public:
  explicit Outputs(const link::Watch& watch);

  // Tells in `pulse` whose standard output or error shows the pattern, in whichever file that output ends up.
  void follow(Members& members, model::Pulse& pulse);
  // Files on the `stuck` mounts are not read, and none is unless it `may_read`.
  std::vector<model::Output> describe(const std::vector<Member*>& members, const std::set<std::string>& stuck,
                                      bool may_read);

 private:
  struct Stream {
    std::optional<probe::ProgressPattern> pattern;
    std::optional<uint64_t> offset;
    OutputReader reader;
  };
  void add_labelled_outputs(Members& members, OutputFiles& files);
  uint64_t start_of_this_run(const OutputFile& file) const;

  std::optional<probe::ProgressPattern> pattern_;
  std::map<std::string, uint64_t> earlier_output_;
  std::string job_id_;
  sys::Instant started_ = sys::now();
  std::map<FileId, Stream> streams_;
  std::map<model::ProcessRef, Srun> sruns_;
};

}  // namespace hangdog::agent
