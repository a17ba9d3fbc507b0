#include "supervisor/observer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hangdog::supervisor {

using model::Seconds;

Seconds pulse_interval(const model::Rules& rules, size_t nodes) {
  constexpr double most_pulses_a_second = 600;
  return std::max(std::clamp(rules.shortest_limit() / 8, Seconds(0.05), usual_pulse_interval),
                  Seconds(nodes / most_pulses_a_second));
}

Fleet::Timing fleet_timing(const model::Rules& rules, size_t nodes) {
  return {pulse_interval(rules, nodes) * 3 + Seconds(1.5), std::clamp(rules.patience / 2, Seconds(4), Seconds(60))};
}

Observer::Observer(Fleet& fleet, sys::Children& children, const model::Rules& rules, model::Job job)
    : job(std::move(job)), pacing(rules), fleet_(fleet), children_(children), rules_(rules) {
  // A new attempt must not take the last one's answers for its own.
  static uint32_t attempts = 0;
  request_ = ++attempts << 20;
}

bool Observer::wait_until(const std::function<bool()>& done, Seconds limit) {
  const Seconds tick = std::min(pulse_interval(rules_), Seconds(0.5));
  for (const Seconds end = clock_ + limit;;) {
    const sys::Instant now = sys::now();
    // A longer gap means that we were suspended, and most likely the job with us.
    const Seconds elapsed = std::min(now - std::exchange(last_tick_, now), tick + Seconds(0.25));
    clock_ += elapsed;
    job.age += elapsed;
    children_.collect();
    // These two go through every node or part, so not for every message.
    if ((untended_ += elapsed) > Seconds(0.02)) {
      pacing.advance(untended_);
      fleet_.advance(std::exchange(untended_, {}));
    }
    fleet_.receive([this](const std::string& host, link::Message message) { hear(host, std::move(message)); });
    if (!duty.attend()) return false;
    if (done()) return true;
    if (clock_ >= end) return false;
    std::vector<pollfd> descriptors = fleet_.descriptors();
    for (const int fd : duty.descriptors) descriptors.push_back({fd, POLLIN, 0});
    // With many nodes, waking for each message would cost more than the messages do.
    if (job.hosts.size() > 64) sys::sleep_for(Seconds(0.025));
    poll(descriptors.data(), descriptors.size(), sys::milliseconds_until(now + std::min(tick, end - clock_)));
  }
}

void Observer::hear_pulse(const std::string& host, model::Pulse& pulse) {
  constexpr size_t most_deaths = 1000;
  tasks.hear(host, pulse);
  if (pacing.hear(host, pulse.parts)) {
    const Seconds gap = std::max(pulse_interval(rules_) * 3, clock_ / 200);
    if (progress.empty() || clock_ - progress.back().second > gap) progress.emplace_back(clock_, clock_);
    progress.back().second = clock_;
  }
  pacing.hear_of_steps(pulse);
  for (const auto& [key, pace] : pacing.take_finished()) tasks.finish(key, pace);
  for (auto& death : pulse.deaths) {
    if (deaths_.size() < most_deaths) deaths_.emplace_back(host, std::move(death));
  }
  traces.add(std::move(pulse.footprint));
  recorder_pushed_out |= pulse.recorder_pushed_out;
  if (!pulse.mpi_library.empty()) job.mpi_library = pulse.mpi_library;
}

void Observer::hear(const std::string& host, link::Message message) {
  if (listener) listener(host, message);
  if (auto* pulse = std::get_if<model::Pulse>(&message)) {
    hear_pulse(host, *pulse);
  } else if (const auto* hello = std::get_if<link::Hello>(&message)) {
    if (hello->step) tasks.note_own_step(*hello->step);
    // What happened on that node while nobody watched may have been progress.
    if (!rules_.brief_watch) pacing.restart_clocks();
  } else if (auto* seen = std::get_if<link::Seen>(&message)) {
    if (seen->number == request_ && awaited_.erase(host) > 0) nodes_.push_back(std::move(seen->node));
  } else if (const auto* resolved = std::get_if<link::Resolve>(&message)) {
    symbolizer_.learn(*resolved);
    if (resolved->number == request_) awaited_.erase(host);
  } else if (const auto* answer = std::get_if<link::Confirmed>(&message);
             answer != nullptr && answer->number == request_) {
    awaited_.erase(host);
    refused_ |= !answer->unchanged;
  }
}

