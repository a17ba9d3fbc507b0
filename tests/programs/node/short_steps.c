// A relaxation on so small a grid that nearly all its time goes on OpenMP's barriers. Usage: short_steps SECONDS
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { cells = 16, steps = 5000 };
static volatile double field[cells] = {1};

int main(int count, char** words) {
  for (const time_t end = time(NULL) + atoi(words[count - 1]); time(NULL) < end;) {
#pragma omp parallel
    for (int step = 0; step < steps; ++step) {
#pragma omp for
      for (int cell = 1; cell < cells; cell += 2) field[cell] = field[cell - 1] / 2;
    }
  }
  puts("done");
}
