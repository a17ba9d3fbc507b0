// One close look at the job's processes on one node. Rates are measured over the look's short window.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/duration.hpp"
#include "model/hardware.hpp"
#include "model/profile.hpp"
#include "model/pulse.hpp"
#include "model/signals.hpp"
#include "model/torch.hpp"
#include "model/verdict.hpp"

namespace hangdog::model {

struct Mount {
  std::string point;
  std::string type;
  std::string source;  // names the server of a network file system
  HANGDOG_FIELDS(point, type, source)
};

enum class ChannelKind {
  pipe,
  named_pipe,
  socket,
  listener,
  terminal,
  timer,
  event,  // an eventfd, whose holders are its peers
  other,
  process,  // a pidfd, whose peer is that process
};

// A descriptor that a thread waits on.
struct Channel {
  ChannelKind kind = ChannelKind::other;
  int32_t fd = -1;
  bool writing = false;
  std::string name;                    // a path, "pipe:[77]", or a socket's far address
  std::vector<Pid> peers;              // the job's processes that hold the other end
  std::vector<std::string> outsiders;  // other programs that hold it
  HANGDOG_FIELDS(kind, fd, writing, name, peers, outsiders)
};

// Who else has a page of shared memory.
struct Sharers {
  std::vector<Pid> peers;              // the job's processes
  std::vector<std::string> outsiders;  // other programs
  HANGDOG_FIELDS(peers, outsiders)
};

enum class WaitKind {
  none,     // it runs
  unknown,  // it sleeps, and we may not see in what, or do not know the call
  file,
  file_lock,
  mutex,
  join,
  condition,  // any other futex
  child,
  channel,
  timer,
  signal,
  page_fault,
  device,
};

struct Wait {
  WaitKind kind = WaitKind::none;
  std::string call;
  bool timed = false;
  bool between_processes = false;  // a futex in shared memory
  Pid owner = 0;                   // the thread or process waited for, if it is one in particular
  std::string owner_name;          // of a file lock's holder
  std::string path;
  std::optional<Mount> mount;
  std::vector<Channel> channels;
  std::optional<Sharers> sharers;          // of a futex between processes; nothing if they cannot be listed
  std::optional<Seconds> runs_out_within;  // of a time-out, where that can be read
  bool in_outline = false;                 // its arguments could not be read, so it may have a time-out
  bool on_minus_one = false;               // a futex with that value, which libgomp gives to a mutex that is wanted
  bool has_a_made_up_name = false;         // a semaphore whose name Python tells only to its workers
  HANGDOG_FIELDS(kind, call, timed, between_processes, owner, owner_name, path, mount, channels, sharers,
                 runs_out_within, in_outline, on_minus_one, has_a_made_up_name)
};

// As a program does that waits for a file to come or go.
inline bool sleeps_or_watches_files(const Wait& wait) {
  return wait.kind == WaitKind::timer ||
         std::ranges::any_of(wait.channels, [](const Channel& channel) { return channel.name.ends_with("inotify"); });
}

inline bool wants_to_write(const Wait& wait) { return std::ranges::any_of(wait.channels, &Channel::writing); }

// The other ends of its channels.
inline bool is_held_only_by_the_job(const Wait& wait) {
  return !wait.channels.empty() && std::ranges::all_of(wait.channels, [](const Channel& channel) {
    return channel.kind != ChannelKind::named_pipe && !channel.peers.empty() && channel.outsiders.empty();
  });
}

// As against a read or write that blocks.
inline bool is_event_loop(const Wait& wait) {
  return wait.call == "poll" || wait.call == "select" || wait.call == "epoll_wait" || wait.call == "accept";
}

enum class RunState { running, sleeping, stopped, debugged, frozen };

struct Thread {
  Pid tid = 0;
  std::string name;
  RunState state = RunState::running;
  float cpu = 0;           // its share of one CPU
  float kept_waiting = 0;  // the share of time that it was ready, but had no CPU
  bool settled = false;    // it has not run since the previous look
  bool holds_gil = false;
  bool nan_in_registers = false;
  Shared<Wait> wait;
  std::vector<Shared<Stack>> samples;
  bool helper = false;         // it serves a launcher or a known runtime. Of its channels, only those to write are kept
  bool call_returned = false;  // it was seen to come back from the MPI call in its last sample
  bool chatters = false;       // of late, it has read or written only a little between sleeps, or repeated itself
  bool uninterruptible = false;  // it sleeps in the kernel's state D, as for a page of a file
  HANGDOG_FIELDS(tid, name, state, cpu, kept_waiting, settled, holds_gil, nan_in_registers, wait, samples, helper,
                 call_returned, chatters, uninterruptible)
};

// How much of a sample of the process's memory changed, in blocks.
struct Motion {
  static constexpr size_t block_bytes = 512;
  uint32_t sampled = 0;
  uint32_t changed = 0;
  HANGDOG_FIELDS(sampled, changed)
};

// A file with the name of a lock, which a sleeping process has in mind.
struct LockFile {
  std::string path;
  Seconds age{};
  Pid owner = 0;  // as the file names it
  std::string owner_host;
  std::optional<bool> owner_lives;  // known on its own host
  HANGDOG_FIELDS(path, age, owner, owner_host, owner_lives)
};

// Open for writing, with no room left for it.
struct FullFile {
  std::string path;  // empty if the process has closed it again
  std::string mount;
  bool over_quota = false;
  HANGDOG_FIELDS(path, mount, over_quota)
};

// What might set one rank apart from another, by attribute: "cpu-affinity", "env:OMP_NUM_THREADS".
using Settings = std::map<std::string, std::string>;

struct MemoryLimit {
  std::optional<uint64_t> limit;
  uint64_t kills = 0;  // by the kernel, for lack of memory, in the process's cgroup while we watched
  HANGDOG_FIELDS(limit, kills)
};

enum class GpuUse : uint8_t {
  none,
  library,  // it has loaded a driver's library, as many programs do on a node with no GPU too
  device,   // it has a device open
};

// What can reach a process other than through the job's own code.
struct Exposure {
  SignalMask signals = 0;     // that it catches, less those that are usual for it
  bool cpu_limit = false;     // of its own, as against one that the whole allocation has
  bool async_io = false;      // through io_uring or AIO, the kernel acts for it later
  bool holds_device = false;  // whose driver may do the same
  GpuUse gpu = GpuUse::none;
  SignalMask usual_signals = 0;  // the others that it catches
  bool alarm_unread = false;     // only the recorder can tell of an alarm() with no handler
  std::optional<Seconds> inherited_cpu_limit;
  HANGDOG_FIELDS(signals, cpu_limit, async_io, holds_device, gpu, usual_signals, alarm_unread, inherited_cpu_limit)
};

// The last that a side thread has collected.
struct FailedChild {
  Pid pid = 0;
  Pid collector = 0;
  Exit exit;
  HANGDOG_FIELDS(pid, collector, exit)
};

// Where a rank made its last sends to these ranks of a communicator.
struct LastSend {
  uint64_t comm = 0;
  RankSet peers;
  Shared<Stack> caller;  // one frame
  HANGDOG_FIELDS(comm, peers, caller)
};

// What ties a launcher to the processes that a daemon starts for it. An address is "10.0.0.1:4711", or ":4711" for a
// port that listens.
struct Launch {
  std::vector<std::string> addresses;  // of a launcher or a relay: its own
  std::vector<std::string> callers;    // of a process with no parent in the job: whence the daemon was called
  std::string time_out;                // the option or variable that gives one to a launcher, or to a rank's MPI
  bool told_of_no_restart = false;     // torchrun has told it that no other try follows a failure
  Seconds delay{};                     // that it leaves between the starts of its tasks
  std::string unknown_option;          // with which it may start or end a task at any time
  bool is_a_script = false;            // it has a launcher's name, but its executable has another
  bool maps_its_library = false;       // it has a launcher's name, and one of that launcher's own libraries
  bool marked_by_parent = false;       // its parent's pid is in the variable with which GNU parallel marks a task
  HANGDOG_FIELDS(addresses, callers, time_out, told_of_no_restart, delay, unknown_option, is_a_script, maps_its_library,
                 marked_by_parent)
  bool operator==(const Launch&) const = default;
};

struct Process {
  Pid pid = 0;
  Pid parent = 0;
  std::string program;
  Shared<std::vector<std::string>> command;
  Identity identity;
  Seconds age{};
  bool forked = false;     // has not called exec since its fork
  bool has_alarm = false;  // it handles SIGALRM or has a timer; read with `exposure`
  bool traced = false;     // by a debugger
  bool throttled = false;  // by its cgroup's CPU limit
  bool uses_mpi = false;
  bool loops_for_ever = false;
  int32_t threads_left_out = 0;
  uint64_t resident = 0;
  float major_faults = 0;  // a second
  MemoryLimit memory;
  std::vector<Thread> threads;
  std::optional<Motion> motion;
  std::optional<RankRecord> mpi;
  bool mpi_as_before = false;
  std::optional<RankRecord> mpi_before;  // at the previous look, if it differed
  Rare<LockFile> lock_file;
  Shared<Settings> settings;      // read both through settings.hpp
  Shared<Settings> own_settings;  // those in which it differs from its like on the node
  uint64_t started = 0;
  std::optional<Exposure> exposure;
  std::optional<Seconds> data_still_for;  // in an MPI call: since memory last changed that it does not change anyway
  bool background = false;                // a shell would not be waiting for it
  bool monitor = false;  // it, or its parent, keeps coming round to the same sleep and does little else
  Rare<TorchState> torch;
  Rare<FailedChild> failed_child;
  // That Charm++ holds, its own aside. One that could not be read has no name.
  Rare<std::vector<std::string>> callbacks;
  Rare<Profile> profile;
  Rare<FullFile> full_file;                // looked for only where it sleeps on a timer, or spins
  Rare<std::string> missing_file;          // that it keeps asking for, with no pause
  Rare<std::vector<LastSend>> last_sends;  // once it is in MPI_Finalize
  bool sleep_has_ended = false;            // its child `sleep` has, during this look
  Shared<Launch> launch;
  HANGDOG_FIELDS(pid, parent, program, command, identity, age, forked, has_alarm, traced, throttled, uses_mpi,
                 loops_for_ever, threads_left_out, resident, major_faults, memory, threads, motion, mpi, mpi_as_before,
                 mpi_before, lock_file, settings, own_settings, started, exposure, data_still_for, background, monitor,
                 torch, failed_child, callbacks, profile, full_file, missing_file, last_sends, sleep_has_ended, launch)

