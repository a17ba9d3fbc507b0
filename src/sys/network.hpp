// This node's addresses.
#pragma once

#include <string>
#include <vector>

namespace hangdog::sys {

struct Interface {
  std::string name;
  std::string address;
  bool loopback = false;
};

// One for each address of each interface that is up. Link-local IPv6 addresses are left out.
std::vector<Interface> network_interfaces();

}  // namespace hangdog::sys
