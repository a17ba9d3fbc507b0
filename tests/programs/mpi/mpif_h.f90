! Two ranks both receive first, through mpif.h.
program exchange
  implicit none
  include 'mpif.h'
  integer :: rank, value, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank < 2) call MPI_Recv(value, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)  ! HERE
  call MPI_Finalize(error)
end program
