// What a report folder holds.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/incident.hpp"

namespace hangdog::report {

// For rerun.txt. It is made from a verdict that is not masked yet.
std::string rerun_list(const model::Verdict& verdict);
// The others: names and contents, with report.json last: once that is there, all are.
std::vector<std::pair<std::string, std::string>> report_files(const model::Incident& incident,
                                                              const std::string& folder,
                                                              const std::vector<model::Quote>& source = {},
                                                              const model::Evidence& evidence = {});
// Every name that can be among them.
std::vector<std::string> report_file_names();

}  // namespace hangdog::report
