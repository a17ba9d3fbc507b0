! The second image waits for an event, which is posted only if there is an argument: after that many seconds.
program lost_event
  use iso_fortran_env, only: event_type
  implicit none
  type(event_type) :: arrived[*]
  sync all
  if (this_image() == 1 .and. command_argument_count() > 0) then
    call sleep(4)
    event post (arrived[2])
  end if
  if (this_image() == 2) then
    event wait (arrived)  ! HERE
  end if
  sync all
end program
