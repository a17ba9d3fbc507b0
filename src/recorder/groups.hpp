// The process group that the command would have led without hangdog.
#pragma once

#include <sys/types.h>

namespace hangdog::recorder {

// hangdog's group if `group` is the command's pid and hangdog leads in its place, else `group`. It leaves errno alone.
pid_t group_meant_by(pid_t group);

}  // namespace hangdog::recorder
