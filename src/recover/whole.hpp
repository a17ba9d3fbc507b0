// Tells a whole checkpoint from one that was cut short, by its format.
#pragma once

#include <optional>
#include <string>

#include "recover/recipe.hpp"

namespace hangdog::recover {

enum class Wholeness {
  whole,
  cut_short,
  foreign,  // not of this shape at all
  unknown,  // the shape has nothing to go by
};

Wholeness wholeness_of(const std::string& path, const Shape& shape);

// Up to `length` bytes from `offset`, which counts from the end if it is negative.
std::string bytes_at(const std::string& path, int64_t offset, size_t length);

}  // namespace hangdog::recover
