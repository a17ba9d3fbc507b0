#include "judge/causes.hpp"

namespace hangdog::judge {
namespace {

// Where several threads wait, the one of most interest is told.
struct Awaited {
  Observation what;
  int interest = 0;
};

Awaited awaited_on(const model::Channel& channel) {
  using enum model::ChannelKind;
  if (channel.name == "/dev/tty") return {{"awaits-prompt"}, 6};
  if (channel.fd == 0 || channel.kind == terminal)
    return {{"awaits-input",
             {{"terminal", channel.kind == terminal},
              {"writers", channel.outsiders},
              {"piped", channel.kind == pipe || channel.kind == named_pipe}}},
            5};
  if (channel.kind == listener) return {{"awaits-connection", {{"address", channel.name}}}, 3};
  if (channel.kind == socket && channel.writing) return {{"awaits-reader", {{"address", channel.name}}}, 4};
  if (channel.kind == socket)
    return {{"awaits-answer", {{"address", channel.name}, {"servers", channel.outsiders}}}, 4};
  return {{"awaits-event", {{"name", channel.name}}}, 2};
}

std::optional<Awaited> awaited_by(const ThreadView& thread) {
  if (thread.activity == Activity::spinning && thread.asks_outside) return Awaited{{"polls-outside"}, 3};
  if (thread.activity != Activity::waiting) return std::nullopt;
  const model::Wait& wait = thread.wait();
  std::optional<Awaited> best;
  for (const model::Channel& channel : wait.channels) {
    // An event loop always listens to itself too.
    if (wait.timed && channel.outsiders.empty() && channel.peers == std::vector{thread.process->pid}) continue;
    if (Awaited awaited = awaited_on(channel); !best || awaited.interest > best->interest) best = std::move(awaited);
  }
  if (best) return best;
  if (wait.in_outline && wait.kind == model::WaitKind::channel)
    return Awaited{{"awaits-unread", {{"call", wait.call}}}, thread.is_main() ? 2 : 0};
  if (wait.kind == model::WaitKind::signal) return Awaited{{"awaits-signal"}, 1};
  if (wait.kind == model::WaitKind::child && thread.process->sleep_has_ended) return Awaited{{"awaits-timer"}, 1};
  if (wait.timed)
    return Awaited{
        {"awaits-timer", {{"where", only_if(thread.own != nullptr && thread.own->place.line != 0, place_of(thread))}}},
        1};
  return std::nullopt;
}

}  // namespace

std::optional<Diagnosis> outside_wait(const PartView& part) {
  std::optional<Awaited> best;
  Threads waiters;
  for (const ThreadView* root : part.roots) {
    auto awaited = awaited_by(*root);
    if (!awaited || (best && awaited->interest < best->interest)) continue;
    if (!best || awaited->interest > best->interest) {
      best = std::move(awaited);
      waiters.clear();
    }
    waiters.push_back(root);
  }
  if (!best) {
    waiters = PartView::select(part.threads, [&](const ThreadView& thread) {
      return !thread.call.empty() && part.domain.outside.contains(thread.rank());
    });
    if (waiters.empty()) return std::nullopt;
    best = Awaited{{"awaits-other-world", {{"call", waiters[0]->call}}}};
  }
  best->what.fields.emplace_back("who", who_and_where(part, waiters));
  return blame(waiters, model::Cause::outside_wait, std::move(best->what));
}

}  // namespace hangdog::judge
