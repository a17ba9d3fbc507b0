// The saved form of an incident and its evidence: JSON with the keys of stored_keys.hpp.
#pragma once

#include <string>
#include <string_view>

#include "model/incident.hpp"

namespace hangdog::model {

struct Saved {
  static constexpr int format = 1;
  Evidence evidence;
  Incident incident;
  HANGDOG_FIELDS(evidence, incident)
};

std::string to_stored(const Saved& saved);
// Throws std::runtime_error, saying what is wrong with it.
Saved from_stored(std::string_view text);

}  // namespace hangdog::model
