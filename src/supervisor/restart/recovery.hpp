// What follows an attempt: another in this allocation, a new job, or nothing.
#pragma once

#include "recover/policy.hpp"
#include "supervisor/loop/context.hpp"
#include "supervisor/restart/input.hpp"
#include "supervisor/restart/keeper.hpp"
#include "supervisor/restart/outputs.hpp"
#include "supervisor/state/outcome.hpp"

namespace hangdog::supervisor {

// How many jobs came before this one by --resubmit.
int times_resubmitted();

class Recovery {
 public:
  Recovery(const RunContext& context, Checkpoints& checkpoints) : context_(context), checkpoints_(checkpoints) {
    if (context.options.on_hang != OnHang::restart) return;
    input_.emplace();
    outputs_.emplace(context.signals);
  }

  // Throws std::runtime_error if a resubmitted job cannot resume.
  std::vector<std::string> first_command();
  // Says what it decides, and why. Empty if there is no further attempt here. It then mends the job's
  // output, and takes a status of 0 away if a result is wrong all the same.
  std::vector<std::string> next_command(Outcome& outcome);

 private:
  bool avoid(const std::vector<std::string>& bad, const std::vector<std::string>& lost,
             const Checkpoints::Found& found);

  std::vector<std::string> command_after(const Outcome& outcome);
  bool may_retry(const Outcome& outcome, const Checkpoints::Found& found, const std::vector<std::string>& lost);
  bool has_its_input();
  bool told_to_end();
  bool prepare_outputs(const Checkpoints::Found& found);
  bool keep_files(const Outcome& outcome, const Checkpoints::Found& found);

  const RunContext& context_;
  Checkpoints& checkpoints_;
  std::vector<recover::Attempt> attempts_;
  std::optional<Input> input_;
  std::optional<Outputs> outputs_;
  Keeper keeper_;
  bool has_left_state_ = false;  // from which the same command might resume by itself
  bool has_resubmitted_ = false;
};

}  // namespace hangdog::supervisor
