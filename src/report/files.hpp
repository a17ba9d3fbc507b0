// What a report folder holds.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/incident.hpp"

namespace hangdog::report {

// Names and contents, with report.json last: once that is there, all are.
std::vector<std::pair<std::string, std::string>> report_files(const model::Incident& incident,
                                                              const std::string& folder,
                                                              const std::vector<model::Quote>& source = {},
                                                              const model::Evidence& evidence = {});
// Every name that can be among them.
std::vector<std::string> report_file_names();

}  // namespace hangdog::report
