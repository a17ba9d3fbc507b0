// The files that the job writes to. They may be on a mount that does not answer, so each is read against a deadline,
// and one that misses it is left alone until that read returns.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "agent/members.hpp"
#include "agent/srun.hpp"
#include "probe/output.hpp"

namespace hangdog::agent {

class Outputs {
 public:
  explicit Outputs(const link::Watch& watch);

  // Tells in `pulse` whose standard output or error shows the pattern, in whichever file that output ends up.
  void follow(Members& members, model::Pulse& pulse);
  // Files on the `stuck` mounts are not read.
  std::vector<model::Output> describe(const std::vector<Member*>& members, const std::set<std::string>& stuck);

 private:
  struct File {
    std::string handle;  // /proc/PID/fd/N, where a member has it open
    std::string path;
    std::set<std::string> tasks;
    bool standard = false;
    std::set<model::Pid> writers;
  };
  struct Stream {
    std::optional<probe::ProgressPattern> pattern;
    std::optional<uint64_t> offset;
    std::weak_ptr<void> reading;
  };
  using FileId = std::pair<uint64_t, uint64_t>;
  static std::map<FileId, File> find_files(const std::vector<Member*>& members, bool standard_only);
  void add_labelled_outputs(Members& members, std::map<FileId, File>& files);
  uint64_t start_of_this_run(const File& file) const;
  static std::string read_on(const File& file, Stream& stream, std::optional<uint64_t>& offset, size_t most);

  std::optional<probe::ProgressPattern> pattern_;
  std::map<std::string, uint64_t> earlier_output_;
  std::string job_id_;
  sys::Instant started_ = sys::now();
  std::map<FileId, Stream> streams_;
  std::map<model::ProcessRef, Srun> sruns_;
};

}  // namespace hangdog::agent
