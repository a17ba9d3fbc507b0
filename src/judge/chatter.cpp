#include "judge/chatter.hpp"

#include "judge/who.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

bool has_chattered(const PartView& part) { return part.pace.chattered_for > model::Seconds(0); }

Threads side_writers(const PartView& part) {
  Threads writers = PartView::select(
      part.threads, [](const ThreadView& thread) { return thread.snapshot->chatters && !thread.is_main(); });
  std::stable_partition(writers.begin(), writers.end(), [](const ThreadView* thread) {
    return thread->traits != nullptr && thread->traits->of_the_user;
  });
  return writers;
}

// Then that thread's writing is the work, however much it sleeps.
bool may_wait_for_the_end_of(const ThreadView& thread, const ThreadView& writer) {
  if (thread.waits_in(model::WaitKind::join)) return thread.wait().owner == writer.snapshot->tid;
  return awaits_the_end_of_a_thread(thread);
}

bool work_stands_still(const PartView& part) {
  const auto any_thread = [&](auto test) {
    return std::ranges::any_of(part.threads, [&](const ThreadView* thread) { return test(*thread); });
  };
  if (!part.waiting_ranks.empty() || repeats_itself(part) != nullptr || any_thread([](const ThreadView& thread) {
        return thread.activity == Activity::in_collective || thread.activity == Activity::starting ||
               thread.role() == model::WorkerRole::task_awaits_a_task;
      }))
    return true;
  const Threads writers = side_writers(part);
  const auto is_the_work = [&](const ThreadView* writer) {
    // One with no frames of the user's, in a program whose lines cannot be read, may as well be its only worker.
    if (!writer->serves ||
        !model::unread_language_of(writer->stack != nullptr ? **writer->stack : model::Stack{}).empty())
      return true;
    return std::ranges::any_of(
        part.graph.threads_of(*writer->node, writer->process->pid),
        [&](const ThreadView& thread) { return !thread.serves && may_wait_for_the_end_of(thread, *writer); });
  };
  return !writers.empty() && std::ranges::none_of(writers, is_the_work) && !any_thread([&](const ThreadView& thread) {
    return !thread.serves && (thread.activity == Activity::computing || thread.activity == Activity::on_gpu ||
                              (thread.duty() == model::PoolDuty::awaits_results &&
                               thread.traits->pool_role.spans_processes && part.graph.busy_workers_of(thread).empty()));
  });
}

}  // namespace

model::Seconds silence_of_work(const PartView& part) {
  return has_chattered(part) && work_stands_still(part) ? part.pace.silence_of_work() : part.pace.silence;
}

const model::Output* repeats_itself(const PartView& part) {
  const auto writer = std::ranges::find_if(
      part.threads, [](const ThreadView* thread) { return thread->snapshot->chatters && thread->is_main(); });
  if (!has_chattered(part) || writer == part.threads.end()) return nullptr;
  for (const model::Output& output : (*writer)->node->outputs) {
    if (output.task == part.key.task && !output.repeated.empty()) return &output;
  }
  return nullptr;
}

void add_chatter(const PartView& part, model::Finding& finding) {
  const model::Pace& pace = part.pace;
  if (!pace.awaits_a_match && (pace.signs & model::by_pattern) != 0)
    finding.add({"value-frozen", {{"value", pace.value}, {"since", pace.silence}}});
  Threads writers = side_writers(part);
  // One that has since gone to work, or come to a wait with no end of its own, writes no more.
  std::erase_if(writers, [&](const ThreadView* writer) {
    return pace.silence >= part.evidence.rules.patience &&
           (writer->runs() || (writer->snapshot->settled && !writer->wait().timed));
  });
  if (const model::Output* output = repeats_itself(part)) {
    finding.add(
        {"output-repeats", {{"path", output->path}, {"lines", output->repeated}, {"since", pace.silence_of_work()}}});
  } else if (!writers.empty() && has_chattered(part)) {
    finding.add(
        {"only-a-side-thread-writes",
         {{"writer", which_thread(*writers[0])}, {"where", place_of(*writers[0])}, {"more", writers.size() > 1}}});
  }
}

}  // namespace hangdog::judge
