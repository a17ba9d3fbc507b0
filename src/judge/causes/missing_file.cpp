#include "judge/causes.hpp"

namespace hangdog::judge {

// A calculation may also look for a file between its steps, to learn whether it should stop.
std::optional<Diagnosis> missing_file(const PartView& part) {
  const Threads askers = part.roots_that([](const ThreadView& thread) {
    // What a shell's own bookkeeping changes, which is a large share of its little memory.
    constexpr uint32_t few_blocks = 48;
    const model::Process& process = *thread.process;
    return thread.is_main() && thread.runs() && process.missing_file && process.motion &&
           process.motion->changed < few_blocks;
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
