// Notices when all that a task writes is the same few lines, over and over.
#pragma once

#include "agent/output_files.hpp"

namespace hangdog::agent {

class Repeats {
 public:
  const std::set<std::string>& tasks() const { return repeating_; }
  // After each pulse. What that took for chatter becomes work again, if it turns out to have been anything new.
  void follow(Members& members, model::Pulse& pulse);

 private:
  struct Trail {
    uint64_t written = 0;  // since its output was last read
    int64_t surplus = 0;   // written, but not to its output
    int pulses_to_pass = 0;
    std::map<FileId, uint64_t> sizes;
    OutputReader reader;
  };
  static bool only_repeats(const std::vector<Member*>& members, Trail& trail);

  std::map<std::string, Trail> trails_;  // by task
  std::set<std::string> repeating_;
};

}  // namespace hangdog::agent
