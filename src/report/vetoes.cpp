#include "report/vetoes.hpp"
#include "report/wording.hpp"

#include <algorithm>

namespace hangdog::report {

std::string explain_veto(const model::Veto& veto) {
  // Less would be shown as zero.
  constexpr model::Seconds least_shown{0.1};
  const auto within = veto.within ? std::optional(std::max(*veto.within, least_shown)) : std::nullopt;
  const model::Observation fields{"veto:" + std::string(model::name_of(veto.reason)),
                                  {{"who", veto.who}, {"what", veto.what}, {"within", within}}};
  return "It does not count as hung: " + in_words(fields) + ".";
}

std::vector<std::string> facts_with_veto(const model::Verdict& verdict) {
  std::vector<std::string> facts = verdict.facts;
  if (verdict.veto) facts.insert(facts.begin() + std::min<size_t>(facts.size(), 2), explain_veto(*verdict.veto));
  return facts;
}

}  // namespace hangdog::report
