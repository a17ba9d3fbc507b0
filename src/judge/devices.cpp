#include "judge/devices.hpp"

#include <algorithm>

namespace hangdog::judge {
namespace {

// After these the device needs a reset.
constexpr uint32_t fatal_xids[] = {48, 62, 64, 79, 95, 119, 120, 140};

// The driver follows a memory error with Xid 94 where it could confine it to the program that met it, which is then
// told so. All others go on.
bool was_contained(const model::Xid& xid, const model::Gpu& gpu) {
  constexpr uint32_t memory_error = 48;
  constexpr uint32_t contained = 94;
  constexpr model::Seconds together{10};
  return xid.code == memory_error && std::ranges::any_of(gpu.xids, [&](const model::Xid& other) {
           return other.code == contained && other.age <= xid.age + together;
         });
}

}  // namespace

model::Observation identity_of(const model::Gpu& gpu) {
  return {"gpu", {{"index", gpu.index}, {"name", gpu.name}, {"pci", gpu.bus}}};
}

std::optional<model::Observation> failure_of(const model::Gpu& gpu, model::Seconds within) {
  if (gpu.lost) return {{"off-the-bus"}};
  for (const model::Xid& xid : gpu.xids) {
    if (std::ranges::count(fatal_xids, xid.code) > 0 && xid.age <= within && !was_contained(xid, gpu))
      return {{"fatal-xid", {{"code", xid.code}}}};
  }
  if (gpu.needs_reset) return {{"needs-reset"}};
  return std::nullopt;
}

model::Seconds age_of_telling_faults(const model::Pace& pace) {
  // Other ranks may run on for a little after a fault.
  constexpr model::Seconds running_on{60};
  return pace.stillness + running_on;
}

bool is_user_of(const model::Process& process, const model::Gpu& gpu) {
  return gpu.pids && std::ranges::find(*gpu.pids, process.pid) != gpu.pids->end();
}

bool has_unnamed_users(const model::Node& node, const model::Gpu& gpu) {
  return !gpu.pids || std::ranges::any_of(*gpu.pids, [&](model::Pid pid) {
    return std::ranges::find(node.processes, pid, &model::Process::pid) == node.processes.end();
  });
}

model::Observations errors_of(const model::Gpu& gpu) {
  model::Observations errors;
  if (const bool is_new = gpu.new_uncorrected_errors > 0; is_new || gpu.uncorrected_errors > 0U)
    errors.push_back(
        {"uncorrected-errors",
         {{"count", is_new ? gpu.new_uncorrected_errors : gpu.uncorrected_errors}, {"while_watched", is_new}}});
  for (const model::Xid& xid : gpu.xids) errors.push_back({"xid", {{"code", xid.code}, {"age", xid.age}}});
  return errors;
}

bool only_spins(const model::Gpu& gpu) {
  return gpu.use >= 95U && gpu.memory_use <= 2U && gpu.watts && gpu.watts_limit && *gpu.watts < 0.3 * *gpu.watts_limit;
}

bool went_down(const model::Port& port) {
  return (port.was_up && port.up == false) ||
         std::any_of(port.counters.begin(), port.counters.end(),
                     [](const auto& counter) { return counter.counts_outages && counter.rise > 0U; });
}

model::Observations errors_of(const model::Port& port) {
  model::Observations errors;
  for (const model::ErrorCounter& counter : port.counters) {
    if (counter.rise > 0U)
      errors.push_back(
          {"counter-rose", {{"counter", counter.name}, {"rise", counter.rise}, {"saturated", counter.saturated}}});
  }
  return errors;
}

void PortCensus::add(const model::Hardware& hardware) {
  // A node whose ports could not be read has no say.
  nodes_ += hardware.ports.empty() && !hardware.unseen.empty() ? 0 : 1;
  for (const model::Port& port : hardware.ports) {
    Tally& tally = ports_[port.name];
    tally.up += port.up == true ? 1 : 0;
    tally.down += port.up == false ? 1 : 0;
    tally.rdma = port.kind != model::PortKind::ethernet;
    if (port.gigabits) ++tally.speeds[*port.gigabits];
  }
}

bool PortCensus::is_down_alone(const model::Port& port) const {
  return port.up == false && is_most_others(ports_.at(port.name).up);
}

std::optional<double> PortCensus::is_slower_than(const model::Port& port) const {
  for (const auto& [speed, count] : ports_.at(port.name).speeds) {
    if (port.gigabits && speed > *port.gigabits && is_most_others(count)) return speed;
  }
  return std::nullopt;
}

std::vector<std::string> PortCensus::missing_from(const model::Hardware& hardware) const {
  // Adapters are named differently on different kinds of node, so only a node with none stands out.
  const bool has_rdma = std::any_of(hardware.ports.begin(), hardware.ports.end(),
                                    [](const auto& port) { return port.kind != model::PortKind::ethernet; });
  std::vector<std::string> missing;
  if (has_rdma || !hardware.unseen.empty()) return missing;
  for (const auto& [name, tally] : ports_) {
    if (tally.rdma && is_most_others(tally.up)) missing.push_back(name);
  }
  return missing;
}

}  // namespace hangdog::judge
