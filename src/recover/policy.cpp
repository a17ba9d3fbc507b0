#include "recover/policy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::recover {
namespace {

using model::Cause;

bool is_machine_fault(const Attempt& attempt) {
  return attempt.cause == Cause::node_lost || attempt.cause == Cause::network || attempt.cause == Cause::file_system ||
         attempt.cause == Cause::gpu;
}

bool is_proven_bug(const Attempt& attempt) { return attempt.proven && !is_machine_fault(attempt); }

}  // namespace

Decision decide(const std::vector<Attempt>& attempts, int retries) {
  if (attempts.empty()) return {};
  const Attempt& last = attempts.back();
  if (last.ending == Ending::exited || last.ending == Ending::interrupted) return {};

  std::vector<std::string> survivors = last.hosts_with_survivors;
  std::erase_if(survivors, [&](const std::string& host) { return std::ranges::count(last.lost_hosts, host) > 0; });
  if (!survivors.empty()) {
    return {false,
            fmt::format("Not restarting: a process on {} could not be ended, and may still write the same files.",
                        model::named_hosts(survivors))};
  }
  const auto same_bug = [&](const Attempt& earlier) {
    return is_proven_bug(earlier) && earlier.where == last.where && (last.where || earlier.cause == last.cause);
  };
  if (is_proven_bug(last) && std::any_of(attempts.begin(), attempts.end() - 1, same_bug)) {
    const std::string place = last.where && last.where->line > 0
                                  ? fmt::format("at {}:{}", model::base_name(last.where->file), last.where->line)
                                  : "in the same way";
    return {
        false,
        fmt::format("Not restarting: the program hung twice {}, so it has a bug that a restart does not cure.", place)};
  }
  int fruitless = 0;
  for (size_t at = attempts.size() - 1; at > 0 && !attempts[at].new_checkpoint; --at) ++fruitless;
  if (retries <= 0) return {false, "Not restarting: --retries is 0."};
  if (fruitless >= retries)
    return {false, fmt::format("Not restarting: {} in a row brought no newer checkpoint (--retries).",
                               model::counted(fruitless, "restart"))};

  std::string reason = is_machine_fault(last) ? "Restarting, since the fault was not the program's."
                       : is_proven_bug(last)  ? "Restarting once, since this bug may depend on timing."
                                              : "Restarting.";
  if (!last.lost_hosts.empty()) {
    reason += fmt::format(" The processes on {} could not be ended. If they wake, they may write the same files.",
                          model::named_hosts(last.lost_hosts));
  }
  return {true, reason};
}

}  // namespace hangdog::recover
