#include "model/python_merge.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

bool is_interpreter_loop(const Frame& frame) { return frame.place.function == "_PyEval_EvalFrameDefault"; }

// A program that has Python linked into it shares its module with the interpreter, so there only names can tell.
bool is_interpreter_frame(const Frame& frame) {
  const auto file = base_name(frame.module.path);
  return file == "python" || starts_with_any(file, {"python3", "libpython3"}) ||
         starts_with_any(frame.place.function, {"_Py", "PyEval_", "PyObject_", "PyRun_", "Py_"});
}

bool is_c_library_frame(const Frame& frame) {
  return starts_with_any(base_name(frame.module.path), {"libc.so", "libc-", "libpthread", "libm.so", "[vdso]"});
}

}  // namespace

Stack merge_python(Stack stack) {
  if (stack.python.empty()) return stack;
  auto& native = stack.frames;
  // What the interpreter itself waits for lies between the C library and its loop.
  const auto innermost = std::find_if_not(native.begin(), native.end(), is_c_library_frame);
  const auto kept_end = std::find_if(innermost, native.end(), [](const Frame& frame) {
    return is_interpreter_loop(frame) || !is_interpreter_frame(frame);
  });
  // The two stacks of a running thread are not of the same moment, and a native one may be cut off. So all Python
  // frames that are left go to the last loop, or with no loop to where the interpreter first shows.
  auto loops_left = std::count_if(native.begin(), native.end(), is_interpreter_loop);
  const auto stand_in = loops_left > 0 ? native.end() : std::find_if(innermost, native.end(), is_interpreter_frame);

  std::vector<Frame> merged;
  auto python = stack.python.begin();
  const auto add_python = [&](bool all) {
    while (python != stack.python.end()) {
      merged.push_back(std::move(*python++));
      if (!all && merged.back().enters_interpreter) break;
    }
  };
  for (auto frame = native.begin(); frame != native.end(); ++frame) {
    if (frame >= kept_end && frame >= stand_in) add_python(true);
    if (is_interpreter_loop(*frame)) {
      add_python(--loops_left == 0);
    } else if (frame < kept_end || !is_interpreter_frame(*frame)) {
      merged.push_back(std::move(*frame));
    }
  }
  add_python(true);
  return {.frames = std::move(merged), .complete = stack.complete};
}

}  // namespace hangdog::model
