// The causes that lie in a node, a file system, the network or a GPU.
#include "report/words/words.hpp"

namespace hangdog::report {

std::span<const Words> words_on_hardware() {
  using enum Role;
  static constexpr Words words[] = {
      // node-lost
      {"node-lost", summary, "{Hosts} stopped answering, and the rest of the job waits for {ranks?{ranks} there|it}.",
       "This is not your program's fault. Run again without that node (sbatch --exclude={hosts$}), and tell the "
       "administrators."},
      {"node-silence", fact,
       "Nothing has come from there for {silence}{refuses_launches?, and nothing new can be started there}."},
      {"failed-after-node-loss", summary, "The job failed after {hosts} stopped answering.",
       "Run again without it (sbatch --exclude={hosts$}), and tell the administrators."},

      // file-system
      {"blocked-on-file", summary,
       "{Who} {who:is|are} blocked in {call?{call}|reading a page}{path? on {path}}, which does not return."},
      {"on-mount", fact, "That is on the mount {mount}, of type {type}, served by {source}."},
      {"mount-answers-elsewhere", fact, "{mount} answers on {alive}, so the fault lies with {dead}.",
       "If it does not come back, run again without that node (sbatch --exclude={dead$}), and tell the "
       "administrators."},
      {"mount-stuck-everywhere", fact,
       "{mount} is stuck on all {nodes} nodes, so the fault lies with the file system and not with a node."},
      {"file-server-suspected", advice, "",
       "A file server that fails over, or fetches a file from tape, comes back by itself. If this one does not, tell "
       "the administrators, and use another file system meanwhile."},
      {"mount-unknown", advice, "",
       "A file system may come back by itself. If this one does not, tell the administrators."},

      // network
      {"node-unreachable", summary, "Messages to and from node {host} do not get through."},
      {"connection-stuck", summary, "Messages from {from} to {to} do not get through."},
      {"tcp-stuck", fact,
       "TCP from {from} ({local}) to {to}{remote? ({remote})}: {connecting?still connecting|{unacknowledged} not "
       "acknowledged}."},
      {"interface-suspected", advice, "",
       "MPI uses the interface {interface}, which may not reach the other nodes. Leave it out: with Open MPI, set "
       "OMPI_MCA_btl_tcp_if_exclude=lo,{interface}; with others, name the right one in UCX_NET_DEVICES or "
       "FI_TCP_IFACE."},
      {"network-suspected", advice, "",
       "{host?Run again without that node (sbatch --exclude={host}), and tell the administrators.|This is a fault of "
       "the network, not of your program. Tell the administrators.}"},
      {"link-down", summary, "The network link of {hosts} is down, and the ranks wait for messages."},
      {"link-troubled", summary, "The link of {hosts} has {was_down?been down|had errors} while hangdog watched."},
      {"link-at-fault", sole_advice, "",
       "This is {certain?|likely }a fault of the network, not of your program. Run again without {hosts} (sbatch "
       "--exclude={hosts$}), and tell the administrators."},
      {"bad-port", fact, "{port} on {host}: {seen+; }."},
      {"port-state", phrase,
       "its state is {state}, {was_up?and it was up when hangdog began to watch|while the same port is up on the other "
       "nodes}"},
      {"counter-rose", phrase, "{counter} rose by {saturated?at least }{rise,}"},
      {"error-counter-full", fact, "An error counter on {hosts} was full already, so new errors there would not show."},

      // gpu
      {"gpu-failed", summary,
       "GPU {index} on node {host} {failure}, and {who} {who:waits|wait} for {certain?it|a GPU there}."},
      {"driver-tells-of-failure", fact, "The driver on {host} says that {gpu} {failure}."},
      {"hardware-at-fault", advice, "",
       "This is a fault of the hardware, not of your program. Run again without that node (sbatch --exclude={hosts$}), "
       "and tell the administrators."},
      {"waiting-for-gpu", summary,
       "{Who} {who:waits|wait} for a GPU{where? in {where}}{spins?, which looks busy but seems only to wait|; its "
       "kernel may only be long}."},
      {"gpu-only-spins", fact,
       "Full use at low power is what a GPU shows while it waits, most often for another GPU. nvidia-smi calls that "
       "100% too."},
      {"gpu-load", fact,
       "{gpu} on {host} shows {percent}% use{watts?{watts_limit? at {watts} W of {watts_limit} "
       "W}}{memory_used?{memory_total?, with {memory_used} of its {memory_total} taken}}."},
      {"gpu-errors", fact, "GPU {index} on {host} has had {errors}."},
      {"gpu-driver-fault", fact, "The GPU driver {host?on {host} }{fault}."},
      {"ranks-share-gpu", fact, "{Ranks} share GPU {index} on {host}{unused?, which has {unused#unused GPU}}."},
      {"gpu-sharing-suspected", advice, "",
       "Unless the ranks are meant to share, give each its own GPU (srun --gpus-per-task=1). Ranks on one device can "
       "wait for each other for ever."},
      {"devices-suspected", advice, "", "Suspect {devices}: run `hangdog check`, and tell the administrators."},
      {"gpu-communication-suspected", advice, "",
       "Check that every rank makes the same GPU communication calls in the same order. With NCCL, run again with "
       "NCCL_DEBUG=INFO; if NCCL_P2P_DISABLE=1 cures it, the GPUs cannot reach each other, which is for the "
       "administrators."},
      {"kernel-may-be-long", advice, "",
       "A long kernel and an endless one look the same from outside. If no step of yours takes this long, say so with "
       "--max-silence."},
      {"gpu", phrase, "GPU {index}{name? ({name}{pci?, PCI {pci}})|{pci? (PCI {pci})}}"},
      {"off-the-bus", phrase, "has fallen off the bus"},
      {"needs-reset", phrase, "has failed and needs a reset"},
      {"fatal-xid", phrase, "has failed with Xid {code} ({code@xid})"},
      {"xid", phrase, "Xid {code} ({code@xid}) {age} ago"},
      {"uncorrected-errors", phrase,
       "{count#uncorrected memory error} {while_watched?while hangdog watched|since its driver was loaded}"},
      {"xid:", phrase, "see NVIDIA's list"},
      {"xid:13", phrase, "a kernel's exception, most often the program's own fault"},
      {"xid:31", phrase, "a bad memory access, most often the program's own fault"},
      {"xid:43", phrase, "it stopped a program that had faulted"},
      {"xid:45", phrase, "it cleaned up after an ended program"},
      {"xid:48", phrase, "an uncorrectable memory error"},
      {"xid:62", phrase, "its micro-controller halted"},
      {"xid:64", phrase, "bad memory could not be set aside"},
      {"xid:74", phrase, "an NVLink error"},
      {"xid:79", phrase, "it fell off the bus"},
      {"xid:94", phrase, "a memory error that touched one program"},
      {"xid:95", phrase, "a memory error that could not be contained"},
      {"xid:119", phrase, "its system processor does not answer"},
      {"xid:120", phrase, "its system processor failed"},
      {"xid:140", phrase, "an unrecovered memory error"},
  };
  return words;
}

}  // namespace hangdog::report
