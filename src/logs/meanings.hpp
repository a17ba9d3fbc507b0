// What each kind of first failure means for the user.
#pragma once

#include "logs/event.hpp"
#include "model/verdict.hpp"

namespace hangdog::logs {

struct Meaning {
  Kind kind;
  model::Cause cause;
  model::State state;  // unless the job ran on into its time limit
  const char* advice;
  const char* unseen;
};

// The kind must be that of a failure.
const Meaning& meaning_of(Kind kind);

}  // namespace hangdog::logs
