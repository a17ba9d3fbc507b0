// Fills an observation's fields into the text of its entry.
#pragma once

#include <string>

#include "model/observation.hpp"
#include "report/words/words.hpp"

namespace hangdog::report {

// Null if there is none.
const Words* words_for(std::string_view kind);
const Words* words_for(const model::Observation& observation);
std::string filled_in(std::string_view text, const model::Observation& observation);

}  // namespace hangdog::report
