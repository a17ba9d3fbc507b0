// xargs tells its children nothing, so a task's number is found by matching its command against xargs's input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/identity.hpp"
#include "model/stack.hpp"

namespace hangdog::agent {

// Its items: from the file that it reads or, for a short list from a pipe, from its buffer. It can block.
std::vector<std::string> read_xargs_input(model::Pid xargs, const std::vector<std::string>& xargs_command);

// The number, from 1, of the first item after `after` that best explains `command`.
std::optional<int32_t> match_xargs_item(const std::vector<std::string>& items, int32_t after,
                                        const std::vector<std::string>& xargs_command,
                                        const std::vector<std::string>& command);

// Whether each item is itself a command line, as with `xargs -I{} sh -c {}`.
bool xargs_runs_its_items(const std::vector<std::string>& xargs_command);

}  // namespace hangdog::agent
