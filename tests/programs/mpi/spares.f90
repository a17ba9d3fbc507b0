! A solver with spare ranks. Ranks 1 and 2 kill themselves to test its recovery; the survivors shrink and go on.
! Arguments: how many seconds the last rank is late for the shrink, how many steps to make, and whether to revoke.
program spares
  use mpi
  use mpi_ext
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
  integer, parameter :: spare_ranks = 2
  integer :: everyone, workers, shrunk, rank, ranks, left, step, steps, total, error
  real :: late
  character(16) :: argument

  call get_command_argument(1, argument)
  read (argument, *) late
  call get_command_argument(2, argument)
  read (argument, *) steps
  call get_command_argument(3, argument)
  call MPI_Init(error)
  call MPI_Comm_dup(MPI_COMM_WORLD, everyone, error)
  call MPI_Comm_set_errhandler(everyone, MPI_ERRORS_RETURN, error)
  call MPI_Comm_rank(everyone, rank, error)
  call MPI_Comm_size(everyone, ranks, error)
  ! The detector allows extra time for the first heartbeat, so work a little before the failure.
  do step = 1, 100
    error = usleep(10000)
    call MPI_Barrier(everyone, error)
  end do
  if (rank == 1 .or. rank == 2) call kill(getpid(), 9)

  ! Rank 0 finds the failure. The others hear of it when it revokes.
  call MPI_Recv(total, 1, MPI_INTEGER, merge(1, 0, rank == 0), 0, everyone, MPI_STATUS_IGNORE, error)  ! at:unjoined
  if (argument == 'revoke') call MPIX_Comm_revoke(everyone, error)
  if (rank == ranks - 1) error = usleep(int(late * 1e6))
  ! gfortran 12 gives this call no line of its own unless it has a condition.
  if (ranks > 0) call MPIX_Comm_shrink(everyone, shrunk, error)  ! at:shrink
  call MPI_Comm_size(shrunk, left, error)
  call MPI_Comm_rank(shrunk, rank, error)
  if (rank == 0) print '(a, i0)', 'ranks left: ', left
  flush (6)
  call MPI_Comm_split(shrunk, merge(0, 1, rank < ranks - spare_ranks), rank, workers, error)

  do step = 1, steps
    error = usleep(10000)
    call MPI_Allreduce(step, total, 1, MPI_INTEGER, MPI_SUM, workers, error)
  end do
  if (rank == 0) print '(a)', 'finished'
  call MPI_Finalize(error)
end program
