#include <stdexcept>

#include "cli/commands.hpp"
#include "model/text.hpp"
#include "probe/output.hpp"
#include "supervisor/command/signals.hpp"
#include "supervisor/console/console.hpp"

namespace hangdog::cli {

namespace {

int run_with(supervisor::RunOptions options) {
  if (options.resubmit && options.on_hang != supervisor::OnHang::restart)
    throw std::invalid_argument("--resubmit needs --on-hang restart");
  options.rules.progress_pattern = !options.progress.empty();
  try {
    const probe::ProgressPattern checked(options.progress);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("--progress is no regular expression: ") + error.what());
  }
  const model::Exit exit = supervisor::run(options);
  // A shell stops its loop on Ctrl-C only if the command has died of that.
  if (exit.signal) supervisor::suffer(*exit.signal);
  return exit.code.value_or(128 + exit.signal.value_or(0));
}

// The line at fault may have been the one that forbids an ending.
void make_do_with(const std::string& fault, const FilesInUse& files, supervisor::RunOptions& options) {
  supervisor::say(fault + (files.on_hang_is_given ? "" : ". Until that is mended, hangs are only reported"));
  if (files.on_hang_is_given) return;
  options.on_hang = supervisor::OnHang::report;
  options.resubmit = false;
}

}  // namespace

// A slip in a file that all jobs read must keep none of them from running.
int run(supervisor::RunOptions options, supervisor::RunOptions without_files, const FilesInUse& files) {
  if (options.command.empty())
    throw std::invalid_argument("no command to run; write it after --, as in: hangdog run -- srun ./solver");
  if (!files.faults.empty()) make_do_with(files.faults, files, options);
  try {
    return run_with(std::move(options));
  } catch (const supervisor::FailedLater&) {
    throw;
  } catch (const std::exception& error) {
    if (files.settings.empty()) throw;
    make_do_with(std::string(error.what()) + ". Going on without " + model::listed(files.settings), files,
                 without_files);
  }
  return run_with(std::move(without_files));
}

}  // namespace hangdog::cli
