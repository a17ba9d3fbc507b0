// What `hangdog history` prints.
#pragma once

#include <string>
#include <vector>

#include "history/analysis.hpp"
#include "history/import.hpp"

namespace hangdog::history {

// One line each, for standard error.
std::vector<std::string> import_notes(const Imported& imported, model::Seconds expiry);
// A sentence or two on what the failures share.
std::string summary_of(const Findings& findings);
std::string findings_text(const Findings& findings, model::Seconds expiry);
std::string findings_json(const Findings& findings, model::Seconds expiry, const std::vector<std::string>& skipped);
// For sbatch --exclude; empty with no suspect.
std::string exclude_list(const Findings& findings);

}  // namespace hangdog::history
