// The table of wrapped calls, as data. The record names a call by its place in this table.
#pragma once

#include <cstdint>
#include <string_view>

namespace hangdog::recorder {

enum class Kind : uint8_t {
  init,
  finalize,
  abort,
  add_poller,  // hands MPI a function that it calls while it waits
  type_free,
  // messages.cpp
  send,
  synchronous_send,
  buffered_send,
  receive,
  exchange,
  probe,
  matched_probe,
  opaque,
  flag_poll,
  flush,  // may block, but completes nothing that was not counted when it began
  file_io,
  // requests.cpp
  complete,
  test,
  peek,
  start,
  cancel,
  request_free,
  // collectives.cpp
  collective,
  duplicate,
  derive,
  bridge,    // joins two communicators
  assemble,  // makes a communicator with no call on a parent by all of its members
  connect,
  open_file,
  open_window,
  close,
  release,
  // failures.cpp
  revoke,
  recover,
  ask_failures,
};

// The position of each argument that matters, or -1.
struct Call {
  constexpr Call(std::string_view call_name, Kind call_kind, std::string_view letters)
      : kind(call_kind), large(call_name.ends_with("_c")) {
    for (size_t i = 0; i < call_name.size(); ++i) name[i] = call_name[i];
    int16_t position = 0;
    int16_t ignored = 0;
    for (const char letter : letters) {
      // No test for null: under the undefined-behaviour sanitizer, GCC cannot make one at compile time.
      *member_for(letter, &ignored) = position;
      on_file |= letter == 'f' || letter == 'E';
      on_window |= letter == 'w' || letter == 'W';
      by_address |= letter == 'C' || letter == 'E' || letter == 'W' || letter == 'Q';
      persistent |= letter == 'P';
      ++position;
    }
  }

  constexpr int16_t* member_for(char letter, int16_t* otherwise) {
    // clang-format off
    switch (letter) {
      case 'n': return &count;
      case 't': return &type;
      case 'N': return &root_count;
      case 'T': return &root_type;
      case 'r': return &root;
      case 'd': return &destination;
      case 'g': return &send_tag;
      case 's': return &source;
      case 'G': return &receive_tag;
      case 'c': case 'f': case 'w': case 'C': case 'E': case 'W': return &object;
      case 'S': return &status;
      case 'F': return &flag;
      case 'q': case 'P': return &new_request;
      case 'o': return &new_object;
      case 'p': return &path;
      case 'k': return &request_count;
      case 'Q': case 'h': return &requests;
      case 'i': return &index;
      case 'm': return &done_count;
      case 'x': return &indices;
      default: return otherwise;
    }
    // clang-format on
  }

  char name[40] = {};  // no pointer, which every process of the job would have to relocate
  Kind kind;
  bool large;
  bool on_file = false, on_window = false;  // else `object` is a communicator
  bool by_address = false;                  // `object` or `requests` points to the handle
  bool persistent = false;
  int16_t count = -1, type = -1, root_count = -1, root_type = -1, root = -1;
  int16_t destination = -1, send_tag = -1, source = -1, receive_tag = -1;
  int16_t object = -1, status = -1, flag = -1, new_request = -1, new_object = -1, path = -1;
  int16_t request_count = -1, requests = -1, index = -1, done_count = -1, indices = -1;
};

enum CallId : uint16_t {
#define CALL(name, arity, kind, letters) id_##name,
#include "recorder/calls.def"
#undef CALL
  call_count
};

inline constexpr Call calls[] = {
#define CALL(name, arity, kind, letters) {#name, Kind::kind, letters},
#include "recorder/calls.def"  // NOLINT(readability-duplicate-include)
#undef CALL
};

}  // namespace hangdog::recorder
