#include "judge/causes.hpp"

namespace hangdog::judge {
namespace {

constexpr Rule* rules[] = {
#define HANGDOG_RULE(name) name,
#include "judge/causes.def"
#undef HANGDOG_RULE
};

Diagnosis unknown_cause(const PartView& part) {
  if (part.roots.empty() && !part.unseen.empty())
    return blame({}, model::Cause::unknown, {"ranks-out-of-view", {{"ranks", part.unseen}}});
  Diagnosis diagnosis = blame(part.roots, model::Cause::unknown, {"unexplained"});
  if (part.roots.empty()) return diagnosis;
  const ThreadView& first = *part.roots[0];
  diagnosis.add(
      {"end-of-chain", {{"who", who(part.roots)}, {"activity", activity_of(first)}, {"where", place_of(first)}}});
  return diagnosis;
}

}  // namespace

Diagnosis blame(const Threads& threads, model::Cause cause, model::Observation what) {
  return {{.cause = cause, .observations = {std::move(what)}, .culprits = culprits_of(threads)}, threads};
}

Diagnosis diagnose(const PartView& part) {
  for (Rule* rule : rules) {
    auto diagnosis = rule(part);
    if (!diagnosis) continue;
    if (diagnosis->finding.cause == model::Cause::network) add_fabric(part, *diagnosis);
    add_pool(part, *diagnosis);
    return std::move(*diagnosis);
  }
  Diagnosis diagnosis = unknown_cause(part);
  add_pool(part, diagnosis);
  return diagnosis;
}

}  // namespace hangdog::judge
