#include <stdexcept>

#include "cli/commands.hpp"
#include "probe/output.hpp"
#include "supervisor/command/signals.hpp"

namespace hangdog::cli {

int run(supervisor::RunOptions options) {
  if (options.command.empty())
    throw std::invalid_argument("no command to run; write it after --, as in: hangdog run -- srun ./solver");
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

}  // namespace hangdog::cli
