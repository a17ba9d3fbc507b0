// What a job that is over has left in our own standard output and error, where those are files.
#pragma once

#include "model/evidence.hpp"

namespace hangdog::supervisor {

void add_own_output(model::Evidence& evidence);

}  // namespace hangdog::supervisor
