// Reads what ties a launcher to the processes that a daemon has started for it, and whether it has a time-out.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "model/gnu_parallel.hpp"
#include "probe/descriptors.hpp"
#include "probe/proc.hpp"

namespace hangdog::agent {

// For the length of one look. It may be used from several threads.
class Launches {
 public:
  explicit Launches(std::shared_ptr<probe::Descriptors> descriptors) : descriptors_(std::move(descriptors)) {}

  model::Shared<model::Launch> read(const model::Process& process, const probe::Variables& variables,
                                    const probe::MemoryMap& map, const model::ParallelOptions* of_parallel);

 private:
  std::vector<std::string> addresses_of(const model::Process& launcher);
  std::vector<std::string> callers_above(model::Pid daemon);

  std::shared_ptr<probe::Descriptors> descriptors_;
  std::mutex mutex_;
  std::map<model::Pid, std::vector<std::string>> callers_above_;
};

}  // namespace hangdog::agent
