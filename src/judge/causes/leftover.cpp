// The work is done, and something that it started keeps the job alive.
#include "judge/causes.hpp"

#include "model/runtimes.hpp"

namespace hangdog::judge {
namespace {

using model::WaitKind;

bool only_listens(const ThreadView& thread) {
  const auto& channels = thread.wait().channels;
  return thread.activity == Activity::waiting &&
         std::ranges::count(channels, model::ChannelKind::listener, &model::Channel::kind) > 0;
}

bool idles_in_java(const ThreadView& thread) {
  return thread.activity == Activity::waiting && !thread.waits_in(WaitKind::file) && thread.wait().channels.empty();
}

bool idles_in_python(const ThreadView& thread) {
  const auto takes_from_a_queue = [](const model::Frame& frame) {
    return frame.python && frame.place.function == "get" && frame.place.file.ends_with("/queue.py");
  };
  return only_listens(thread) ||
         (awaits_a_notification(thread) && std::ranges::any_of((*thread.stack)->frames, takes_from_a_queue));
}

// It will not end by itself, as far as can be seen.
bool only_stands_by(const ThreadView& thread) {
  const model::Process& process = *thread.process;
  return only_listens(thread) ||
         (thread.activity == Activity::waiting && process.monitor &&
          std::ranges::none_of(*process.command, [](const std::string& word) { return word.starts_with("--pid"); }));
}

// A shell that has only background commands, and waits for a child, is in `wait`.
std::optional<Diagnosis> servers_of_a_script(const PartView& part) {
  const Threads servers = part.roots_that(only_stands_by);
  if (servers.empty() || !std::ranges::all_of(part.roots, [&](const ThreadView* root) {
        return std::ranges::count(servers, root->process, &ThreadView::process) > 0;
      }))
    return std::nullopt;
  const ThreadView* top = servers[0];
  auto shell = part.graph.threads_of(*top->node, top->process->parent);
  for (; !shell.empty() && shell[0].process->monitor; shell = part.graph.threads_of(*top->node, top->process->parent))
    top = shell.data();
  const ThreadView& first = *top;
  if (shell.empty() || !model::runs_a_shell(*shell[0].process->command) || shell[0].process->background ||
      !(shell[0].waits_in(WaitKind::child) || shell[0].waits_in(WaitKind::signal)))
    return std::nullopt;
  for (const model::Pid pid : part.graph.children_of(*first.node, first.process->parent)) {
    const auto child = part.graph.threads_of(*first.node, pid);
    if (!child.empty() && !child[0].process->background) return std::nullopt;
  }
  if (!only_listens(*servers[0]))
    return blame({top}, model::Cause::leftover, {"only-a-monitor-is-left", {{"who", who_and_where(part, {top})}}});
  return blame(servers, model::Cause::leftover, {"only-a-server-is-left", {{"who", who_and_where(part, servers)}}});
}

// A launcher waits for all that hold its ranks' output.
std::optional<Diagnosis> children_of_ranks(const PartView& part) {
  if (part.is_world() || part.roots.empty() ||
      !std::ranges::all_of(part.roots, [](const ThreadView* root) { return root->activity == Activity::launching; }))
    return std::nullopt;
  Threads children;
  for (const ThreadView& thread : part.graph.threads()) {
    if (thread.rank() < 0) continue;
    if (thread.activity != Activity::waiting || !has_outlived_its_rank(thread)) return std::nullopt;
    children.push_back(&thread);
  }
  if (children.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(children, model::Cause::leftover,
                              {"children-of-ranks-are-left",
                               {{"who", who_and_where(part, children)},
                                {"ranks", culprits_of(children).ranks},
                                {"pid", children[0]->process->pid},
                                {"host", children[0]->node->host}}});
  diagnosis.finding.culprits.ranks = {};
  return diagnosis;
}

// A Python script may also start threads that do its work, and then fall off its end. Those wait in other ways.
std::optional<Diagnosis> threads_of_a_runtime(const PartView& part) {
  for (const ThreadView* thread : part.threads) {
    if (thread->stack == nullptr || thread->process->torch) continue;
    const bool java = model::has_frame(**thread->stack, {"DestroyJavaVM"});
    if (!java && !thread->traits->past_its_script) continue;
    const auto is_idle = [&](const ThreadView& other) {
      return &other == thread || (java ? idles_in_java(other) : idles_in_python(other));
    };
    const auto threads = part.graph.threads_of(*thread->node, thread->process->pid);
    const auto is_its_own = [&](const ThreadView* root) { return root->process == thread->process; };
    if (threads.size() == 1 || !std::ranges::all_of(threads, is_idle) || !std::ranges::all_of(part.roots, is_its_own))
      continue;
    // A leftover may yet be wanted. Threads that nothing can wake are a hang like any other.
    const auto waits_for_good = [](const ThreadView& other) {
      return other.waits_in(WaitKind::condition) && !other.wait().timed;
    };
    return blame({thread}, std::ranges::all_of(threads, waits_for_good) ? model::Cause::lock : model::Cause::leftover,
                 {"idle-threads-are-left", {{"who", who_and_where(part, {thread})}, {"java", java}}});
  }
  return std::nullopt;
}

}  // namespace

std::optional<Diagnosis> leftover(const PartView& part) {
  for (const auto find : {servers_of_a_script, children_of_ranks, threads_of_a_runtime}) {
    if (auto diagnosis = find(part)) return diagnosis;
  }
  return std::nullopt;
}

}  // namespace hangdog::judge
