// The files that the job writes to. They may be on a mount that does not answer, so each is read against a deadline,
// and one that misses it is left alone until that read returns.
#pragma once

#include "agent/members.hpp"

namespace hangdog::agent {

struct OutputFile {
  std::string handle;  // /proc/PID/fd/N, where a member has it open
  std::string path;
  std::set<std::string> tasks;
  bool standard = false;
  std::set<model::Pid> writers;
};
using FileId = std::pair<uint64_t, uint64_t>;
using OutputFiles = std::map<FileId, OutputFile>;
OutputFiles find_output_files(const std::vector<Member*>& members, bool standard_only);

// Whether a process of the job has asked inotify to tell when some file is opened, read or closed. It could take our
// reading for the end of its writer.
bool would_notice_a_reader(Members& members);

class OutputReader {
 public:
  // What follows `offset`, or its last `most` bytes. `offset` is moved to the end of that.
  std::string read_on(const OutputFile& file, std::optional<uint64_t>& offset, size_t most);
  bool is_idle() const { return reading_.expired(); }

 private:
  std::weak_ptr<void> reading_;
};

}  // namespace hangdog::agent
