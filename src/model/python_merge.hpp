// Weaves an interpreter's frames into the native ones.
#pragma once

#include "model/stack.hpp"

namespace hangdog::model {

// Takes a stack whose native frames have their names. The result has all in `frames`, with the interpreter's own native
// frames left out, except for the innermost ones, which tell what it waits for.
Stack merge_python(Stack stack);

}  // namespace hangdog::model
