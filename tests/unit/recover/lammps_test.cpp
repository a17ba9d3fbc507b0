#include "job.hpp"

namespace hangdog::recover {
namespace {

using testing::HasSubstr;

class Lammps : public Job {
 protected:
  std::string advice(const std::string& rest) {
    write("in.lj", "read_data atoms\nfix 1 all nve\n" + rest);
    return model::join(plan("lmp -in in.lj").notices, "\n");
  }
};

TEST_F(Lammps, ALineThatIsNotUnderstoodIsNamedAndNothingIsAdvised) {
  const std::pair<const char*, const char*> cases[] = {
      {"restart 10 ck\nrun 50\nrun 50\n", "Line 4"},
      {"restart 10 ck\nrun 50\nminimize 0 0 9 9\n", "Line 5"},
      {"minimize 0 0 9 9\nrestart 10 ck\nrun 50\n", "Line 5"},
      {"fix 2 all deposit 9 1 9 1 region top\nrestart 10 ck\nrun 50\n", "Line 3"},
      {"fix 2 all ave/time 1 20 20 c_t\nrestart 10 ck\nrun 50\n", "Line 3"},
      {"variable now equal lx\nvariable first equal ${now}\nrestart 10 ck\nrun 50\n", "Line 4"},
      {"label again\nrestart 10 ck\nrun 50\njump SELF again\n", "Line 3"},
      {"include more\nrestart 10 ck\nrun 50\n", "Line 1 of more"},
  };
  write("more", "velocity all create 1 1\n");
  for (const auto& [rest, line] : cases) {
    EXPECT_THAT(advice(rest),
                testing::AllOf(HasSubstr(line), HasSubstr("in the way"), testing::Not(HasSubstr("sed "))));
  }
}

TEST_F(Lammps, WhatCannotBeCutBackGoesToAFileOfItsOwn) {
  EXPECT_THAT(advice("dump 1 all dcd 5 a.dcd\nfix 2 all ave/time 1 5 5 c_t file t.txt\nrestart 10 ck\nrun 50\n"),
              testing::AllOf(HasSubstr("5 a.from$(step).dcd`"), HasSubstr("file t.from$(step).txt`")));
}

TEST_F(Lammps, ARestartFileFromBeforeTheLastRunIsNoCheckpoint) {
  advice("run 5\nwrite_restart early\nvelocity all scale 2\nrestart 10 ck.*\nrun 50\n");
  EXPECT_THAT(plan("lmp -in in.lj").patterns, testing::Each(HasSubstr("/ck.")));
}

}  // namespace
}  // namespace hangdog::recover
