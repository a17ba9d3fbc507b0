#include "recover/script.hpp"

#include "job.hpp"
#include "recover/resume_input.hpp"

namespace hangdog::recover {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class InScript : public Job {
 protected:
  InScript() { write("md.cpt", std::string("\x00\x02\x9f\x29 state \x00\x02\x9f\x2b", 15)); }

  std::string objection(const std::string& command, const std::string& script) const {
    const Plan seen = plan(command);
    return model::join(objection_to_restarting_a_script(seen, find_checkpoint(seen, {}), {{"job.sh", script}}), "\n");
  }
};

TEST_F(InScript, TheLineToChangeIsTheOneThatRan) {
  const std::string script =
      "#!/bin/bash\r\n# gmx mdrun -deffnm md\r\ngmx mdrun -deffnm nvt\r\nsrun gmx mdrun \\\r\n  -deffnm md > log # "
      "long\r\n";
  EXPECT_THAT(
      objection("gmx mdrun -deffnm md", script),
      testing::AllOf(HasSubstr("line 4 of job.sh"), testing::EndsWith("srun gmx mdrun -cpi md.cpt -deffnm md > log")));
}

TEST_F(InScript, AnotherStagesCheckpointDoesNotResumeThisOne) {
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi npt.cpt", "gmx mdrun -deffnm md -cpi npt.cpt\n"),
              testing::EndsWith("gmx mdrun -cpi md.cpt -deffnm md"));
}

TEST_F(InScript, ALineInALoopKeepsItsVariable) {
  EXPECT_THAT(
      objection("gmx mdrun -deffnm md", "[ -f nvt.cpt ] || exit\nfor t in a md; do gmx mdrun -deffnm \"$t\"; done\n"),
      testing::EndsWith("mdrun -cpi \"$t\".cpt -deffnm \"$t\"; done"));
}

TEST_F(InScript, OneThatMayResumeRunsAgain) {
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi", ""), IsEmpty());
  EXPECT_THAT(objection("gmx mdrun -cpi md.cpt -deffnm md", ""), IsEmpty());
  EXPECT_THAT(objection("gmx mdrun -deffnm md", "[ -f $N.cpt ] && GO=-cpi\ngmx mdrun -deffnm $N $GO\n"), IsEmpty());
}

TEST_F(InScript, NotOverACheckpointThatIsCutShort) {
  write("md.cpt", std::string("\x00\x02\x9f\x29 sta", 8));
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi", ""), HasSubstr("md.cpt is cut short"));
}

TEST_F(InScript, ACutFileThatTheProgramIsNotPointedAtIsNoObstacle) {
  write("md_step120.cpt", std::string("\x00\x02\x9f\x29 sta", 8));
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi md.cpt", ""), IsEmpty());
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi", ""), IsEmpty());
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi md.cpt", "gmx mdrun -deffnm md -cpi $(ls -t md*.cpt | head -1)\n"),
              HasSubstr("md_step120.cpt is cut short"));
}

TEST_F(InScript, ALineThatWouldSpoilTheResumedRunIsNamed) {
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi -nsteps 500", ""), HasSubstr("`-nsteps 500` is in the way"));
  EXPECT_THAT(objection("gmx mdrun -deffnm md -cpi -nsteps -1", ""), IsEmpty());
  write("system/controlDict", "startFrom latestTime;\n");
  for (const char* name : {"1/uniform/time", "1/U"}) write(name, "data\n// ****************** //\n");
  EXPECT_THAT(objection("icoFoam", "runApplication blockMesh\nicoFoam\n"), IsEmpty());
  EXPECT_THAT(objection("icoFoam", "runApplication blockMesh\nrunApplication $(getApplication)\n"),
              HasSubstr("Line 2 of job.sh is in the way"));
  EXPECT_THAT(objection("icoFoam", "decomposePar -force\nicoFoam\n"), HasSubstr("Line 1 of job.sh is in the way"));
}

TEST_F(Job, EspressoGoesOnForTheStepsThatAreLeft) {
  write("in",
        "&CONTROL\r\n calculation='md', nstep=30, restart_mode='from_scratch',\r\n ! prefix='old'\r\n "
        "outdir='t'\r\n/\r\n");
  write("t/pwscf.md", "           1\n          12  -2.28\n");
  write("t/pwscf.save/data-file-schema.xml", std::string(40, ' ') + "</qes:espresso>");
  const Plan espresso = plan("pw.x -in in");
  EXPECT_EQ(newest(espresso), "none");
  write("t/pwscf.save/charge-density.dat", "density");
  EXPECT_EQ(newest(espresso), "t/pwscf.save");
  EXPECT_THAT(resuming_input(espresso, path("t/pwscf.save")),
              testing::AllOf(HasSubstr("nstep= 18,"), HasSubstr("'restart'"), testing::Not(HasSubstr("scratch"))));
}

TEST_F(Job, Cp2kGoesOnForTheStepsThatAreLeftWhereThatIsKnown) {
  const std::string restart = "  STEPS 20\n  STEP_START_VAL 90\n &END FORCE_EVAL\n";
  write("a.inp", "PROJECT ar\nSTEPS 100\n");
  write("b.inp", "PROJECT ar\nRUN_TYPE MD\nSTEPS 100\n&EXT_RESTART\n");
  write("c.inp", "PROJECT ar\nSTEPS 40\nSTEP_START_VAL 80\n");
  write("ar-1.restart.bak-1", restart);
  write("ar-1.restart", restart.substr(0, 30));
  EXPECT_EQ(newest(plan("cp2k.psmp a.inp")), "ar-1.restart.bak-1");
  EXPECT_THAT(resuming_input(plan("cp2k.psmp -i a.inp"), path("ar-1.restart.bak-1")), HasSubstr("STEPS 10\n"));
  EXPECT_THAT(resuming_input(plan("cp2k.psmp -i c.inp"), path("ar-1.restart.bak-1")), HasSubstr("STEPS 30\n"));
  EXPECT_THAT(next_command(plan("cp2k.psmp -i b.inp")), IsEmpty());
  EXPECT_THAT(plan("cp2k.psmp -i b.inp").notices.at(0), HasSubstr("`&EXT_RESTART` of b.inp is in the way"));
}

TEST_F(Job, AnOpenFoamTimeIsWholeWhenEachProcessorHasAllItsFields) {
  const std::string field = "data\n// ****************** //\n";
  write("system/controlDict", "startFrom latestTime;\n");
  for (const std::string time : {"processor0/0.5/", "processor1/0.5/", "processor0/1/", "processor1/1/"}) {
    for (const char* name : {"uniform/time", "U", "p"}) write(time + name, field);
  }
  const Plan foam = plan("mpirun icoFoam -parallel");
  EXPECT_EQ(newest(foam), "processor0/1");
  EXPECT_EQ(next_command(foam), foam.request.command);
  write("processor1/1/p", "data");
  EXPECT_EQ(newest(foam), "processor0/0.5");
  std::filesystem::remove(path("processor1/1/p"));
  EXPECT_EQ(newest(foam), "processor0/0.5");
  EXPECT_THAT(next_command(foam), IsEmpty());
}

}  // namespace
}  // namespace hangdog::recover
