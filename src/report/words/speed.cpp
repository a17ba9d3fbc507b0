// What is said of a job that moves, but may be slow.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_speed() {
  using enum Role;
  static constexpr Words words[] = {
      {"rate-fell", summary, "Its rate has fallen to {to} of what it was."},
      {"cores-are-uneven", summary,
       "No rank is at fault, but in short trials the {who:core|cores} under {who} ran at {speed} of the others' speed.",
       "That happens while other work uses a core's second hardware thread. If it lasts, ask for whole cores (srun "
       "--hint=nomultithread) or whole nodes."},
      {"nothing-holds-it-back", summary, "Nothing holds it back{in_part?, in the part of it that could be sampled}."},
      {"too-few-samples", unseen,
       "hangdog got too few samples to say what holds the job back. A longer --watch may help, unless its processes "
       "are short-lived."},
      {"where-time-goes", fact, "Its time over {length}: {shares+, }."},
      {"shares-of-time", phrase, "{shares+, }"},
      {"share-of-time", phrase, "{share} {use@use}"},
      {"use:computing", phrase, "computing"},
      {"use:waiting", phrase, "waiting {call?in {call}|for other ranks}"},
      {"use:files", phrase, "waiting for files"},
      {"use:paging", phrase, "waiting for pages from disk"},
      {"use:gpu", phrase, "waiting for a GPU"},
      {"use:loader", phrase, "waiting for its DataLoader"},
      {"use:stopped", phrase, "paused"},
      {"use:asleep", phrase, "asleep"},
      {"mostly-communicates", advice, "",
       "Over half of the time goes on communication, with no rank to blame. Try fewer ranks: the job may be as fast, "
       "at less cost."},
      {"others-wait-for", summary,
       "{Others} {others:spends|spend} {waiting} of {others:its|their} time waiting for {who}{where?, which "
       "{who:is|are} in {where}}."},

      // imbalance
      {"has-more-work", summary,
       "{Who} {who:is|are} busy {busy} of the time{asleep?, mostly asleep}{loader?, mostly waiting for a "
       "DataLoader}{gpu?, mostly waiting for a GPU}, and the rest {others}.",
       "{asleep?Look at what {who} {who:waits|wait} for there: it is neither a file nor another rank.|Spread the work "
       "more evenly, by the program's own load balancing or another way of dividing the problem. That could make the "
       "job about {gain.1} times as fast.}"},
      {"slowed-by-loader", summary, "It waits for its DataLoader {share} of the time.",
       "Give the DataLoader more workers (num_workers), and the job the CPUs for them."},

      // shared-cpus
      {"threads-share-cpus", summary,
       "{Who} {who:runs|run} {threads} busy threads on {count#CPU}{who:| each}, so these wait for a CPU {lost} of the "
       "time.",
       "Give each process a CPU for each thread (srun --cpus-per-task={threads}, or mpirun --bind-to none), or set "
       "OMP_NUM_THREADS={count}."},
      {"ranks-share-cpus", summary,
       "{Who} {who:waits|wait} for a CPU {lost} of the time: on {host}, {threads} of the job's threads share "
       "{cpus#CPU}{of?, although the node has {of}}.",
       "{of?Check the pinning, and any taskset or numactl: try srun --cpu-bind=cores, or mpirun --bind-to core. If the "
       "job was given no more CPUs than these, ask for one for each rank.|Run no more ranks and threads on a node than "
       "it has CPUs, or ask for more nodes.}"},
      {"rival-takes-cpus", summary,
       "{Who} {who:waits|wait} for a CPU {lost} of the time: on {host}, {program} (pid {pid}) runs on the same ones, "
       "and is no part of this job.",
       "If that process is yours, end it or move it. Otherwise tell the administrators, or ask for whole nodes (sbatch "
       "--exclusive)."},
      {"cpus-go-elsewhere", summary,
       "{Who} {who:waits|wait} for a CPU {lost} of the time, and hangdog sees no process that takes it.",
       "Ask the administrators what limits or shares the CPUs of {hosts}. To run elsewhere: sbatch --exclude={hosts$}"},

      // file-system
      {"slowed-by-files", summary,
       "{Who} {who:waits|wait} for files {share} of the time{others?, against {others} for the rest}{path?, mostly for "
       "{path}}.",
       "Read and write less often or in larger pieces, or use a faster place{mount? than {mount}}, such as the node's "
       "own disk. If the same job used to be fast, tell the administrators."},

      // memory
      {"slowed-by-paging", summary,
       "{Who} {who:is|are} short of memory, and {who:waits|wait} {share} of the time for pages to come back from disk "
       "({faults.0} times a second).",
       "Ask for more memory{limit? than the present {limit}} (sbatch --mem), or put fewer ranks on a node."},

      // slow-node
      {"slowed-by-quota", summary,
       "{Who} {who:waits|wait} for a CPU {lost} of the time, because a quota{limit? of {limit}} throttles "
       "{who:it|them} on {hosts}.",
       "Ask for more CPUs, or ask the administrators about that quota. To run elsewhere: sbatch --exclude={hosts$}"},
      {"slowed-by-pauses", summary, "{Who} {who:is|are} paused {share} of the time.",
       "Something on {hosts} keeps pausing the job, such as a CPU limiter, a debugger or the host of a virtual "
       "machine. To run elsewhere: sbatch --exclude={hosts$}"},
      {"node-is-slower", summary,
       "{speed?In a short trial, {hosts} computed at {speed} of the other nodes' speed.|All ranks on {hosts} take "
       "longer over the same functions than the rest, so either the hardware is slower there or they have more to do.}",
       "Run `hangdog check` in the allocation, and tell the administrators what it finds. To run elsewhere: sbatch "
       "--exclude={hosts$}"},

      // gpu
      {"gpu-throttled", summary,
       "GPU {index} on {host}, which {who} {who:uses|use}, has lowered its clocks{too_hot? because it is too hot}.",
       "Tell the administrators. To run elsewhere: sbatch --exclude={host$}"},
      {"gpu-mostly-idle", summary,
       "GPU {index} on {host} is busy only {use} of the time, since {who} {who:gives|give} it little to do.",
       "Move more of the work onto the GPU, or feed it in larger batches. If the program hardly needs one, ask for "
       "none."},
  };
  return words;
}

}  // namespace hangdog::report
