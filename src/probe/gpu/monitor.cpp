#include "probe/gpu/monitor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "model/wire.hpp"
#include "probe/gpu/devices.hpp"
#include "sys/process.hpp"

namespace hangdog::probe {
namespace {

// Until the driver is opened, there is only the next request to wait for.
constexpr sys::Seconds nothing_to_tend{3600};
// A GPU's users are noted this often at least, since one that is lost no longer names them.
constexpr sys::Seconds longest_gap_between_tendings{15};

// Each message is one packet. The child answers any packet with a reading, and says this where there is no driver.
constexpr std::string_view no_gpu_driver = "none";
constexpr int monitor_line = 3;

void send_packet(int fd, std::string_view bytes) { send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT); }

std::string start_failure(nvml::Result result) {
  if (result == nvml::Result::success) return "";
  if (result == nvml::Result::version_mismatch) return "does not match its library";
  return fmt::format("fails to start (NVML error {})", static_cast<int>(result));
}

void answer_for_gpus() {
  const auto library = nvml::load();
  const nvml::Result started = library ? library->init() : nvml::Result::driver_not_loaded;
  // Nodes without a GPU often have the library, and a job that was given none may be refused the driver.
  if (started == nvml::Result::driver_not_loaded || started == nvml::Result::no_permission)
    return send_packet(monitor_line, no_gpu_driver);
  std::optional<GpuDevices> devices;
  if (started == nvml::Result::success) devices.emplace(*library);

  model::Seconds gap{0.25};  // short at first, while the job's processes take their devices
  for (sys::Instant due = sys::now();;) {
    pollfd line{monitor_line, POLLIN, 0};
    if (poll(&line, 1, sys::milliseconds_until(devices ? due : sys::now() + nothing_to_tend)) > 0) {
      if (char question = 0; recv(monitor_line, &question, 1, 0) <= 0) return;
      model::wire::Writer writer;
      writer.put(devices ? devices->read() : model::Hardware{.gpu_driver_fault = start_failure(started)});
      send_packet(monitor_line, writer.bytes);
    } else if (devices) {
      devices->collect_events();
      devices->note_users();
      gap = std::min(gap * 1.2, longest_gap_between_tendings);
      due = sys::now() + gap;
    }
  }
}

[[noreturn]] void become_gpu_monitor(int line) {
  dup2(line, monitor_line);
  sys::close_from(monitor_line + 1);
  const int nothing = open("/dev/null", O_RDWR);
  for (int fd = 0; fd < monitor_line; ++fd) dup2(nothing, fd);
  try {
    // It must end with the agent even while it is stuck in the driver.
    std::thread([] {
      for (pollfd hangup{monitor_line, 0, 0}; poll(&hangup, 1, -1) <= 0;) continue;
      _exit(0);
    }).detach();
    answer_for_gpus();
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

GpuMonitor::GpuMonitor() {
  int ends[2];
  no_driver_ = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0;
  if (no_driver_) return;
  line_ = sys::Fd(ends[0]);
  const sys::Fd theirs(ends[1]);
  child_ = fork();
  if (child_ == 0) become_gpu_monitor(theirs.get());
  no_driver_ = child_ < 0;
}

GpuMonitor::~GpuMonitor() {
  if (child_ > 0) kill(child_, SIGKILL);
  reap();
}

void GpuMonitor::reap() {
  if (child_ > 0 && waitpid(child_, nullptr, WNOHANG) != 0) child_ = 0;
}

GpuMonitor::Status GpuMonitor::await_answer(model::Seconds limit) {
  pollfd line{line_.get(), POLLIN, 0};
  if (poll(&line, 1, sys::milliseconds_until(sys::now() + limit)) <= 0) return Status::late;
  std::string packet(size_t{256} << 10, '\0');
  ssize_t length = recv(line_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  // A child that ends with our question unread resets the line, and its last words come after that.
  if (length < 0 && errno == ECONNRESET) length = recv(line_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (length <= 0) return Status::ended;
  packet.resize(length);
  no_driver_ = packet == no_gpu_driver;
  if (no_driver_) return Status::answered;
  try {
    model::Hardware reading;
    model::wire::Reader(packet).get(reading);
    latest_ = std::move(reading);
    return Status::answered;
  } catch (const model::wire::Malformed&) {
    return Status::ended;
  }
}

model::Hardware GpuMonitor::read(model::Seconds limit) {
  if (no_driver_) return {};
  Status status = owes_an_answer_ ? await_answer({}) : Status::answered;
  if (status == Status::answered && !no_driver_) {
    send_packet(line_.get(), "?");
    status = await_answer(limit);
  }
  owes_an_answer_ = status == Status::late;
  reap();
  if (status == Status::answered) return latest_;
  // Old figures would pass for new ones.
  if (status == Status::ended) return {.unseen = {"The GPU driver crashed the process that asked it."}};
  return {.unseen = {"The GPU driver did not answer in time."}, .gpu_driver_fault = "does not answer"};
}

}  // namespace hangdog::probe
