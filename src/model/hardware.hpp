// A node's GPUs and network ports. A figure that could not be read is absent, never zero.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/duration.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

// An error that NVIDIA's driver announced while we watched.
struct Xid {
  uint32_t code = 0;
  Seconds age{};  // of the latest one with this code
  HANGDOG_FIELDS(code, age)
};

struct Gpu {
  int32_t index = 0;
  std::string name;
  std::string bus;    // its PCI address
  bool lost = false;  // it has fallen off the bus
  bool needs_reset = false;
  std::optional<uint32_t> use;         // percent of the time in which a kernel ran
  std::optional<uint32_t> memory_use;  // percent of the time in which its memory was read or written
  std::optional<uint32_t> watts;
  std::optional<uint32_t> watts_limit;
  std::optional<uint64_t> memory_used;
  std::optional<uint64_t> memory_total;
  std::optional<uint64_t> uncorrected_errors;  // of its memory, since the driver was loaded
  uint64_t new_uncorrected_errors = 0;         // those of them that came while we watched
  std::vector<Xid> xids;
  std::optional<std::vector<Pid>> pids;  // that use it; if it no longer says, those that last did
  std::optional<bool> slowed_down;       // its clocks are held down, for heat or by a signal of the power supply's
  bool too_hot = false;
  HANGDOG_FIELDS(index, name, bus, lost, needs_reset, use, memory_use, watts, watts_limit, memory_used, memory_total,
                 uncorrected_errors, new_uncorrected_errors, xids, pids, slowed_down, too_hot)
};

enum class PortKind { infiniband, roce, ethernet };

struct ErrorCounter {
  std::string name;  // as in sysfs
  uint64_t total = 0;
  std::optional<uint64_t> rise;  // while we watched, at least
  bool saturated = false;        // it stands at its highest value, and counts no more
  bool counts_outages = false;
  HANGDOG_FIELDS(name, total, rise, saturated, counts_outages)
};

struct Port {
  std::string name;  // "mlx5_0 port 1", "eth0"
  PortKind kind = PortKind::ethernet;
  std::string state;  // in the kernel's word
  std::optional<bool> up;
  bool was_up = false;  // when we began to watch
  std::optional<double> gigabits;
  std::vector<ErrorCounter> counters;
  bool meant_to_work = false;  // of an RDMA port: it is not just a spare
  HANGDOG_FIELDS(name, kind, state, up, was_up, gigabits, counters, meant_to_work)
};

struct Hardware {
  std::vector<std::string> unseen;
  std::vector<Gpu> gpus;
  std::string gpu_driver_fault;  // "does not answer"; empty if it works, or there is none
  std::vector<Port> ports;
  HANGDOG_FIELDS(unseen, gpus, gpu_driver_fault, ports)
};

// As report.json lists devices: "GPU 1 on n2", "mlx5_0 port 1 on n2".
std::string device_name(const Gpu& gpu, const std::string& host);
std::string device_name(const Port& port, const std::string& host);
std::string name_of_gpu_driver(const std::string& host);

}  // namespace hangdog::model
