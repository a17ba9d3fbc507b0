module halo
contains
  subroutine exchange()
    call relax()
  end subroutine
end module

subroutine relax()
  call sleep(1)
end subroutine

program heat
  use halo
  call exchange()
end program
