// A library, or with -DPROGRAM its user, that has its own meanings for names of the C library.
#include <stdio.h>

#ifdef PROGRAM
extern double alarm;
int survivors(void);

int main(void) { printf("%g %d\n", alarm, survivors()); }
#else
double alarm = 0.25;

void kill(int* cell) { *cell = 0; }

int survivors(void) {
  int cells[] = {1, 1, 1};
  kill(&cells[alarm < 1]);
  return cells[0] + cells[1] + cells[2];
}
#endif
