// The waker that the runner starts beside the job, in its folder and with its arguments.
#include "parts.h"

int main(int argc, char** argv) {
  parse_arguments(argc, argv);
  int line = take_from_job();
  map_page();
  if (chosen_wait()->hold) chosen_wait()->hold();
  close(line);
  wake_after_silence();
}
