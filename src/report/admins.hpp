// admins.txt: a message to the cluster's administrators, ready to send.
#pragma once

#include <string>

#include "model/incident.hpp"

namespace hangdog::report {

// Whether the cause is a node, mount, device or link.
bool concerns_admins(const model::Incident& incident);
std::string note_for_admins(const model::Incident& incident);

}  // namespace hangdog::report
