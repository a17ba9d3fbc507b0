// GROMACS and LAMMPS are the real programs. The files of NAMD and PyFR are laid out here.
#include "job.hpp"

namespace hangdog::recover {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string hdf5_file(size_t size) {
  std::string bytes("\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08", 15);
  bytes.resize(size);
  bytes[40] = static_cast<char>(size);
  return bytes;
}

TEST_F(Job, GromacsResumesToTheSameCoordinatesFromTheCheckpointBeforeACutOne) {
  write("md.mdp", "nsteps = 40\nrvdw = 0.7\nrcoulomb = 0.7\nnstlist = 10\n");
  write("topol.top",
        "#include \"oplsaa.ff/forcefield.itp\"\n#include \"oplsaa.ff/spc.itp\"\n[ system ]\nwater\n[ molecules ]\n");
  run({"gmx", "solvate", "-cs", "spc216.gro", "-box", "2", "-o", "conf.gro", "-p", "topol.top"});
  run({"gmx", "grompp", "-f", "md.mdp", "-o", "md.tpr", "-maxwarn", "5"});
  run({"gmx", "mdrun", "-nt", "1", "-reprod", "-s", "md.tpr", "-deffnm", "straight"});
  const Plan gromacs = plan("env gmx mdrun -nt 1 -reprod -cpi -deffnm md");
  const auto ten_steps = [&] {
    auto command = next_command(gromacs);
    command.insert(command.end(), {"-nsteps", "10"});
    run(command);
  };
  ten_steps();
  const Circumstances later_run{.before = list_checkpoints(gromacs)};
  ten_steps();
  EXPECT_EQ(newest(gromacs), "md.cpt");
  std::filesystem::resize_file(path("md.cpt"), 5000);
  EXPECT_EQ(newest(gromacs), "md_prev.cpt");
  EXPECT_EQ(newest(gromacs, later_run), "none") << "md_prev.cpt is a fresh copy of the earlier run's";
  run(next_command(gromacs));
  EXPECT_EQ(sys::read_file(path("md.gro")).value(), sys::read_file(path("straight.gro")).value());
}

TEST_F(Job, LammpsResumesThroughTheUsersScript) {
  const std::string fixes = "pair_style lj/cut 2.5\npair_coeff 1 1 1 1\nfix 1 all nve\n";
  write("in.lj", "lattice fcc 0.8\nregion b block 0 2 0 2 0 2\ncreate_box 1 b\ncreate_atoms 1 box\nmass 1 1\n" + fixes +
                     "restart 5 save # often\nrun 15\n");
  write("in.resume", "read_restart ${checkpoint}\n" + fixes + "run 15 upto\n");
  run({"lmp", "-in", "in.lj"});
  const Plan bare = plan("lmp -in in.lj");
  EXPECT_THAT(bare.notices, Contains(HasSubstr("read_restart")));
  EXPECT_EQ(newest(bare), "save.15");
  EXPECT_TRUE(next_command(bare).empty());
  std::filesystem::resize_file(path("save.15"), 2000);
  // LAMMPS would expand the $ in this folder's name by itself.
  const Plan resuming = plan("lmp -in in.lj", "", "lmp -in in.resume -var checkpoint \"$(basename {checkpoint})\"");
  EXPECT_THAT(run(next_command(resuming)), HasSubstr("for 5 steps"));
}

TEST_F(Job, NamdNeedsThreeFilesOfOneStep) {
  write("sim/eq.conf", "outputName out/eq ;# here\nrestartfreq 500\n");
  const std::string vectors = std::string("\2\0\0\0", 4) + std::string(48, 'x');
  for (const std::string age : {".old", ""}) {
    write("sim/out/eq.restart.xsc" + age, "# NAMD\n500 1 0 0\n");
    write("sim/out/eq.restart.coor" + age, vectors);
    write("sim/out/eq.restart.vel" + age, vectors);
  }
  const Plan namd = plan("charmrun +p8 /opt/namd2 +idlepoll sim/eq.conf");
  EXPECT_EQ(newest(namd), "sim/out/eq.restart.coor");
  write("sim/out/eq.restart.vel", vectors.substr(0, 30));
  EXPECT_EQ(newest(namd), "sim/out/eq.restart.coor.old");
  write("sim/out/eq.restart.vel", vectors);
  write("sim/out/eq.restart.xsc", "# NAMD\n1000 1 0 0\n");
  EXPECT_EQ(newest(namd), "sim/out/eq.restart.coor.old");
}

TEST_F(Job, PyfrPassesOverDraftsAveragesAndCutFiles) {
  write("c.ini",
        "[soln-plugin-tavg]\r\nbasename = c-avg-{t:.1f}\r\n[soln-plugin-writer]\r\nbasedir = .\r\nbasename = c-{t:.1f} "
        "; note\r\n");
  for (const char* name : {"c-5.0", "c-avg-5.0", "c-10.0", "c-avg-15.0", "pyfr-0b9f3c1e-6a57-4c0d-9d55-1f2a3b4c5d6e"})
    write(name + std::string(".pyfrs"), hdf5_file(120));
  write("c-15.0.pyfrs", hdf5_file(120).substr(0, 100));
  const Plan pyfr = plan("srun -n 4 python3 -m pyfr -p run -b cuda m.pyfrm c.ini");
  const Resumption next = resumption(pyfr, find_checkpoint(pyfr, {}));
  EXPECT_THAT(next.command, ElementsAre("srun", "-n", "4", "python3", "-m", "pyfr", "-p", "restart", "-b", "cuda",
                                        "m.pyfrm", path("c-10.0.pyfrs"), "c.ini"));
  EXPECT_THAT(
      next.notes,
      Contains(HasSubstr("keeps the time averages in c-avg-5.0.pyfrs. It repeats the time of c-avg-15.0.pyfrs")));
  EXPECT_THAT(next_command(plan("pyfr restart m.pyfrm c-5.0.pyfrs c.ini")),
              ElementsAre("pyfr", "restart", "m.pyfrm", path("c-10.0.pyfrs"), "c.ini"));
  EXPECT_EQ(newest(plan("pyfr run m.pyfrm c.ini", "p*.pyfrs")), "none");
}

TEST_F(Job, AdviceGivesTheWorkAtStakeOrTheLinesToAdd) {
  using model::Seconds;
  write("c.ini", "[solver]\n");
  const Plan pyfr = plan("pyfr run m.pyfrm c.ini");
  EXPECT_THAT(checkpoint_advice(pyfr, {}, {0, Seconds(7200)}),
              testing::IsSupersetOf({HasSubstr("2 h of work is at stake"), HasSubstr("  [soln-plugin-writer]")}));
  const Plan other = plan("./solver", "*.ini");
  EXPECT_THAT(checkpoint_advice(other, find_checkpoint(other, {}), {clock + 900.0, Seconds(7200), Seconds(300)}),
              ElementsAre(HasSubstr("c.ini, is 15 min old. A restart from it repeats about 10 min")));
}

}  // namespace
}  // namespace hangdog::recover
