// The files of a report on disk. hangdog changes only those that it wrote, which evidence.json lists with their
// digests. Any of these calls can block.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace hangdog::supervisor {

inline constexpr const char* evidence_file = "evidence.json";

using ReportFiles = std::vector<std::pair<std::string, std::string>>;  // names and contents

bool is_of_a_report(const std::string& name);
// `folder` itself, or a new one inside it, named after `name`, if it has other files under a report's names.
std::string folder_free_for_a_report(const std::string& folder, const std::string& name);
// Unless it `revises` the report that is there, that moves to earlier/N. False if one of its names has been taken
// since the folder was found free. Throws std::system_error.
bool write_report(const std::string& folder, const ReportFiles& files, const std::string& evidence, bool revises);
// Writes the reports in `from`/earlier to `to`, the oldest first, as write_report() does.
void copy_earlier_reports(const std::string& from, const std::string& to);

// These two take in the earlier reports too. The folder stays if anything else is in it.
uint64_t bytes_of_reports(const std::string& folder);
void remove_reports(const std::string& folder);

}  // namespace hangdog::supervisor
