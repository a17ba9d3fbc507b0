#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "model/text.hpp"
#include "probe/python/line_table.hpp"
#include "subject.hpp"

namespace hangdog::stacks_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string conda(const std::string& path) {
  return sys::variable("HANGDOG_TEST_CONDA").value_or("/opt/hangdog-test") + '/' + path;
}

// "3.12", "3.12-shared" or "system".
std::vector<std::string> solver_command(const std::string& build, const std::string& way) {
  if (build == "system") return {"/usr/bin/python3", source("solver.py"), way};
  const std::string name = "python" + build.substr(0, build.find('-'));
  std::vector<std::string> command{conda(name + "/bin/python"), source("solver.py"), way};
  if (build.ends_with("-shared")) {
    command.insert(command.begin(), {program("embeds_python"), conda(name + "/lib/lib" + name + ".so")});
  }
  return command;
}

class NeedsConda : public testing::Test {
  void SetUp() override {
    if (access(conda("py-spy").c_str(), F_OK) == 0) return;
    ASSERT_FALSE(sys::variable("CI")) << "scripts/setup did not install the conda-forge environments";
    GTEST_SKIP() << "needs micromamba and scripts/setup";
  }
};

class EachPython : public NeedsConda, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Python, EachPython,
                         testing::Values("system", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.9-shared",
                                         "3.12-shared", "3.14-shared"));

TEST_P(EachPython, FramesAreWovenIntoTheNativeOnes) {
  const Subject subject(solver_command(GetParam(), "sleep"));
  subject.await_blocked();
  const auto stacks = subject.look();
  EXPECT_THAT(stacks.unseen, testing::IsEmpty());
  EXPECT_THAT(stacks.python_version, testing::StartsWith("3."));
  ASSERT_EQ(stacks.threads.size(), 2);
  EXPECT_FALSE(stacks.threads[0].holds_gil || stacks.threads[1].holds_gil);

  const auto merged = subject.named(stacks.threads[0].samples.at(0));
  EXPECT_TRUE(merged.complete);
  EXPECT_THAT(merged.frames.front().module.path, HasSubstr("libc"));
  EXPECT_THAT(functions(merged), testing::Not(Contains("_PyEval_EvalFrameDefault")));
  const auto main = frames_in(merged, "solver.py");
  ASSERT_THAT(functions(main), ElementsAre("act", "<lambda>", "steps", "main", "<module>"));
  EXPECT_EQ(main.frames[0].place.line, line_marked("solver.py", "# sleep"));
  EXPECT_EQ(main.frames[1].place.line, line_marked("solver.py", "# key"));
  EXPECT_EQ(main.frames[3].place.line, line_marked("solver.py", "# main"));

  const auto worker = frames_in(subject.named(stacks.threads[1].samples.at(0)), "solver.py");
  ASSERT_THAT(functions(worker), ElementsAre("löse", "__init__"));
  EXPECT_EQ(worker.frames[0].place.line, line_marked("solver.py", "# acquire"));
}

TEST_P(EachPython, AgreesWithPySpy) {
  const Subject subject(solver_command(GetParam(), "sleep"));
  subject.await_blocked();
  std::vector<std::string> ours;
  for (const auto& thread : subject.look().threads) {
    for (const auto& frame : thread.samples.at(0).python) {
      ours.push_back(frame.place.function + " (" + frame.place.file + ':' + std::to_string(frame.place.line) + ')');
    }
  }
  const auto spy = sys::capture({.command = {conda("py-spy/bin/py-spy"), "dump", "--nonblocking", "--full-filenames",
                                             "--pid", std::to_string(subject.pid())}},
                                sys::Seconds(60));
  ASSERT_EQ(spy.value().status, 0) << spy->errors;
  std::vector<std::string> theirs;
  for (const auto line : model::split(spy->output, '\n')) {
    if (line.starts_with("    ")) theirs.emplace_back(model::trim(line));
  }
  EXPECT_GE(ours.size(), 10);
  EXPECT_THAT(ours, testing::UnorderedElementsAreArray(theirs));
}

TEST_P(EachPython, TheSpinningThreadHoldsTheGilAndNeedsNoStop) {
  const Subject subject(solver_command(GetParam(), "spin"));
  subject.await_work();
  const auto threads = subject.look(0).threads;
  EXPECT_TRUE(threads.at(0).holds_gil);
  EXPECT_FALSE(threads.at(1).holds_gil);
  EXPECT_EQ(subject.named(threads[0].samples.at(0)).frames.at(0).place.line, line_marked("solver.py", "# spin"));
}

TEST_P(EachPython, ACorruptHeapIsSaid) {
  const Subject subject(solver_command(GetParam(), "corrupt"));
  subject.await_blocked();
  const auto stacks = subject.look();
  EXPECT_THAT(stacks.unseen, Contains(HasSubstr("damaged")));
  EXPECT_TRUE(stacks.threads.at(0).samples.at(0).complete);
}

TEST_F(NeedsConda, AVeryDeepPythonStackIsCutOff) {
  const Subject subject(solver_command("3.13", "deep"));
  subject.await_blocked();
  EXPECT_EQ(subject.look().threads.at(0).samples.at(0).python.size(), 256);
}

TEST_F(NeedsConda, AnUnknownPythonFallsBackToNativeFrames) {
  const Subject subject(solver_command("3.8", "sleep"));
  subject.await_blocked();
  const auto stacks = subject.look();
  EXPECT_EQ(stacks.python_version, "3.8");
  EXPECT_THAT(stacks.unseen, ElementsAre(HasSubstr("this is 3.8")));
  EXPECT_THAT(functions(subject.named(stacks.threads.at(0).samples.at(0))), Contains("_PyEval_EvalFrameDefault"));
}

RC_GTEST_PROP(PythonLines, AnyTableGivesALine, (const std::vector<uint8_t>& table, int32_t first, int64_t offset)) {
  using enum probe::python::LineTable;
  for (const auto kind : {steps, ranges, locations}) RC_ASSERT(probe::python::line_at(kind, table, first, offset) >= 0);
}

}  // namespace
}  // namespace hangdog::stacks_test
