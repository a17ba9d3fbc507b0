! Prints a step every 0.1 s, and never flushes. Usage: steps COUNT
program steps
  use iso_c_binding
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
  character(8) :: word
  integer :: step, count, ignored
  call get_command_argument(1, word)
  read (word, *) count
  do step = 1, count
    ignored = usleep(100000)
    print *, 'step', step
  end do
end program
