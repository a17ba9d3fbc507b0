// Knowing less must never make the gate bolder.
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "evidence.hpp"
#include "judge/judge.hpp"

namespace hangdog::judge {
namespace {

constexpr model::Pid launcher_pid = 50;
constexpr model::Pid shell_pid = 60;

// Small jobs that are closed hangs but for a few chance openings.
class RandomJob {
 public:
  explicit RandomJob(unsigned seed) : random_(seed) {}

  model::Evidence make() {
    const int ranks = one_in(2) ? 2 + below(2) : 0;
    const int others = (ranks == 0 ? 1 : 0) + below(3);
    std::vector<model::Process> processes;
    for (model::Pid pid = 1; pid <= others; ++pid) processes.push_back(other(pid, others));
    for (model::Rank rank = 0; rank < ranks; ++rank) processes.push_back(in_mpi(rank, ranks));
    if (one_in(2)) add_launch(processes);
    if (one_in(3)) add_script(processes);
    const bool is_task = one_in(4);
    for (model::Process& one : processes) {
      expose(one);
      if (is_task) one.identity.part.task = "task";
    }
    model::Evidence evidence = silent_for(one_in(5) ? 2 : 100, processes);
    if (one_in(4)) evidence.rules.max_silence = Seconds(80);
    if (processes[0].exposure->gpu != model::GpuUse::none)
      evidence.nodes[0].hardware.gpus = {{.use = one_in(2) ? 0 : 90, .pids = {{processes[0].pid}}}};
    return evidence;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int odds) { return below(odds) == 0; }

  model::Wait wait(int processes) {
    const model::Pid peer = 1 + below(processes);
    const std::vector<std::string> outsiders(one_in(6) ? 1 : 0, "other");
    const model::Wait waits[] = {
        {WaitKind::condition},
        {WaitKind::child},
        {.kind = WaitKind::mutex, .owner = peer},
        {.kind = WaitKind::file_lock, .owner = one_in(3) ? 99 : peer},
        {.kind = WaitKind::condition, .between_processes = true, .sharers = {{{peer}, outsiders}}},
        {.kind = WaitKind::channel, .channels = {{model::ChannelKind::pipe, 3, false, "", {peer}, outsiders}}},
        {.kind = WaitKind::channel, .channels = {{model::ChannelKind::event, 3, false, "", {peer}, outsiders}}},
        {.kind = one_in(2) ? WaitKind::timer : WaitKind::condition, .timed = true},
    };
    return waits[below(std::size(waits))];
  }

  model::Process other(model::Pid pid, int processes) {
    model::Process one = one_in(12) ? runner(pid, below(100)) : process(pid, wait(processes), below(pid));
    if (one_in(3)) one.threads.push_back(asleep(pid + 10, wait(processes)));
    if (one_in(12)) one.threads[0].state = model::RunState::stopped;
    if (one_in(12)) one.threads[0].settled = false;
    if (one_in(4)) one.threads.push_back(helper(pid + 20));
    one.monitor = one.background = pid > 1 && one_in(10);
    if (one.monitor && one_in(3)) one.motion->changed = 500;
    return one;
  }

  model::Process in_mpi(model::Rank rank, int size) {
    model::Process one = receiving(rank, (rank + 1) % size, size);
    if (one_in(4)) one.mpi->comms[0].channels = {{(rank + size - 1) % size, {.count = 1}}};
    if (one_in(8)) one.data_still_for = Seconds(0);
    if (one_in(12)) one.motion->changed = 500;
    if (one_in(12))
      one.threads[0].samples = {model::Stack{{{{"/app/solver"}}, {{"/lib/libmpi.so"}}, {{"/app/solver"}}}}};
    if (one_in(5)) one.threads.push_back(asleep(rank + 200, wait(1)));
    if (one_in(2)) one.threads.push_back(helper(rank + 300));
    return one;
  }

  model::Thread helper(model::Pid tid) {
    return one_in(2) ? helper_of("/lib/libpmix.so.2", tid, one_in(12) ? held_up_writing("poll") : event_loop())
                     : helper_of("/lib/libgomp.so.1", tid, {WaitKind::condition, "futex"});
  }

