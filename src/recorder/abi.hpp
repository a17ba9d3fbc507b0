// What differs between families of MPI, chosen at run time, and the local queries that the recorder makes.
#pragma once

#include <cstdint>
#include <cstring>

namespace hangdog::recorder {

// Every argument of a wrapped call is a pointer or an integer, and is passed on as a whole register.
using Word = uintptr_t;

struct Abi {
  bool int_handles;  // files are pointers even then
  bool slow_translation;
  int32_t any_source, any_tag, proc_null;
  int32_t thread_multiple;
  int32_t read_only_mode;
  int32_t first_failure_class;  // "process failed", "pending" and "revoked" follow one another; 0 if there are none
  uint32_t status_size;
  uint32_t source_offset;  // the tag follows it
  Word status_ignore;
  Word world, self, comm_null, request_null, type_null;
  // The shared handles that a library gives out for requests which finished at once.
  Word first_finished_request, finished_requests;
  Word handle_mask = ~Word{0};
  uint32_t error_offset = 0;  // of the status's error, in the object that a request points to; 0 if not known
};

struct Queries {
  int (*comm_rank)(Word, int*);
  int (*comm_size)(Word, int*);
  int (*comm_group)(Word, Word*);
  int (*comm_remote_group)(Word, Word*);
  int (*comm_test_inter)(Word, int*);
  int (*comm_get_parent)(Word*);
  int (*comm_create_keyval)(void*, int (*)(Word, int, void*, void*), int*, void*);
  int (*comm_set_attr)(Word, int, void*);
  int (*group_size)(Word, int*);
  int (*group_translate_ranks)(Word, int, const int*, Word, int*);
  int (*group_free)(Word*);
  int (*type_size)(Word, int*);
  int (*test_cancelled)(Word, int*);
  int (*error_class)(int, int*);
  int (*query_thread)(int*);
  int (*get_library_version)(char*, int*);
};

inline constinit Abi abi{};
inline constinit Queries mpi{};

inline constexpr uint32_t largest_status = 32;

// Fills in `abi` and `mpi` for the wrapped library, and `version` with its first line. False if it
// is of no known family.
bool recognise_mpi(char* version, size_t capacity);

template <typename T>
T load(Word address) {
  T value;
  memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

// The upper half of a register that carries an int holds anything.
inline Word as_handle(Word argument) { return argument & abi.handle_mask; }

inline bool finished_at_once(Word request) { return request - abi.first_finished_request < abi.finished_requests; }

template <int bits>
constexpr uint32_t hash_of(Word handle) {
  return static_cast<uint32_t>(handle) * 0x9e3779b1 >> (32 - bits);
}

inline Word handle_at(Word array, size_t index = 0) {
  return abi.int_handles ? load<uint32_t>(array + 4 * index) : load<Word>(array + sizeof(Word) * index);
}

}  // namespace hangdog::recorder
