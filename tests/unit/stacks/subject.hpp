// A real program to look at.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "probe/stacks.hpp"
#include "sys/process.hpp"

namespace hangdog::stacks_test {

std::string program(const std::string& name);
std::string source(const std::string& name);
// The number of the line that ends in `mark`.
int line_marked(const std::string& source_name, const std::string& mark);
bool eventually(const std::function<bool()>& condition);
sys::Instant in_seconds(double seconds);

class Subject {
 public:
  // Returns once the program has printed a line.
  explicit Subject(std::vector<std::string> command, std::function<void()> before_exec = {});
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject();

  model::Pid pid() const { return pid_; }
  std::vector<model::Pid> tids() const;
  char state() const;
  bool is_alive() const { return state() != 'Z'; }
  uint64_t status(std::string_view key) const;
  void await_blocked() const;
  void await_work() const;

  probe::ProcessStacks look(probe::StackReader& reader, int samples = 1, double seconds = 20) const;
  probe::ProcessStacks look(int samples = 1) const;
  // With names, and with the Python frames woven in.
  model::Stack named(const model::Stack& stack) const;
  model::Stack main_stack() const;

 private:
  model::Pid pid_ = 0;
  sys::Fd output_;
};

std::vector<std::string> functions(const model::Stack& stack);
// Those in this source file.
model::Stack frames_in(const model::Stack& stack, const std::string& source_name);

}  // namespace hangdog::stacks_test