  // It has started all that has no parent yet: as its children, or through a daemon.
  void add_launch(std::vector<model::Process>& processes) {
    const char* names[] = {"mpirun", "srun", "ssh", "aprun"};
    model::Process launcher = idle_launcher(names[below(std::size(names))], launcher_pid);
    launcher.age = Seconds(200);
    launcher.launch = model::Launch{{":4711"}, {}, one_in(8) ? "--timeout" : ""};
    if (one_in(12)) launcher.threads[0].wait = held_up_writing();
    if (one_in(2)) launcher.threads.push_back(helper(launcher_pid + 1));
    const model::Launch arrival{.callers = {one_in(8) ? ":4710" : ":4711"}};
    for (model::Process& one : processes) {
      if (one.parent != 0) continue;
      if (launcher.program == "mpirun") one.parent = launcher_pid;
      if (launcher.program == "srun" || launcher.program == "ssh") one.launch = arrival;
    }
    processes.push_back(std::move(launcher));
  }

  // It runs the launcher, or else all that has no parent, perhaps beside a tee.
  void add_script(std::vector<model::Process>& processes) {
    const bool has_a_launcher = processes.back().pid == launcher_pid;
    for (model::Process& one : processes) {
      if (has_a_launcher ? one.pid == launcher_pid : one.parent == 0) one.parent = shell_pid;
    }
    processes.push_back(shell(shell_pid));
    const model::Channel from_the_shell{model::ChannelKind::pipe, 0, false, "", {shell_pid}};
    if (one_in(2))
      processes.push_back(
          process(shell_pid + 1, {.kind = WaitKind::channel, .call = "read", .channels = {from_the_shell}}, shell_pid));
  }

  void expose(model::Process& one) {
    one.has_alarm = one_in(30);
    one.exposure = {one_in(8) ? model::signal_bit(10) : 0, one_in(30), one_in(30), one_in(30),
                    one.pid == 1 && one_in(5) ? model::GpuUse::device : model::GpuUse::none};
  }

