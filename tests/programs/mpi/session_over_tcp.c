// A session that outlives MPI_Finalize, and works for as many seconds as its first argument says. With a second
// argument it then deadlocks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char** argv) {
#if MPI_VERSION >= 4
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Init(&argc, &argv);
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "solver", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Finalize();
  int more = 1;
  for (const time_t end = time(NULL) + atoi(argv[1]); more;) {
    more = time(NULL) < end;
    MPI_Allreduce(MPI_IN_PLACE, &more, 1, MPI_INT, MPI_MIN, comm);
  }
  puts("done");
  fflush(stdout);
  if (argc > 2) MPI_Recv(&more, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
#endif
  return 0;
}
