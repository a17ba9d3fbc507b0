// What follows an attempt: another in this allocation, a new job, or nothing.
#pragma once

#include "recover/policy.hpp"
#include "supervisor/loop/context.hpp"
#include "supervisor/restart/input.hpp"
#include "supervisor/restart/keeper.hpp"
#include "supervisor/state/outcome.hpp"

namespace hangdog::supervisor {

// How many jobs came before this one by --resubmit.
int times_resubmitted();

class Recovery {
 public:
  Recovery(const RunContext& context, Checkpoints& checkpoints) : context_(context), checkpoints_(checkpoints) {
    if (context.options.on_hang == OnHang::restart) input_.emplace();
  }

  // Throws std::runtime_error if a resubmitted job cannot resume.
  std::vector<std::string> first_command();
  // Says what it decides, and why. Empty if there is no further attempt here.
  std::vector<std::string> next_command(const Outcome& outcome);

 private:
  bool avoid(const std::vector<std::string>& bad, const std::vector<std::string>& lost,
             const Checkpoints::Found& found);

  bool has_its_input();
  bool keep_files(const Outcome& outcome, const Checkpoints::Found& found);

  const RunContext& context_;
  Checkpoints& checkpoints_;
  std::vector<recover::Attempt> attempts_;
  std::optional<Input> input_;
  Keeper keeper_;
};

}  // namespace hangdog::supervisor
