// The causes that lie in a process of the job.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_processes() {
  using enum Role;
  static constexpr Words words[] = {
      // endless-loop
      {"proven-loop", summary, "{Who} {who:is|are} in a loop{where? in {where}} that can never end.",
       "{@advice-on-loops}"},
      {"loop-repeats-exactly", fact,
       "Each pass leaves it in exactly the state of the one before, and nothing from outside enters it."},
      {"spinning", summary, "{Who} {who:spins|spin}{where? in {where}}, with next to no data changing.",
       "{@advice-on-loops}"},
      {"only-repeats-itself", summary, "{Who} {who:prints|print} the same lines over and over{where?, in {where}}.",
       "If each round does new work, there is nothing to do. If not, the lines tell what it keeps trying."},
      {"memory-stands-still", fact,
       "In {window}, {changed} of {sampled,} sampled blocks of its memory changed. That fits an endless loop, but also "
       "a long calculation on a few numbers."},
      {"nan-in-loop", fact, "It computes with NaN (not a number), which never passes a test for convergence."},
      {"advice-on-loops:", phrase,
       "Look at that loop's test for ending: round-off or NaN can keep it from ever being met. Give it a largest "
       "number of iterations{compiled?, and try a build without -Ofast or -ffast-math}."},

      // slow
      {"computes-without-progress", summary,
       "{Who} {who:is|are} {compiles?compiling|computing}{where? in {where}}, with no sign of progress for {silence}.",
       "{compiles?Compiling can take many minutes, above all where a Python loop is unrolled. Most likely there is "
       "nothing to do.|If this step is meant to take that long, there is nothing to do. If not, look at that line: an "
       "iteration may be failing to converge.}"},
      {"data-changes", fact,
       "Its data is changing ({changed,} of {sampled,} sampled blocks), so this may well be real work."},
      {"nan-in-results", fact, "It computes with NaN (not a number), so its results may be worthless."},

      // starved
      {"starved", summary, "{Who} {who:is|are} ready to work, but {who:gets|get} only {cpu} of a CPU."},
      {"cpu-throttled", fact, "Its control group has a CPU limit, and is being held to it.",
       "Ask for more CPUs, or start fewer processes and threads."},
      {"cpu-confined", fact, "It may run only on {allowed#CPU} of the node's {cpus}, and has to share.",
       "Several processes are probably pinned to the same CPUs. Try --cpu-bind=none with srun or --bind-to none with "
       "mpirun, and check --cpus-per-task."},
      {"node-crowded", fact, "{runnable} threads want the {cpus#CPU} of {host}.",
       "Start no more ranks times threads than you have CPUs (check OMP_NUM_THREADS), and look for stray processes on "
       "the node."},

      // stopped
      {"held-by-debugger", summary, "{Who} {who:is|are} held by a debugger.",
       "Let it go on in the debugger, or quit the debugger."},
      {"frozen", summary, "{Who} {who:is|are} frozen through a control group.",
       "Schedulers and administrators freeze processes. Ask the administrators why this one was."},
      {"stopped-by-signal", summary, "{Who} {who:is|are} stopped by a signal.",
       "Someone or something sent SIGSTOP, or it tried to use the terminal from the background."},
      {"can-be-continued", advice, "", "`kill -CONT {pid}` on {host} lets it go on."},

      // lock
      {"mutex-cycle", summary,
       "{threads:A thread of {who} waits for a mutex that it holds itself|{threads} threads of {who} each hold a mutex "
       "that the next one waits for}.",
       "This is a bug in the program: {threads:a thread must not take a lock that it already has|threads must take "
       "their "
       "locks in one order, and each only once}. Send report.html to its developers.{threads:| It may depend on "
       "timing, so "
       "another run may get through.}"},
      {"fortran-io-twice", summary,
       "That is Fortran's lock on a unit: a read, write or print{where? in {where}} began while another on that unit "
       "was under way.",
       "A function that does I/O was called inside an I/O statement. Put its result in a variable first, and print "
       "that."},
      {"in-openmp-critical", summary, "The wait is for an OpenMP critical section{where?, in {where}}.",
       "A critical section must not be entered from inside another of the same name, and all unnamed ones count as "
       "one."},
      {"in-openmp-lock", summary, "The wait is for an OpenMP lock{where?, in {where}}.",
       "Each omp_set_lock needs its omp_unset_lock on every path. To set one twice, use omp_set_nest_lock."},
      {"in-openmp-mutex", summary, "The wait is for an OpenMP critical section or lock{where?, in {where}}.",
       "A critical section must not be entered from inside another of the same name, and all unnamed ones count as "
       "one. "
       "Each omp_set_lock needs its omp_unset_lock on every path."},
      {"in-read-write-lock", summary,
       "The wait is for a read-write lock, such as std::shared_mutex{where?, in {where}}.",
       "A thread that holds it for reading must let go before it takes it for writing."},
      {"in-std-future", summary, "The wait is for a std::future{where?, in {where}}.",
       "Its promise must be given a value or an exception on every path."},
      {"in-java-monitor", summary,
       "{threads:A thread|{threads} threads} of {who} {threads:waits|wait} to enter a synchronized block or method, "
       "and no thread is at work.",
       "Threads must take their locks in one order. This shows who holds which, with lines:\n  jstack {pid}"},
      {"in-python-lock", summary, "The wait is for a Python lock{where?, in {where}}.",
       "Take each lock in a `with` block, so that an exception releases it, and take several always in one order. "
       "threading.RLock may be taken twice by one thread."},
      {"in-std-mutex", advice, "",
       "In C++, std::scoped_lock takes several mutexes with no deadlock, and std::recursive_mutex may be taken twice."},
      {"waits-in-cycle", fact, "Thread {thread} waits{where? in {where}} for the mutex that thread {holder} holds."},
      {"mutex-holder-gone", summary,
       "{Who} {who:waits|wait} for a mutex whose holder, thread {holder}, is no longer there.",
       "A thread ended without unlocking it, perhaps on an error path. Send report.html to the program's developers."},
      {"orphaned-by-fork", summary,
       "{Who} {who:was|were} made by fork{openmp? after OpenMP had started}, and {who:waits|wait} for threads that a "
       "fork does not copy.",
       "Fork before any threads start, or start a fresh program instead. In Python, use "
       "multiprocessing.set_start_method(\"spawn\").\n{openmp?OMP_NUM_THREADS=1 avoids it too.}"},
      {"waits-for-unread-lock", summary,
       "{Who} {who:waits|wait} for a lock, a condition or another thread. hangdog could not read which, nor whether "
       "the wait has a time-out.",
       "Start the job under `hangdog run`, which sees the lock, its holder and the line."},
      {"awaits-unread", summary,
       "{Who} {who:waits|wait} in {call}. hangdog could not read for what, nor whether the wait has a time-out.",
       "Start the job under `hangdog run`, which sees what is awaited, and the line."},
      {"nobody-left-to-wake", summary,
       "{Who} {who:waits|wait} for a lock, condition or queue, and {beside_a_writer?only a thread that writes now and "
       "then is left|{alarm?only a timer or an alarm is left|no thread is left at work}} to release it.",
       "{alarm?If that is what the timer is for, there is nothing to do.}\n"
       "{named?|A wake-up was missed, a worker has died, or the threads wait for one another. Look for an earlier "
       "error "
       "in the output, and send report.html to the program's developers.}"},
      {"waits-beside-a-sleeper", summary,
       "A thread of {who} sleeps{sleeper_where? in {sleeper_where}, and wakes now and then| until its timer runs out}. "
       "Another waits{where? in {where}}"
       "{awaits_it? for it to finish|, perhaps for that one}.",
       "If the sleeping thread is on its way, there is nothing to do. If not, look at what it keeps waiting "
       "for{awaits_it?|, and for an earlier error in the output}."},
      {"thread-waits", fact,
       "{Who} waits{where? in {where}}{mutex_holder?, for a mutex that thread {mutex_holder} holds}."},
      {"waits-for-file-lock", summary, "{Who} {who:waits|wait} for a lock on {path}{holder?, which {holder} holds}."},
      {"lock-holder", phrase, "{program?{program}|another task} (pid {pid})"},
      {"holder-in-job", fact, "The holder is part of this job, and is itself waiting.",
       "The job waits for its own lock. Release it before the other process needs it, or take locks in one order."},
      {"holder-outside", advice, "",
       "The job goes on when {holder} lets go. If that is left over from an earlier run, end it."},
      {"holder-unseen", advice, "",
       "The holder is not in sight on this node. Look for another job of yours that uses the same file."},
      {"waits-for-lock-file", summary,
       "{Who} {who:sleeps, and seems|sleep, and seem} to be waiting for the lock file {path} to go away.",
       "A run that is killed leaves its lock file behind. If no other run is using it, remove it with rm, or rmdir if "
       "it is a folder: {path$}"},
      {"lock-file-age", fact, "That file is {age} old{older_than_job?, which is older than this job}."},

      {"lock-file-owner", fact,
       "It names as its owner process {pid}{host? on {host}}{dead?, which is dead}{elsewhere?, which is no node of "
       "this job. If that run is dead, nothing will remove the file}."},

      // pipe
      {"pipe", phrase,
       "{path?the named pipe {path}|{standard_output?its standard output, }{standard_error?its standard error, }a "
       "pipe}"},
      {"pipe-unopened", summary, "{Who} waits for someone to open the other end of {pipe}.",
       "Check that the program for the other end was started, and has not failed."},
      {"pipe-full", summary, "{Who} cannot write to {pipe} that is full, because nobody reads it.",
       "Send that output to a file, or read it while the program runs. In Python, use communicate() and not wait()."},
      {"pipe-empty", summary, "{Who} waits to read from {pipe} that nobody writes to.",
       "The writer must send its data or close its end, and every other process must close its copy of that end."},
      {"holds-both-ends", fact, "It holds the other end itself, so the pipe can never close."},
      {"other-end-in-job", fact, "The other end is held by {who}, which is {activity}{where? in {where}}."},
      {"other-end-outside", fact, "The other end is held by {programs}, outside the job."},

      // leftover
      {"only-a-server-is-left", summary,
       "The script has nothing left to wait for but {who}, which it started in the background, and which only "
       "{who:waits|wait} for connections.",
       "A bare `wait` waits for every background command. Name the ones that you mean, as in `wait $pid1 $pid2`, and "
       "then kill the server. If serving is what this job is for, there is nothing to do."},
      {"children-of-ranks-are-left", summary,
       "All ranks have ended, but the launcher waits for {who}, which {ranks#rank} {ranks:has|have} left behind.",
       "Have the program end what it starts before it exits. To let this job finish, end that process: `kill {pid}` on "
       "{host}."},
      {"child-of-rank", fact,
       "That is a process that rank {rank} has started, and not the rank itself{where?, which is in {where}}."},
      {"only-a-monitor-is-left", summary,
       "The script has nothing left to wait for but {who}, which it started in the background, and which only sleeps "
       "in "
       "a loop or follows a file.",
       "A bare `wait` waits for every background command. Name the ones that you mean, as in `wait $pid1 $pid2`, and "
       "then kill this one. If it is going to end by itself, there is nothing to do."},
      {"idle-threads-are-left", summary,
       "The main program of {who} has ended, but {java?Java|Python} waits for its other threads, which are idle.",
       "{java?Unless a task is scheduled for later, call shutdown() on each executor, or make those threads "
       "daemons.|Stop those threads before the script "
       "ends, or start them with daemon=True.}"},

      // file-system
      {"disk-is-full", summary,
       "{Who} {who:has|have} {path} open for writing and {spins?{who:spins|spin}|{who:sleeps|sleep}}, and {mount} has "
       "no space left.",
       "Free some space there. A program that keeps trying then goes on by itself."},
      {"write-found-no-room", summary,
       "{Who} {spins?{who:spins|spin}|{who:sleeps|sleep}}, and the last error that {who:it|they} met was \"{quota?Disk "
       "quota exceeded|No space "
       "left on device}\"."
       "{path? It has {path} open for writing.}",
       "Remove some files{quota?, or ask for a larger quota}: there may be a limit on their number too. A program that "
       "keeps trying then goes on by itself."},

      // outside-wait
      {"awaits-prompt", summary,
       "{Who} {who:has|have} asked a question on the terminal, and {who:waits|wait} for the answer.",
       "Taking its input from a file does not help with that. Run the command once by hand to see the question. For "
       "ssh's about a host key, add the host to ~/.ssh/known_hosts."},
      {"awaits-input", summary,
       "{Who} {who:waits|wait} for standard input{writers?, which comes from {writers}|{terminal?, a terminal}}.",
       "{piped?If the program that feeds it is still at work, there is nothing to do. If none does, give|Nobody types "
       "in a batch job. Give} the program its input from a file, or add < /dev/null to its command."},
      {"awaits-connection", summary, "{Who} {who:waits|wait} for a connection on {address}.",
       "Check that the program that should connect is running."},
      {"awaits-answer", summary, "{Who} {who:waits|wait} for an answer from {servers?{servers}|{address}}.",
       "Check that this server is up, and that compute nodes may reach it."},
      {"awaits-reader", summary, "{Who} {who:waits|wait} to send to {address}, which does not read just now.",
       "If the reader is only slow, there is nothing to do. If not, look at what holds it up."},
      {"java-sleeps", summary, "The thread \"{thread}\" of {who} is in Thread.sleep, and no other is at work.",
       "{@advice-on-polling}"},
      {"awaits-event", summary, "{Who} {who:waits|wait} for an event on {name}.",
       "Check that whatever should send it is still running."},
      {"awaits-signal", summary, "{Who} {who:waits|wait} for a signal.",
       "Check that whatever should send it is still running."},
      {"awaits-timer", summary, "{Who} {who:waits|wait} on a timer{where?, in {where}}.", "{@advice-on-polling}"},
      {"polls-for-file", summary, "{Who} {who:keeps|keep} asking for {path}, which does not exist{where?, in {where}}.",
       "Check that whatever should make that file is still running, and that it writes to this very path. A sleep in "
       "the loop would spare the CPU and the file server."},
      {"polls-outside", summary, "{Who} {who:waits|wait} in a loop that keeps asking for the time or for a file.",
       "{@advice-on-polling}"},
      {"awaits-other-world", summary, "{Who} {who:waits|wait} in {call} for another MPI program.",
       "Check that the other program has started and is still running."},
      {"advice-on-polling:", phrase,
       "If the pause is meant, there is nothing to do. If the program polls for a file, a server or another job, check "
       "that this is still on its way."},

      // memory
      {"rank-killed-for-memory", summary,
       "Rank {rank} was killed, most likely for lack of memory, and the others wait for it.", "{@advice-on-memory}"},
      {"process-killed-for-memory", summary,
       "A process was killed for lack of memory, and {waiters} {waiters:seems|seem} to be waiting for it.",
       "{@advice-on-memory}"},
      {"thrashing", summary, "{Who} {who:is|are} short of memory, and the time goes on reading pages back from disk.",
       "{@advice-on-memory}"},
      {"memory-kills", fact, "The kernel has killed a process for memory {kills#time} in this job's control group."},
      {"major-faults", fact, "{per_second.0} pages a second come from disk."},
      {"memory-limit", fact, "The memory limit on {host} is {limit}."},
      {"memory-free", fact, "{host} has {free} of memory free."},
      {"advice-on-memory:", phrase,
       "Ask for more memory (sbatch --mem), or run fewer processes on each node, or a smaller problem."},

      // launch
      {"nothing-launched", summary,
       "{Who} {who:is|are} running, but no program that it starts is{ran_before? (any more)}."},
      {"step-pending", fact,
       "Slurm starts a step only when the job's other steps leave it the CPUs, memory and GPUs that it asks for.",
       "`squeue -s -j {job?{job}|JOBID}` lists the steps that hold them. Let the steps share (srun --overlap), or give "
       "each its own part (srun --exact, with --mem)."},
      {"launcher-suspected", advice, "",
       "Try the same launch line with `hostname` as the program. If that hangs too, the launcher cannot reach a node: "
       "tell the administrators."},
      {"stuck-in-init", summary, "{Who} {who:has|have} not left MPI_Init{late?, which waits for {late}}.",
       "Start-up can take minutes on many nodes. If it never ends, check that every rank runs an MPI program, and that "
       "the launcher fits the MPI that it was built with (`srun --mpi=list`)."},
      {"late-ranks-stand", fact, "{Who} {who:is|are} {activity}{where? in {where}}."},
      {"rank-already-ended", fact, "Rank {rank} on {host} has already ended."},
  };
  return words;
}

}  // namespace hangdog::report
