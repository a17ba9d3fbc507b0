// Hints to the processor, which change no result. With a million ranks, waiting for memory takes longer than all else.
#pragma once

#include <vector>

namespace hangdog::judge {

// What lies at these addresses will be read soon.
inline void fetch(const auto*... addresses) {
  (__builtin_prefetch(addresses), ...);
  // Or GCC drops the call of any function that only fetches, as having no effect.
  asm volatile("");
}

// The item that a loop over `items`, now at `item`, comes to in so many turns. Null if there is none.
template <typename T>
const T* upcoming(const std::vector<const T*>& items, const T* const& item, size_t turns = 16) {
  const size_t at = &item - items.data() + turns;
  return at < items.size() ? items[at] : nullptr;
}

}  // namespace hangdog::judge
