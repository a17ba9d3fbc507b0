// The limit on open files, raised for this process alone.
#pragma once

#include <cstdint>

namespace hangdog::sys {

// Raises it to the hard limit, and returns that.
uint64_t allow_many_files();
// In a child, before its exec. A job may rely on a low limit, for select(), and sbatch hands its limits to the next
// job.
void restore_file_limit();

}  // namespace hangdog::sys
