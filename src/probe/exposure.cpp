#include "probe/exposure.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/notes.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

// `name` is that of a mapping or of an open descriptor.
void note_resource(std::string_view name, model::Exposure& exposure) {
  exposure.async_io |= model::starts_with_any(name, {"anon_inode:[io_uring]", "/[aio]"});
  exposure.holds_device |= model::starts_with_any(name, {"/dev/", "anon_inode:kvm", "anon_inode:[vfio"}) &&
                           !model::starts_with_any(name, {"/dev/null", "/dev/zero", "/dev/shm/", "/dev/pts/",
                                                          "/dev/tty", "/dev/random", "/dev/urandom"});
  if (model::starts_with_any(name, {"/dev/nvidia", "/dev/kfd", "/dev/dri/render"}))
    exposure.gpu = model::GpuUse::device;
}

std::optional<std::string> cpu_limit_of(Pid pid) {
  const auto limits = sys::read_file(proc_path(pid, "limits"));
  if (!limits) return std::nullopt;
  return std::string(value_in(*limits, "Max cpu time").value_or(""));
}

// Newer releases of srun keep one for their event loop. Unlike an alarm, it cannot have come from before an exec.
// A kernel that lists no timers still shows the handler, or the thread, that one needs.
bool has_a_posix_timer(const model::Process& process) {
  const model::Launcher* launcher = process.identity.launcher ? model::launcher_named(process.program) : nullptr;
  if (launcher != nullptr && launcher->ticks) return false;
  return !sys::read_file(proc_path(process.pid, "timers")).value_or("").empty();
}

bool has_bytes_to_send(std::string_view descriptor, Descriptors& descriptors) {
  const auto inode = socket_inode(descriptor);
  return inode && descriptors.sockets().contains(*inode) && descriptors.sockets().at(*inode).has_bytes_to_send;
}

// A rank can have thousands of sockets, all of them MPI's. Only the first descriptors are read.
bool signals_its_input(Pid pid, int fd, std::string_view name) {
  constexpr int most_descriptors = 64;
  return fd < most_descriptors && !name.starts_with("anon_inode:") &&
         (open_flags_in(fdinfo_of(pid, fd)) & O_ASYNC) != 0;
}

}  // namespace

void read_exposure(model::Process& process, const MemoryMap& map, Descriptors& descriptors) {
  const std::string status = sys::read_file(proc_path(process.pid, "status")).value_or("");
  process.traced = number_in(status, "TracerPid:") > 0;
  const auto caught = model::to_number<model::SignalMask>(value_in(status, "SigCgt:").value_or(""), 16);
  const auto cpu_limit = cpu_limit_of(process.pid);
  if (!caught || !cpu_limit || map.empty()) return;

  model::Exposure exposure{model::unusual_signals(*caught), cpu_limit != cpu_limit_of(getpid())};
  // The line has the soft limit first, as "unlimited" or in seconds.
  const auto seconds = model::to_number<double>(cpu_limit->substr(0, cpu_limit->find(' ')));
  if (seconds && !exposure.cpu_limit) exposure.inherited_cpu_limit = model::Seconds(*seconds);
  for (const Mapping& mapping : map) {
    if (mapping.executable) exposure.signals &= ~model::signals_of_runtime(mapping.path);
    if (mapping.executable && model::library_of(mapping.path) == model::Library::gpu)
      exposure.gpu = std::max(exposure.gpu, model::GpuUse::library);
    note_resource(mapping.path, exposure);
  }
  bool has_a_socket_timer = false;
  for (const auto& [fd, name] : open_descriptors(process.pid)) {
    note_resource(name, exposure);
    exposure.async_io |= signals_its_input(process.pid, fd, name);
    has_a_socket_timer |= has_bytes_to_send(name, descriptors) && has_a_user_time_out(process.pid, fd);
  }
  // A shell with a trap on EXIT catches every signal that would end it, and sets no alarm while it waits for a child.
  // sort catches them only to remove its temporary files.
  const bool only_tidies_up = process.program == "sort";
  if (only_tidies_up) exposure.signals = 0;
  exposure.usual_signals = *caught & ~exposure.signals;
  // A launcher catches it to pass it on.
  const bool catches_alarm = (*caught & model::signal_bit(SIGALRM)) != 0 && !model::runs_a_shell(*process.command) &&
                             !only_tidies_up && !process.identity.launcher;
  const auto alarm_is_set = has_set_an_alarm(process.pid, map);
  exposure.alarm_unread = !alarm_is_set.has_value();
  process.has_alarm = catches_alarm || alarm_is_set.value_or(false) || has_a_posix_timer(process) || has_a_socket_timer;
  process.exposure = exposure;
}

}  // namespace hangdog::probe
