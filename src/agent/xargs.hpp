// xargs tells its children nothing, so a task's number is found by matching its command against xargs's input.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/identity.hpp"
#include "model/stack.hpp"

namespace hangdog::agent {

bool is_parallel_xargs(const std::string& name, const std::vector<std::string>& command);

// Its items: from the file that it reads or, for a short list from a pipe, from its buffer. It can block.
std::vector<std::string> read_xargs_input(model::Pid xargs, const std::vector<std::string>& xargs_command);

// The tasks of one parent, where they carry no number.
struct Sequence {
  std::vector<std::string> items;
  int32_t last = 0;  // the highest number given
  model::IdSet matched;
};

// The number, from 1, of the item that best explains `command`. Tasks are not always met in the order of their start,
// so an item that was passed over counts too, where none after `last` is as good.
std::optional<int32_t> match_xargs_item(const Sequence& sequence, const std::vector<std::string>& xargs_command,
                                        const std::vector<std::string>& command);

// Whether each item is itself a command line, as with `xargs -I{} sh -c {}`.
bool xargs_runs_its_items(const std::vector<std::string>& xargs_command);

}  // namespace hangdog::agent
