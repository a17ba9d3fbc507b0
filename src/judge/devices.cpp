#include "judge/devices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::judge {
namespace {

struct XidMeaning {
  uint32_t code;
  bool fatal;  // the device needs a reset
  const char* words;
};

constexpr XidMeaning xid_meanings[] = {
    {13, false, "a kernel's exception, most often the program's own fault"},
    {31, false, "a bad memory access, most often the program's own fault"},
    {43, false, "it stopped a program that had faulted"},
    {45, false, "it cleaned up after an ended program"},
    {48, true, "an uncorrectable memory error"},
    {62, true, "its micro-controller halted"},
    {64, true, "bad memory could not be set aside"},
    {74, false, "an NVLink error"},
    {79, true, "it fell off the bus"},
    {94, false, "a memory error that touched one program"},
    {95, true, "a memory error that could not be contained"},
    {119, true, "its system processor does not answer"},
    {120, true, "its system processor failed"},
    {140, true, "an unrecovered memory error"},
};

XidMeaning meaning_of(const model::Xid& xid) {
  const auto* found = std::find_if(std::begin(xid_meanings), std::end(xid_meanings),
                                   [&](const XidMeaning& meaning) { return meaning.code == xid.code; });
  return found == std::end(xid_meanings) ? XidMeaning{xid.code, false, "see NVIDIA's list"} : *found;
}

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

std::string full_name(const model::Gpu& gpu) {
  std::vector<std::string> details;
  if (!gpu.name.empty()) details.push_back(gpu.name);
  if (!gpu.bus.empty()) details.push_back("PCI " + gpu.bus);
  return fmt::format("GPU {}{}", gpu.index, details.empty() ? "" : " (" + model::join(details, ", ") + ")");
}

std::string failure_of(const model::Gpu& gpu, model::Seconds within) {
  if (gpu.lost) return "has fallen off the bus";
  for (const model::Xid& xid : gpu.xids) {
    if (meaning_of(xid).fatal && xid.age <= within && !was_contained(xid, gpu))
      return fmt::format("has failed with Xid {} ({})", xid.code, meaning_of(xid).words);
  }
  return gpu.needs_reset ? "has failed and needs a reset" : "";
}

bool is_user_of(const model::Process& process, const model::Gpu& gpu) {
  return gpu.pids && std::ranges::find(*gpu.pids, process.pid) != gpu.pids->end();
}

bool has_unnamed_users(const model::Node& node, const model::Gpu& gpu) {
  return !gpu.pids || std::ranges::any_of(*gpu.pids, [&](model::Pid pid) {
    return std::ranges::find(node.processes, pid, &model::Process::pid) == node.processes.end();
  });
}

std::vector<std::string> errors_of(const model::Gpu& gpu) {
  std::vector<std::string> errors;
  if (gpu.new_uncorrected_errors > 0) {
    errors.push_back(model::counted(gpu.new_uncorrected_errors, "uncorrected memory error") + " while hangdog watched");
  } else if (gpu.uncorrected_errors > 0U) {
    errors.push_back(model::counted(*gpu.uncorrected_errors, "uncorrected memory error") +
                     " since its driver was loaded");
  }
  for (const model::Xid& xid : gpu.xids)
    errors.push_back(fmt::format("Xid {} ({}) {} ago", xid.code, meaning_of(xid).words, model::spoken(xid.age)));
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

std::vector<std::string> errors_of(const model::Port& port) {
  std::vector<std::string> errors;
  for (const model::ErrorCounter& counter : port.counters) {
    if (counter.rise > 0U) {
      errors.push_back(fmt::format("{} rose by {}{}", counter.name, counter.saturated ? "at least " : "",
                                   model::with_commas(*counter.rise)));
    }
  }
  return errors;
}

void PortCensus::add(const model::Hardware& hardware) {
  // A node whose ports could not be read has no say.
  nodes_ += hardware.ports.empty() && !hardware.unseen.empty() ? 0 : 1;
  for (const model::Port& port : hardware.ports) {
    Tally& tally = ports_[port.name];
    tally.up += port.up == true ? 1 : 0;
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
