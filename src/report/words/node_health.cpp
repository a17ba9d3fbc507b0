// What `check` finds on a node.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_node_health() {
  using enum Role;
  static constexpr Words words[] = {
      {"stopped-answering", fact, "It stopped answering during the check."},
      {"refuses-launches", fact, "It does not answer: nothing can be started there."},
      {"unread", fact, "{reason}"},
      {"ptrace-restricted", fact,
       "ptrace is restricted (Yama scope {scope}), so {scope:on a job that `run` did not start, `why`|hangdog} cannot "
       "take the stacks of sleeping threads."},

      {"folder-slower", fact,
       "{path} takes {seconds.1} s to answer, and {usual_ms.0} ms on the others.{mount? It is on the mount {mount}.}"},
      {"folder-slow", fact, "{path} is slow to answer."},
      {"folder-fails", fact, "{path} {trouble}.{mount? It is on the mount {mount}.}"},
      {"folder-fails-everywhere", fact,
       "{path} {full?has no room|{trouble}}{nodes:| on any node, so the fault lies with the file system}.{mount? It is "
       "on the mount {mount}.}"},
      {"no-answer", phrase, "does not answer"},
      {"unusable", phrase, "cannot be used ({error})"},
      {"full", phrase, "is full"},

      {"fewer-gpus", fact, "{count#GPU} in view, and {usual} on the others."},
      {"gpu-has-failed", fact, "{gpu} {failure}."},
      {"gpu-has-had-errors", fact, "{gpu} has had {errors}."},

      {"port-missing", fact, "It lacks the network port {port}, which the others have."},
      {"port-down", fact, "The network port {port} is {state}, and up on the others."},
      {"used-port-down", fact, "The network port {port} is {state}, although it is set up or has been in use."},
      {"port-slower", fact, "The network port {port} runs at {gigabits} Gb/s, and at {usual} on the others."},
      {"port-went-down", fact, "The network port {port} went down during the check."},
      {"port-errors", fact, "The network port {port} has errors: {errors} during the check."},
      {"counter-full", fact, "The counter {counter} of {port} is full from earlier errors."},

      {"memory-scarce", fact, "Only {free} of its {total} of memory is free."},
      {"shm-scarce", fact, "/dev/shm, which MPI needs, has only {free} of {total} free."},
      {"strays", fact, "Left-over processes of yours take {cpus.1} CPUs and {resident}: {processes}."},
      {"stray", phrase, "{program} (pid {pid}{job?, of job {job}})"},
      {"more", phrase, "{count} more"},
      {"short-of-cpu", fact, "It is short of CPU: a busy thread got {share} of one, and {usual} on the others."},
      {"crowded", fact, "It is crowded: a busy thread got less than a quarter of a CPU."},
      {"slow-processor", fact, "Its processor runs at {speed} of the others' speed."},
      {"slow-memory", fact, "Its memory runs at {speed} of the others' speed."},
  };
  return words;
}

}  // namespace hangdog::report
