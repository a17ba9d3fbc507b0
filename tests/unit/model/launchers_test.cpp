#include "model/launchers.hpp"

#include <gtest/gtest.h>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

std::string time_out_option_in(const char* program, std::string_view line) {
  const auto pieces = words(line);
  const Launcher& launcher = *launcher_named(program);
  return option_among(launcher.time_out_options, launcher, {pieces.begin(), pieces.end()});
}

TEST(Launchers, ATimeOutIsFoundInEveryFormOfItsOption) {
  EXPECT_EQ(time_out_option_in("srun", "srun -n 4 --time=10 ./solver"), "--time");
  EXPECT_EQ(time_out_option_in("srun", "/usr/bin/srun --pty -t10 ./solver"), "-t");
  EXPECT_EQ(time_out_option_in("srun", "srun -lt 1 ./solver"), "-t");
  EXPECT_EQ(time_out_option_in("srun", "srun -J run -W 5 ./solver"), "-W");
  EXPECT_EQ(time_out_option_in("srun", "srun -n1 ./ocean : -t 5 ./air"), "-t");
  EXPECT_EQ(time_out_option_in("mpirun", "mpirun --mca btl self --timeout 5 ./solver"), "--timeout");
  EXPECT_EQ(time_out_option_in("mpirun", "mpirun -genv A 1 -timeout 5 ./solver"), "-timeout");
  EXPECT_EQ(time_out_option_in("srun", "srun --preserve-env --time=5 ./solver"), "--time");
  EXPECT_EQ(time_out_option_in("srun", "srun --dead=now+5 ./solver"), "--dead");
}

TEST(Launchers, TheProgramsOwnOptionsAreNoTimeOut) {
  EXPECT_EQ(time_out_option_in("srun", "srun -n4 --exact ./aligner -t 8"), "");
  EXPECT_EQ(time_out_option_in("srun", "srun --mpi=pmix python train.py --time 5"), "");
  EXPECT_EQ(time_out_option_in("srun", "srun --time-min=5 ./solver"), "");
  EXPECT_EQ(time_out_option_in("mpirun", "mpirun -n 2 ./solver --timeout 5"), "");
}

}  // namespace
}  // namespace hangdog::model
