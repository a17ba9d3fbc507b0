// What a thread does, and what could end its wait.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_waits() {
  using enum Role;
  static constexpr Words words[] = {
      // For the table of groups.
      {"computes", phrase, "computing"},
      {"spins", phrase, "spinning"},
      {"in-mpi-call", phrase, "{call}"},
      {"in-call", phrase, "{call}"},
      {"compiles", phrase, "compiling"},
      {"waits-for-batch", phrase, "waiting for a batch"},
      {"waits-to-be-collected", phrase, "waiting to be collected"},
      {"is-exiting", phrase, "exiting"},
      {"idles-in-scheduler", phrase, "idle in Charm++'s scheduler"},
      {"polls-mpi", phrase, "polling {call?{call}|MPI}"},
      {"waits-for-gpu", phrase, "waiting for a GPU"},
      {"waits-for-team", phrase, "waiting for its threads"},
      {"waits-for-lock", phrase, "waiting for a lock"},
      {"waits-for-notification", phrase, "waiting on a queue or condition"},
      {"waits-for-a-while", phrase, "waiting, with a time-out"},
      {"waits-for-thread", phrase, "waiting for a thread"},
      {"waits-for-child", phrase, "waiting for a child"},
      {"waits-for-signal", phrase, "waiting for a signal"},
      {"waits-for-memory", phrase, "waiting for memory"},
      {"waits", phrase, "waiting"},
      {"sleeps", phrase, "sleeping"},
      {"blocked-in-call", phrase, "blocked in {call}"},
      {"is-frozen", phrase, "frozen"},
      {"is-stopped", phrase, "stopped"},
      {"is-debugged", phrase, "held by a debugger"},
      {"launches", phrase, "launching"},
      {"has-ended", phrase, "ended"},
      {"is-unseen", phrase, "out of sight"},

      {"launcher-held-up", summary,
       "{Who} is held up {path?in {call} on {path}|writing the job's output{readers?, which goes to {readers}}}, and "
       "the job waits for that.",
       "{path?Wait a little. If that file does not answer to `ls` either, tell the administrators|Let the reader go "
       "on: a pager waits for a key, and a terminal that Ctrl-S has paused waits for Ctrl-Q. Or send the output to a "
       "file}."},

      // What a veto is about.
      {"named", phrase, "{name}"},
      {"nodes", phrase, "{hosts}"},

      {"started-by", phrase, "what {who} has started"},
      {"its-launch", phrase, "its launch"},
      {"loop-under-an-option", phrase, "its main loop, since with {name} it may start or end a task at any time"},
      {"its-pipe", phrase, "its pipe"},
      {"its-shared-memory", phrase, "its shared memory"},
      {"other-holders", phrase, "whoever else holds {of}"},
      {"another-part", phrase, "another part of the job"},
      {"another-world", phrase, "another MPI program"},
      {"async-io", phrase, "io_uring or asynchronous I/O"},
      {"some-device", phrase, "a device"},
      {"file-system", phrase, "the file system"},
      {"any-opener", phrase, "any process that opens {path}"},
      {"any-client", phrase, "any process that connects to {address}"},
      {"holder-of-lock", phrase, "the holder of the lock on {path}"},
      {"terminal", phrase, "the terminal"},
      {"launcher-streams", phrase, "its launcher's input or output"},
      {"its-reader", phrase, "whoever reads its output"},
      {"its-input", phrase, "more input"},
      {"its-launcher", phrase, "its launcher"},
      {"its-alarm", phrase, "whether it has set an alarm, which takes the recorder"},
      {"its-poller", phrase, "of a generalized request"},
      {"its-callbacks", phrase, "which callbacks Charm++ holds"},
      {"gpu-use", phrase, "whether its GPU is busy"},
      {"alarm", phrase, "an alarm"},
      {"cpu-time-limit", phrase, "a limit on its CPU time"},
      {"its-failure-detector", phrase, "a failure detector in its MPI library"},

      // The vetoes, by reason.
      {"veto:unread", phrase,
       "{what?for {who?{who}|it}, hangdog could not read {what}|hangdog could not read all that it needs of "
       "{who?{who}|it}}"},
      {"veto:out-of-view", phrase, "hangdog cannot see {what?{what}|{who?{who}|any of its processes}}"},
      {"veto:tasks-run", phrase,
       "{who?{who} may yet go on, and end it as a helper that is done with|the job's tasks still run}"},
      {"veto:suspended", phrase, "all of it is stopped, as when a scheduler suspends a job"},
      {"veto:waits-its-turn", phrase, "it may be waiting for another task"},
      {"veto:unknown-wait", phrase, "hangdog cannot tell what could end the wait of {who?{who}|it}{what? in {what}}"},
      {"veto:callback", phrase, "{who} has the callback {what} waiting, which may set it going"},
      {"veto:working", phrase, "{who} runs, and may be doing real work"},
      {"veto:unrecorded", phrase, "{who} runs inside {what}, and no record shows that this is one call that waits"},
      {"veto:polling", phrase, "{who} polls in a loop of its own, which may give up or find other work"},
      {"veto:woke", phrase, "{who} woke while hangdog looked"},
      {"veto:time-out", phrase, "the wait of {who} has a time-out{within?, which runs out within {within}}"},
      {"veto:timer", phrase, "{who} {what?may have set {what}|wakes on a timer{within? within {within}}}"},
      {"veto:ancestor-timer", phrase,
       "{who} has {what?a time-out ({what})|a timer}, and may have a plan for what it has started"},
      {"veto:background-loop", phrase, "{who} keeps waking in the background, and may have a plan for a hang"},
      {"beside-a-loop", advice, "",
       "To have a hang ended in spite of that loop, put `hangdog run --` on the line that starts the program"
       "{its_output_counts?. The script may be waiting for the loop, so --max-silence counts what that writes as "
       "progress|, or give --max-silence a time}."},
      {"veto:stopped", phrase, "whoever has paused or traces {who} may let it go on"},
      {"veto:signal", phrase,
       "{what?{who} has a handler for {what}, and may be waiting for that|a signal may end the wait of {who}}"},
      {"veto:outside", phrase, "{what} could end the wait of {who}"},
      {"veto:gpu-busy", phrase, "{what?{what}|a GPU} may still be at work for {who}"},
      {"veto:too-soon", phrase, "hangdog sees nothing that could wake it, but watches for {within} more to be sure"},
  };
  return words;
}

}  // namespace hangdog::report
