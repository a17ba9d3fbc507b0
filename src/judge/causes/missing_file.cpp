#include "judge/causes.hpp"

namespace hangdog::judge {

// A calculation may also look for a file between its steps, to learn whether it should stop.
std::optional<Diagnosis> missing_file(const PartView& part) {
  const Threads askers = part.roots_that([](const ThreadView& thread) {
    return thread.is_main() && thread.activity == Activity::spinning && thread.process->missing_file;
  });
  if (askers.empty()) return std::nullopt;
  const std::string& path = *askers[0]->process->missing_file;
  Diagnosis diagnosis = blame(
      askers, model::Cause::outside_wait,
      {"polls-for-file", {{"who", who_and_where(part, askers)}, {"path", path}, {"where", place_of(*askers[0])}}});
  diagnosis.finding.culprits.paths = {path};
  return diagnosis;
}

}  // namespace hangdog::judge
