#include "supervisor/loop/inspection.hpp"

#include <algorithm>

namespace hangdog::supervisor {

using model::Seconds;

Inspection::Inspection(const scheduler::Allocation& allocation, const model::Rules& rules, model::Job job,
                       const link::Watch& watch)
    : loop_(allocation, agent_timing(rules, allocation.hosts.size()), children_),
      observer_(loop_.agents(), rules, std::move(job)) {
  Actions actions;
  loop_.agents().watch(watch, actions);
  loop_.perform(std::move(actions));
}

void Inspection::run_until(const std::function<bool(Actions&)>& is_over, Seconds deadline) {
  bool done = false;
  const auto step = [&](Event event) {
    Actions actions;
    observer_.hear(event, actions);
    if (std::holds_alternative<CaughtUp>(event)) done = is_over(actions) || observer_.clock() >= deadline;
    return actions;
  };
  loop_.run(
      {step, [&] { return done; }, [&] { return std::min(tick_of(observer_.rules), deadline - observer_.clock()); }});
}

bool Inspection::wait_until(const std::function<bool()>& done, Seconds limit) {
  run_until([&](Actions& /*actions*/) { return done(); }, observer_.clock() + limit);
  return done();
}

model::Evidence Inspection::look_lightly(Seconds window) {
  Actions request;
  observer_.begin_light_look(std::nullopt, window, request);
  loop_.perform(std::move(request));
  model::Evidence evidence;
  run_until([&](Actions& actions) {
    auto gathered = observer_.finish_look(actions);
    if (gathered) evidence = std::move(*gathered);
    return gathered.has_value();
  });
  return evidence;
}

Judged Inspection::look_deeply(model::Evidence light_look) {
  Actions request;
  DeepLook look(observer_, std::nullopt, std::move(light_look), request);
  loop_.perform(std::move(request));
  Judged judged;
  run_until([&](Actions& actions) {
    auto result = look.finish(observer_, actions);
    if (result) judged = std::move(*result);
    return result.has_value();
  });
  return judged;
}

}  // namespace hangdog::supervisor
