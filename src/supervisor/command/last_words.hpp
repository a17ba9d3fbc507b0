// What the job leaves in our own standard output and error, where those are files.
#pragma once

#include <map>
#include <string>

#include "supervisor/state/events.hpp"

namespace hangdog::supervisor {

// By path. Taken before the job starts, so that what earlier commands wrote is not put into its mouth.
using OutputLengths = std::map<std::string, uint64_t>;
OutputLengths own_output_lengths();

// For a job that is over: its last error, and a rank's death that only its launcher has told of.
LastWordsRead read_last_words(const OutputLengths& before);

}  // namespace hangdog::supervisor
