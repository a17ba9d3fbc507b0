// One rank gathers a byte from each page of a field that it has never touched. No data change, and no memory is added.
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>

enum { pages = 4000000, page_bytes = 4096 };
static volatile char column[pages];

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  char* field = mmap(NULL, (size_t)pages * page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (field == MAP_FAILED) return 1;
  madvise(field, (size_t)pages * page_bytes, MADV_NOHUGEPAGE);
  for (int page = 0; page < pages; ++page) column[page] = 0;
  MPI_Datatype one_of_each_page;
  MPI_Type_vector(pages, 1, page_bytes, MPI_CHAR, &one_of_each_page);
  MPI_Type_commit(&one_of_each_page);
  MPI_Gather(field, 1, one_of_each_page, (char*)column, pages, MPI_CHAR, 0, MPI_COMM_WORLD);
  printf("got %d\n", column[pages - 1]);
  MPI_Type_free(&one_of_each_page);
  MPI_Finalize();
  return 0;
}