// An agent that is busy sends signs of life, so one that falls silent is not waited for.
void Observer::await_answers(const std::vector<std::string>& hosts, Seconds limit) {
  awaited_ = {hosts.begin(), hosts.end()};
  wait_until(
      [this] {
        return std::none_of(awaited_.begin(), awaited_.end(),
                            [this](const auto& host) { return fleet_.answers(host); });
      },
      limit);
}

model::Evidence Observer::look(link::Look request, model::Evidence earlier) {
  request.number = ++request_;
  nodes_.clear();
  const std::vector<std::string> hosts = fleet_.broadcast(request);
  earlier = {};
  await_answers(hosts, Seconds(45));
  model::Evidence evidence{.rules = rules_, .nodes = std::exchange(nodes_, {}), .absent = fleet_.absent()};
  for (const auto& host : std::exchange(awaited_, {})) {
    if (fleet_.answers(host)) evidence.absent.push_back({host, model::Absence::unwatched});
  }
  // An agent that came in the meantime was not asked.
  std::set<std::string> accounted;
  for (const auto& node : evidence.nodes) accounted.insert(node.host);
  std::erase_if(evidence.absent, [&](const auto& node) { return !accounted.insert(node.host).second; });
  for (const auto& host : job.hosts) {
    if (!accounted.contains(host)) evidence.absent.push_back({host, model::Absence::unwatched});
  }
  std::sort(evidence.nodes.begin(), evidence.nodes.end(), [](const auto& a, const auto& b) { return a.host < b.host; });
  for (model::Node& node : evidence.nodes) tasks.adjust(node);

  if (request.deep) {
    std::vector<std::string> asked;
    ++request_;
    for (auto& [host, question] : symbolizer_.questions(evidence.nodes)) {
      question.number = request_;
      fleet_.send(host, question);
      asked.push_back(host);
    }
    await_answers(asked, Seconds(15));
    symbolizer_.name_frames(evidence.nodes);
  }
  evidence.job = job;
  evidence.taken_at = sys::wall_clock();
  evidence.paces = pacing.paces();
  evidence.deaths = deaths_;
  tasks.describe(evidence, false);
  return evidence;
}

model::Evidence Observer::look_lightly(const Tasks& of, Seconds window) { return look({0, false, window, of}); }

model::Evidence Observer::look_deeply(const Tasks& of, const std::vector<std::string>& mounts,
                                      model::Evidence earlier) {
  return look({0, true, Seconds(0.25), of, mounts}, std::move(earlier));
}

std::optional<uint32_t> Observer::ask_all(const std::function<link::Message(uint32_t, const std::string&)>& request) {
  const std::vector<std::string> hosts = fleet_.answering();
  ++request_;
  refused_ = false;
  for (const auto& host : hosts) fleet_.send(host, request(request_, host));
  await_answers(hosts, Seconds(15));
  return refused_ || !awaited_.empty() ? std::nullopt : std::optional(request_);
}

judge::Judgement examine(Observer& observer, const Observer::Tasks& tasks, model::Evidence& evidence) {
  evidence = observer.look_deeply(tasks, {}, std::move(evidence));
  judge::Judgement judgement = judge::decide(evidence);
  const model::Verdict& verdict = judgement.verdict;
  std::set<std::string> mounts;
  if (verdict.cause == model::Cause::file_system && evidence.nodes.size() > 1) {
    for (const model::Node& node : evidence.nodes) {
      for (const model::Process& process : node.processes) {
        for (const model::Thread& thread : process.threads) {
          if (thread.wait->mount) mounts.insert(thread.wait->mount->point);
        }
      }
    }
  }
  if (mounts.empty() && (judgement.permits.empty() || verdict.proven || evidence.rules.brief_watch)) return judgement;
  evidence = observer.look_deeply(tasks, {mounts.begin(), mounts.end()}, std::move(evidence));
  return judge::decide(evidence);
}

}  // namespace hangdog::supervisor
