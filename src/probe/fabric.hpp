// The node's InfiniBand, RoCE and Ethernet ports, from sysfs. An adapter's firmware answers these reads, so they can
// block.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/hardware.hpp"

namespace hangdog::probe {

// "/sys", or HANGDOG_SYSFS.
std::string sysfs_root();

// As they are now, with no past.
std::vector<model::Port> read_ports(const std::string& sysfs);
// Adds what has changed since `before`. A port that has vanished is listed as down.
std::vector<model::Port> ports_since(const std::vector<model::Port>& before, std::vector<model::Port> now);

// Bytes sent and received over RDMA by all of the node's users, by counter. Those that count no more are left out.
using RdmaBytes = std::map<std::string, uint64_t>;
RdmaBytes read_rdma_bytes(const std::string& sysfs);
uint64_t bytes_between(const RdmaBytes& before, const RdmaBytes& now);

}  // namespace hangdog::probe
