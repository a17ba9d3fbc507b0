// A team of two, in which the main thread waits for the other.
#include "parts.h"

// The linter runs without -fopenmp, and has no omp.h.
#ifdef _OPENMP
#include <omp.h>

static void barrier(void) {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 1) stay_silent();
#pragma omp barrier
  }
}

static void lock(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    bool holds = omp_get_thread_num() == 1;
    if (holds) omp_set_lock(&lock);
#pragma omp barrier
    if (holds)
      stay_silent();
    else
      omp_set_lock(&lock);
    omp_unset_lock(&lock);
  }
}

static void critical(void) {
  sem_t entered;
  sem_init(&entered, 0, 0);
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == 0) sem_wait(&entered);
#pragma omp critical
    if (omp_get_thread_num() == 1) {
      sem_post(&entered);
      stay_silent();
    }
  }
}

static void ordered(void) {
#pragma omp parallel for ordered schedule(static, 1) num_threads(2)
  for (int i = 0; i < 3; i++) {
#pragma omp ordered
    if (i == 1) stay_silent();
  }
}

static void taskwait(void) {
  static sem_t started;
  sem_init(&started, 0, 0);
#pragma omp parallel num_threads(2)
#pragma omp master
  {
#pragma omp task
    {
      sem_post(&started);
      stay_silent();
    }
    sem_wait(&started);
#pragma omp taskwait
  }
}

static void serial_part(void) {
#pragma omp parallel num_threads(2)
  sched_yield();
  stay_silent();
}

// The loops are so short that nearly all the time goes to libgomp.
static void loops_of(int threads) {
  static double u[64] = {1}, v[64] = {1};
  for (double end = now() + arguments.seconds; now() < end;) {
#pragma omp parallel num_threads(threads)
    for (int step = 0; step < (threads == 1 ? 2000 : 20); step++) {
#pragma omp for
      for (int i = 1; i < 63; i++) v[i] = 0.5 * (u[i - 1] + u[i + 1]);
#pragma omp for
      for (int i = 1; i < 63; i++) u[i] = 0.5 * (v[i - 1] + v[i + 1]);
    }
  }
}

static void lone_loops(void) { loops_of(1); }
static void team_loops(void) { loops_of(2); }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } constructs[] = {
      {"omp-barrier", barrier},       {"omp-lock", lock},
      {"omp-critical", critical},     {"omp-ordered", ordered},
      {"omp-taskwait", taskwait},     {"omp-serial-part", serial_part},
      {"omp-lone-loops", lone_loops}, {"omp-team-loops", team_loops},
  };
  parse_arguments(argc, argv);
  start_companion();
  for (size_t i = 0; i < sizeof constructs / sizeof *constructs; i++) {
    if (!is(arguments.wait, constructs[i].name)) continue;
    announce_wait();
    constructs[i].run();
    announce_end();
    return arguments.status;
  }
  require(false, "a known construct");
}
#endif
