#include "subject.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "model/python_merge.hpp"
#include "model/text.hpp"
#include "probe/stack/thread_files.hpp"
#include "symbols/resolver.hpp"
#include "sys/file.hpp"

namespace hangdog::stacks_test {

std::string program(const std::string& name) { return STACKS_PROGRAMS "/" + name; }
std::string source(const std::string& name) { return HANGDOG_SOURCE_DIR "/tests/unit/stacks/programs/" + name; }
sys::Instant in_seconds(double seconds) { return sys::now() + sys::Seconds(seconds); }

int line_marked(const std::string& source_name, const std::string& mark) {
  const auto text = sys::read_file(source(source_name)).value();
  return 1 + std::count(text.begin(), text.begin() + text.find(mark + '\n'), '\n');
}

bool eventually(const std::function<bool()>& condition) {
  for (const auto deadline = in_seconds(30); sys::now() < deadline; sys::sleep_for(sys::Seconds(0.002))) {
    if (condition()) return true;
  }
  return false;
}

Subject::Subject(std::vector<std::string> command, std::function<void()> before_exec) {
  sys::Pipe pipe = sys::make_pipe();
  pid_ = sys::start({.command = std::move(command), .output = pipe.write.get(), .before_exec = std::move(before_exec)})
             .pid;
  pipe.write = sys::Fd();
  output_ = std::move(pipe.read);
  pollfd output{output_.get(), POLLIN, 0};
  for (char letter = 0; letter != '\n';) {
    if (poll(&output, 1, 30'000) != 1 || read(output.fd, &letter, 1) != 1) break;
  }
}

Subject::~Subject() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::vector<model::Pid> Subject::tids() const {
  std::vector<model::Pid> tids;
  for (const auto& name : sys::list_folder("/proc/" + std::to_string(pid_) + "/task")) tids.push_back(std::stoi(name));
  return tids;
}

char Subject::state() const {
  const auto stat = probe::stack::thread_file(pid_, pid_, "stat");
  return stat.at(stat.rfind(')') + 2);
}

uint64_t Subject::status(std::string_view key) const {
  return probe::stack::number_after(probe::stack::thread_file(pid_, pid_, "status"), key);
}

void Subject::await_blocked() const {
  uint64_t last = 0;
  int unchanged = 0;
  ASSERT_TRUE(eventually([this, &last, &unchanged] {
    uint64_t sleeps = 0;
    for (const model::Pid tid : tids()) {
      if (!probe::read_syscall(pid_, tid)) return false;
      sleeps += probe::stack::number_after(probe::stack::thread_file(pid_, tid, "status"), "voluntary_ctxt_switches");
    }
    unchanged = sleeps == std::exchange(last, sleeps) ? unchanged + 1 : 0;
    return unchanged == 3;
  }));
}

void Subject::await_work() const {
  const auto ticks = [this] { return probe::stack::stat_field(probe::stack::thread_file(pid_, pid_, "stat"), 14); };
  const uint64_t before = ticks();
  ASSERT_TRUE(eventually([&] { return ticks() > before + 1; }));
}

probe::ProcessStacks Subject::look(probe::StackReader& reader, int samples, double seconds) const {
  const auto threads = tids();
  return reader.read(pid_, probe::read_memory_map(threads.back()), {threads, samples, in_seconds(seconds)});
}

probe::ProcessStacks Subject::look(int samples) const {
  probe::StackReader reader;
  return look(reader, samples);
}

model::Stack Subject::named(const model::Stack& stack) const {
  static symbols::Resolver resolver;
  model::Stack result{.python = stack.python, .complete = stack.complete};
  for (model::Frame frame : stack.frames) {
    auto places = resolver.resolve(frame.module, pid_, {frame.offset}).front();
    if (places.empty()) places.emplace_back();
    for (const auto& place : places) {
      frame.place = place;
      result.frames.push_back(frame);
    }
  }
  return model::merge_python(result);
}

model::Stack Subject::main_stack() const { return named(look().threads.at(0).samples.at(0)); }

std::vector<std::string> functions(const model::Stack& stack) {
  std::vector<std::string> names;
  for (const auto& frame : stack.frames) names.push_back(frame.place.function);
  return names;
}

model::Stack frames_in(const model::Stack& stack, const std::string& source_name) {
  model::Stack kept = stack;
  std::erase_if(kept.frames, [&](const auto& frame) { return model::base_name(frame.place.file) != source_name; });
  return kept;
}

}  // namespace hangdog::stacks_test
