// A time-out is a plan for a hang only if something goes on after it: a script, a retry or a farm.
#pragma once

#include <optional>

#include "judge/wait_graph.hpp"

namespace hangdog::judge::gate {

// It ends when what it has started fails, and runs nothing after that.
bool only_passes_the_status_on(const ThreadView& launcher);

class WhatFollows {
 public:
  explicit WhatFollows(const WaitGraph& graph) : graph_(graph) {}

  // False only if the end of this process is seen to be the end of all in the graph.
  bool may_go_on_after(const ThreadView& thread);

 private:
  const ThreadView* starter_of(const ThreadView& thread) const;
  const ThreadView& root_above(const ThreadView& thread) const;
  bool has_one_root() const;

  const WaitGraph& graph_;
  std::optional<bool> has_one_root_;
};

}  // namespace hangdog::judge::gate
