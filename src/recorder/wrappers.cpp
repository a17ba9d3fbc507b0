// Defines MPI_X and PMPI_X for each row of calls.def. Each forwards to the next definition of its own name, so other
// profiling tools keep working, and only the outermost of a thread's nested calls is recorded.
#include <cstdio>
#include <utility>

#include "recorder/hooks.hpp"
#include "recorder/linking.hpp"
#include "recorder/messages.hpp"

namespace hangdog::recorder {
namespace {

std::atomic<void*> next_definitions[call_count][2];

int fail_as_missing() {
  constexpr int error_other = 15;
  return error_other;
}

[[gnu::noinline]] void* look_up(CallId id, bool profiling, const void* caller) {
  char name[64];
  snprintf(name, sizeof name, "%s%s", profiling ? "P" : "", calls[id].name.data());
  void* found = find_next(name, caller);
  next_definitions[id][profiling].store(found, std::memory_order_relaxed);
  return found ? found : reinterpret_cast<void*>(fail_as_missing);
}

constexpr bool is_about_failures(Kind kind) { return kind >= Kind::revoke; }

// The thread to record the call for, when it is the thread's first or comes while another is running; null if none.
[[gnu::noinline]] Thread* admit(CallId id, Word frame) {
  const Call& call = calls[id];
  const bool transfers = call.flag < 0 && call.kind != Kind::flag_poll && call.done_count < 0;
  if (!local.thread && !enrol_thread()) {
    // Its results are not looked at, so each of its calls passes for progress.
    __atomic_fetch_add(&record->header.stray_completions, 1, __ATOMIC_RELAXED);
    return nullptr;
  }
  Thread& thread = *local.thread;
  if (!local.frame) return &thread;
  const Call& outer = calls[thread.call % call_count];
  if (frame >= local.frame || (is_about_failures(call.kind) && !is_about_failures(outer.kind))) {
    abandon_call();
    return &thread;
  }
  // MPI-IO moves its data with MPI calls of its own.
  thread.completed += transfers && outer.on_file && !call.on_file;
  return nullptr;
}

template <CallId id, typename... Words, size_t... position>
[[gnu::always_inline]] inline int record_call(int (*next)(Words...), std::index_sequence<position...> /*unused*/,
                                              Words... words) {
  static constexpr Call call = calls[id];
  if (!recording.load(std::memory_order_acquire)) return next(words...);
  Word arguments[] = {words..., 0};
  const auto frame = reinterpret_cast<Word>(__builtin_dwarf_cfa());
  Thread* thread = local.thread;
  if (!thread || local.frame) [[unlikely]] {
    thread = admit(id, frame);
    if (!thread) return next(words...);
  }
  local.frame = frame;
  const uint64_t entry = ++thread->entries;
  thread->call = id;
  thread->wants_any = 0;
  thread->ops[0].kind = thread->ops[1].kind = OpKind::none;
  alignas(8) char status[largest_status];
  Invocation in{call, id, arguments, *thread, status};

  constexpr bool is_message = call.kind < Kind::complete;
  constexpr bool is_on_requests = !is_message && call.kind < Kind::collective;
  if constexpr (is_message) {
    before_message(in);
  } else if constexpr (is_on_requests) {
    before_requests(in);
  } else {
    (is_about_failures(call.kind) ? before_failure_call : before_collective)(in);
  }
  const int result = next(arguments[position]...);
  if (thread->entries != entry) [[unlikely]] {
    return result;  // abandoned
  }
  if constexpr (is_message) {
    after_message(in, result);
  } else if constexpr (is_on_requests) {
    after_requests(in, result);
  } else {
    (is_about_failures(call.kind) ? after_failure_call : after_collective)(in, result);
  }
  local.frame = 0;
  return result;
}

template <CallId id, typename... Words>
[[gnu::noinline]] int intercept(Words... words, void* definition, const void* caller) {
  const auto next = reinterpret_cast<int (*)(Words...)>(definition);
  constexpr Kind kind = calls[id].kind;
  if constexpr (kind == Kind::init) {
    const bool first = definition != reinterpret_cast<void*>(fail_as_missing) && before_init();
    const int result = next(words...);
    if (first) after_init(result, caller);
    return result;
  } else if constexpr (kind == Kind::finalize) {
    if (!recording.load()) return next();
    before_finalize();
    const int result = next();
    after_finalize();
    return result;
  } else if constexpr (kind == Kind::abort) {
    if (recording.exchange(false)) record->header.phase = Phase::aborting;
    return next(words...);
  } else if constexpr (kind == Kind::type_free) {
    forget_datatypes();
    return next(words...);
  } else {
    return record_call<id>(next, std::index_sequence_for<Words...>(), words...);
  }
}

template <CallId id, bool profiling, typename... Words>
[[gnu::always_inline]] inline int forward(const void* caller, Words... words) {
  void* definition = next_definitions[id][profiling].load(std::memory_order_relaxed);
  if (!definition) [[unlikely]] {
    definition = look_up(id, profiling, caller);
  }
  return intercept<id, Words...>(words..., definition, caller);
}

}  // namespace

#define WORDS_0(type)
#define WORDS_1(type) type a1
#define WORDS_2(type) WORDS_1(type), type a2
#define WORDS_3(type) WORDS_2(type), type a3
#define WORDS_4(type) WORDS_3(type), type a4
#define WORDS_5(type) WORDS_4(type), type a5
#define WORDS_6(type) WORDS_5(type), type a6
#define WORDS_7(type) WORDS_6(type), type a7
#define WORDS_8(type) WORDS_7(type), type a8
#define WORDS_9(type) WORDS_8(type), type a9
#define WORDS_10(type) WORDS_9(type), type a10
#define WORDS_11(type) WORDS_10(type), type a11
#define WORDS_12(type) WORDS_11(type), type a12
#define WORDS_13(type) WORDS_12(type), type a13
#define AFTER_CALLER(...) __builtin_return_address(0) __VA_OPT__(, ) __VA_ARGS__
#define WRAPPER(symbol, id, profiling, arity)                                 \
  extern "C" [[gnu::visibility("default")]] int symbol(WORDS_##arity(Word)) { \
    return forward<id, profiling>(AFTER_CALLER(WORDS_##arity()));             \
  }
#define CALL(name, arity, kind, letters)         \
  static_assert(sizeof(letters) == (arity) + 1); \
  WRAPPER(name, id_##name, false, arity) WRAPPER(P##name, id_##name, true, arity)
#include "recorder/calls.def"
#undef CALL

}  // namespace hangdog::recorder
