// Starting other programs.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sys/deadline.hpp"
#include "sys/fd.hpp"

namespace hangdog::sys {

using Environment = std::map<std::string, std::string>;

Environment own_environment();
// Nothing if it is unset or empty.
std::optional<std::string> variable(const char* name);
std::string own_executable();
// Whether bash has started us itself, or a shell like it. It leaves a command's path in $_.
bool was_started_by_bash();
// The folder that holds its bin/.
std::string own_tree();
// From our parent upward, without init.
std::vector<pid_t> own_ancestors();
// Up to the first dot, as schedulers name nodes.
std::string host_name();

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();
void close_from(int first_fd);
// In a child of our own, which would otherwise keep the job's folder from being unmounted.
void leave_the_folder();
// All that arrives up to the end of the stream; nothing if that has not come by the deadline, or within `most` bytes.
std::optional<std::string> read_until(int fd, Instant deadline, size_t most = SIZE_MAX);

struct Launch {
  std::vector<std::string> command;
  std::optional<Environment> environment;  // ours, if not given
  // A helper gets a session of its own, the root as its folder, and only the descriptors below (-1 is /dev/null).
  // Anything else inherits all three.
  bool helper = true;
  int input = -1;
  int output = -1;
  int errors = -1;
  std::function<void()> before_exec;  // runs in the child
  size_t most_output = SIZE_MAX;      // capture() takes more for being late
  std::string program;                // if that is not the command's first word
  bool as_bash_would = false;         // with its path in $_, and under bash if it is a script without "#!"
};

struct Started {
  pid_t pid = 0;
  Fd failure;  // gives the errno of a failed exec, or ends empty
};

// Does not wait for the exec, which can block on a dead mount.
Started start(const Launch& launch);
// The errno of its failed exec; 0 if it succeeded or is not over by the deadline.
int exec_error(const Started& started, Instant deadline);

struct Captured {
  int status = 0;  // as a shell gives it
  std::string output;
  std::string errors;
};

// Runs a helper to its end; nothing if it was late, and is then killed or left to run. Throws std::system_error if it
// cannot be run.
std::optional<Captured> capture(Launch launch, Seconds limit, bool leave_if_late = false);

// A wait() status as a shell gives it.
int shell_status(int wait_status);

}  // namespace hangdog::sys
