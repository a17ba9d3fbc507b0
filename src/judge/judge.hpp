// Is it moving, and if not, why? Values in, verdict out: no clock and no I/O.
#pragma once

#include "judge/gate/permit.hpp"
#include "model/evidence.hpp"

namespace hangdog::judge {

struct Judgement {
  model::Verdict verdict;
  std::map<std::string, gate::Permit> permits;  // by task, where "" is the whole job
  // Those that the gate would let end, if they stayed as they are for so much longer.
  std::map<std::string, model::Seconds> nearly;

  void keep(const std::string& task, gate::Ruling ruling);
};
Judgement decide(const model::Evidence& evidence);
inline model::Verdict judge(const model::Evidence& evidence) { return decide(evidence).verdict; }
// For one of the farm's tasks that has moved since it was judged.
void withdraw(model::TaskVerdict& task, model::Verdict& farm);

// After a light look: whether a deep one might find a proof, or ranks that were left behind.
bool is_worth_a_deep_look(const model::Evidence& evidence);

}  // namespace hangdog::judge
