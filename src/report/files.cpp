#include "report/files.hpp"

#include <algorithm>

#include "report/admins.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace hangdog::report {
namespace {

std::string rerun_list(const model::Verdict& verdict) {
  using enum model::TaskState;
  std::string list;
  for (const model::TaskVerdict& task : verdict.tasks) {
    if ((task.state != ended && task.state != unfinished && task.state != never_started) || task.command.empty())
      continue;
    std::string line = task.command;
    std::replace(line.begin(), line.end(), '\n', ';');
    list += line + "\n";
  }
  return list;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> report_files(const model::Incident& incident,
                                                              const std::string& folder,
                                                              const std::vector<model::Quote>& source,
                                                              const model::Evidence& evidence) {
  std::vector<std::pair<std::string, std::string>> files{{"report.txt", text_report(incident, folder)}};
  if (std::string list = rerun_list(incident.verdict); !list.empty()) files.emplace_back("rerun.txt", std::move(list));
  if (concerns_admins(incident)) files.emplace_back("admins.txt", note_for_admins(incident));
  files.emplace_back("report.html", html_report(incident, source, evidence));
  files.emplace_back("report.json", json_report(incident));
  return files;
}

std::vector<std::string> report_file_names() {
  return {"report.txt", "rerun.txt", "admins.txt", "report.html", "report.json"};
}

}  // namespace hangdog::report
