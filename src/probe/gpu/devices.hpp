// Reads a node's GPUs through NVML, and remembers what a failed one can no longer tell. It abandons threads in the
// driver, so it belongs in a process of its own: see monitor.hpp.
#pragma once

#include <map>
#include <memory>

#include "model/hardware.hpp"
#include "probe/gpu/nvml.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe {

class GpuDevices {
 public:
  // The library must have been initialised.
  explicit GpuDevices(const nvml::Library& library);

  // The driver tells of an Xid only to those who listen at the time.
  void collect_events();
  void note_users();
  model::Hardware read();

 private:
  struct Query;
  struct Device {
    nvml::Device handle = nullptr;
    model::Gpu known;  // what outlasts a reading
    std::optional<uint64_t> errors_at_first;
    std::map<uint32_t, sys::Instant> xids;
    std::map<const Query*, std::weak_ptr<void>> unanswered;  // alive until the abandoned call returns
  };
  bool ask(Device& device, const Query& query, model::Gpu& gpu) const;
  model::Gpu read_one(Device& device, std::vector<std::string>& unanswered) const;

  static const Query queries[];
  nvml::Library library_;
  nvml::EventSet events_ = nullptr;
  std::weak_ptr<void> collecting_;
  std::vector<Device> devices_;
};

}  // namespace hangdog::probe
