#include "recorder/routes.hpp"

#include <algorithm>
#include <utility>

#include "recorder/comms.hpp"

namespace hangdog::recorder {
namespace {

bool knows_routes;

// The one key that an empty entry would match has a null communicator.
void spoil_empty_key() { route_for({}).peer = any; }

}  // namespace

[[gnu::noinline]] void learn_route(RouteKey key) {
  const CommRef ref = find_object(as_handle(key.comm), CommKind::communicator);
  Comm* comm = comm_at(ref);
  const int size = key.type ? size_of(as_handle(key.type)) : 0;
  if (!comm || size < 0) return;
  // Roots and sizes mean something else on an intercommunicator.
  const bool plain = !comm->remote.length && !comm->outside;
  const void* target = key.peer != nobody ? static_cast<void*>(channel_for(ref, key.peer)) : plain ? comm : nullptr;
  if (!target) return;
  const auto offset = static_cast<uint32_t>(static_cast<const char*>(target) - reinterpret_cast<char*>(record));
  route_for(key) = {key.comm, key.type, key.peer, ref, size, offset};
  knows_routes = true;
}

void forget_routes() {
  if (threaded.load(std::memory_order_relaxed)) return;
  if (std::exchange(knows_routes, false)) std::ranges::fill(routes, Route{});
  spoil_empty_key();
}

}  // namespace hangdog::recorder
