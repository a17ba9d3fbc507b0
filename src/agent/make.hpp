// Which target a child of GNU make works on. make tells that to nobody, so it is read from make's memory.
#pragma once

#include "model/identity.hpp"

namespace hangdog::agent {

// The rule is named by the place of its recipe: "Makefile:3". Empty if it is not found.
model::WorkflowRule read_make_target(model::Pid make, model::Pid child);

}  // namespace hangdog::agent