  std::mt19937 random_;
};

using Loss = std::function<void(model::Node&, model::Process&, model::Thread&)>;

void change_wait(model::Thread& thread, auto change) {
  model::Wait wait = *thread.wait;
  change(wait);
  thread.wait = std::move(wait);
}

// All that a look can fail to read, and a thread of which nothing is known.
std::map<std::string, Loss> losses() {
  return {
      {"exposure", [](auto&, auto& one, auto&) { one.exposure.reset(), one.has_alarm = one.traced = false; }},
      {"memory", [](auto&, auto& one, auto&) { one.motion.reset(); }},
      {"data", [](auto&, auto& one, auto&) { one.data_still_for.reset(); }},
      {"record", [](auto&, auto& one, auto&) { one.mpi.reset(); }},
      {"earlier record", [](auto&, auto& one, auto&) { one.mpi_as_before = false; }},
      {"some threads", [](auto&, auto& one, auto&) { one.threads_left_out = 1; }},
      {"stack", [](auto&, auto&, auto& thread) { thread.samples.clear(); }},
      {"schedule", [](auto&, auto&, auto& thread) { thread.settled = false; }},
      {"wait",
       [](auto&, auto&, auto& thread) {
         if (thread.state == model::RunState::sleeping) thread.wait = model::Wait{WaitKind::unknown};
       }},
      {"holders",
       [](auto&, auto&, auto& thread) {
         change_wait(thread, [](model::Wait& wait) {
           wait.sharers.reset();
           for (auto& channel : wait.channels) channel = {channel.kind, channel.fd, channel.writing};
         });
       }},
      {"addresses", [](auto&, auto& one, auto&) { one.launch = model::Launch{.time_out = one.launch->time_out}; }},
      {"alarm",
       [](auto&, auto& one, auto&) {
         if (one.exposure) one.exposure->alarm_unread = true;
       }},
      {"use of GPUs",
       [](auto& node, auto&, auto&) {
         for (auto& gpu : node.hardware.gpus) gpu.use.reset();
       }},
      {"users of GPUs",
       [](auto& node, auto&, auto&) {
         for (auto& gpu : node.hardware.gpus) gpu.pids.reset();
       }},
      {"driver", [](auto& node, auto&, auto&) { node.hardware = {.gpu_driver_fault = "does not answer"}; }},
      {"unknown thread",
       [](auto&, auto& one, auto&) {
         one.threads.push_back(asleep(999, {WaitKind::unknown, "futex_waitv"}));
       }},
  };
}

constexpr unsigned jobs = 1500;

TEST(GateProperties, NoLossOfKnowledgeTurnsAVetoIntoAPermit) {
  unsigned vetoed = 0;
  for (unsigned seed = 0; seed < jobs; ++seed) {
    const model::Evidence evidence = RandomJob(seed).make();
    if (!decide(evidence).permits.empty()) continue;
    ++vetoed;
    const auto& processes = evidence.nodes[0].processes;
    for (const auto& [name, lose] : losses()) {
      for (size_t at = 0; at < processes.size(); ++at) {
        for (size_t thread = 0; thread < processes[at].threads.size(); ++thread) {
          model::Evidence less = evidence;
          model::Process& one = less.nodes[0].processes[at];
          lose(less.nodes[0], one, one.threads[thread]);
          ASSERT_TRUE(decide(less).permits.empty()) << "job " << seed << ", " << name << " of process " << one.pid;
        }
      }
    }
  }
  // Or the jobs would be too far from the line to tell anything.
  EXPECT_GT(vetoed, jobs / 4);
  EXPECT_LT(vetoed, jobs * 4 / 5);
}

TEST(GateProperties, AThreadOfUnknownKindOrAnUnwatchedNodeOpensAnyClosedWorld) {
  for (unsigned seed = 0; seed < jobs; ++seed) {
    model::Evidence evidence = RandomJob(seed).make();
    evidence.rules.max_silence.reset();
    for (size_t at = 0; at < evidence.nodes[0].processes.size(); ++at) {
      model::Evidence more = evidence;
      more.nodes[0].processes[at].threads.push_back(asleep(999, {WaitKind::unknown, "futex_waitv"}));
      ASSERT_TRUE(decide(more).permits.empty()) << "job " << seed;
    }
    evidence.absent = {{"n2", model::Absence::unwatched}};
    ASSERT_FALSE(decide(evidence).permits.contains("")) << "job " << seed;
  }
}

// Each is what a healthy job does while something outside holds it up, or has in store for a hang.
std::map<std::string, std::function<void(model::Evidence&)>> openings() {
  const auto add = [](model::Evidence& evidence, model::Process one) {
    one.identity.part.task = evidence.nodes[0].processes[0].identity.part.task;
    evidence.paces.try_emplace(one.identity.part, evidence.paces.begin()->second);
    evidence.nodes[0].processes.push_back(std::move(one));
  };
  return {
      {"a quiet ssh", [=](auto& evidence) { add(evidence, idle_launcher("ssh", 70)); }},
      {"an srun whose step is elsewhere", [=](auto& evidence) { add(evidence, idle_launcher("srun", 70)); }},
      {"a launcher that waits for a file",
       [=](auto& evidence) {
         add(evidence, named(process(70, {WaitKind::file, "open"}), "mpirun"));
       }},
      {"a launcher that is held up writing",
       [=](auto& evidence) {
         add(evidence, named(process(70, held_up_writing()), "mpirun"));
         add(evidence, process(71, {WaitKind::condition}, 70));
       }},
      {"a helper that is held up writing",
       [](auto& evidence) {
         evidence.nodes[0].processes[0].threads.push_back(helper_of("/lib/libpmix.so.2", 70, held_up_writing()));
       }},
      {"a background loop",
       [=](auto& evidence) {
         model::Process loop = process(70, {.kind = WaitKind::timer, .timed = true});
         loop.monitor = loop.background = true;
         add(evidence, loop);
       }},
  };
}

TEST(GateProperties, NoJobIsEndedBesideWhatIsHeldUpOrHasAPlan) {
  unsigned ended_with_a_launcher = 0;
  for (unsigned seed = 0; seed < jobs; ++seed) {
    model::Evidence evidence = RandomJob(seed).make();
    evidence.rules.max_silence.reset();
    // Ranks that have come and gone are no excuse for another launcher.
    evidence.nodes[0].departed = {{.identity = {.part = {"", "earlier"}, .rank = 0, .launched_by = 9}}};
    const Judgement before = decide(evidence);
    if (before.permits.empty()) continue;
    ended_with_a_launcher += before.permits.begin()->second.exemptions().count(model::Exemption::idle_launcher);
    for (const auto& [name, open] : openings()) {
      model::Evidence more = evidence;
      open(more);
      ASSERT_TRUE(decide(more).permits.empty()) << "job " << seed << " beside " << name;
    }
  }
  EXPECT_GT(ended_with_a_launcher, jobs / 30);
}

}  // namespace
}  // namespace hangdog::judge
