// What a snapshot says of the node itself.
#pragma once

#include "agent/members.hpp"
#include "probe/sockets.hpp"

namespace hangdog::agent {

model::Node describe_node(model::Seconds window);
void add_stuck_connections(model::Node& node, Members& members, const probe::Sockets& sockets);
// Whether its server answers within a second.
bool mount_answers(const std::string& point);

}  // namespace hangdog::agent
