// The plain counters and lists of /proc. Each reader gives nothing if the process is gone or may not be read.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/duration.hpp"
#include "model/id_set.hpp"
#include "model/signals.hpp"
#include "model/stack.hpp"

namespace hangdog::probe {

using model::Pid;

// "/proc/12/maps", and "/proc/12/task/13/stat".
std::string proc_path(Pid pid, std::string_view file);
std::string proc_path(Pid pid, Pid tid, std::string_view file);

std::vector<Pid> list_processes();
std::vector<Pid> list_threads(Pid pid);
// Changes whenever a process or thread is made on this node.
std::optional<Pid> newest_pid();
bool is_ours(Pid pid);

// The real ids.
struct Owner {
  unsigned user = 0;
  unsigned group = 0;
};
std::optional<Owner> read_owner(Pid pid);

struct Stat {
  std::string name;
  char state = '?';
  Pid parent = 0;
  bool forked = false;  // no exec since
  uint64_t major_faults = 0;
  int32_t threads = 0;
  uint64_t started = 0;  // in clock ticks since boot; with the pid, it identifies the process
  uint64_t resident = 0;
  int exit_status = 0;  // of a zombie
  Pid group = 0;
  model::Seconds cpu{};  // with that of the children that it has waited for
  // Of the first 31 only.
  model::SignalMask ignored = 0;
  model::SignalMask caught = 0;
  Pid session = 0;
  uint64_t minor_faults = 0;
  uint64_t faults_of_children = 0;  // rises whenever it has waited for one
  model::Seconds in_kernel{};       // its own share of `cpu`
  int32_t last_cpu = 0;
  uint64_t mapped = 0;  // bytes
  bool of_the_kernel = false;
  uint64_t arguments_at = 0;  // an address, which an exec moves; 0 if it cannot be read

  // A process whose main thread has ended reads as a zombie, although its other threads run on.
  bool ended() const { return (state == 'Z' || state == 'X') && threads <= 1; }
  model::Seconds age() const;
};
std::optional<Stat> read_stat(Pid pid);
std::optional<Stat> read_stat(Pid pid, Pid tid);

struct Io {
  uint64_t read = 0;
  uint64_t written = 0;
  bool operator==(const Io&) const = default;
};
// A process's includes its ended threads and the children that it has waited for.
std::optional<Io> read_io(Pid pid);
std::optional<Io> read_io(Pid pid, Pid tid);
struct IoInDetail {
  Io bytes;
  uint64_t dirtied = 0;      // given to the kernel to write to a disk or a server, by whatever means
  uint64_t write_calls = 0;  // failed ones too
};
// Zeros if it cannot be read.
IoInDetail read_io_in_detail(Pid pid);
// Of the files and shared memory that it has mapped.
std::optional<uint64_t> read_resident_file_bytes(Pid pid);
// Of all its threads.
std::optional<model::Seconds> read_cpu_time(Pid pid);

struct Schedule {
  model::Seconds ran{};
  model::Seconds kept_waiting{};
  uint64_t turns = 0;
  bool operator==(const Schedule&) const = default;
};
std::optional<Schedule> read_schedule(Pid pid, Pid tid);
// Whether it has yet to leave the CPU that it got with its latest turn.
bool is_in_its_turn(Pid pid, Pid tid, const Schedule& schedule);

// None if that cannot be read.
model::IdSet allowed_cpus_of(Pid tid);

// The id that a thread has for itself, which differs from ours where it is in a container with ids of its own.
Pid id_in_its_namespace(Pid pid, Pid tid);
// Our id for the thread that `pid` knows as `id`, which differs where it is in a container with ids of its own. `id`
// itself if there is no such thread.
Pid thread_known_as(Pid pid, Pid id);

// The rest of the line that begins with `key`, in files like /proc/meminfo.
std::optional<std::string_view> value_in(std::string_view text, std::string_view key);
std::optional<uint64_t> number_in(std::string_view text, std::string_view key);

using Variables = std::map<std::string, std::string, std::less<>>;
Variables parse_variables(std::string_view text);
// Empty if it is not set.
std::string value_of_variable(const Variables& variables, std::string_view name);
// These two read the process's memory, so they can block.
Variables read_variables(Pid pid);
std::vector<std::string> read_command(Pid pid);

}  // namespace hangdog::probe
