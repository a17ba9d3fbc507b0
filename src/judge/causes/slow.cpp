#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> slow(const PartView& part) {
  const Threads busy = part.roots_that([](const ThreadView& thread) { return thread.activity == Activity::computing; });
  if (busy.empty()) return std::nullopt;
  Diagnosis diagnosis =
      blame(busy, model::Cause::slow,
            fmt::format("{}{} {} computing{}, with no sign of progress for {}.", subject(busy), on_hosts(part, busy),
                        verb(busy, "is", "are"), in_place(*busy[0]), model::spoken(part.pace.silence)));
  model::Finding& finding = diagnosis.finding;
  if (const auto& motion = busy[0]->process->motion; changes_data(*busy[0]->process)) {
    finding.facts.push_back(
        fmt::format("Its data is changing ({} of {} sampled blocks), so this may well be real work.",
                    model::with_commas(motion->changed), model::with_commas(motion->sampled)));
  }
  if (busy[0]->snapshot->nan_in_registers)
    finding.facts.emplace_back("It computes with NaN (not a number), so its results may be worthless.");
  finding.advice.emplace_back(
      "If this step is meant to take that long, there is nothing to do. If not, look at that line: an iteration may be "
      "failing to converge.");
  return diagnosis;
}

}  // namespace hangdog::judge
