// One line of `hangdog status`.
#pragma once

#include <optional>
#include <string>

#include "model/verdict.hpp"

namespace hangdog::model {

// All that a look at one job hands back.
struct Brief {
  std::optional<State> state;  // nothing if it could not be looked at
  std::optional<Cause> cause;
  std::string summary;
  Seconds silence{};
  int32_t gpus = 0;
  HANGDOG_FIELDS(state, cause, summary, silence, gpus)
};

struct JobStatus {
  std::string id;
  std::string user;
  std::string title;
  int32_t cores = 0;
  double started = 0;  // seconds since 1970
  std::optional<Seconds> time_left;
  Brief brief;

  bool is_stuck() const { return brief.state == State::suspect || brief.state == State::hung; }
  std::string_view state_name() const { return brief.state ? name_of(*brief.state) : "unseen"; }
  std::string_view cause_name() const { return brief.cause ? name_of(*brief.cause) : ""; }
};

}  // namespace hangdog::model
