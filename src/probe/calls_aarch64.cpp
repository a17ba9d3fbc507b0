#include "probe/calls.hpp"

namespace hangdog::probe {

std::span<const Call> processor_calls() { return {}; }

}  // namespace hangdog::probe
