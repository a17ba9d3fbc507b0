#include "report/files.hpp"

#include <fmt/core.h>
#include <set>

#include "model/text.hpp"
#include "report/admins.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/text.hpp"

namespace hangdog::report {

std::string rerun_list(const model::Verdict& verdict) {
  using enum model::TaskState;
  std::string list;
  std::set<std::pair<int32_t, std::string>> listed;  // a line that runs on may be ended twice
  for (const model::TaskVerdict& task : verdict.tasks) {
    if ((task.state != ended && task.state != unfinished && task.state != never_started) || task.command.empty())
      continue;
    if (task.state == ended && !listed.emplace(task.number, task.command).second) continue;
    if (model::is_a_workflow(task.farm)) {
      list += model::printable(fmt::format("# task {}: run {} again, which makes what is missing: {}", task.number,
                                           task.farm == model::Farm::make ? "make" : "snakemake", task.rule.output)) +
              '\n';
      continue;
    }
    const std::string line = model::rerun_line(task.invocation);
    list += (line.empty() ? "# hangdog cannot tell the command of task " + std::to_string(task.number) : line) + "\n";
  }
  return list;
}

std::vector<std::pair<std::string, std::string>> report_files(const model::Incident& incident,
                                                              const std::string& folder,
                                                              const std::vector<model::Quote>& source,
                                                              const model::Evidence& evidence) {
  std::vector<std::pair<std::string, std::string>> files{{"report.txt", text_report(incident, folder)}};
  if (concerns_admins(incident)) files.emplace_back("admins.txt", note_for_admins(incident));
  files.emplace_back("report.html", html_report(incident, source, evidence));
  files.emplace_back("report.json", json_report(incident));
  return files;
}

std::vector<std::string> report_file_names() {
  return {"report.txt", "rerun.txt", "admins.txt", "report.html", "report.json"};
}

}  // namespace hangdog::report
