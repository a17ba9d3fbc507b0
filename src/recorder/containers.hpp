// Apptainer and Singularity: following the job into a container.
#pragma once

namespace hangdog::recorder {

// In either of those programs, takes the recorder out of LD_PRELOAD, since the container may lack its path or have an
// older C library. Where that is safe, it starts the program anew with a mount of enter-container.sh, which decides
// from inside.
void follow_into_container(int count, char** words);

}  // namespace hangdog::recorder
