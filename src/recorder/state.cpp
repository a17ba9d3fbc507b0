#include "recorder/state.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "recorder/quick.hpp"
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

// Each is a handle above 16 bits of size, so that threads share them with no lock.
std::atomic<uint64_t> type_sizes[64];
constexpr uint64_t largest_kept_size = 0xffff;

}  // namespace

void close_quick_paths() {
  for (auto& pair : quick_definitions) {
    for (auto& definition : pair) definition.store(nullptr, std::memory_order_relaxed);
  }
}

bool stop_recording() {
  const bool was_on = recording.exchange(false);
  close_quick_paths();
  return was_on;
}

Thread* enrol_thread() {
  if (local.without_slot) return nullptr;
  pthread_mutex_lock(&enrolment);
  Header& header = record->header;
  uint32_t slot = 0;
  while (slot < max_threads && record->threads[slot].tid) ++slot;
  if (slot > 0 && !threaded.exchange(true)) close_quick_paths();
  if (slot < max_threads) {
    local.thread = &record->threads[slot];
    local.frame = 0;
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
  drop_quick_claims(0);
  local.scratch = {};  // not freed: MPI may yet write statuses there
  local.frame = 0;
  local.thread->activity = Activity::idle;
}

int size_of(Word type) {
  if (!type || type == abi.type_null) return -1;
  std::atomic<uint64_t>& entry = type_sizes[hash_of<6>(type)];
  if (const uint64_t kept = entry.load(std::memory_order_relaxed) ^ type << 16; kept <= largest_kept_size) {
    return static_cast<int>(kept);
  }
  int size = -1;
  mpi.type_size(type, &size);
  if (static_cast<uint64_t>(size) <= largest_kept_size) entry.store(type << 16 | size, std::memory_order_relaxed);
  return size;
}

int64_t bytes_of(const Invocation& in, int count, int type) {
  if (count < 0) return -1;
  const int64_t items = in.call.large ? static_cast<int64_t>(in.arguments[count]) : in.integer(count);
  if (items <= 0) return items == 0 ? 0 : -1;
  const int size = size_of(as_handle(in.arguments[type]));
  int64_t bytes = 0;
  return size < 0 || __builtin_mul_overflow(items, size, &bytes) ? -1 : bytes;
}

void forget_datatypes() {
  for (auto& entry : type_sizes) entry.store(0, std::memory_order_relaxed);
  forget_routes();
}

}  // namespace hangdog::recorder
