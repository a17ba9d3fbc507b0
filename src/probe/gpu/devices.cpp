#include "probe/gpu/devices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "model/text.hpp"

namespace hangdog::probe {

using nvml::Result;

struct GpuDevices::Query {
  const char* subject;
  // Changes the GPU's figures only if it succeeds.
  Result (*run)(const nvml::Library&, nvml::Device, model::Gpu&);
};

namespace {

// The driver answers in milliseconds, unless a device hangs.
constexpr model::Seconds call_limit{0.5};

Result query_users(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  constexpr unsigned most_users = 1024;
  // The first drivers of R535 add a figure, which is 0, to each entry.
  constexpr size_t entry_of_early_r535 = sizeof(nvml::Process) + 8;
  std::vector<uint64_t> list(most_users * entry_of_early_r535 / sizeof(uint64_t));
  const auto pid_at = [&](size_t offset) {
    return static_cast<model::Pid>(list[offset / sizeof(uint64_t)] & UINT32_MAX);
  };
  unsigned count = most_users;
  auto* entries = reinterpret_cast<nvml::Process*>(list.data());
  Result result = library.processes(device, &count, entries);
  if (result == Result::not_supported) result = library.processes_before_r510(device, &count, entries);
  size_t entry = pid_at(sizeof(nvml::Process)) == 0 ? entry_of_early_r535 : sizeof(nvml::Process);
  if (result == Result::not_supported) {
    result = library.processes_before_r450(device, &count, reinterpret_cast<nvml::OldProcess*>(list.data()));
    entry = sizeof(nvml::OldProcess);
  }
  if (result != Result::success) return result;
  gpu.pids.emplace();
  for (size_t user = 0; user < std::min(count, most_users); ++user) gpu.pids->push_back(pid_at(user * entry));
  return result;
}

Result query_name(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  char name[nvml::name_size + 1]{};
  const Result result = library.name(device, name, nvml::name_size);
  if (result == Result::success) gpu.name = name;
  return result;
}

Result query_address(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  nvml::Pci pci{};
  const Result result = library.pci(device, &pci);
  if (result == Result::success) gpu.bus.assign(pci.address, strnlen(pci.address, sizeof pci.address));
  return result;
}

Result query_use(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  nvml::Utilization use{};
  const Result result = library.utilization(device, &use);
  if (result == Result::success) std::tie(gpu.use, gpu.memory_use) = std::pair(use.gpu, use.memory);
  return result;
}

template <auto call, auto figure>
Result query_watts(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  unsigned milliwatts = 0;
  const Result result = (library.*call)(device, &milliwatts);
  if (result == Result::success) gpu.*figure = milliwatts / 1000;
  return result;
}

Result query_slowdowns(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  unsigned long long reasons = 0;
  const Result result = library.slowdowns(device, &reasons);
  if (result != Result::success) return result;
  gpu.too_hot = (reasons & (nvml::software_thermal_slowdown | nvml::hardware_thermal_slowdown)) != 0;
  gpu.slowed_down = gpu.too_hot || (reasons & (nvml::hardware_slowdown | nvml::power_brake_slowdown)) != 0;
  return result;
}

Result query_memory(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  nvml::Memory memory{};
  const Result result = library.memory(device, &memory);
  if (result == Result::success) std::tie(gpu.memory_used, gpu.memory_total) = std::pair(memory.used, memory.total);
  return result;
}

Result query_errors(const nvml::Library& library, nvml::Device device, model::Gpu& gpu) {
  unsigned long long errors = 0;
  const Result result =
      library.errors(device, nvml::ErrorType::uncorrected, nvml::ErrorSpan::since_driver_load, &errors);
  if (result == Result::success) gpu.uncorrected_errors = errors;
  return result;
}

void note_failure(Result result, model::Gpu& gpu) {
  gpu.lost |= result == Result::gpu_is_lost;
  gpu.needs_reset |= result == Result::reset_required;
}

}  // namespace

// The first is the one that note_users() asks.
const GpuDevices::Query GpuDevices::queries[] = {
    {"processes", query_users},
    {"name", query_name},
    {"address", query_address},
    {"use", query_use},
    {"power", query_watts<&nvml::Library::milliwatts, &model::Gpu::watts>},
    {"power limit", query_watts<&nvml::Library::milliwatts_limit, &model::Gpu::watts_limit>},
    {"memory", query_memory},
    {"error count", query_errors},
    {"clocks", query_slowdowns},
};

GpuDevices::GpuDevices(const nvml::Library& library) : library_(library) {
  constexpr unsigned most_devices = 64;
  unsigned count = 0;
  if (library_.count(&count) != Result::success) return;
  if (library_.make_event_set(&events_) != Result::success) events_ = nullptr;
  for (unsigned index = 0; index < std::min(count, most_devices); ++index) {
    Device device{.known = {.index = static_cast<int32_t>(index)}};
    const Result result = library_.device(index, &device.handle);
    note_failure(result, device.known);
    // One that has fallen off the bus often gives no better reason.
    device.known.lost |= result == Result::unknown;
    if (result != Result::success) device.handle = nullptr;
    // A device that the scheduler has given to another job refuses us.
    if (device.handle == nullptr && !device.known.lost && !device.known.needs_reset) continue;
    if (device.handle != nullptr && events_ != nullptr) {
      sys::finishes_within(call_limit, [library, handle = device.handle, events = events_] {
        library.subscribe(handle, nvml::xid_events, events);
      });
    }
    devices_.push_back(std::move(device));
  }
  read();
}

bool GpuDevices::ask(Device& device, const Query& query, model::Gpu& gpu) const {
  if (device.handle == nullptr) return true;
  if (!device.unanswered[&query].expired()) return false;
  const auto answer = std::make_shared<model::Gpu>(gpu);
  const bool in_time = sys::finishes_within(call_limit, [answer, library = library_, handle = device.handle, &query] {
    note_failure(query.run(library, handle, *answer), *answer);
  });
  if (in_time) {
    gpu = *answer;
  } else {
    device.unanswered[&query] = answer;
  }
  return in_time;
}

void GpuDevices::collect_events() {
  constexpr size_t most_at_once = 256;
  if (events_ == nullptr || !collecting_.expired()) return;
  const auto events = std::make_shared<std::vector<nvml::Event>>();
  const bool in_time = sys::finishes_within(call_limit, [events, library = library_, set = events_] {
    for (nvml::Event event{}; events->size() < most_at_once && library.next_event(set, &event, 0) == Result::success;)
      events->push_back(event);
  });
  if (!in_time) {
    collecting_ = events;
    return;
  }
  for (const nvml::Event& event : *events) {
    for (Device& device : devices_) {
      if (device.handle == event.device && event.type == nvml::xid_events) device.xids[event.data] = sys::now();
    }
  }
}

void GpuDevices::note_users() {
  for (Device& device : devices_) ask(device, queries[0], device.known);
}

model::Gpu GpuDevices::read_one(Device& device, std::vector<std::string>& unanswered) const {
  model::Gpu gpu = device.known;
  if (device.handle != nullptr) gpu.lost = gpu.needs_reset = false;
  for (const Query& query : queries) {
    if (!ask(device, query, gpu)) unanswered.emplace_back(query.subject);
  }
  device.known = {.index = gpu.index,
                  .name = gpu.name,
                  .bus = gpu.bus,
                  .lost = gpu.lost,
                  .needs_reset = gpu.needs_reset,
                  .pids = gpu.pids};
  if (const auto errors = gpu.uncorrected_errors) {
    device.errors_at_first = std::min(*errors, device.errors_at_first.value_or(*errors));
    gpu.new_uncorrected_errors = *errors - *device.errors_at_first;
  }
  for (const auto& [code, when] : device.xids) gpu.xids.push_back({code, sys::now() - when});
  return gpu;
}

model::Hardware GpuDevices::read() {
  collect_events();
  std::vector<std::vector<std::string>> unanswered(devices_.size());
  std::vector<std::future<model::Gpu>> readings;
  for (size_t at = 0; at < devices_.size(); ++at)
    readings.push_back(std::async(std::launch::async, [&, at] { return read_one(devices_[at], unanswered[at]); }));
  model::Hardware hardware;
  size_t mute = 0;
  for (size_t at = 0; at < devices_.size(); ++at) {
    const model::Gpu& gpu = hardware.gpus.emplace_back(readings[at].get());
    mute += unanswered[at].size() == std::size(queries) ? 1 : 0;
    if (unanswered[at].empty()) continue;
    hardware.unseen.push_back(
        fmt::format("The driver did not tell the {} of GPU {} in time.", model::listed(unanswered[at]), gpu.index));
  }
  if (mute > 0) hardware.gpu_driver_fault = "does not answer";
  return hardware;
}

}  // namespace hangdog::probe
