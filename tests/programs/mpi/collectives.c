// Hangs in collectives of communicators, files and windows, for three ranks.
#include "common.h"

CASE(other_call) {
  if (rank == 1) MPI_Barrier(WORLD);  // at:other_call
  MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

CASE(other_root) {
  MPI_Bcast(data, LARGE, MPI_DOUBLE, rank == 2 ? 2 : 0, WORLD);  // at:other_root
  MPI_Barrier(WORLD);
}

CASE(root_has_returned) {
  MPI_Reduce(data, data + 1, 1, MPI_DOUBLE, MPI_SUM, rank == 2 ? 1 : 0, WORLD);
  MPI_Bcast(data, 1, MPI_DOUBLE, 0, WORLD);  // at:root_has_returned
}

CASE(other_size) {
  MPI_Bcast(data, rank == 1 ? 1 : 0, MPI_DOUBLE, 0, WORLD);  // at:other_size
}

CASE(other_communicator) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Barrier(rank == 0 ? copy : WORLD);  // at:other_communicator
}

CASE(nonblocking) {
  MPI_Request request;
  MPI_Comm copy;
  MPI_Comm_idup(WORLD, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Ibarrier(rank == 2 ? copy : WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // at:nonblocking
}

CASE(step_too_few) {
  for (int step = rank == 2; step < 50; ++step) MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

CASE(skipped_fence) {
  MPI_Win window;
  double* memory;
  MPI_Win_allocate(8, 8, MPI_INFO_NULL, WORLD, &memory, &window);
  MPI_Win_fence(0, window);
  if (rank != 1) MPI_Win_fence(0, window);
  MPI_Barrier(WORLD);  // at:skipped_fence
}

CASE(skipped_window) {
  MPI_Win window;
  double* memory;
  if (rank != 0) MPI_Win_allocate(8, 8, MPI_INFO_NULL, WORLD, &memory, &window);
  MPI_Barrier(WORLD);  // at:skipped_window
}

CASE(skipped_write) {
  MPI_File file;
  MPI_File_open(WORLD, "result.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  if (rank != 2) MPI_File_write_at_all(file, 8 * rank, data, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);  // at:skipped_write
}

int main(int argc, char** argv) {
  static const struct Case cases[] = {
      ROW(other_call),  ROW(other_root),   ROW(root_has_returned), ROW(other_size),     ROW(other_communicator),
      ROW(nonblocking), ROW(step_too_few), ROW(skipped_fence),     ROW(skipped_window), ROW(skipped_write)};
  return run_case(argc, argv, cases, sizeof cases / sizeof *cases);
}
