// A deep look and its verdict. It looks again where one look is not enough: before an unproven `hung`, and to try a
// stuck mount from the other nodes.
#pragma once

#include "judge/judge.hpp"
#include "supervisor/state/observer.hpp"

namespace hangdog::supervisor {

struct Judged {
  model::Evidence evidence;
  judge::Judgement judgement;  // in words, too
};

Judged judged(model::Evidence evidence);

class DeepLook {
 public:
  DeepLook(Observer& observer, Scope scope, model::Evidence light_look, Actions& actions);

  // Nothing while the agents are at it.
  std::optional<Judged> finish(Observer& observer, Actions& actions);

 private:
  Scope scope_;
  bool is_the_second_ = false;
};

}  // namespace hangdog::supervisor
