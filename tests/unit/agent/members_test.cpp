#include "agent/members.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::agent {
namespace {

// Whether a child of the supervisor, met with no variables, is still the job's once it has run a program with these.
bool stays_a_member_with(const std::string& variable) {
  const sys::Pipe input = sys::make_pipe();
  const sys::Pipe output = sys::make_pipe();
  sys::Launch launch{{"/bin/sh", "-c", "echo; read go; " + variable + " exec /bin/cat"}, sys::Environment{}};
  launch.input = input.read.get();
  launch.output = output.write.get();
  const pid_t pid = sys::start(launch).pid;
  char echoed = 0;
  EXPECT_EQ(read(output.read.get(), &echoed, 1), 1);

  Members members({.mark = "test" + std::to_string(pid), .root_host = "n1", .supervisor = getpid()}, "n1");
  members.discover(true);
  EXPECT_TRUE(members.all().contains(pid));
  sys::write_all(input.write.get(), "go\nx");
  EXPECT_EQ(read(output.read.get(), &echoed, 1), 1);
  members.refresh_all();
  members.discover(true);
  const bool stays = members.all().contains(pid);
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
  return stays;
}

TEST(Members, AHelperThatWasMetBeforeItsVariablesIsLetGo) { EXPECT_FALSE(stays_a_member_with("HANGDOG_HELPER=1")); }

TEST(Members, AChildWithNoVariablesIsKept) { EXPECT_TRUE(stays_a_member_with("")); }

}  // namespace
}  // namespace hangdog::agent
