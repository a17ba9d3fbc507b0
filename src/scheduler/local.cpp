// One machine, with no scheduler.
#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {
namespace {

class Local : public Scheduler {
 public:
  Local() : Scheduler({}) {}

  std::optional<Allocation> find_allocation(const Submission& /*submission*/) const override {
    return allocation_of({});
  }

 private:
  void wrap_launch(const Allocation& /*allocation*/, const Names& /*hosts*/, sys::Launch& /*launch*/) const override {}
};

}  // namespace

const Scheduler& local() {
  static const Local scheduler;
  return scheduler;
}

}  // namespace hangdog::scheduler
