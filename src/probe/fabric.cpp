#include "probe/fabric.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "model/text.hpp"
#include "sys/file.hpp"
#include "sys/network.hpp"
#include "sys/process.hpp"

namespace hangdog::probe {
namespace {

struct CounterFile {
  const char* path;
  int bits;  // it stops at its highest value; 0 if it wraps instead
  bool counts_outages = false;
};

// Only those that tell of the port's own link. Discards and retries rise on the healthy peers of a broken node too.
constexpr CounterFile rdma_counters[] = {
    {"counters/link_downed", 8, true},
    {"counters/link_error_recovery", 8},
    {"counters/symbol_error", 16},
    {"counters/port_rcv_errors", 16},
    {"counters/local_link_integrity_errors", 4},
    {"counters/excessive_buffer_overrun_errors", 4},
};
constexpr CounterFile ethernet_counters[] = {
    {"carrier_down_count", 0, true},
    {"statistics/rx_errors", 0},
    {"statistics/rx_crc_errors", 0},
    {"statistics/tx_errors", 0},
};

std::string attribute(const std::string& folder, std::string_view name) {
  return std::string(model::trim(sys::read_file(fmt::format("{}/{}", folder, name), 256).value_or("")));
}

std::vector<std::string> sorted_entries(const std::string& folder) {
  auto names = sys::list_folder(folder);
  std::sort(names.begin(), names.end());
  return names;
}

// An adapter with no counters gives an error or "N/A (no PMA)".
std::vector<model::ErrorCounter> read_counters(const std::string& folder, std::span<const CounterFile> files) {
  std::vector<model::ErrorCounter> counters;
  for (const CounterFile& file : files) {
    if (const auto total = model::to_number<uint64_t>(attribute(folder, file.path))) {
      const bool saturated = file.bits != 0 && *total == (uint64_t{1} << file.bits) - 1;
      counters.push_back({std::string(model::base_name(file.path)), *total, {}, saturated, file.counts_outages});
    }
  }
  return counters;
}

// By name, with the folder of each.
std::vector<std::pair<std::string, std::string>> rdma_ports(const std::string& sysfs) {
  std::vector<std::pair<std::string, std::string>> ports;
  for (const auto& adapter : sorted_entries(sysfs + "/class/infiniband")) {
    const std::string folder = fmt::format("{}/class/infiniband/{}/ports", sysfs, adapter);
    for (const auto& number : sorted_entries(folder))
      ports.emplace_back(fmt::format("{} port {}", adapter, number), fmt::format("{}/{}", folder, number));
  }
  return ports;
}

// Many adapters have a port with no cable. One that is meant to work has an address, or has worked since the node
// started.
bool is_meant_to_work(const std::string& sysfs, const std::string& folder) {
  const auto has_counted = [](const std::string& in, const char* file) {
    return model::to_number<uint64_t>(attribute(in, file)) > 0U;
  };
  // A port in software, such as soft-RoCE's, has been made on purpose.
  if (has_counted(folder, "counters/port_rcv_data") || !attribute(folder, "../../parent").empty()) return true;
  const std::string interface = attribute(folder, "gid_attrs/ndevs/0");
  return !interface.empty() && (has_counted(sysfs + "/class/net/" + interface, "statistics/rx_packets") ||
                                std::ranges::count(sys::network_interfaces(), interface, &sys::Interface::name) > 0);
}

model::Port read_rdma_port(const std::string& sysfs, const std::string& name, const std::string& folder) {
  const bool roce = attribute(folder, "link_layer") == "Ethernet";
  model::Port port{name, roce ? model::PortKind::roce : model::PortKind::infiniband};
  const std::string state = attribute(folder, "state");  // "4: ACTIVE"
  if (const auto fields = model::words(state); fields.size() == 2) {
    port.state = fields[1];
    port.up = port.state.starts_with("ACTIVE");
  }
  const std::string rate = attribute(folder, "rate");  // "100 Gb/sec (4X EDR)"
  if (port.up == true) port.gigabits = model::to_number<double>(model::split(rate, ' ')[0]);
  port.counters = read_counters(folder, rdma_counters);
  port.meant_to_work = port.up == true || is_meant_to_work(sysfs, folder);
  return port;
}

model::Port read_ethernet_port(const std::string& name, const std::string& folder) {
  model::Port port{name, model::PortKind::ethernet, attribute(folder, "operstate")};
  if (!port.state.empty() && port.state != "unknown") port.up = port.state == "up";
  const auto megabits = model::to_number<int>(attribute(folder, "speed"));
  if (port.up == true && megabits > 0) port.gigabits = *megabits / 1000.0;
  port.counters = read_counters(folder, ethernet_counters);
  return port;
}

// One that fell has wrapped or was reset, and either way has counted at least what it now shows.
uint64_t counted_between(uint64_t before, uint64_t now) { return now >= before ? now - before : now; }

template <typename Items>
auto* named(Items& items, const std::string& name) {
  const auto found = std::find_if(items.begin(), items.end(), [&](const auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

std::string sysfs_root() { return sys::variable("HANGDOG_SYSFS").value_or("/sys"); }

std::vector<model::Port> read_ports(const std::string& sysfs) {
  std::vector<model::Port> ports;
  for (const auto& [name, folder] : rdma_ports(sysfs)) ports.push_back(read_rdma_port(sysfs, name, folder));
  const auto interfaces = sys::network_interfaces();
  for (const auto& name : sorted_entries(sysfs + "/class/net")) {
    const std::string folder = fmt::format("{}/class/net/{}", sysfs, name);
    const auto has = [&](const char* entry) { return access((folder + entry).c_str(), F_OK) == 0; };
    // Containers' interfaces and bridges come and go. IP over InfiniBand, of another type, repeats a port above.
    const bool in_use = has("/device") || (named(interfaces, name) != nullptr && !has("/bridge"));
    if (in_use && attribute(folder, "type") == "1") ports.push_back(read_ethernet_port(name, folder));
  }
  return ports;
}

std::vector<model::Port> ports_since(const std::vector<model::Port>& before, std::vector<model::Port> now) {
  for (const model::Port& old : before) {
    model::Port* port = named(now, old.name);
    if (port == nullptr) port = &now.emplace_back(model::Port{old.name, old.kind, "gone", false});
    port->was_up = old.up == true;
    for (model::ErrorCounter& counter : port->counters) {
      const model::ErrorCounter* first = named(old.counters, counter.name);
      if (first != nullptr && !(first->saturated && counter.saturated))
        counter.rise = counted_between(first->total, counter.total);
    }
  }
  return now;
}

RdmaBytes read_rdma_bytes(const std::string& sysfs) {
  RdmaBytes bytes;
  // Slingshot gives the time too: "8192@1700000000.25".
  const auto add = [&](const std::string& folder, const char* file) {
    const std::string text = attribute(folder, file);
    if (const auto count = model::to_number<uint64_t>(text.substr(0, text.find('@'))))
      bytes[folder + "/" + file] = *count;
  };
  for (const auto& port : rdma_ports(sysfs)) {
    for (const char* file : {"/counters/port_xmit_data", "/counters/port_rcv_data"}) {
      // They count in fours. Older adapters have 32 bits for that, and stop when those are full.
      const auto fours = model::to_number<uint64_t>(attribute(port.second, file + 1));
      if (fours && *fours != UINT32_MAX && *fours != UINT64_MAX) bytes[port.second + file] = *fours * 4;
    }
    // Amazon's EFA has only counters of its own.
    if (bytes.contains(port.second + "/counters/port_rcv_data")) continue;
    for (const char* file : {"hw_counters/tx_bytes", "hw_counters/rx_bytes"}) add(port.second, file);
  }
  for (const auto& adapter : sorted_entries(sysfs + "/class/cxi")) {
    for (const char* file : {"hni_sts_tx_ok_octets", "hni_sts_rx_ok_octets"})
      add(fmt::format("{}/class/cxi/{}/device/telemetry", sysfs, adapter), file);
  }
  return bytes;
}

uint64_t bytes_between(const RdmaBytes& before, const RdmaBytes& now) {
  uint64_t bytes = 0;
  for (const auto& [counter, total] : now) {
    if (const auto old = before.find(counter); old != before.end()) bytes += counted_between(old->second, total);
  }
  return bytes;
}

}  // namespace hangdog::probe
