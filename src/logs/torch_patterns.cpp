#include "logs/torch_patterns.hpp"

#include <algorithm>

#include "logs/patterns.hpp"

namespace hangdog::logs {
namespace {

#define HANGDOG_NCCL_WORK \
  R"(WorkNCCL\((?:SeqNum=(?P<number>\d+),)? OpType=(?P<operation>\w+), (?:NumelIn=(?P<elements>\d+),)?)"

constexpr TorchPattern torch_table[] = {
    // NCCL
    {TorchNews::timed_out, "collective operation timeout", "collective operation timeout: " HANGDOG_NCCL_WORK},
    {TorchNews::timed_out, "in blocking wait", "Work " HANGDOG_NCCL_WORK R"([^\[]{0,120}? timed out in blocking wait)"},
    {TorchNews::failed, "last enqueued NCCL work",
     R"((?:Timeout at NCCL|detected by watchdog at) work: (?P<number>\d+), )"
     R"(last enqueued NCCL work: (?P<enqueued>-?\d+), last completed NCCL work: (?P<completed>-?\d+))"},
    {TorchNews::failed, "detected by watchdog",
     R"(failure detected by watchdog at work sequence id: (?P<number>\d+) PG status: )"
     R"(last enqueued work: (?P<enqueued>-?\d+), last completed work: (?P<completed>-?\d+))"},
    {TorchNews::counts, "Last enqueued NCCL work",
     R"(Received a [^\[]{0,200}? Last enqueued NCCL work: (?P<enqueued>-?\d+), )"
     R"(last completed NCCL work: (?P<completed>-?\d+)\.)"},
    {TorchNews::desync, "didn't join collective",
     R"(\[(?P<misses>[\d,]+)\] finished collective #\d+, but didn't join collective)"},
    {TorchNews::timed_out, "retrieving ncclUniqueId",
     R"(\[(?P<in_group>\d+)\] is setting up NCCL communicator and retrieving ncclUniqueId from \[(?P<misses>0)\] )"
     R"(via c10d key-value store by key '\d+', but [^\[]{0,40}? got error: (?:Socket Timeout|[Ww]ait timeout))"},

    // Gloo
    {TorchNews::timed_out, "operation to complete",
     R"(Timed out waiting \d+ms for (?:send|recv) operation to complete)"},
    {TorchNews::timed_out, "monitoredBarrier",
     R"(Ranks? (?P<misses>[\d,]+) failed to pass (?P<operation>monitoredBarrier))"},
    {TorchNews::timed_out, "monitoredBarrier",
     R"(Rank (?P<in_group>\d+) timed out in (?P<operation>monitoredBarrier))"},
    {TorchNews::timed_out, "monitoredBarrier",
     R"(Rank (?P<in_group>\d+) successfully reached (?P<operation>monitoredBarrier))"},
    {TorchNews::cut_off, "gloo/transport",
     R"(gloo/transport/[\w/.:]+\] (?:Connection closed by peer|Read error .{0,60}? Connection reset by peer))"},

    // The store, and torchrun's rendezvous
    {TorchNews::rendezvous, "clients joined", R"(waiting for clients\. (?P<came>\d+)/(?P<expected>\d+) clients joined)",
     "only {came} of {expected} processes had joined PyTorch's store when {who} gave up waiting"},
    {TorchNews::rendezvous, "store based barrier",
     R"(Timed out initializing process group in store based barrier on rank:? (?P<rank>\d+), .{0,100}?)"
     R"(world_size=(?P<expected>\d+), (?:worker_count|num_workers_joined)=(?P<came>\d+),)",
     "only {came} of {expected} ranks had joined the process group when {who} gave up waiting"},
    {TorchNews::rendezvous, "client socket has timed out",
     R"(client socket has timed out after \w+ while trying to connect to \((?P<host>[\w.:-]{1,255}),(?P<port>\d{1,5})\))",
     "{who} gave up connecting to PyTorch's store at {host}, port {port}"},
    {TorchNews::rendezvous, "wait timeout after", R"(Error: wait timeout after \d+ms)",
     "{who} gave up waiting for another process at PyTorch's store"},
    {TorchNews::rendezvous, "Socket Timeout", "(?:Runtime|DistStore|DistNetwork)Error: Socket Timeout",
     "{who} gave up waiting for another process at PyTorch's store"},
    {TorchNews::rendezvous, "Timed out waiting on barrier", "Timed out waiting on barrier on rank",
     "torchrun gave up waiting for its other nodes"},
    {TorchNews::rendezvous, "RendezvousTimeoutError", R"(rendezvous\.api\.RendezvousTimeoutError)",
     "torchrun gave up waiting for its other nodes"},

    {TorchNews::nccl_error, "async exception", "async exception"},
    {TorchNews::torchrun, "(local_rank: ", R"(rank : (?P<highest>\d+) \(local_rank: \d+\))"},
    {TorchNews::torchrun, "distributed/elastic", "distributed/elastic"},
    {TorchNews::job_size, "Init COMPLETE", R"(rank \d+ n[rR]anks (?P<size>\d+) (?:cudaDev|nNodes))"},
    {TorchNews::job_size, "peer ranks", R"(is connected to (?P<highest>\d+) peer ranks)"},
    {TorchNews::folded, "across cluster", R"(\[repeated \d+x across cluster\])"},
};
#undef HANGDOG_NCCL_WORK
static_assert(std::ranges::all_of(torch_table, [](const TorchPattern& row) { return row.key.size() >= shortest_key; }));

}  // namespace

std::span<const TorchPattern> torch_patterns() { return torch_table; }

}  // namespace hangdog::logs
