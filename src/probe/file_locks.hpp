// Who holds a lock on a file, from /proc/locks.
#pragma once

#include "model/snapshot.hpp"

namespace hangdog::probe {

struct FileLock {
  model::Pid holder = 0;    // -1 for the lock of an open file description; 0 if none is listed
  bool is_awaited = false;  // the process that was asked about is listed as waiting for it
};

FileLock lock_on(model::Pid pid, int fd);

}  // namespace hangdog::probe
