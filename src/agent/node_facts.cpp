#include "agent/node_facts.hpp"

#include <sys/statfs.h>

#include <algorithm>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "sys/file.hpp"
#include "sys/network.hpp"

namespace hangdog::agent {
namespace {

// A mount that takes longer counts as stuck here too.
constexpr sys::Seconds mount_answer_limit{1};

}  // namespace

model::Node describe_node(model::Seconds window) {
  model::Node node{.window = window, .cpus = static_cast<int32_t>(sysconf(_SC_NPROCESSORS_ONLN))};
  const std::string load = sys::read_file("/proc/loadavg").value_or("");
  if (const auto fields = model::words(load); fields.size() > 3) {
    // Less this agent.
    if (const auto count = model::to_number<int32_t>(model::split(fields[3], '/')[0])) node.runnable = *count - 1;
  }
  const std::string memory = sys::read_file("/proc/meminfo").value_or("");
  if (const auto kilobytes = probe::number_in(memory, "MemTotal:")) node.memory_total = *kilobytes * 1024;
  if (const auto kilobytes = probe::number_in(memory, "MemAvailable:")) node.memory_available = *kilobytes * 1024;
  return node;
}

void add_stuck_connections(model::Node& node, Members& members, const probe::Sockets& sockets) {
  for (auto& interface : sys::network_interfaces()) node.interfaces[interface.address] = std::move(interface.name);
  const auto is_stuck = [](const auto& entry) { return entry.second.connecting || entry.second.unacknowledged > 0; };
  if (std::none_of(sockets.begin(), sockets.end(), is_stuck)) return;
  for (const auto& entry : members.all()) {
    for (const auto& descriptor : probe::open_descriptors(entry.first)) {
      const auto found = sockets.find(probe::socket_inode(descriptor.second).value_or(0));
      if (found == sockets.end() || !is_stuck(*found)) continue;
      const probe::Socket& socket = found->second;
      node.connections.push_back({entry.first, socket.local, socket.remote, socket.connecting, socket.unacknowledged});
    }
  }
}

bool mount_answers(const std::string& point) {
  static std::map<std::string, std::weak_ptr<void>> asked;
  if (!asked[point].expired()) return false;
  const auto asking = std::make_shared<int>();
  asked[point] = asking;
  const bool answered = sys::finishes_within(mount_answer_limit, [asking, point] {
    // A server may answer one of these and not the other.
    struct statfs figures {};
    statfs(point.c_str(), &figures);
    [[maybe_unused]] const int missing = access((point + "/.hangdog-asks").c_str(), F_OK);
  });
  if (answered) asked.erase(point);
  return answered;
}

}  // namespace hangdog::agent
