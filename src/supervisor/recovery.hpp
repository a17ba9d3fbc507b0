// What follows an attempt: another in this allocation, a new job, or nothing.
#pragma once

#include "recover/policy.hpp"
#include "supervisor/input.hpp"
#include "supervisor/keeper.hpp"
#include "supervisor/setting.hpp"

namespace hangdog::supervisor {

// How many jobs came before this one by --resubmit.
int times_resubmitted();

class Recovery {
 public:
  Recovery(const Setting& setting, Checkpoints& checkpoints) : setting_(setting), checkpoints_(checkpoints) {
    if (setting.options.on_hang == OnHang::restart) input_.emplace();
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

  const Setting& setting_;
  Checkpoints& checkpoints_;
  std::vector<recover::Attempt> attempts_;
  std::optional<Input> input_;
  Keeper keeper_;
};

}  // namespace hangdog::supervisor
