#include "recorder/state.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "recorder/requests.hpp"

namespace hangdog::recorder {
namespace {

pthread_mutex_t enrolment = PTHREAD_MUTEX_INITIALIZER;
pthread_key_t departure;
bool has_departure;

void vacate_slot(void* /*unused*/) {
  if (!recording.load(std::memory_order_relaxed)) return;
  if (local.frame) abandon_call();
  free(local.scratch.statuses);
  pthread_mutex_lock(&enrolment);
  local.thread->activity = Activity::idle;
  local.thread->tid = 0;
  pthread_mutex_unlock(&enrolment);
  local = {};
}

struct TypeSize {
  Word type;
  uint32_t epoch;
  int32_t size;
};
constexpr size_t cached_types = 16;
thread_local TypeSize type_sizes[cached_types];
std::atomic<uint32_t> type_epoch;

}  // namespace

Thread* enrol_thread() {
  if (local.without_slot) return nullptr;
  pthread_mutex_lock(&enrolment);
  Header& header = record->header;
  uint32_t slot = 0;
  while (slot < max_threads && record->threads[slot].tid) ++slot;
  if (slot > 0) threaded.store(true, std::memory_order_relaxed);
  if (slot < max_threads) {
    local.thread = &record->threads[slot];
    local.thread->tid = static_cast<int32_t>(syscall(SYS_gettid));
    if (slot >= header.threads) header.threads = slot + 1;
    has_departure = has_departure || pthread_key_create(&departure, vacate_slot) == 0;
    if (has_departure) pthread_setspecific(departure, local.thread);
  } else {
    local.without_slot = true;
    give_up_proof();
  }
  // The level that MPI granted no longer says who may call.
  if (slot > 0) header.any_thread_may_call = 1;
  pthread_mutex_unlock(&enrolment);
  return local.thread;
}

void abandon_call() {
  give_up_proof();
  drop_claims();
  local.scratch = {};  // not freed: MPI may yet write statuses there
  local.frame = 0;
  local.thread->activity = Activity::idle;
}

int64_t bytes_of(const Invocation& in, int count, int type) {
  if (count < 0) return -1;
  const int64_t items = in.call.large ? static_cast<int64_t>(in.arguments[count]) : in.integer(count);
  const Word handle = as_handle(in.arguments[type]);
  if (items == 0) return 0;
  if (items < 0 || !handle || handle == abi.type_null) return -1;
  const uint32_t epoch = type_epoch.load(std::memory_order_relaxed);
  TypeSize& cached = type_sizes[(handle * 0x9e3779b97f4a7c15) >> 60];
  if (cached.type != handle || cached.epoch != epoch) [[unlikely]] {
    cached = {handle, epoch, -1};
    mpi.type_size(handle, &cached.size);
  }
  int64_t bytes = 0;
  return cached.size < 0 || __builtin_mul_overflow(items, cached.size, &bytes) ? -1 : bytes;
}

void forget_datatypes() { type_epoch.fetch_add(1, std::memory_order_relaxed); }

}  // namespace hangdog::recorder
