#include "supervisor/state/task_book.hpp"

#include <gtest/gtest.h>

namespace hangdog::supervisor {
namespace {

// Each of the processes carries the number of task 1, and comes in a pulse of its own.
std::string command_after(model::Farm farm, const std::vector<std::pair<std::string, bool>>& processes) {
  TaskBook book;
  for (const auto& [command, leads_a_group] : processes) {
    model::Pulse pulse{{{{"one", ""}, 1}},
                       {{"one", {.farm = farm, .number = 1, .command = command, .leads_a_group = leads_a_group}}}};
    book.hear("n1", pulse);
  }
  model::Evidence evidence;
  book.describe(evidence);
  return evidence.tasks.at("one").command;
}

TEST(TaskBook, TellsATaskFromTheHelpersOfParallel) {
  using enum model::Farm;
  EXPECT_EQ(command_after(parallel, {{"bash -c trial", false}, {"./solve 1", true}}), "./solve 1");
  EXPECT_EQ(command_after(parallel, {{"./solve 1", true}, {"ps ax", false}, {"daemon", true}}), "./solve 1");
  EXPECT_EQ(command_after(parallel, {{"./solve 1", false}, {"ps ax", false}}), "./solve 1");
  EXPECT_EQ(command_after(pylauncher, {{"./solve 1", false}, {"daemon", true}}), "./solve 1");
  // Under Launcher each has the command in CMD, but its helpers still have that of the task before.
  EXPECT_EQ(command_after(launcher, {{"./solve 0", false}, {"./solve 1", true}}), "./solve 1");
}

}  // namespace
}  // namespace hangdog::supervisor
