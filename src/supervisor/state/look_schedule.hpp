// When to look closer, and at what. A job that stays quiet is looked at less and less often.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "judge/pacing.hpp"
#include "model/observation.hpp"

namespace hangdog::supervisor {

class LookSchedule {
 public:
  explicit LookSchedule(const model::Rules& rules) : rules_(rules) {}

  // Tasks by key, where "" is the job apart from its tasks.
  struct Plan {
    std::vector<std::string> light;  // all that need a look
    std::vector<std::string> deep;   // those of them that get a deep one in any case
    std::vector<std::string> moved;  // those that have made progress since they were overdue
  };
  Plan plan(const judge::Pacing& pacing, model::Seconds clock);

  // Whether a promising light look may be followed by a deep one.
  bool may_go_deep(const std::string& task, model::Seconds clock) const;
  void looked_deeply(const std::string& task, model::Seconds clock, bool found_a_proof);
  // Deeply, and no later than at that time on the clock.
  void look_again(const std::string& task, model::Seconds clock);

 private:
  // A wait that doubles each time.
  struct Backoff {
    model::Seconds due{};
    model::Seconds gap{};
    void step(model::Seconds clock, model::Seconds first, model::Seconds most);
  };
  struct Attention {
    uint64_t waiters = 0;
    uint64_t seen_once = 0;  // the judge needs two looks at the same waiters
    model::Seconds last_light{-1e9};
    model::Seconds last_deep{-1e9};
    Backoff light;
    Backoff deep;
    Backoff proof;
    bool overdue = false;
    std::optional<model::Seconds> overdue_at;  // how long it had stood at the last plan
    bool past_the_limit = false;
    bool has_a_proof = false;
    std::optional<model::Seconds> revisit;
  };
  struct Signs;
  void attend(const std::string& task, const Signs& signs, model::Seconds clock, Plan& plan);

  model::Rules rules_;
  std::map<std::string, Attention> attention_;
};

}  // namespace hangdog::supervisor
