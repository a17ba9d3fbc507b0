// What is said of a job or a farm as a whole, whatever the cause.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_jobs() {
  using enum Role;
  static constexpr Words words[] = {
      // No hang.
      {"making-progress", summary, "The job is making progress."},
      {"signs-of-progress", fact,
       "{signs?What hangdog took for progress: {signs}.|No progress was seen, but nothing has stood still for long "
       "enough to be suspected.}"},
      {"sign-of-pattern", phrase, "new values for --progress{value? (the last was {value})}"},
      {"sign-of-operations", phrase, "operations between its ranks"},
      {"sign-of-writing", phrase, "bytes written"},
      {"sign-of-reading", phrase, "bytes read"},
      {"sign-of-network", phrase, "bytes sent or received"},
      {"sign-of-mapping", phrase, "files read or written through a mapping or asynchronous I/O"},
      {"computes-silently", summary,
       "The job computes without output, and nothing waits for it. Many healthy programs work that way."},
      {"ended-by-itself", summary, "The job ended by itself."},
      {"cut-off-while-moving", summary,
       "The job was not stuck, as far as hangdog could see, when {by_time_limit?its time ran out|it was told to end}.",
       "{by_time_limit?Ask for more time, or write checkpoints and continue in a second job.}"},

      // unknown
      {"unexplained", summary, "Nothing moves, and hangdog cannot tell why.", "{@advice-on-help}"},
      {"ranks-out-of-view", summary, "The ranks in view wait, and hangdog cannot see {ranks}.", "{@advice-on-help}"},
      {"end-of-chain", fact, "The chain of waiting ends at {who}: {activity}{where? in {where}}."},
      {"advice-on-help:", phrase,
       "Send report.html to your help desk or to the program's developers. It shows where every process stands."},

      // crash
      {"died-of-signal", summary, "{victim} died of {signal} (signal {number}): {signal@meaning}.",
       "{signal@advice-on}"},
      {"died-for-memory", summary, "{victim} died of {signal} (signal {number}), most likely for lack of memory.",
       "{@advice-on-memory}"},
      {"rank-on-host", phrase, "{rank?Rank {rank}|A rank} on {host}"},
      {"command", phrase, "{program?{program}|The job}"},
      {"some-program", phrase, "A program of the job seems to have"},
      {"first-death", fact, "It was the first that hangdog saw die. The others followed."},
      {"status-of-a-signal", fact,
       "{command} ended with status {status}, which is how shells and launchers report that signal."},
      {"meaning:SIGILL", phrase, "an instruction that this processor lacks"},
      {"meaning:SIGTRAP", phrase, "a failed check in the program"},
      {"meaning:SIGABRT", phrase, "it gave up by itself, usually after printing why"},
      {"meaning:SIGBUS", phrase, "a mapped file or /dev/shm was cut short or full"},
      {"meaning:SIGFPE", phrase, "an arithmetic fault, such as a division by zero"},
      {"meaning:SIGKILL", phrase, "it was killed from outside"},
      {"meaning:SIGSEGV", phrase, "a bad memory access"},
      {"meaning:SIGXFSZ", phrase, "a file grew past its size limit"},
      {"meaning:SIGSYS", phrase, "a forbidden system call"},
      {"advice-on:", phrase,
       "This is most likely a bug in the program, or input that it does not expect. If the same run sometimes works, "
       "`hangdog history` shows whether the failures share a node."},
      {"advice-on:SIGILL", phrase, "Build the program on the kind of node that it runs on, or without -march=native."},
      {"advice-on:SIGBUS", phrase,
       "Check the free space in /dev/shm, and that the program was not rebuilt while it ran."},
      {"advice-on:SIGKILL", phrase, "If nobody killed it, it ran out of memory: ask for more (sbatch --mem)."},
      {"advice-on:SIGXFSZ", phrase, "Raise `ulimit -f`, or write smaller files."},

      // Around any cause.
      {"rest-at-work", fact, "Another part of the job is still at work."},
      {"others-only-wait", fact,
       "{Ranks} {ranks:is|are} only waiting, in MPI{spinning?, which shows as 100% CPU although no work gets done}."},
      {"holds-awaited-mutex", fact, "That thread holds a mutex, for which {waiter} waits{where? in {where}}."},
      {"holds-awaited-file-lock", fact, "It holds a lock on {path}, for which {waiter} waits."},
      {"holds-gil", fact, "{Who} holds Python's global lock (the GIL), so no other Python thread there can run."},
      {"past-max-silence", fact,
       "It has gone without progress for longer than {learned?the {limit} that --max-silence auto learned from "
       "{from_tasks?the finished tasks|earlier runs}|--max-silence {limit$}}."},
      {"no-progress-match", fact, "--progress has had no match, so any reading, writing or message counted."},
      {"value-frozen", fact, "The value that --progress follows has stood at {value} for {since}."},
      {"only-a-side-thread-writes", fact,
       "The job still writes, but only from {writer}{where?, in {where},}{more? and others like it,} which "
       "{more?sleep|sleeps} in between.",
       "{@advice-on-chatter}"},
      {"output-repeats", fact, "For {since}, it has only repeated this in {path}: {lines+ / }", "{@advice-on-chatter}"},
      {"advice-on-chatter:", phrase,
       "To have such a job ended, say what its progress looks like, as in --progress 'step (\\d+)', and add "
       "--max-silence."},
      {"lines-unread", unseen, "hangdog cannot read the lines of this {language} program."},
      {"nodes-out-of-view", unseen, "hangdog cannot see {hosts}."},
      {"error-in-output", first_advice, "",
       "Start with the error in the job's output: the rest may only follow from it."},
      {"no-source-lines", advice, "",
       "To see source lines here, build the program with -g. It runs no slower for that."},
      {"under-a-timer", advice, "",
       "To have a hang ended without waiting for {ancestor}, {option?leave out {option}, or add --max-silence|put "
       "`hangdog run --` inside it, before the command that it starts}."},
      {"difference-suspected", advice, "",
       "What sets these ranks apart may be the reason. Run again with the same {attribute@alike}."},
      {"alike:ranks-per-node", phrase, "number of ranks on every node (--ntasks-per-node)"},
      {"alike:cpu-affinity", phrase, "CPU binding for all ranks"},
      {"alike:env", phrase, "variables for all ranks"},
      {"alike:", phrase, "program and libraries for all ranks"},

      // The tasks of a farm.
      {"stuck-tasks", summary, "{Tasks#task} {hung?hung|{tasks:looks|look} stuck}.{tasks:| In task {example}:}"},
      {"in-workflow", summary,
       "It is a job of {snakemake?Snakemake|make}{rule?, by the rule {rule}}{output?, for {output}}.",
       "{snakemake?Snakemake takes an ended job for a failed one: --retries runs it again, and --keep-going lets the "
       "other "
       "jobs go on|make takes an ended job for a failed one: -k lets the other jobs go on, and the next make runs it "
       "again}."},
      {"task-output", fact,
       "{interval?It wrote {written} over {span}, about every {interval}|It has written {written}}, and nothing for "
       "{silence}.{siblings? {siblings}}"},
      {"finished-tasks", phrase,
       "The {count#task} that finished wrote {median_written} in {median_run} (medians); the longest took "
       "{longest_run}."},
      {"is-it-the-code", fact,
       "The code? {at_fault?{proven?Yes|Most likely}|No}: it is {activity}{where? in {where}}, at {cpu} of a CPU."},
      {"is-it-storage", fact, "Slow storage? {at_fault?Yes: it is|No: it is not} waiting for a file."},
      {"is-it-crowding", fact,
       "Oversubscription? {at_fault?Yes|{slowed?Some, but that only slows it|No}}: it waits for a CPU {kept_waiting} "
       "of the time; {runnable} threads want {cpus#CPU}."},
      {"is-it-memory", fact,
       "Memory? {at_fault?Yes|No}: it uses {resident}, the node has {free?{free}|an unknown amount} free, and "
       "{major_faults.0} pages a second come from disk."},
  };
  return words;
}

}  // namespace hangdog::report
