#include "model/python_merge.hpp"

#include "subject.hpp"

namespace hangdog::stacks_test {
namespace {

using testing::ElementsAre;

model::Frame native_frame(const char* module, const char* function) { return {{module}, 0, {function}}; }
model::Frame in_libpython(const char* function) { return native_frame("/lib/libpython3.12.so.1.0", function); }
model::Frame script_frame(const char* function, bool enters) { return {{}, 0, {function}, true, enters}; }

const char* const loop = "_PyEval_EvalFrameDefault";

TEST(PythonMerge, EachLoopGetsItsOwnFramesAndExtensionsStay) {
  const model::Stack stack{
      {native_frame("libmpi.so", "MPI_Recv"), in_libpython("cfunction_call"), in_libpython(loop),
       native_frame("solver.so", "minimise"), in_libpython(loop), in_libpython("pymain_run")},
      {script_frame("exchange", false), script_frame("cost", true), script_frame("<module>", true)}};
  EXPECT_THAT(functions(model::merge_python(stack)),
              ElementsAre("MPI_Recv", "exchange", "cost", "minimise", "<module>"));
}

TEST(PythonMerge, WhatTheInterpreterWaitsForStays) {
  const model::Stack stack{{native_frame("/lib/libc.so.6", "sem_wait"), in_libpython("PyThread_acquire_lock_timed"),
                            in_libpython(loop), in_libpython("Py_RunMain")},
                           {script_frame("<module>", true)}};
  EXPECT_THAT(functions(model::merge_python(stack)),
              ElementsAre("sem_wait", "PyThread_acquire_lock_timed", "<module>"));
}

TEST(PythonMerge, NoFrameIsLostWhereTheNativeStackIsCutOff) {
  const std::vector<model::Frame> python{script_frame("inner", true), script_frame("outer", true)};
  EXPECT_THAT(functions(model::merge_python({{in_libpython(loop)}, python})), ElementsAre("inner", "outer"));
  EXPECT_THAT(functions(model::merge_python({{native_frame("libmpi.so", "poll")}, python})),
              ElementsAre("poll", "inner", "outer"));
}

}  // namespace
}  // namespace hangdog::stacks_test