  ProcessRef ref() const { return {pid, started}; }
  size_t own_threads() const { return std::ranges::count(threads, false, &Thread::helper); }
  const std::optional<RankRecord>& mpi_at_the_last_look() const { return mpi_as_before ? mpi : mpi_before; }
};

// One of the job's TCP connections that does not get through.
struct StuckConnection {
  Pid pid = 0;
  std::string local;  // addresses, without ports
  std::string remote;
  bool connecting = false;
  uint64_t unacknowledged = 0;  // bytes
  HANGDOG_FIELDS(pid, local, remote, connecting, unacknowledged)
};

// A file that the job writes its output to.
struct Output {
  std::string path;
  std::string task;
  std::optional<Seconds> unchanged_for;
  std::vector<std::string> last_error;            // the lines of the last error or traceback near its end
  std::vector<std::string> repeated;              // the lines that its end consists of, over and over
  std::vector<std::pair<Rank, Place>> raised_at;  // by the tracebacks near its end that name their rank
  HANGDOG_FIELDS(path, task, unchanged_for, last_error, repeated, raised_at)
};

struct Node {
  std::string host;
  Seconds window{};
  int32_t cpus = 0;
  std::optional<int32_t> runnable;  // threads of all users
  std::optional<uint64_t> memory_total;
  std::optional<uint64_t> memory_available;
  std::vector<Process> processes;
  std::vector<Departure> departed;
  std::vector<StuckConnection> connections;
  std::map<std::string, std::string> interfaces;  // by address
  std::map<std::string, bool> mounts_answer;      // by mount point, for those that another node is stuck on
  std::vector<Output> outputs;
  Hardware hardware;
  std::vector<std::string> unseen;
  std::vector<std::string> secrets;  // from its processes' variables, to be masked wherever they turn up; never stored
  std::optional<NodeProfile> profile;
  uint64_t memory_kills = 0;  // in the job's cgroup, while we watched
  HANGDOG_FIELDS(host, window, cpus, runnable, memory_total, memory_available, processes, departed, connections,
                 interfaces, mounts_answer, outputs, hardware, unseen, secrets, profile, memory_kills)
};

}  // namespace hangdog::model
