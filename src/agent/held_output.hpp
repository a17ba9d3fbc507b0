// For --progress: the values that the job has printed, and still holds in a buffer. Making it write sooner could change
// how the output of its processes is mixed, so they are read where they are, at each look.
#pragma once

#include <deque>
#include <memory>

#include "agent/members.hpp"
#include "probe/output.hpp"

namespace hangdog::agent {

class HeldOutput {
 public:
  explicit HeldOutput(const std::string& pattern);

  // Searches the processes that `look` is about, and that have run since their last search.
  void search(const link::Look& look, Members& members);
  // Adds what the last search found.
  void tell(model::Pulse& pulse);

 private:
  // What the last search of a process has left for the next.
  struct Trail {
    probe::ProgressPattern pattern;
    std::vector<size_t> lines;        // sorted digests, each of a line and its address
    std::deque<size_t> recent_lines;  // digests of the last few that were new
    std::optional<model::Seconds> cpu_time;
    std::optional<uint64_t> written;
  };
  struct Search;
  using Searches = std::vector<std::shared_ptr<Search>>;

  Searches choose(const link::Look& look, Members& members);
  void collect(Search& search, bool has_finished);

  std::optional<probe::ProgressPattern> pattern_;
  std::map<model::ProcessRef, Trail> trails_;
  std::map<std::string, std::vector<std::string>> values_;  // by task
  std::set<std::string> unread_tasks_;
  sys::Instant next_light_search_;
};

}  // namespace hangdog::agent
