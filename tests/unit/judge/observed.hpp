// Reads the fields of observations.
#pragma once

#include "model/observation.hpp"

namespace hangdog::judge {

// The field of the first observation of that kind; nothing if either is missing.
template <typename T>
std::optional<T> observed(const model::Observations& observations, std::string_view kind, std::string_view field) {
  const model::Observation* observation = model::find_kind(observations, kind);
  const T* value = observation == nullptr ? nullptr : std::get_if<T>(&(*observation)[field]);
  return value == nullptr ? std::nullopt : std::optional(*value);
}

}  // namespace hangdog::judge
