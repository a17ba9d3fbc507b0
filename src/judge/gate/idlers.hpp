// Launchers and the helper threads of runtimes need be in no closed wait, but they must be seen to be idle now.
#pragma once

#include <optional>
#include <unordered_map>

#include "judge/gate/exemptions.hpp"
#include "judge/thread_view.hpp"
#include "model/runtimes.hpp"

namespace hangdog::judge::gate {

// Why some thread of a launcher or relay is not idle. Its timers are the matter of plans.hpp. The veto names nobody.
std::optional<model::Veto> busy_launcher(const model::Process& launcher);
// A farm's launcher whose last task may have been too brief to be seen, and which is about to go on.
bool is_between_two_tasks(const ThreadView& launcher);

class HelperThreads {
 public:
  // Why some helper thread of the process is not in a wait that its runtime idles in.
  std::optional<model::Veto> busy_in(const model::Process& process, Exemptions& used);

 private:
  std::unordered_map<const model::Stack*, model::Library> starters_;
};

}  // namespace hangdog::judge::gate
