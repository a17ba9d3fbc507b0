// A wrapper for MPI_X and one for PMPI_X, for each row of calls.def. Only the outermost of a thread's nested calls is
// recorded.
#include <utility>

#include "recorder/hooks.hpp"
#include "recorder/linking.hpp"
#include "recorder/quick.hpp"

namespace hangdog::recorder {
namespace {

constexpr bool is_about_failures(Kind kind) { return kind >= Kind::revoke; }

constexpr bool changes_the_counts(Kind kind) {
  return (kind >= Kind::send && kind <= Kind::matched_probe && kind != Kind::probe) ||
         (kind >= Kind::complete && kind <= Kind::request_free && kind != Kind::peek);
}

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
  // Any other nested call is a callback's, and its partner may be one that is counted.
  const bool serves_the_outer_call = outer.on_file || &outer == &call || outer.kind == Kind::exchange;
  if (changes_the_counts(call.kind) && !serves_the_outer_call) give_up_proof();
  return nullptr;
}

// Runs `forward_call`, which passes `arguments` on to MPI, between the hooks for its kind.
template <typename Forward>
int record_call(CallId id, Word* arguments, Word frame, Forward forward_call) {
  if (!recording.load(std::memory_order_acquire)) [[unlikely]] {
    return forward_call();
  }
  Thread* thread = local.thread;
  if (!thread || local.frame) [[unlikely]] {
    thread = admit(id, frame);
    if (!thread) return forward_call();
  }
  local.frame = frame;
  const uint64_t entry = ++thread->entries;
  thread->call = id;
  thread->ops[0].kind = thread->ops[1].kind = OpKind::none;
  alignas(8) char status[largest_status];
  Invocation in{calls[id], id, arguments, *thread, status};

  const Kind kind = calls[id].kind;
  if (kind < Kind::complete) {
    before_message(in);
  } else if (kind < Kind::collective) {
    before_requests(in);
  } else if (!is_about_failures(kind)) {
    before_collective(in);
  } else {
    before_failure_call(in);
  }
  const int result = forward_call();
  if (thread->entries != entry) [[unlikely]] {
    return result;  // abandoned
  }
  if (kind < Kind::complete) {
    after_message(in, result);
  } else if (kind < Kind::collective) {
    after_requests(in, result);
  } else if (!is_about_failures(kind)) {
    after_collective(in, result);
  } else {
    after_failure_call(in, result);
  }
  local.frame = 0;
  return result;
}

template <size_t... position>
int call_with(void* definition, [[maybe_unused]] const Word* arguments, std::index_sequence<position...> /*unused*/) {
  return reinterpret_cast<int (*)(decltype(Word{position})...)>(definition)(arguments[position]...);
}

template <size_t arity>
[[gnu::noinline]] int intercept_any(CallId id, void* definition, Word* arguments, Word frame) {
  const auto forward_call = [=] { return call_with(definition, arguments, std::make_index_sequence<arity>()); };
  const Kind kind = calls[id].kind;
  if (kind == Kind::init) {
    const bool first = before_init();
    const int result = forward_call();
    if (first) after_init(result);
    return result;
  }
  if (kind == Kind::finalize && recording.load()) {
    before_finalize();
    const int result = forward_call();
    after_finalize();
    return result;
  }
  if (kind == Kind::abort && stop_recording()) record->header.phase = Phase::aborting;
  if (kind == Kind::add_poller && recording.load() && !local.frame) record->header.has_a_poller = 1;
  if (kind == Kind::type_free) forget_datatypes();
  return kind <= Kind::type_free ? forward_call() : record_call(id, arguments, frame, forward_call);
}

// These get a copy of the hooks, in which their row of the table is a constant. The others share one.
constexpr bool is_frequent(CallId id) {
  for (const CallId frequent :
       {id_MPI_Send,     id_MPI_Ssend,    id_MPI_Recv,    id_MPI_Isend,   id_MPI_Issend,  id_MPI_Irecv,
        id_MPI_Sendrecv, id_MPI_Probe,    id_MPI_Iprobe,  id_MPI_Improbe, id_MPI_Mprobe,  id_MPI_Mrecv,
        id_MPI_Send_c,   id_MPI_Recv_c,   id_MPI_Isend_c, id_MPI_Irecv_c, id_MPI_Wait,    id_MPI_Waitall,
        id_MPI_Waitany,  id_MPI_Waitsome, id_MPI_Test,    id_MPI_Testall, id_MPI_Testany, id_MPI_Testsome,
        id_MPI_Start,    id_MPI_Startall, id_MPI_Barrier, id_MPI_Bcast,   id_MPI_Reduce,  id_MPI_Allreduce}) {
    if (id == frequent) return true;
  }
  return false;
}

template <CallId id, bool profiling, typename... Words>
int intercept(Word frame, Words... words) {
  void* definition = next_definitions[id][profiling].load(std::memory_order_relaxed);
  Word arguments[] = {words..., 0};
  if constexpr (calls[id].send_tag >= 0 && !calls[id].persistent) local.sent_from = caller();
  if constexpr (is_frequent(id)) {
    return record_call(id, arguments, frame,
                       [&] { return call_with(definition, arguments, std::index_sequence_for<Words...>()); });
  } else {
    return intercept_any<sizeof...(words)>(id, definition, arguments, frame);
  }
}

// Reached by a jump, so that the short path has no registers to save for it.
template <CallId id, bool profiling, typename... Words>
[[gnu::noinline, gnu::flatten]] int intercept_in_general(Words... words) {
  const Word frame = reinterpret_cast<Word>(__builtin_dwarf_cfa());
  const int result = intercept<id, profiling>(frame, words...);
  if (result == 0 && !local.frame && !threaded.load(std::memory_order_relaxed) && recording.load()) {
    quick_definitions[id][profiling].store(next_definitions[id][profiling].load(), std::memory_order_relaxed);
    const Word arguments[] = {words...};
    Quick<id>(arguments, frame).learn();
  }
  return result;
}

template <CallId id, bool profiling, typename... Words>
int enter(Word frame, Words... words) {
  if constexpr (has_quick_path(id)) {
    const auto general = [=] { return intercept_in_general<id, profiling>(words...); };
    void* definition = quick_definitions[id][profiling].load(std::memory_order_relaxed);
    if (!definition || local.frame) [[unlikely]] {
      return general();
    }
    const Word arguments[] = {words...};
    return Quick<id>(arguments, frame)
        .run([=] { return reinterpret_cast<int (*)(Words...)>(definition)(words...); }, general);
  } else {
    return intercept<id, profiling>(frame, words...);
  }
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
#define AFTER_FRAME(...) reinterpret_cast<Word>(__builtin_dwarf_cfa()) __VA_OPT__(, ) __VA_ARGS__
#define WRAPPER(symbol, id, profiling, arity)                   \
  extern "C" [[gnu::flatten]] int symbol(WORDS_##arity(Word)) { \
    return enter<id, profiling>(AFTER_FRAME(WORDS_##arity()));  \
  }
#define CALL(name, arity, kind, letters)         \
  static_assert(sizeof(letters) == (arity) + 1); \
  WRAPPER(name, id_##name, false, arity) WRAPPER(P##name, id_##name, true, arity)
#include "recorder/calls.def"
#undef CALL

// No table, which every process of the job would have to relocate.
void* wrapper_of(CallId id, bool profiling) {
  switch (id) {
#define CALL(name, arity, kind, letters) \
  case id_##name:                        \
    return reinterpret_cast<void*>(profiling ? P##name : (name));
#include "recorder/calls.def"  // NOLINT(readability-duplicate-include)
#undef CALL
    case call_count:
      break;
  }
  return nullptr;
}

}  // namespace hangdog::recorder
