// Watches one attempt of a job through its agents: keeps time, takes in pulses, and gathers evidence on request.
#pragma once

#include <functional>
#include <set>

#include "judge/pacing.hpp"
#include "supervisor/state/agents.hpp"
#include "supervisor/state/symbolizer.hpp"
#include "supervisor/state/task_book.hpp"
#include "supervisor/state/tempo.hpp"
#include "supervisor/state/traces.hpp"

namespace hangdog::supervisor {

// The tasks to look at: all, if not given. "" is what is in no task.
using Scope = std::optional<std::vector<std::string>>;

class Observer {
 public:
  // Each `attempt` numbers its requests apart, so as not to take the last one's answers for its own.
  Observer(Agents& agents, const model::Rules& rules, model::Job job, uint32_t attempt = 1);

  // Returns what Agents::hear() does.
  std::optional<std::string> hear(Event& event, Actions& actions);
  // Counted time, which stands still while we are suspended.
  model::Seconds clock() const { return clock_; }

  // One request is under way at a time, and a new one takes its place.
  void begin_light_look(const Scope& scope, model::Seconds window, Actions& actions);
  // A light look must come first, for this one to compare with. `earlier` is freed while the agents work, so that
  // two looks are never held at once.
  void begin_deep_look(const Scope& scope, std::vector<std::string> mounts, model::Evidence earlier, Actions& actions);
  // Nothing until all have answered, fallen silent, or had their time.
  std::optional<model::Evidence> finish_look(Actions& actions);

  using Question = std::function<link::Message(uint32_t number, const std::string& host)>;
  // Of every agent that answers. Returns the request's number.
  uint32_t ask_all(const Question& question, Actions& actions);
  // Whether all of them have. Nothing while that is open.
  std::optional<bool> have_agreed() const;
  uint32_t new_number() { return ++request_; }

  Agents& agents;
  model::Rules rules;
  model::Job job;
  judge::Pacing pacing;
  Tempo tempo;
  TaskBook tasks;
  Traces traces;
  model::Seconds last_operation{};  // between ranks, on its clock
  model::RecorderLoss recorder_loss{};
  std::vector<std::pair<model::Seconds, model::Seconds>> progress;  // stretches of it, for the timeline

 private:
  enum class Awaiting { light_look, deep_look, symbols };

  void advance(const Tick& tick, Actions& actions);
  void hear_message(const std::string& host, link::Message& message);
  void hear_pulse(const std::string& host, model::Pulse& pulse);
  void begin_look(link::Look request, Actions& actions);
  void await(const std::vector<std::string>& hosts, model::Seconds limit);
  bool awaits_answers() const;
  void account_for_the_absent();
  void ask_for_symbols(Actions& actions);

  model::Seconds clock_{};
  model::Seconds untended_{};
  double wall_clock_ = 0;
  uint32_t request_;
  std::set<std::string> awaited_;
  model::Seconds deadline_{};
  bool refused_ = false;
  Awaiting awaiting_ = Awaiting::light_look;
  model::Evidence gathered_;
  model::Evidence stale_;
  std::vector<std::pair<std::string, model::Departure>> deaths_;
  Symbolizer symbolizer_;
};

}  // namespace hangdog::supervisor
