// Where the files that a program appends to must end, for it to go on from a checkpoint. It only reads, and can block.
#pragma once

#include <string>
#include <vector>

#include "model/fields.hpp"
#include "recover/plan.hpp"

namespace hangdog::recover {

struct Cut {
  std::string path;
  std::optional<uint64_t> length;  // nothing if it holds no step past the checkpoint
  HANGDOG_FIELDS(path, length)
};

std::vector<Cut> cuts_for(const Plan& plan, const std::string& checkpoint);

}  // namespace hangdog::recover
