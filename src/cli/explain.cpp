#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "cli/commands.hpp"
#include "logs/explain.hpp"
#include "logs/flight_record.hpp"
#include "model/text.hpp"
#include "report/files.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/report_folder.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {
namespace {

// It shows what was decided then. Today's rules may need evidence that was not taken.
model::Saved reopen(const std::string& folder) {
  const std::string path = fmt::format("{}/{}", folder, supervisor::evidence_file);
  const auto text = sys::read_file(path, SIZE_MAX);
  if (!text) sys::fail(path);
  try {
    return model::from_stored(*text);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

bool holds_incident(const std::string& path) {
  return access(fmt::format("{}/{}", path, supervisor::evidence_file).c_str(), F_OK) == 0;
}

std::vector<std::string> with_folders_opened(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const std::vector<std::string> dumps = logs::dumps_in(path);
    if (dumps.empty()) files.push_back(path);
    files.insert(files.end(), dumps.begin(), dumps.end());
  }
  return files;
}

// Names each file that is of no use. Nothing if all are.
std::optional<model::Saved> from_logs(const std::vector<std::string>& files) {
  logs::Reading reading;
  bool usable = false;
  for (auto file = files.begin(); file != files.end(); ++file) {
    if (std::find(files.begin(), file, *file) != file) continue;
    try {
      reading.read_file(*file);
      usable = true;
    } catch (const std::runtime_error& error) {
      supervisor::say(fmt::format("cannot use {}: {}", logs::shown_path(*file), error.what()));
    }
  }
  if (!usable) return std::nullopt;
  logs::Explanation explanation = logs::explain(reading);
  model::Saved saved;
  saved.incident.job.id = explanation.job;
  saved.incident.job.hosts = std::move(explanation.hosts);
  saved.incident.taken_at = static_cast<double>(std::time(nullptr));
  saved.incident.verdict = std::move(explanation.verdict);
  saved.evidence.farm = std::move(explanation.farm);
  return saved;
}

}  // namespace

int explain(const ExplainOptions& options) {
  options.presentation.check();
  const auto folder = std::ranges::find_if(options.files, holds_incident);
  if (folder != options.files.end() && options.files.size() > 1) {
    supervisor::say(fmt::format("showing the incident in {} alone; give logs without it to have them read",
                                model::printable(*folder)));
  }
  auto saved = folder != options.files.end() ? reopen(*folder) : from_logs(with_folders_opened(options.files));
  if (!saved) return could_not;
  // The evidence has no real commands.
  const std::string rerun = folder != options.files.end() ? sys::read_file(*folder + "/rerun.txt").value_or("")
                                                          : report::rerun_list(saved->incident.verdict);
  present(std::move(*saved), rerun, options.presentation);
  return 0;
}

}  // namespace hangdog::cli
