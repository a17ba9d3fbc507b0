// A job with neither OpenMP nor MPI.
#include "parts.h"

int main(int argc, char** argv) {
  parse_arguments(argc, argv);
  start_companion();
  wait_to_be_woken();
  announce_end();
  return arguments.status;
}
