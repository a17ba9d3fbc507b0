#include "sys/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <sstream>

#include "sys/file.hpp"
#include "sys/file_limit.hpp"

namespace hangdog::sys {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void for_each_own_fd(int first_fd, void (*action)(int)) {
  for (const auto& name : list_folder("/proc/self/fd")) {
    if (const int fd = std::stoi(name); fd >= first_fd) action(fd);
  }
}

void become_helper(const Launch& launch) {
  setsid();
  leave_the_folder();
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  int target = 0;
  for (const int fd : {launch.input, launch.output, launch.errors}) dup2(fd < 0 ? nothing : fd, target++);
  for_each_own_fd(3, [](int fd) { fcntl(fd, F_SETFD, FD_CLOEXEC); });
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

// Empty if there is none.
std::string find_program(const std::string& word) {
  if (word.find('/') != std::string::npos) return word;
  std::istringstream folders(variable("PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = (folder.empty() ? "." : folder) + (folder.ends_with('/') ? "" : "/") + word;
    struct stat file {};
    if (stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), X_OK) == 0) return path;
  }
  return "";
}

std::vector<std::string> assignments_for(const Environment& environment) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : environment) assignments.emplace_back(name).append("=").append(value);
  return assignments;
}

// Returns if that fails. execvpe() would give a script without "#!" to /bin/sh, which may be another language.
void exec_as_bash_would(std::vector<std::string> command, Environment environment) {
  const std::string path = environment["_"] = find_program(command[0]);
  const std::vector<std::string> variables = assignments_for(environment);
  execve(path.c_str(), pointers_to(command).data(), pointers_to(variables).data());
  if (errno != ENOEXEC) return;
  command[0] = path;
  command.insert(command.begin(), "bash");
  execvpe("bash", pointers_to(command).data(), pointers_to(variables).data());
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '='))
      environment.emplace(std::string(*entry, equals - *entry), equals + 1);
  }
  return environment;
}

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string own_executable() {
  auto path = read_link("/proc/self/exe");
  if (!path) fail("/proc/self/exe");
  return *path;
}

bool was_started_by_bash() {
  // The path that we were started by, as it was given.
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  return path != nullptr && variable("_") == path;
}

std::string own_tree() {
  const std::string program = own_executable();
  return program.substr(0, program.rfind('/', program.rfind('/') - 1));
}

std::vector<pid_t> own_ancestors() {
  std::vector<pid_t> ancestors;
  for (pid_t pid = getppid(); pid > 1;) {
    ancestors.push_back(pid);
    // The parent follows the name, in parentheses, and the state.
    const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat").value_or(") ? 0");
    pid = std::atoi(stat.c_str() + stat.rfind(')') + 4);
  }
  return ancestors;
}

std::string host_name() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return {name, std::strcspn(name, ".")};
}

Pipe make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

void close_from(int first_fd) {
  for_each_own_fd(first_fd, [](int fd) { close(fd); });
}

void leave_the_folder() {
  if (chdir("/") != 0) _exit(126);
}

std::optional<std::string> read_until(int fd, Instant deadline, size_t most) {
  std::string bytes;
  char block[16384];
  for (;;) {
    pollfd ready{fd, POLLIN, 0};
    const int events = poll(&ready, 1, milliseconds_until(deadline));
    if (events == 0) return std::nullopt;
    if (events < 0) continue;
    const ssize_t count = read(fd, block, sizeof block);
    if (count <= 0) return bytes;
    bytes.append(block, count);
    if (bytes.size() > most) return std::nullopt;
  }
}

Started start(const Launch& launch) {
  const std::vector<std::string> variables = assignments_for(launch.environment.value_or(Environment()));
  const auto arguments = pointers_to(launch.command);
  const auto environment = pointers_to(variables);
  Pipe failure = make_pipe();
  const pid_t pid = fork();
  if (pid < 0) fail("cannot start a process");
  if (pid == 0) {
    if (launch.helper) become_helper(launch);
    if (launch.before_exec) launch.before_exec();
    restore_file_limit();
    if (launch.as_bash_would) exec_as_bash_would(launch.command, launch.environment.value_or(own_environment()));
    const char* program = launch.program.empty() ? arguments[0] : launch.program.c_str();
    execvpe(program, arguments.data(), launch.environment ? environment.data() : environ);
    const int cause = errno;
    write_all(failure.write.get(), std::to_string(cause));
    _exit(cause == ENOENT ? 127 : 126);
  }
  return {pid, std::move(failure.read)};
}

int exec_error(const Started& started, Instant deadline) {
  const auto text = read_until(started.failure.get(), deadline);
  return text && !text->empty() ? std::stoi(*text) : 0;
}

std::optional<Captured> capture(Launch launch, Seconds limit, bool leave_if_late) {
  const Instant deadline = now() + limit;
  Pipe output = make_pipe();
  const Fd errors(memfd_create("errors", MFD_CLOEXEC));
  launch.output = output.write.get();
  launch.errors = errors.get();
  const Started child = start(launch);
  output.write = Fd();
  if (const int cause = exec_error(child, deadline); cause != 0) {
    waitpid(child.pid, nullptr, 0);
    errno = cause;
    fail(launch.command.front());
  }
  auto text = read_until(output.read.get(), deadline, launch.most_output);
  int status = 0;
  while (text && waitpid(child.pid, &status, WNOHANG) == 0) {
    if (now() > deadline) text.reset();
    sleep_for(between_checks_of_a_child);
  }
  if (!text) {
    if (!leave_if_late) kill(-child.pid, SIGKILL);
    return std::nullopt;
  }
  lseek(errors.get(), 0, SEEK_SET);
  return Captured{shell_status(status), std::move(*text),
                  read_all(errors.get(), std::min(launch.most_output, size_t{64} << 20)).value_or("")};
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace hangdog::sys
