! A halo exchange in which every rank waits for its receive before it sends.
program halo
  use mpi_f08
  implicit none
  integer :: rank, ranks, value
  type(MPI_Request) :: request
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Irecv(value, 1, MPI_INTEGER, modulo(rank - 1, ranks), 0, MPI_COMM_WORLD, request)
  call MPI_Wait(request, MPI_STATUS_IGNORE)  ! HERE
  call MPI_Send(rank, 1, MPI_INTEGER, modulo(rank + 1, ranks), 0, MPI_COMM_WORLD)
  call MPI_Finalize()
end program
