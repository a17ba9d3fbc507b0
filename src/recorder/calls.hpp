// The table of wrapped calls, as data. The record names a call by its place in this table.
#pragma once

#include <cstdint>
#include <string_view>

namespace hangdog::recorder {

enum class Kind : uint8_t {
  init,
  finalize,
  abort,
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
      : name(call_name), kind(call_kind), large(call_name.ends_with("_c")) {
    const auto at = [&](std::string_view wanted) { return static_cast<int16_t>(letters.find_first_of(wanted)); };
    count = at("n");
    type = at("t");
    root_count = at("N");
    root_type = at("T");
    destination = at("d");
    send_tag = at("g");
    source = at("s");
    receive_tag = at("G");
    root = at("r");
    object = at("cfwCEW");
    status = at("S");
    flag = at("F");
    new_request = at("qP");
    new_object = at("o");
    path = at("p");
    request_count = at("k");
    requests = at("Qh");
    index = at("i");
    done_count = at("m");
    indices = at("x");
    on_file = at("fE") >= 0;
    on_window = at("wW") >= 0;
    by_address = at("CEWQ") >= 0;
    persistent = at("P") >= 0;
  }

  std::string_view name;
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
