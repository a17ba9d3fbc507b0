// MPI_Init and MPI_Finalize: making the record, and telling the agent of it.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/comms.hpp"
#include "recorder/hooks.hpp"
#include "recorder/loading.hpp"
#include "recorder/routes.hpp"

namespace hangdog::recorder {
namespace {

int record_fd = -1;
ino_t record_inode;
bool hears_of_finalize;

// A forked child is no rank: it must neither write to the record nor be found holding it.
void disown_record() {
  stop_recording();
  struct stat facts {};
  if (fstat(record_fd, &facts) == 0 && facts.st_ino == record_inode) close(record_fd);
  record_fd = -1;
}

Record* make_record() {
  // Growing a file past this limit raises SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(Record)) return nullptr;
  const int first = memfd_create(record_name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (first < 0) return nullptr;
  const int fd = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(first);
  struct stat facts {};
  void* memory = MAP_FAILED;
  if (fd >= 0 && fchmod(fd, S_IRUSR | S_IWUSR) == 0 && fstat(fd, &facts) == 0 && ftruncate(fd, sizeof(Record)) == 0 &&
      fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    memory = mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  }
  if (memory == MAP_FAILED) {
    if (fd >= 0) close(fd);
    return nullptr;
  }
  record_fd = fd;
  record_inode = facts.st_ino;
  pthread_atfork(nullptr, nullptr, disown_record);
  return static_cast<Record*>(memory);
}

void set_phase(Phase phase) { __atomic_store(&record->header.phase, &phase, __ATOMIC_RELEASE); }

void show_blocked_in(CallId call) {
  if (Thread* thread = local.thread ? local.thread : enrol_thread()) {
    thread->call = call;
    thread->ops[0].kind = thread->ops[1].kind = OpKind::none;
    ++thread->entries;
    thread->activity = Activity::blocked;
  }
}

void show_returned() {
  if (!local.thread) return;
  local.thread->activity = Activity::idle;
  ++local.thread->completed;
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, last first, and libraries such as HDF5 and PETSc
// still work and communicate there. Ours was set first, so only now has the rank fallen silent.
int fall_silent(Word /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
  if (!stop_recording()) return 0;
  show_blocked_in(id_MPI_Finalize);
  set_phase(Phase::finalizing);
  return 0;
}

int copy_no_attribute(Word /*comm*/, int /*key*/, void* /*state*/, void* /*in*/, void* /*out*/, int* copied) {
  *copied = 0;
  return 0;
}

}  // namespace

bool before_init() {
  static std::atomic<bool> begun;
  if (begun.exchange(true)) return false;
  record = make_record();
  if (record) {
    record->header.rank = -1;
    show_blocked_in(id_MPI_Init);
    __atomic_store_n(&record->header.magic, record_magic, __ATOMIC_RELEASE);
  }
  greet_agent();
  return record != nullptr;
}

void after_init(int result) {
  show_returned();
  if (result != 0 || !recognise_mpi(record->library, sizeof record->library)) {
    return set_phase(Phase::unknown_mpi);
  }
  Header& header = record->header;
  int level = 0;
  int key = 0;
  mpi.comm_rank(abi.world, &header.rank);
  mpi.comm_size(abi.world, &header.size);
  mpi.query_thread(&level);
  header.any_thread_may_call = level == abi.thread_multiple;
  threaded.store(level == abi.thread_multiple);
  forget_routes();
  start_comms();
  note_fault_tolerance();
  note_time_out();
  hears_of_finalize =
      mpi.comm_create_keyval(reinterpret_cast<void*>(copy_no_attribute), fall_silent, &key, nullptr) == 0 &&
      mpi.comm_set_attr(abi.self, key, nullptr) == 0;
  set_phase(Phase::running);
  recording.store(true);
}

void before_finalize() {
  if (!hears_of_finalize) fall_silent(0, 0, nullptr, nullptr);
}

void after_finalize() {
  stop_recording();
  show_returned();
  set_phase(Phase::finalized);
}

}  // namespace hangdog::recorder
