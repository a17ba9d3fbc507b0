! Iterates until SIGXCPU comes, long after it has reached its fixed point.
module state
  implicit none
  logical, volatile :: time_is_up = .false.
contains
  subroutine on_the_limit()
    time_is_up = .true.
  end subroutine
end module

program root_of_two
  use state
  implicit none
  real(8), volatile :: x = 1
  call signal(24, on_the_limit)
  do while (.not. time_is_up)
    x = (x + 2 / x) / 2
  end do
  print '(f4.2)', x
end program
