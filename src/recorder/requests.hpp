// The table of requests, and the calls that start, complete and free them.
#pragma once

#include "recorder/state.hpp"

namespace hangdog::recorder {

// Enters the request that the call has returned. Needs the Guard.
void add_request(const Invocation& in, const Op& op);
// Forgets the requests of this thread's call, whose outcome will not be known.
void drop_claims();

void before_requests(Invocation& in);
void after_requests(Invocation& in, int result);

}  // namespace hangdog::recorder
