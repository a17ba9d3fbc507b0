#include "job.hpp"
#include "recover/policy.hpp"
#include "recover/resume_command.hpp"

namespace hangdog::recover {
namespace {

using model::Cause;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST_F(Job, RecognisesAProgramOnlyWhereItIsTheProgram) {
  const std::pair<const char*, const char*> cases[] = {
      {"mpirun -np 4 /opt/bin/gmx_mpi -quiet mdrun", "GROMACS"},
      {"srun -J lmp ./bind.sh namd3 a.namd", "NAMD"},
      {"gmx grompp", ""},
      {"srun -J lmp ./solver", ""},
      {"python fit.py --engine lmp", ""},
      {"cp lmp backup", ""},
      {"env ENGINE=/bin/lmp ./solver", ""},
  };
  for (const auto& [command, name] : cases) EXPECT_EQ(plan(command).recipe.value_or(Recipe()).name, name) << command;
  EXPECT_EQ(plan("srun --chdir=sub gmx mdrun").line.folder, path("sub"));
}

TEST_F(Job, WithoutARecipeAClosedFileIsWhole) {
  const Plan solver = plan("./solver", "ck*", "./solver {checkpoint}");
  write("ck0", "of an earlier run");
  Circumstances circumstances{.before = list_checkpoints(solver), .open_files = {{}}};
  EXPECT_EQ(newest(solver, circumstances), "none");
  write("ck9", "whole");
  write("ck10/part", "half");
  EXPECT_EQ(newest(solver, circumstances), "ck10");
  circumstances.open_files = {path("ck10/part")};
  EXPECT_EQ(newest(solver, circumstances), "ck9");
  circumstances.cut_short = find_checkpoint(solver, circumstances).cut_short;
  circumstances.open_files->clear();
  EXPECT_EQ(newest(solver, circumstances), "ck9") << "after the next attempt";
  EXPECT_EQ(newest(solver), "ck9") << "after a crash, by its size";
}

TEST_F(Job, NeverStartsFromTheBeginningInSilence) {
  const Plan solver = plan("./solver", "ck*", "./solver {checkpoint}");
  const Resumption next = resumption(solver, {});
  EXPECT_EQ(next.command, solver.request.command);
  EXPECT_THAT(next.notes.back(), HasSubstr("from the beginning"));
  EXPECT_THAT(plan("./solver").notices.at(0), HasSubstr("from the beginning"));
  EXPECT_THAT([&] { plan("./solver", "", "./solver {checkpoint}"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("--checkpoint")));
}

TEST_F(Job, APathStaysTextInAnyQuotes) {
  for (const std::string name : {"a  b", "it's", "\"q\"", "$HOME `id` $(id)", "back\\slash*", "{checkpoint}"}) {
    for (const char* command :
         {"printf %s =\\'{checkpoint}", R"(printf %s "='{checkpoint}")", R"(printf %s \=\''{checkpoint}')",
          R"x(printf %s "='$(printf %s "{checkpoint}")")x", "# don't\nprintf %s =\\'{checkpoint}",
          "tr -d '\\n' <<EOF\n='{checkpoint}\nEOF", R"(sh -c 'printf %s "$0$1"' =\' {checkpoint})"}) {
      EXPECT_EQ(run(resume_command(command, name)), "='" + name) << command;
    }
  }
}

TEST(Resume, NoSecondShellGetsANameThatItCouldRun) {
  for (const char* command :
       {"sh -c 'solver {checkpoint}'", R"(bash -lc "solver {checkpoint}")", "eval solver {checkpoint}",
        "ssh n1 solver {checkpoint}", "bash <<EOF\nsolver {checkpoint}\nEOF", "cat <<'EOF'\n{checkpoint}\nEOF"}) {
    EXPECT_TRUE(resume_command(command, "/run/state $(touch ran)").empty()) << command;
    EXPECT_THAT(resume_command(command, "/run/state.7").at(2), HasSubstr("/run/state.7")) << command;
  }
}

TEST(Recipe, ABrokenOneIsRefusedWithItsLine) {
  const std::string start = "name = 'x'\nprogram = 'x'\nresume.option = '-r'\n[checkpoint]\n";
  EXPECT_EQ(parse_recipe(start + "files = ['*.ck']", "x.toml").resume.option, "-r");
  const std::pair<const char*, const char*> cases[] = {
      {"files = [", "line 5"},
      {"file = ['a']", "line 5: `file` is no key"},
      {"files = ['{dir}/a']", "`dir`, which is not under"},
      {"files = 3", "list of texts"},
      {"files = 'a'\nexclude = '('", "line 6: `exclude` is no regular"},
      {"files = 'a'\nends_with = 'xyz'", "hexadecimal"},
      {"", "needs `files`"},
  };
  for (const auto& one : cases)
    EXPECT_THAT([&] { parse_recipe(start + one.first, "x.toml"); },
                ThrowsMessage<std::runtime_error>(HasSubstr(one.second)));
}

TEST(Policy, CountsRestartsThatBringNoCheckpoint) {
  const Attempt idle{Ending::hung, Cause::network};
  const Attempt fruitful{.ending = Ending::crashed, .cause = Cause::crash, .new_checkpoint = true};
  EXPECT_TRUE(decide({idle, idle}, 2).retry);
  EXPECT_FALSE(decide({idle, idle, idle}, 2).retry);
  EXPECT_TRUE(decide({idle, idle, fruitful, idle}, 2).retry);
  EXPECT_FALSE(decide({fruitful}, 0).retry);
  EXPECT_FALSE(decide({{Ending::exited}}, 3).retry);
  EXPECT_FALSE(decide({{Ending::interrupted, Cause::network}}, 3).retry);
}

TEST(Policy, RetriesAProvenBugOnceAtEachLine) {
  const auto bug_at = [](int line) {
    return Attempt{Ending::hung, Cause::deadlock, true, model::Place{"f", "src/a.c", line}, true};
  };
  EXPECT_TRUE(decide({bug_at(1)}, 3).retry);
  EXPECT_TRUE(decide({bug_at(1), bug_at(2)}, 3).retry);
  EXPECT_THAT(decide({bug_at(1), bug_at(2), bug_at(1)}, 3).reason,
              HasSubstr("Not restarting: the program hung twice at a.c:1"));
}

TEST(Policy, WaitsForNoSurvivorButThoseOnALostNode) {
  Attempt attempt{.ending = Ending::hung, .cause = Cause::node_lost, .hosts_with_survivors = {"n2"}};
  EXPECT_FALSE(decide({attempt}, 3).retry);
  attempt.lost_hosts = {"n2"};
  EXPECT_TRUE(decide({attempt}, 3).retry);
  EXPECT_THAT(decide({attempt}, 3).reason, HasSubstr("node n2 could not be ended"));
}

}  // namespace
}  // namespace hangdog::recover
