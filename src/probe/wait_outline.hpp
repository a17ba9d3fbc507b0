// What a thread waits for where ptrace is refused, as under Yama. The name of the kernel function that it sleeps in,
// its descriptors and the node's file locks stay readable.
#pragma once

#include <string>

#include "probe/descriptors.hpp"

namespace hangdog::probe {

model::Wait outline_wait(model::Pid pid, const std::string& kernel_function, Descriptors& descriptors);

}  // namespace hangdog::probe
