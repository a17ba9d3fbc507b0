! Heat in a ring, with one of the campaign's faults in it: FAULT, on FAULT_RANK, after FAULT_AFTER seconds.
program heat
  use mpi
  use iso_c_binding, only: c_int
  implicit none
  interface
    integer(c_int) function pipe(ends) bind(c)
      import c_int
      integer(c_int) :: ends(2)
    end function
  end interface
  integer, parameter :: sigstop = 19
  character(32) :: fault, word
  integer :: rank, ranks, faulty, step, error
  double precision :: cells(100000), total, due

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call get_environment_variable("FAULT", fault)
  call get_environment_variable("FAULT_RANK", word)
  read (word, *) faulty
  call get_environment_variable("FAULT_AFTER", word)
  read (word, *) due
  due = due + MPI_Wtime()
  cells = rank
  do step = 1, 1000000
    call MPI_Send(cells(size(cells)), 1, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 0, MPI_COMM_WORLD, error)
    call MPI_Recv(cells(1), 1, MPI_DOUBLE_PRECISION, mod(rank + ranks - 1, ranks), 0, MPI_COMM_WORLD, &
                  MPI_STATUS_IGNORE, error)
    call relax()
    if (.not. strikes("skipped-collective")) &
      call MPI_Allreduce(cells(2), total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    if (rank == 0 .and. mod(step, 100) == 0) print *, "step", step
  end do
  call MPI_Finalize(error)

contains

  logical function strikes(name)
    character(*), intent(in) :: name
    strikes = rank == faulty .and. fault == name
    if (strikes) strikes = MPI_Wtime() > due
    if (.not. strikes) return
    open (10, file="injected")
    close (10)
  end function

  subroutine relax()
    double precision, volatile :: residual
    integer(c_int) :: ends(2)
    if (strikes("stop")) call kill(getpid(), sigstop)  ! here: stop
    residual = merge(1, 0, strikes("endless-loop"))
    do while (residual > 1d-9); residual = residual + 1; end do  ! here: endless-loop
    if (strikes("blocked-write")) then
      if (pipe(ends) == 0) write (word, "(a, i0)") "/proc/self/fd/", ends(2)
      open (11, file=word, action="write")
      write (11, *) cells  ! here: blocked-write
    end if
    cells = (cells + cshift(cells, 1)) / 2
  end subroutine
end program
