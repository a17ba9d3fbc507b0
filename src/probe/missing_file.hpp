// The file that a busy loop keeps asking for.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/stack.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe {

// Counts the texts found where a failed call had its path. By then a shell may have put another word of its loop there.
class NameTally {
 public:
  // By how many sightings `name` now leads all others. A shell's own words never lead.
  int add(const std::string& name);
  bool is_unanimous() const { return times_.size() == 1; }

 private:
  std::map<std::string, int> times_;
};

// The thread is never stopped. Nothing where perf_event_open is not allowed.
std::optional<std::string> find_missing_file(model::Pid pid, model::Pid tid, sys::Instant deadline);

}  // namespace hangdog::probe
