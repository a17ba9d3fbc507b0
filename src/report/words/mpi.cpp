// The causes that lie in MPI.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_mpi() {
  using enum Role;
  static constexpr Words words[] = {
      // What a rank waits for, and how one has ended.
      {"calls", phrase, "{more?{names+, } and other calls|{names}}"},
      {"pending-send", fact,
       "Rank {rank} {polls?polls with|waits in} {call} for rank {peer} to receive {bytes?{bytes}|a message}{tag? with "
       "tag {tag}}."},
      {"pending-receive", fact,
       "Rank {rank} {polls?polls with|waits in} {call} for a message from {peer?rank {peer}|any rank}{tag? with tag "
       "{tag}}."},
      {"pending-call", fact,
       "Rank {rank} {polls?polls with|waits in} {call}{collective? for its {collective} to finish}."},
      {"tags-differ", fact,
       "The tags differ: rank {rank} expects tag {expected}, but rank {peer} sent {sent?{sent:tag|tags} {sent}|other "
       "tags}.",
       "A receive takes only a message with its own tag. Use the same tag on both sides."},
      {"sent-on-another-communicator", fact,
       "Rank {peer} has sent rank {rank} such a message, but on another communicator.",
       "Check that the send and the receive name the same communicator."},
      {"file-never-closed", fact, "The file {path} was never closed, so it is incomplete: do not rely on it."},
      {"ranks-aborted", fact, "{Ranks} called MPI_Abort."},
      {"ranks-killed", fact, "{Ranks} died of {signal}."},
      {"ranks-exited", fact,
       "{Ranks} ended{status? with status {status}}{recorded? {finalized?after|without calling} MPI_Finalize}."},

      // collective-mismatch
      {"majority", phrase, "{count:{ranks}|{count#rank}}"},
      {"collective-skipped", summary, "{Most} {waiting?{waiting:waits|wait} in|called} {call}, but {few} skipped it.",
       "The program takes a different path on these ranks, but all must make the same collective calls in the same "
       "order. Look for a condition that depends on the rank, its data, its node or its own clock."},
      {"ran-on-into-exchange", fact,
       "Rank {rank} has gone on to send messages that the others have not yet asked for."},
      {"sides-are-even", summary,
       "{Ranks} called {call}, but {others} called {other_call}. The two sides are as large, so either may be at "
       "fault.",
       "All ranks must make the same collective calls in the same order. Look for a condition that depends on the "
       "rank, its data, its node or its own clock."},
      {"library-call-skipped", summary,
       "{Waiting} {waiting:waits|wait} in {call}, but {few} skipped it{other_call?, and {few:is|are} in {other_call}}.",
       "All ranks must call {call} together, even one that has nothing to add{hdf5?: that one selects nothing, with "
       "H5Sselect_none}."},
      {"library-call-made-alone", summary,
       "Only {few} {few:has|have} called {call}, and {few:waits|wait} there for the others.",
       "All ranks that share the file or object must call {call} together."},
      {"communicators-differ", summary,
       "{Most} called {call}, but {few} called it on another {file?file|{window?window|communicator}}.",
       "Ranks that share several communicators, files or windows must use them in the same order."},
      {"roots-differ", summary, "{Most} called {call} with root {root}, but {few} with root {other_root}.",
       "Every rank must name the same root."},
      {"sizes-differ", summary, "{Most} called {call} for {bytes#byte}, but {few} for {other_bytes#byte}.",
       "Every rank must pass the same amount of data. Check how the count and the datatype are worked out."},
      {"calls-do-not-meet", summary, "{Most} called {call}, and {few} did too, but they do not meet.",
       "Check that all of them pass the same communicator, root and size."},
      {"collective-does-not-finish", summary, "{Ranks} {ranks:waits|wait} in {call}, which does not finish.",
       "They may disagree on its communicator, root or size, or a message may have been lost. Under `hangdog run`, "
       "with the recorder, the next report can tell which."},
      {"side-of-mismatch", fact,
       "{Ranks} called {call}{root? with root {root}}{bytes? for {bytes#byte}}{on_world? on "
       "MPI_COMM_WORLD|{communicator_size? on a communicator of {communicator_size#rank}}}."},

      // deadlock
      {"wait-cycle", summary,
       "{Ranks} {ranks:waits in {calls} for something that only it could do|{all_send?each wait in {calls} to send, "
       "and none receives|{all_receive?{all_poll?keep polling with|{some_poll?wait or poll in|each wait in}} {calls} "
       "for a message that none of "
       "them has sent|wait for one "
       "another, in {calls}}}}."},
      {"kept-from-collective", summary,
       "{Ranks} {polls?{ranks:keeps|keep} polling with|{ranks:waits|wait} in} {calls}, while {others} "
       "{others:waits|wait} for {ranks:it|them} in a collective call.",
       "{window_lock?Another rank may still hold that window's lock. Check that every MPI_Win_lock has its "
       "MPI_Win_unlock, "
       "before the collective|What {ranks} {ranks:waits|wait} for can come only from ranks that have gone on without "
       "sending it. Check that "
       "every wait has its post or send}."},
      {"rank-may-go-on", first_advice, "",
       "If {polls?rank {rank} has work of its own between its polls|another thread of rank {rank} is going to end the "
       "wait}, "
       "there is nothing to do."},
      {"all-send-first", advice, "",
       "Each rank sends before it receives. That works only while messages are small enough for MPI to buffer. Use "
       "MPI_Sendrecv, or post an MPI_Irecv before the send."},
      {"all-receive-first", advice, "",
       "Each rank receives before it sends, or a send was skipped. Use MPI_Sendrecv for an exchange, and check that "
       "every receive has its send."},
      {"message-meets-collective", advice, "",
       "A message is awaited from, or sent to, a rank that has gone on to a collective call. Check that every receive "
       "has its send, and that both come before the collective."},
      {"mixed-cycle", advice, "",
       "Check that every receive has its send, with the same tag and communicator, and that their order lets one rank "
       "go first."},
      {"alone-not-in-collective", fact, "Rank {rank} alone has not called that {call}; the other {others} have.",
       "Either rank {rank} skipped the {call}, or the message that holds it up has no partner. Look first for a "
       "condition that takes rank {rank} on another path than the rest."},

      // rank-exited
      {"message-unmatched", summary,
       "Rank {peer} sent rank {rank} a message that does not match the receive in which rank {rank} waits."},
      {"last-sent-at", summary, "The last send from rank {rank} to rank {peer} was in {where}."},
      {"waits-for-departed", summary,
       "{Waiting} {waiting:waits|wait} in {calls}, but {departed} {departed:has|have} {died?ended|already gone on to "
       "MPI_Finalize}."},
      {"exit-before-finalize", summary,
       "{Waiting} {waiting:waits|wait} in MPI_Finalize, but {dead} {dead:has|have} ended without calling it."},
      {"died-without-abort", advice, "",
       "Look in the job's output for the last words of {ranks}. A rank that meets an error should call MPI_Abort, "
       "which ends the whole job."},
      {"finished-early", advice, "",
       "Either {ranks} finished too early, as after an error or with fewer steps to do, or the waiting ranks make a "
       "call too many. Look for an error in the job's output, and for a condition that differs between ranks."},

      // left-behind, and other recoveries that went wrong
      {"left-out-of-recovery", summary,
       "{alive?{Alive} {alive:is|are} alive, but MPI has declared {alive:it|them} dead and left {alive:it|them} out of "
       "the recovery|{Aborted} {aborted:was|were} declared dead, and then aborted inside MPI}.",
       "MPI's failure detector takes a rank for dead when it makes no MPI call for too long. Raise its time-out above "
       "the longest such stretch (in Open MPI, --mca mpi_ft_detector_timeout), or give it a thread of its own (--mca "
       "mpi_ft_detector_thread true)."},
      {"declared-dead-but-alive", fact,
       "Declared dead but alive: rank {rank}{host? on {host}}, which {goes_on_alone?has declared all others dead and "
       "goes on alone|{call?waits in {call}|still runs}}."},
      {"declared-dead-then-aborted", fact, "Declared dead, then aborted: {ranks}."},
      {"really-dead", fact, "Really dead: {ranks}. {exits+ }"},
      {"failure-detector", fact, "{library}; failure detector: {settings?{settings}|no settings in the environment}."},
      {"recovery-not-joined", summary,
       "{Ranks} {ranks:waits|wait} in {calls} to recover from a failure, but {absent} never joined.",
       "Only ranks that talk to a failed rank hear of its failure. Before recovering, call MPIX_Comm_revoke on every "
       "communicator in which others may be waiting."},
      {"not-revoked", fact, "Nobody has revoked the communicator."},

      // network
      {"message-lost", summary,
       "{either_way?Ranks {sender} and {receiver} have sent each other messages, and one|Rank {sender} sent a message "
       "to rank {receiver}, but it} has not arrived."},
      {"messages-lost-at-one-rank", summary,
       "Several ranks wait for messages that were sent and have not arrived. Only rank {rank} has a part in all of "
       "these exchanges."},
      {"one-of-several-lost", summary,
       "Rank {rank} exchanges messages with {peers}. The calls match, but one of the messages has not arrived."},
      {"hosts-of-ends", fact, "Rank {rank} runs on {host}, and rank {peer} on {peer_host}."},
      {"matched-collective-stuck", summary,
       "Every rank that takes part has made the same call, yet {ranks} still {ranks:waits|wait} in {calls}."},
      {"counts-not-compared", fact, "Lists of counts, as in MPI_Alltoallv, were not compared: they could differ too."},
      {"transport-suspected", advice, "",
       "The program's calls match, so suspect {between_nodes?the network between these nodes, or MPI's choice of "
       "interface. Run `hangdog check`, try other nodes|the MPI library or its transport. Try another MPI or "
       "transport}, and send this report to the administrators."},
      {"finalize-does-not-end", summary,
       "Every rank has reached MPI_Finalize, yet {ranks} still {ranks:waits|wait} in it.",
       "The program's own work is over, and MPI cannot shut down. Look for messages that were sent and never received; "
       "otherwise suspect the network or the launcher."},
  };
  return words;
}

}  // namespace hangdog::report
