! Only rank 0 writes a checkpoint, and the routine for that has a barrier.
program checkpoint
  use mpi
  implicit none
  integer :: rank, total, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 0) call MPI_Barrier(MPI_COMM_WORLD, error)  ! HERE
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
