! An I/O statement inside another on the same unit, which gfortran's runtime answers with a deadlock.
program recursive_print
  print *, noisy()
contains
  integer function noisy()
    print *, "inside"
    noisy = 1
  end function
end program
