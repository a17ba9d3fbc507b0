#include "agent/equipment.hpp"

#include <unistd.h>
#include <algorithm>

#include "sys/deadline.hpp"

namespace hangdog::agent {
namespace {

// An adapter's counters are read from its firmware, which may hang.
constexpr sys::Seconds sysfs_limit{1};

}  // namespace

template <typename Result>
std::optional<Result> Equipment::from_sysfs(Result (*read)(const std::string&)) {
  if (!blocked_read_.expired()) return std::nullopt;
  const auto result = std::make_shared<Result>();
  if (sys::finishes_within(sysfs_limit, [result, read, root = probe::sysfs_root()] { *result = read(root); }))
    return *result;
  blocked_read_ = result;
  return std::nullopt;
}

Equipment::Equipment() {
  ports_at_first_ = from_sysfs(probe::read_ports).value_or(std::vector<model::Port>());
  // Slingshot's adapters show as Ethernet.
  has_rdma_ = access((probe::sysfs_root() + "/class/cxi").c_str(), F_OK) == 0 ||
              std::ranges::any_of(ports_at_first_,
                                  [](const model::Port& port) { return port.kind != model::PortKind::ethernet; });
}

model::Hardware Equipment::read(model::Seconds limit_for_gpus) {
  model::Hardware hardware = gpus_.read(limit_for_gpus);
  if (auto ports = from_sysfs(probe::read_ports)) {
    hardware.ports = probe::ports_since(ports_at_first_, std::move(*ports));
  } else {
    hardware.unseen.emplace_back("A network adapter did not tell its state in time.");
  }
  return hardware;
}

std::optional<probe::RdmaBytes> Equipment::rdma_bytes() { return from_sysfs(probe::read_rdma_bytes); }

}  // namespace hangdog::agent
