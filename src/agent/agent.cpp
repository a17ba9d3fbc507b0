#include "agent/agent.hpp"

#include <malloc.h>

#include <algorithm>
#include <list>

#include "agent/ender.hpp"
#include "agent/examination.hpp"
#include "agent/footprints.hpp"
#include "agent/held_output.hpp"
#include "agent/profiler.hpp"
#include "agent/pulser.hpp"
#include "agent/repeats.hpp"
#include "agent/signs_of_life.hpp"
#include "agent/snapshotter.hpp"
#include "agent/srun.hpp"
#include "agent/transfers.hpp"
#include "model/launchers.hpp"
#include "model/text.hpp"
#include "symbols/resolver.hpp"
#include "sys/process.hpp"

namespace hangdog::agent {
namespace {

using model::Seconds;

// A new job's processes come and go quickly. The interval grows from this.
constexpr Seconds first_interval{0.02};
// With nothing to watch, it wakes only to notice that it was abandoned.
constexpr Seconds idle_interval{1};
// A GPU driver that takes longer counts as not answering.
constexpr Seconds driver_limit{5};
// A module that does not open in this time is on a dead mount.
constexpr Seconds module_limit{2};

// The supervisor pings every few seconds.
constexpr Seconds abandoned_after{30};
// Far beyond the sum of the limits that the steps of any work have. Then the supervisor needs another agent.
constexpr Seconds work_limit{120};
// While processes are being ended, the supervisor waits for word of it.
constexpr Seconds interval_while_ending{0.05};

// All that belongs to one attempt of the job.
struct Watching {
  Watching(const link::Watch& watch, const std::string& host, const std::shared_ptr<probe::StackReader>& stacks)
      : longest_interval(watch.interval),
        interval(watch.mark.empty() ? watch.interval : first_interval),
        members(watch, host),
        outputs(watch),
        held_output(watch.progress_pattern),
        pulser(stacks, host),
        snapshotter(stacks) {
    if (watch.with_footprint) footprints.emplace();
    if (watch.with_profile) profiler.emplace(stacks);
  }

  Seconds longest_interval;
  Seconds interval;  // short while a new job's processes come and go
  sys::Instant next_pulse;
  Members members;
  Outputs outputs;
  HeldOutput held_output;
  Pulser pulser;
  Repeats repeats;
  Transfers transfers;
  Snapshotter snapshotter;
  std::optional<Footprints> footprints;
  std::optional<Profiler> profiler;
  link::Roster roster;
  std::optional<std::pair<uint32_t, std::string>> confirmed;  // the number of the request, and its task
  std::list<Ender> enders;
};

class Agent {
 public:
  Agent(link::Line& line, std::string host) : line_(line), host_(std::move(host)) {}

  void run(int lifeline) {
    const auto step = sys::variable(std::string(model::launcher_of(model::Farm::steps).step).c_str());
    const link::Hello hello{host_, HANGDOG_VERSION, step ? model::to_number<int32_t>(*step) : std::nullopt,
                            static_cast<uint64_t>(getpid())};
    line_.send(hello);
    Seconds unheard{};
    for (;;) {
      if (watching_ && sys::now() >= watching_->next_pulse) pulse({});
      while (auto message = line_.receive()) {
        unheard = {};
        if (std::holds_alternative<link::Goodbye>(*message)) return;
        // After a reconnection, the supervisor asks who we are.
        if (std::holds_alternative<link::Hello>(*message)) line_.send(hello);
        handle(std::move(*message));
      }
      if (line_.closed() || unheard > abandoned_after) return;

      std::vector<pollfd> descriptors{{lifeline, POLLIN, 0}, {line_.fd(), line_.poll_events(), 0}};
      if (watching_) watching_->members.add_descriptors(descriptors);
      const sys::Instant start = sys::now();
      const sys::Instant until = watching_ ? watching_->next_pulse : start + idle_interval;
      poll(descriptors.data(), descriptors.size(), sys::milliseconds_until(until));
      // Time during which we were suspended, as the supervisor was, does not count.
      unheard += std::max(Seconds(0), std::min(sys::now(), until) - start);
      if (descriptors[0].revents != 0) return;
      if (std::any_of(descriptors.begin() + 2, descriptors.end(),
                      [](const pollfd& entry) { return entry.revents != 0; })) {
        watching_->members.handle_events();
      }
    }
  }

 private:
  void handle(link::Message message) {
    if (const auto* watch = std::get_if<link::Watch>(&message)) {
      watching_.reset();
      watching_ = std::make_unique<Watching>(*watch, host_, stacks_);
    } else if (auto* resolve = std::get_if<link::Resolve>(&message)) {
      with_signs_of_life([&] { look_up(*resolve); });
      line_.send(message);
    } else if (const auto* look = std::get_if<link::Look>(&message); look != nullptr && watching_) {
      take_a_look(*look);
    } else if (std::holds_alternative<link::StartProfile>(message) && watching_) {
      watching_->profiler.emplace(stacks_).follow(watching_->members);
    } else if (const auto* request = std::get_if<link::Confirm>(&message); request != nullptr && watching_) {
      confirm(*request);
    } else if (const auto* order = std::get_if<link::End>(&message); order != nullptr && watching_) {
      begin_ending(*order);
    } else if (const auto* examine = std::get_if<link::Examine>(&message)) {
      link::Examined examined{examine->number};
      with_signs_of_life([&] { examined.health = examine_node(*examine, equipment_); });
      examined.health.host = host_;
      line_.send(std::move(examined));
    }
  }

