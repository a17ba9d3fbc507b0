// Which of the allocation's nodes an attempt runs on, when some are held back as spares or have failed.
#pragma once

#include <string>
#include <vector>

#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {

class Placement {
 public:
  // Throws std::invalid_argument if that many cannot be spared.
  Placement(const Allocation& allocation, int spares);
  Placement(const Placement&) = delete;
  ~Placement();

  const std::vector<std::string>& in_use() const { return in_use_; }
  // Puts a spare that is not `unfit` in the place of each. Changes nothing if there are too few.
  bool replace(const std::vector<std::string>& bad, const std::vector<std::string>& unfit);
  // Makes its launchers keep to the nodes in use, with the launch line as it was typed.
  void confine(std::vector<std::string>& command, sys::Environment& variables);

 private:
  std::string wrapper_for(const LauncherOption& needed, const std::string& path);

  const Allocation& allocation_;
  std::vector<std::string> in_use_;
  std::vector<std::string> spares_;
  bool has_replaced_ = false;
  std::string wrapper_folder_;
  std::string wrapper_;
};

}  // namespace hangdog::scheduler
