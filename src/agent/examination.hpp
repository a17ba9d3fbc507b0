// This node's part in `check`. It writes nothing, and ends in bounded time.
#pragma once

#include "agent/equipment.hpp"
#include "link/messages.hpp"

namespace hangdog::agent {

model::Health examine_node(const link::Examine& request, Equipment& equipment);

}  // namespace hangdog::agent
