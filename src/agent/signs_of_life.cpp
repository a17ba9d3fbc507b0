#include "agent/signs_of_life.hpp"

#include <unistd.h>

#include <future>

namespace hangdog::agent {

void with_signs_of_life(const std::function<void()>& work, const std::function<void()>& sign, model::Seconds limit) {
  // Well within the shortest time after which an agent counts as silent.
  constexpr model::Seconds between_signs{0.4};
  auto done = std::async(std::launch::async | std::launch::deferred, work);
  // Counted in signs, so that time during which we were suspended is left out.
  for (; done.wait_for(between_signs) == std::future_status::timeout; sign()) {
    if ((limit -= between_signs) <= model::Seconds(0)) _exit(status_when_stuck);
  }
  done.get();
}

}  // namespace hangdog::agent
