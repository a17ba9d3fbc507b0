// What the gate gives, and what it takes to end a job or a task.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "judge/gate/exemptions.hpp"
#include "model/evidence.hpp"

namespace hangdog::judge {

struct Assessment;

namespace gate {

struct Around;
class Permit;
using Ruling = std::variant<model::Veto, Permit>;

// Leave to end these processes, and any that they start from now on.
class Permit {
 public:
  using Targets = std::map<std::string, std::vector<model::Target>>;  // by host

  model::Ground ground() const { return ground_; }
  const std::string& task() const { return task_; }
  const Targets& targets() const { return targets_; }
  const Exemptions& exemptions() const { return exemptions_; }
  // Whether there has still been no progress, by these newer clocks.
  bool holds(const std::map<model::Part, model::Pace>& paces) const;

 private:
  friend Ruling rule(const model::Evidence&, const std::string&, const Assessment&, const Around*);
  Permit(model::Ground ground, std::string task, model::Seconds quiet, Targets targets, Exemptions exemptions)
      : ground_(ground),
        task_(std::move(task)),
        quiet_(quiet),
        targets_(std::move(targets)),
        exemptions_(std::move(exemptions)) {}

  model::Ground ground_;
  std::string task_;
  model::Seconds quiet_;  // how long it had been without progress
  Targets targets_;
  Exemptions exemptions_;
};

}  // namespace gate
}  // namespace hangdog::judge
