// The threads and programs of known runtimes that read and write whether or not the job gets anywhere.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/stack.hpp"

namespace hangdog::model {

enum class Chatter {
  none,
  housekeeping,  // never a sign of work
  messenger,     // also passes on what the working threads do, so it is a sign of work while those run
};

Chatter chatter_of_program(std::string_view program, const std::vector<std::string>& command);
Chatter chatter_of_thread(std::string_view name);
// Needs no symbols.
Chatter chatter_of_thread(const Stack& stack);
// Whether the main thread of this command may be a runtime's event loop, and so is worth a look at its stack.
bool may_run_an_event_loop(const std::vector<std::string>& command);

}  // namespace hangdog::model
