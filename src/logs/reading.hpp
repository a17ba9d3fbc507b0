// Gathers what any mix of a job's files says, one line at a time.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "logs/event.hpp"
#include "logs/farm.hpp"
#include "logs/sacct.hpp"
#include "logs/standing.hpp"

namespace hangdog::logs {

class Reading {
 public:
  // "-" is standard input. Both throw std::runtime_error, saying what is wrong, if the input is of no use.
  void read_file(const std::string& path);
  void read_text(const std::string& name, std::string_view text);

  std::vector<Event> events;  // file by file, each in its order
  FarmReader tasks;
  Standings standings;
  std::deque<std::pair<std::string, AccountedJob>> accounted;  // the last few thousand, with their files
  std::vector<std::string> remarks;                            // on parts that were passed over

 private:
  // `source` feeds the lines. False if nothing in them is known.
  bool read(const std::string& name, const std::function<StreamEnd(const LineCutter::Visit&)>& source);
};

}  // namespace hangdog::logs
