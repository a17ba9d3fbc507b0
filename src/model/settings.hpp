// The settings of processes, split so that what they have in common is held, sent and stored once.
#pragma once

#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace hangdog::model {

// Null if it is not set.
const std::string* setting_of(const Process& process, const std::string& attribute);
Settings all_settings_of(const Process& process);

// Processes that have the same attributes come to share one `settings`, and keep the rest in `own_settings`. Ranks that
// are pinned differ in one value among a hundred or more.
void merge_settings(std::vector<Process>& processes);

}  // namespace hangdog::model
