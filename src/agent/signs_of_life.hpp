// Keeps a busy agent from being taken for a dead node, and a stuck one from passing for busy.
#pragma once

#include <functional>

#include "model/duration.hpp"

namespace hangdog::agent {

inline constexpr int status_when_stuck = 3;

// Calls `sign` every moment until `work` is done. Work that outlasts `limit` holds the agent's state and cannot be
// abandoned, so then the process exits. With no thread to be had, the work is done without signs or limit.
void with_signs_of_life(const std::function<void()>& work, const std::function<void()>& sign, model::Seconds limit);

}  // namespace hangdog::agent
