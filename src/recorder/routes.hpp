// All that a short path needs to know of a call's communicator, datatype and peer, in one look-up. Only for a process
// in which one thread calls MPI.
#pragma once

#include "recorder/state.hpp"

namespace hangdog::recorder {

// Arguments as they were passed. The type is 0 where no size is recorded, and the peer `nobody` for a whole
// communicator.
struct RouteKey {
  Word comm;
  Word type;
  int32_t peer;
};

struct Route {
  Word comm_handle;
  Word type;
  int32_t peer;
  CommRef ref;
  int32_t item_size;
  uint32_t offset;  // in the record, of the channel or else the communicator

  Channel& channel() const { return *reinterpret_cast<Channel*>(reinterpret_cast<char*>(record) + offset); }
  Comm& comm() const { return *reinterpret_cast<Comm*>(reinterpret_cast<char*>(record) + offset); }
};

inline constexpr uint32_t max_routes = 512;
inline constinit Route routes[max_routes] = {};

inline Route& route_for(const RouteKey& key) {
  return routes[(hash_of<9>(key.comm + 3 * key.type) + key.peer) % max_routes];
}

inline const Route* find_route(const RouteKey& key) {
  const Route& route = route_for(key);
  const bool found = __builtin_expect(route.comm_handle == key.comm, 1) &&
                     __builtin_expect(route.type == key.type, 1) && __builtin_expect(route.peer == key.peer, 1);
  return found ? &route : nullptr;
}

void learn_route(RouteKey key);
// Whenever a handle is freed, since it may come back with another meaning.
void forget_routes();

}  // namespace hangdog::recorder
