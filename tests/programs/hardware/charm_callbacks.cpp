// The tables of callbacks that Charm++ 8 keeps, under its names, and a scheduler that runs them. No message ever comes.
// Usage: charm_callbacks hang|timer|poll
#include <mpi.h>

#include <deque>
#include <string>
#include <vector>

struct Callback {
  void (*function)();
  double due;
};
struct CallbackList {
  std::deque<Callback> callbacks;
  bool flag = false;
};

static bool finished;
static double until;
static void finish() { finished = true; }
static void ask_the_device() { finished = MPI_Wtime() > until; }

// NOLINTBEGIN(readability-identifier-naming)
[[gnu::used]] static CallbackList Cpv_conds_[512];
[[gnu::used]] static std::vector<Callback> Cpv_ccd_heap_;

extern "C" [[gnu::noinline]] void CcdCallBacksReset() { asm(""); }

extern "C" [[gnu::noinline]] void CcdCallBacks() {
  for (const Callback& callback : Cpv_conds_[3].callbacks) callback.function();
  if (!Cpv_ccd_heap_.empty() && MPI_Wtime() > Cpv_ccd_heap_[0].due) Cpv_ccd_heap_[0].function();
}

extern "C" [[gnu::noinline]] void CsdScheduleForever() {
  for (int arrived = 0; !finished; CcdCallBacks())
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
}
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const std::string mode = argv[1];
  until = MPI_Wtime() + 7;
  Cpv_conds_[3].callbacks.push_back({CcdCallBacksReset, 0});
  if (mode == "timer") Cpv_ccd_heap_.push_back({finish, until});
  if (mode == "poll") Cpv_conds_[3].callbacks.push_back({ask_the_device, 0});
  CsdScheduleForever();
  MPI_Finalize();
}
