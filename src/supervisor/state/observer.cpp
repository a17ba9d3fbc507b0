#include "supervisor/state/observer.hpp"

#include <algorithm>
#include <utility>

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// An agent gives up on each step that blocks, and on all of them together well within this.
constexpr Seconds look_limit{45};
// For names of frames, or for a confirmation, which take it less.
constexpr Seconds question_limit{15};
// Over which a deep look measures CPU shares and changes of memory.
constexpr Seconds deep_window{0.25};
// Advancing the clocks goes through every part, so it is not done for every message.
constexpr Seconds between_advances{0.02};

}  // namespace

Observer::Observer(Agents& agents, const model::Rules& rules, model::Job job, uint32_t attempt)
    : agents(agents), rules(rules), job(std::move(job)), pacing(rules), tempo(rules), request_(attempt << 20) {}

std::optional<std::string> Observer::hear(Event& event, Actions& actions) {
  if (const auto* tick = std::get_if<Tick>(&event)) advance(*tick, actions);
  auto host = agents.hear(event, actions);
  if (host) hear_message(*host, std::get<Received>(event).message);
  return host;
}

void Observer::advance(const Tick& tick, Actions& actions) {
  const Seconds elapsed = counted_time(tick.passed, tick_of(rules));
  clock_ += elapsed;
  job.age += elapsed;
  wall_clock_ = tick.wall_clock;
  stale_ = {};
  if ((untended_ += elapsed) <= between_advances) return;
  pacing.advance(untended_);
  tempo.advance(untended_);
  agents.advance(std::exchange(untended_, {}), actions);
}

void Observer::hear_pulse(const std::string& host, model::Pulse& pulse) {
  constexpr size_t most_deaths = 1000;
  tasks.hear(host, pulse);
  tempo.hear(pulse.parts);
  if (pacing.hear(host, pulse.parts)) {
    const Seconds gap = std::max(pulse_interval(rules) * 3, clock_ / 200);
    if (progress.empty() || clock_ - progress.back().second > gap) progress.emplace_back(clock_, clock_);
    progress.back().second = clock_;
  }
  if (std::ranges::any_of(pulse.parts, [](const auto& part) { return (part.signs & model::by_operations) != 0; }))
    last_operation = clock_;
  pacing.hear_of_steps(pulse);
  for (const auto& [key, pace] : pacing.take_finished()) tasks.finish(key, pace);

  for (auto& death : pulse.deaths) {
    if (deaths_.size() < most_deaths) deaths_.emplace_back(host, std::move(death));
  }
  traces.add(std::move(pulse.footprint));
  recorder_loss = std::max(recorder_loss, pulse.recorder_loss);
  if (!pulse.mpi_library.empty()) job.mpi_library = pulse.mpi_library;
}

void Observer::hear_message(const std::string& host, link::Message& message) {
  if (auto* pulse = std::get_if<model::Pulse>(&message)) {
    hear_pulse(host, *pulse);
  } else if (const auto* hello = std::get_if<link::Hello>(&message)) {
    if (hello->step) tasks.note_own_step(*hello->step);
    // What happened on that node while nobody watched may have been progress.
    if (!rules.brief_watch) pacing.restart_clocks();
  } else if (auto* seen = std::get_if<link::Seen>(&message)) {
    if (seen->number == request_ && awaited_.erase(host) > 0) gathered_.nodes.push_back(std::move(seen->node));
  } else if (const auto* resolved = std::get_if<link::Resolve>(&message)) {
    symbolizer_.learn(*resolved);
    if (resolved->number == request_) awaited_.erase(host);
  } else if (const auto* answer = std::get_if<link::Confirmed>(&message);
             answer != nullptr && answer->number == request_) {
    awaited_.erase(host);
    refused_ |= !answer->unchanged;
  }
}

void Observer::await(const std::vector<std::string>& hosts, Seconds limit) {
  awaited_ = {hosts.begin(), hosts.end()};
  deadline_ = clock_ + limit;
}

// An agent that is busy sends signs of life, so one that falls silent is not waited for.
bool Observer::awaits_answers() const {
  return clock_ < deadline_ && std::ranges::any_of(awaited_, [this](const auto& host) { return agents.answers(host); });
}

void Observer::begin_look(link::Look request, Actions& actions) {
  request.number = ++request_;
  awaiting_ = request.deep ? Awaiting::deep_look : Awaiting::light_look;
  gathered_ = {.rules = rules};
  agents.broadcast(std::move(request), actions);
  await(agents.answering(), look_limit);
}

void Observer::begin_light_look(const Scope& scope, Seconds window, Actions& actions) {
  begin_look({0, false, window, scope}, actions);
}

void Observer::begin_deep_look(const Scope& scope, std::vector<std::string> mounts, model::Evidence earlier,
                               Actions& actions) {
  stale_ = std::move(earlier);
  begin_look({0, true, deep_window, scope, std::move(mounts)}, actions);
}

void Observer::account_for_the_absent() {
  std::vector<model::AbsentNode>& absent = gathered_.absent = agents.absent();
  for (const auto& host : std::exchange(awaited_, {})) {
    if (agents.answers(host)) absent.push_back({host, model::Absence::unwatched});
  }
  // An agent that came in the meantime was not asked.
  std::set<std::string> accounted;
  for (const auto& node : gathered_.nodes) accounted.insert(node.host);
  std::erase_if(absent, [&](const auto& node) { return !accounted.insert(node.host).second; });
  for (const auto& host : job.hosts) {
    if (!accounted.contains(host)) absent.push_back({host, model::Absence::unwatched});
  }
}

void Observer::ask_for_symbols(Actions& actions) {
  awaiting_ = Awaiting::symbols;
  std::vector<std::string> asked;
  ++request_;
  for (auto& [host, question] : symbolizer_.questions(gathered_.nodes)) {
    question.number = request_;
    agents.send(host, std::move(question), actions);
    asked.push_back(host);
  }
  await(asked, question_limit);
}

std::optional<model::Evidence> Observer::finish_look(Actions& actions) {
  if (awaits_answers()) return std::nullopt;
  if (awaiting_ != Awaiting::symbols) {
    account_for_the_absent();
    std::ranges::sort(gathered_.nodes, {}, &model::Node::host);
    for (model::Node& node : gathered_.nodes) tasks.adjust(node);
  }
  if (awaiting_ == Awaiting::deep_look) ask_for_symbols(actions);
  if (awaits_answers()) return std::nullopt;
  model::Evidence evidence = std::exchange(gathered_, {});
  if (awaiting_ == Awaiting::symbols) symbolizer_.name_frames(evidence.nodes);
  evidence.job = job;
  evidence.taken_at = wall_clock_;
  evidence.paces = pacing.paces();
  evidence.deaths = deaths_;
  if (!rules.brief_watch) evidence.rate_fell_to = tempo.fell_to();
  tasks.describe(evidence);
  return evidence;
}

uint32_t Observer::ask_all(const Question& question, Actions& actions) {
  const std::vector<std::string> hosts = agents.answering();
  ++request_;
  refused_ = false;
  for (const auto& host : hosts) agents.send(host, question(request_, host), actions);
  await(hosts, question_limit);
  return request_;
}

std::optional<bool> Observer::have_agreed() const {
  return awaits_answers() ? std::nullopt : std::optional(!refused_ && awaited_.empty());
}

}  // namespace hangdog::supervisor
