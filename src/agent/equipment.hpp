// The node's GPUs and ports, followed from the agent's start, and read in bounded time.
#pragma once

#include <memory>
#include <optional>

#include "probe/fabric.hpp"
#include "probe/gpu/monitor.hpp"

namespace hangdog::agent {

class Equipment {
 public:
  Equipment();

  model::Hardware read(model::Seconds limit_for_gpus);
  std::vector<model::Gpu> read_gpus(model::Seconds limit) { return gpus_.read(limit).gpus; }
  bool has_rdma() const { return has_rdma_; }
  // Nothing if the adapter does not answer.
  std::optional<probe::RdmaBytes> rdma_bytes();
  void tidy() { gpus_.reap(); }

 private:
  template <typename Result>
  std::optional<Result> from_sysfs(Result (*read)(const std::string&));

  probe::GpuMonitor gpus_;
  std::weak_ptr<void> blocked_read_;  // alive while an abandoned one has not returned
  std::vector<model::Port> ports_at_first_;
  bool has_rdma_ = false;
};

}  // namespace hangdog::agent
