#include "supervisor/check.hpp"

#include "cli/commands.hpp"
#include "cli/progress_line.hpp"
#include "report/checkup.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {

int check(const CheckOptions& options) {
  const model::Checkup checkup = [&] {
    const ProgressLine line("checking the nodes");
    return supervisor::check_nodes(options.hosts);
  }();
  sys::write_all(STDOUT_FILENO, options.json ? report::checkup_json(checkup) : report::checkup_text(checkup));
  if (!checkup.problems.empty()) return 1;
  return checkup.unchecked.empty() ? 0 : could_not;
}

}  // namespace hangdog::cli
