// Many records in little memory, with each job counted once.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "history/record.hpp"

namespace hangdog::history {

// Numbers names from 0, as they come.
class Names {
 public:
  uint32_t number_of(const std::string& name);
  const std::string& operator[](uint32_t number) const { return names_[number]; }
  size_t size() const { return names_.size(); }

 private:
  std::unordered_map<std::string, uint32_t> numbers_;
  std::vector<std::string> names_;
};

struct Run {
  std::string job;  // as users write it
  int64_t ended = 0;
  std::vector<uint32_t> nodes;  // rising
  Outcome outcome = Outcome::finished;
  std::optional<model::Cause> cause;
  std::vector<uint32_t> at_fault;  // on direct evidence
  bool program_bug = false;        // proven, so its nodes had no part in it
  uint32_t program = 0;
  uint32_t build = 0;
  bool imported = false;
};

class Ledger {
 public:
  // Whether it was news. Attempts of one job on the same nodes are one run, which failed if any of them did.
  // hangdog's own record of a job takes the place of sacct's.
  bool add(const Record& record);

  std::vector<Run> runs;
  Names nodes;
  Names programs;
  Names builds;

 private:
  std::unordered_multimap<std::string, size_t> by_job_;
};

}  // namespace hangdog::history
