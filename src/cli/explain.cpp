#include <fmt/core.h>

#include "cli/commands.hpp"
#include "judge/judge.hpp"
#include "supervisor/archive.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {
namespace {

model::Saved replay(const std::string& folder) {
  const std::string path = fmt::format("{}/{}", folder, supervisor::evidence_file);
  const auto text = sys::read_file(path, SIZE_MAX);
  if (!text) sys::fail(path);
  try {
    model::Saved saved = model::from_stored(*text);
    // The evidence is from before the tasks were ended.
    const std::vector<model::TaskVerdict> tasks = std::move(saved.incident.verdict.tasks);
    saved.incident.verdict = judge::judge(saved.evidence);
    if (tasks.size() == saved.incident.verdict.tasks.size()) saved.incident.verdict.tasks = tasks;
    return saved;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path, error.what()));
  }
}

}  // namespace

int explain(const ExplainOptions& options) {
  options.presentation.check();
  present(replay(options.files[0]), options.presentation);
  return 0;
}

}  // namespace hangdog::cli
