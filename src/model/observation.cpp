#include "model/observation.hpp"

#include <algorithm>

namespace hangdog::model {

const Value& Observation::operator[](std::string_view name) const {
  static const Value none;
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? none : found->value;
}

const Observation* find_kind(const Observations& observations, std::string_view kind) {
  const auto found = std::ranges::find(observations, kind, &Observation::kind);
  return found == observations.end() ? nullptr : &*found;
}

}  // namespace hangdog::model
