// Rank 0 maps a file, and sends from its middle once standard input has ended. Usage: sends_a_mapping FILE.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>

enum { file_size = 1 << 20, message_size = 1000 };

int main(int count, char** words) {
  static char message[message_size];
  int rank = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    const char* data = mmap(NULL, file_size, PROT_READ, MAP_SHARED, open(words[1], O_RDONLY), 0);
    puts("mapped");
    fflush(stdout);
    getchar();
    MPI_Send(data + file_size / 2, message_size, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  } else {
    MPI_Recv(message, message_size, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return 0;
}
