// The causes that lie in PyTorch, JAX and Dask, and their own words for what they share with MPI.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_runtimes() {
  using enum Role;
  static constexpr Words words[] = {
      // collective-mismatch
      {"collective-skipped/", summary, "{Most} called {call}, but {few} called {other_call} instead."},
      {"communicators-differ/", summary, "{Most} called {call}, but {few} called it on another process group."},
      {"sizes-differ/", summary, "{Most} called {call} for {bytes#element}, but {few} for {other_bytes#element}."},
      {"calls-do-not-meet/", summary, "{Most} called {call}, and {few} did too, but they do not meet."},
      {"collective-does-not-finish/", summary, "{Ranks} {ranks:waits|wait} in {call}, which does not finish.",
       "They may disagree on its group or on a tensor's size, or the network may have failed. "
       "TORCH_DISTRIBUTED_DEBUG=DETAIL makes PyTorch check each call."},
      {"side-of-mismatch/", fact,
       "{Ranks} called {call}{bytes? for {bytes#element}}{communicator_size? in a group of {communicator_size#rank}}."},
      {"paths-differ", advice, "",
       "All ranks must make the same collective calls in the same order. {only_rank_0?Look for one under `if rank == "
       "0`, or "
       "for one that rank 0 leaves out. Where rank 0 alone runs the model, as to evaluate it, call model.module.|Look "
       "for a "
       "condition that depends on the rank or on its data, such as a `continue` on a bad batch.}\n"
       "{fewer_batches?If {ranks} {ranks:stands|stand} after the training loop, {ranks:it|they} had fewer batches. "
       "{@uneven}}"
       "{more_batches?If the others stand after the training loop, {ranks} had more batches. {@uneven}}"},
      {"uneven:", phrase,
       "Put the training loop inside `with model.join():` (PyTorch's Join), or give every rank as many batches, as "
       "DistributedSampler with drop_last=True does."},

      // deadlock
      {"wait-cycle/", summary,
       "{Ranks} {ranks:waits in {calls} for something that only it could do|wait for one another, in {calls}}."},
      {"all-send-first/", advice, "",
       "Each rank sends before it receives, and a send waits for its receive. Use isend, or batch_isend_irecv."},
      {"all-receive-first/", advice, "",
       "Each rank receives before it sends, or a send was skipped. Use irecv, or batch_isend_irecv."},
      {"mixed-cycle/", advice, "",
       "Check that every recv has its send, in the same group, and that their order lets one rank go first."},
      {"task-awaits-task", summary,
       "A Dask task{where? in {where}} waits for another task, and keeps its worker's thread in {who} meanwhile. No "
       "other task runs.",
       "The awaited task may be queued behind this one. Submit from a task inside `with distributed.worker_client() as "
       "client:`, which gives the thread up while it waits."},
      {"all-idle", summary, "{Who} {who:is|are} idle in Charm++'s scheduler, and no message comes.",
       "Either the program has not sent a message that an object waits for, as when one is left out of a reduction, or "
       "the network has lost it. "
       "If a new run gets past this point, suspect the network: `hangdog history` shows nodes that such hangs share."},
      {"wait-for-one-another", summary, "{Who} wait for messages from one another, and none is at work.",
       "A worker may have met an error that nobody has fetched, while its master waits for the result. Look in the "
       "workers' output, or fetch their results."},

      // rank-exited
      {"worker-died", summary,
       "A worker of the pool{pid? (pid {pid})} {signal?was killed by {signal}|{status?exited with status {status}|has "
       "ended}}. "
       "{Who} waits for a result{where? in {where}}, but no worker has a task any more.",
       "{killed?SIGKILL most often means a lack of memory: ask for more, or use fewer workers.}\n"
       "multiprocessing.Pool replaces a worker that dies, and never tells of its task. "
       "concurrent.futures.ProcessPoolExecutor raises an error instead."},
      {"waits-for-departed/", summary,
       "{Waiting} {waiting:waits|wait} in {calls}, but {departed} {departed:has|have} {died?ended|left the script's "
       "work and {departed:is|are} on the way out}."},
      {"ranks-exited/", fact, "{Ranks} ended{status? with status {status}}."},
      {"raised-exception", fact, "Rank {rank} raised an exception in {where}."},
      {"died-without-abort/", advice, "",
       "Look in the job's output for the last words of {ranks}. A rank that gives up should exit with a status other "
       "than 0, so that its launcher ends the rest."},
      {"finished-early/", advice, "",
       "Either {ranks} met an error or returned early, or the waiting ranks make a call too many. A thread that is no "
       "daemon, or destroy_process_group in a `finally`, keeps a failed rank from exiting, and so its launcher from "
       "noticing."},

      // network
      {"message-lost/", summary, "Rank {sender} sends to rank {receiver}, which receives, but nothing arrives."},
      {"counts-not-compared/", fact,
       "Roots, tags and the sizes of gathered tensors were not compared: they could differ too."},
      {"transport-suspected/", advice, "",
       "Check that all ranks name the same src, dst and tag.{between_nodes? If they do, suspect the network: run "
       "`hangdog check`, and name the right interface in GLOO_SOCKET_IFNAME or NCCL_SOCKET_IFNAME.}"},
      {"interface-suspected/", advice, "",
       "The job uses the interface {interface}, which may not reach the other nodes. Name the right one in "
       "GLOO_SOCKET_IFNAME or NCCL_SOCKET_IFNAME."},

      // launch
      {"ranks-missing", summary,
       "init_process_group waits{address? at {address}} for {expected?{expected#rank}|its ranks}, and {came} "
       "{came:has|have} come{missing?: {missing} {missing:is|are} missing}."},
      {"fewer-were-started", fact, "The launcher has started {started#rank}, but the script asks for {expected}.",
       "Leave rank and world_size out of init_process_group, so that it takes the launcher's."},
      {"rendezvous-suspected", advice, "",
       "{doubled?Several processes give the same rank. }Check that every rank was started, with a rank of its own, and "
       "that all name the same address{address? ({address})}, which must be that of rank 0's node."},
      {"nodes-missing", summary,
       "{Who} {who:waits|wait} at {address} for {expected?{expected#node}|its other nodes}, and hangdog sees {came} "
       "that {came:has|have} come.",
       "Start torchrun once on each node (srun --ntasks-per-node=1), with --nnodes equal to their number. All must "
       "name the same address, which the other nodes can reach."},

      // Around any cause.
      {"others-only-wait/", fact, "{Ranks} {ranks:is|are} only waiting for that: {activity}{where?, in {where}}."},
      {"others-wait-in-collective", fact, "{Who} {who:is|are} only waiting for that, in {call}{where? in {where}}."},
      {"waits-for-loader", summary,
       "That is DataLoader worker{worker? {worker}} (pid {pid}){worker_where?, in {worker_where}}, from which {who} "
       "awaits a batch{where? in {where}}.",
       "DataLoader(timeout=SECONDS) turns such a wait into an error, and num_workers=0 runs the same line in the rank "
       "itself."},
      {"in-pool-worker", summary,
       "That is a task in a {pool} worker ({thread?thread {thread} of }pid {pid}), {activity}{task_where? in "
       "{task_where}}. "
       "{Who} only awaits its result{where?, in {where}}."},
      {"waits-for-results", phrase, "waiting for its workers"},
      {"waits-for-work", phrase, "waiting for a task"},
      {"failed-after-standstill", summary,
       "That is what hangdog saw while the job stood still. It then failed with status {status}, as it does when "
       "PyTorch's time-out runs out. A rank that reports a time-out was only waiting."},
  };
  return words;
}

}  // namespace hangdog::report