  void take_a_look(const link::Look& look) {
    std::set<model::Part> active;
    link::Seen seen{look.number};
    with_signs_of_life([&] {
      std::optional<Profiler::Result> profiles;
      if (look.deep && watching_->profiler) {
        profiles = watching_->profiler->finish(watching_->members);
        watching_->profiler.reset();
      }
      take_stock(look.deep);
      seen.node = watching_->snapshotter.look(look, watching_->members, watching_->outputs, active);
      if (profiles) profiles->move_into(seen.node);
      watching_->held_output.search(look, watching_->members);
    });
    if (look.deep) with_signs_of_life([&] { seen.node.hardware = equipment_.read(driver_limit); });
    seen.node.host = host_;
    // First, so that the supervisor knows of any progress made during the look.
    pulse(active);
    line_.send(std::move(seen));
    if (look.deep) malloc_trim(0);
  }

  void tend(Profiler& profiler) {
    profiler.follow(watching_->members);
    if (profiler.wants_gpus()) with_signs_of_life([&] { profiler.add(equipment_.read_gpus(driver_limit)); });
  }

  void take_stock(bool thorough) {
    watching_->members.discover(thorough);
    watching_->members.refresh_all();
    watching_->pulser.mark_monitors(watching_->members);
  }

  void confirm(const link::Confirm& request) {
    // One search can miss a buffer that changes while it is read.
    with_signs_of_life(
        [&] { watching_->held_output.search({.deep = true, .tasks = std::vector{request.task}}, watching_->members); });
    pulse({});
    link::Confirmed answer{request.number};
    with_signs_of_life([&] {
      Members& members = watching_->members;
      members.discover(true);
      const bool found_all = members.catch_up() || std::ranges::none_of(request.targets, &model::Target::stuck);
      // Before those that have ended are swept away, and after.
      answer.unchanged = found_all && watching_->snapshotter.confirm(request, members);
      members.refresh_all();
      answer.unchanged &= watching_->snapshotter.confirm(request, members);
    });
    watching_->confirmed.reset();
    if (answer.unchanged) watching_->confirmed = {request.number, request.task};
    line_.send(answer);
  }

  void begin_ending(const link::End& order) {
    const auto confirmed = std::exchange(watching_->confirmed, {});
    if (!order.leftovers && (!confirmed || confirmed->first != order.number)) return;
    with_signs_of_life([&] {
      watching_->enders.emplace_back(watching_->members, order, confirmed && !order.leftovers ? confirmed->second : "");
    });
    pulse({});
  }

  void with_signs_of_life(const std::function<void()>& work) {
    agent::with_signs_of_life(
        work, [this] { line_.send(link::Ping{}); }, work_limit);
  }

  void pulse(const std::set<model::Part>& also_active) {
    Watching& now = *watching_;
    model::Pulse pulse = now.pulser.take(now.members, also_active, now.repeats.tasks());
    now.repeats.follow(now.members, pulse);
    pulse.step_waits = only_waits_for_steps(now.members);
    now.outputs.follow(now.members, pulse);
    now.held_output.tell(pulse);
    now.transfers.credit(now.members, equipment_, pulse);
    if (now.footprints) now.footprints->add_news(now.members, pulse);
    equipment_.tidy();
    if (link::Roster roster = now.members.roster(); roster.ranks != now.roster.ranks) {
      now.roster = roster;
      line_.send(std::move(roster));
    }
    line_.send(pulse);
    if (now.profiler) tend(*now.profiler);
    for (Ender& ender : now.enders) {
      if (auto state = ender.advance(now.members, pulse)) line_.send(std::move(*state));
    }
    now.enders.remove_if([](const Ender& ender) { return ender.is_over(); });
    if (std::ranges::any_of(now.enders, &Ender::is_awaited)) now.interval = interval_while_ending;
    now.interval = std::min(now.interval * 1.3, now.longest_interval);
    now.next_pulse = sys::now() + now.interval;
  }

  // After two modules on a dead mount, the rest are likely to be there too.
  void look_up(link::Resolve& request) {
    int late = 0;
    for (link::Lookup& lookup : request.lookups) {
      if (late == 2) continue;
      auto places = sys::within(module_limit, [resolver = resolver_, lookup] {
        return resolver->resolve(lookup.module, lookup.pid, lookup.offsets);
      });
      if (places) {
        lookup.places = std::move(*places);
      } else {
        ++late;
      }
    }
  }

  link::Line& line_;
  std::string host_;
  Equipment equipment_;
  std::shared_ptr<probe::StackReader> stacks_ = std::make_shared<probe::StackReader>();
  std::shared_ptr<symbols::Resolver> resolver_ = std::make_shared<symbols::Resolver>();
  std::unique_ptr<Watching> watching_;
};

}  // namespace

void serve(link::Line& line, const std::string& host, int lifeline) { Agent(line, host).run(lifeline); }

}  // namespace hangdog::agent
