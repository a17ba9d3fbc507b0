// The table of requests, and the calls that start, complete and free them.
#pragma once

#include "recorder/state.hpp"

namespace hangdog::recorder {

inline Request* home_of(Word handle) { return &record->near_requests[hash_of<10>(handle)]; }
static_assert(near_homes == 1 << 10);

// Receives and persistent requests are numbered by this.
inline constinit uint64_t posted = 0;

// Enters the request that the call has returned. Needs the Guard.
void add_request(Thread& thread, Word handle, const Op& op, bool persistent);
// For one that has finished. Whether it was a real operation. Needs the Guard.
bool finish_request(Word handle, Word status);
// Forgets the requests of this thread's call, whose outcome will not be known.
void drop_claims();

void before_requests(Invocation& in);
void after_requests(Invocation& in, int result);

}  // namespace hangdog::recorder
