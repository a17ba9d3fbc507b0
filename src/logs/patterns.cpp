#include "logs/patterns.hpp"

#include <algorithm>

namespace hangdog::logs {
namespace {

using enum Kind;

constexpr const char* died = "{who} died of {signal}";
constexpr const char* exited = "{who} exited{code}";
constexpr const char* aborted = "{who} called MPI_Abort{code}";
constexpr const char* no_answer = "{who} got no answer from {peer} over the network";
constexpr const char* limit_reached = "the job reached its time limit";
constexpr const char* over_memory = "the job was killed for using more memory than it had asked for";

// A death by a signal is listed as a crash. The matcher makes it `killed` or `clean_up` by the signal's number.
constexpr Pattern table[] = {
    // Slurm. The node in a CANCELLED line is the one that printed it, so it is not captured.
    {time_limit, "CANCELLED", R"((?:(?:JOB|STEP) {job}\S* ON \S+ )?CANCELLED AT \S+ DUE TO TIME)", limit_reached},
    {preempted, "CANCELLED", R"((?:(?:JOB|STEP) {job}\S* ON \S+ )?CANCELLED AT \S+ DUE TO PREEMPTION)",
     "Slurm ended the job to make room for another"},
    {preempted, "CANCELLED", R"((?:(?:JOB|STEP) {job}\S* ON \S+ )?CANCELLED AT \S+ DUE TO JOB REQUEUE)",
     "the job was put back in the queue"},
    {node_lost, "CANCELLED", R"((?:(?:JOB|STEP) {job}\S* ON \S+ )?CANCELLED AT \S+ DUE TO NODE)",
     "{nodes} of the job failed"},
    {cancelled, "CANCELLED", R"(JOB {job} (?:ON \S+ )?CANCELLED AT \S+ (?:\*|DUE to SIGNAL))", "the job was cancelled"},
    {step_cancelled, "CANCELLED", R"(STEP {job}\S* (?:ON \S+ )?CANCELLED AT \S+ (?:\*|DUE to SIGNAL|DUE TO TASK))",
     "Slurm ended the job's step"},
    {node_lost, "Node failure", "error: Node failure on {hosts}", "{nodes} of the job failed"},
    {node_lost, "UNCORRECTABLE", "ON {host} UNCORRECTABLE MEMORY ERROR", "the memory of {nodes} is faulty"},
    {exit, "FAILED (non-zero", R"(ON \S+ FAILED \(non-zero)", "Slurm found that a step had failed"},
    {unkillable, "STEPD TERMINATED", R"(STEPD TERMINATED ON {host} AT \S+ DUE TO JOB NOT ENDING)",
     "a process on {nodes} could not be killed, which points at a file system or a driver that did not answer"},
    {memory, "oom-kill", R"((?:slurmstepd-{host}: error: )?Detected \d+ oom-kill event)",
     "{who} was killed for lack of memory"},
    {memory, "oom_kill", R"((?:slurmstepd-{host}: error: )?Detected \d+ oom_kill event)",
     "{who} was killed for lack of memory"},
    {memory, "Out Of Memory", "error: {hosts}: tasks? {ranks}: Out Of Memory", "{who} was killed for lack of memory"},
    {memory, "memory limit",
     R"((?:Job \d+|Step \S+) exceeded (?:virtual )?memory limit|Exceeded (?:job|step) memory limit)", over_memory},
    {exit, "Exited with", "error: {hosts}: tasks? {ranks}: Exited with exit code {code}", exited},
    {crash, "srun: error", "srun: error: {hosts}: tasks? {ranks}: {signal_name}", died},
    {step_waiting, "step creation",
     R"(Job {job} step creation (?:temporarily|still) disabled, retrying(?: \({words}\))?)",
     "a job step waited for resources and never started"},
    {step_created, "Step created", "srun: Step created for", ""},
    {launch, "Unable to create", R"(Unable to create (?:job )?step(?: for job {job})?: {rest})",
     "srun could not start the program: {detail}"},
    {launch, "execve()", R"(error: execve\(\): {rest})", "srun could not start the program: {detail}"},
    {clean_up, "step aborted", "srun: Job step aborted", "srun gave up the step"},

    // PBS and LSF
    {time_limit, "PBS: job killed", "PBS: job killed: (?:walltime|cput)", limit_reached},
    {memory, "PBS: job killed", "PBS: job killed: v?mem", over_memory},
    {cancelled, "PBS: job killed", "PBS: job killed: ncpus",
     "PBS ended the job for using more CPUs than it had asked for"},
    {node_lost, "PBS: job killed", R"(PBS: job killed: node \d+ \({host}\) requested job (?:die|terminate))",
     "{nodes} of the job failed"},
    {time_limit, "job killed", "TERM_(?:RUNLIMIT|CPULIMIT):", limit_reached},
    {memory, "job killed", "TERM_(?:MEMLIMIT|SWAP):", over_memory},
    {cancelled, "job killed", "TERM_(?:FORCE_)?(?:OWNER|ADMIN):", "the job was cancelled"},
    {preempted, "job killed", "TERM_PREEMPT:", "LSF ended the job to make room for another"},
    {exit, "Exited with", R"(^Exited with exit code {code}\.)", "the job exited{code}"},
    {success, "Successfully completed", R"(^Successfully completed\.)", "LSF says that the job completed"},

    // Open MPI
    {crash, "noticed that",
     R"(noticed that process rank {rank} with PID {pid} on node {host} exited on signal {signal}\s)", died, 4},
    {crash, "] Signal: ", R"(\] Signal: [^(\n]+\({signal}\))", died},
    {exit, "detected that one",
     R"(detected that one or more processes exited(?:~Process name: \S*,{rank}\] Exit code: {code})?)", exited, 8},
    {exit, "has exited due", "has exited due to process rank {rank} with PID {pid} on node {host} exiting improperly",
     "{who} exited without calling MPI_Finalize", 4},
    {abort, "has exited due", R"(has exited due to process rank {rank} with PID {pid} on node {host} calling "abort")",
     aborted, 4},
    {abort, "MPI_ABORT was", R"(MPI_ABORT was invoked on rank {rank} in communicator(?:~[eE]rrorcode:? {code})?)",
     aborted, 4},
    {node_lost, "has lost comm",
     R"(has lost communication with a remote daemon(?:~Remote daemon: \S+ on node {host})?)",
     "mpirun lost touch with {nodes}", 6},
    {mpi_error, "An error occurred", R"(\*\*\* An error occurred in {word}(?:~reported by process \[\d+,{rank}\])?)",
     "{who} met an error in {detail}"},
    {peer_gone, "communication peer",
     R"(peer process has unexpectedly disconnected(?:~Local host: {host})?(?:~Peer host: {peer})?)",
     "{who} lost its connection to {peer}", 14},
    {peer_gone, "reset by peer", R"((?:btl_tcp|MPID|NCCL|gloo|UCX).*Connection reset by peer)",
     "{who} lost its connection to {peer}"},
    {network, "failed to TCP", R"(Open MPI failed to TCP connect(?:~Local host: {host})?(?:~connect\(\) to {peer})?)",
     "{who} could not connect to {peer}", 12},
    {network, "InfiniBand retry",
     R"(The InfiniBand retry count between(?:~Local host: {host})?(?:~Peer host: {peer})?)", no_answer, 40},
    {network, "error polling", R"(from {host} to: {peer} error polling \S+ (?:CQ )?with status)", no_answer},
    {time_limit, "user-provided time", "The user-provided time limit for job execution",
     "mpirun reached the time limit that it was given"},
    {launch, "not enough slots", "There are not enough slots available",
     "mpirun was asked for more ranks than the job has slots"},
    {launch, "unable to ", "was unable to (?:launch the specified application|find the specified executable)",
     "mpirun could not start the program"},
    {launch, "unable to ", "TE was unable to reliably start one or more daemons",
     "mpirun could not reach some of the nodes"},

    // ULFM
    {rank_failed, "ompi: Process", R"(ompi: Process \S*,{rank}\] failed)", ""},
    {declared_dead, "suspected dead", "proc {rank} now suspected dead",
     "{detail} missed its heartbeats and was declared dead"},
    {late_heartbeat, "MISSED my SEND", R"((?:,{rank}\].*)?MISSED my SEND)",
     "{who} was alive, but too late with its own heartbeat"},
    {peer_gone, "PMIX_ERR_LOST", "Error event PMIX_ERR_LOST_CONNECTION", "{who} lost its connection to the launcher"},
    {mpi_error, "comm_shrink", "comm_shrink: Determine context id failed", "{who} met an error in MPIX_Comm_shrink"},

    // MPICH, Intel MPI and MVAPICH
    {crash, "BAD TERMINATION",
     R"(PROCESSES = (?:RANK {rank} )?PID {pid} RUNNING AT {host} = KILLED BY SIGNAL: {signal}\s)", died},
    {exit, "BAD TERMINATION",
     R"(PROCESSES = (?:(?:RANK {rank} )?PID {pid} RUNNING AT {host} = )?EXIT (?:CODE|STATUS): {code})", exited},
    {crash, "EXIT STRING", R"(TERMINATED WITH THE EXIT STRING: [^(]*\(signal {signal}\))", died},
    {abort, "called MPI_Abort", R"(application called MPI_Abort\([^,]+, {code}\) - process {rank})", aborted},
    {mpi_error, "Fatal error in",
     R"((?:on node {rank} \([^)]*\): )?Fatal error in (?P<detail>(?:P?MPI|internal)_\w+: [^,\n]*))",
     "{who} met an error in {detail}"},
    {time_limit, "APPLICATION TIMED", "APPLICATION TIMED OUT", "mpiexec reached the time limit that it was given"},
    {network, "completion with error", R"(Got completion with error \d+, vendor code=\w+, dest rank={peer_rank})",
     no_answer},
    {crash, "Caught error", R"(Caught error: [^(\n]*\(signal {signal}\))", died},

    // Cray MPICH, libfabric and PALS. Of two nodes in a line of PALS's, the second is the one that failed.
    {network, "OFI is failing", R"((?:PE {rank}: )?MPICH WARNING: OFI is failing to make progress)",
     "{who} could post no more messages, and MPICH suspects that the network's completion queue is full", 3,
     "Raise FI_CXI_DEFAULT_CQ_SIZE, or have fewer messages under way at once."},
    {network, "LE resources not", R"((?:<warn> {host}: .*)?LE resources not recovered during flow control)",
     "{who} got more unexpected messages than its network adapter can match", 3,
     "Run it with FI_CXI_RX_MATCH_MODE=hybrid, or else software."},
    {network, "OFI poll failed", R"(OFI poll failed \(.*:{words}\))", "{who} met an error of the network: {detail}"},
    {network, "fi_cq_readerr", "Error returned from fi_cq_readerr: {words}",
     "{who} met an error of the network: {detail}"},
    {mpi_error, "MPICH ERROR",
     R"(MPICH ERROR \[Rank {rank}\] .*\[{host}\] - .*Fatal error in (?P<detail>\w+: [^,\n]*))",
     "{who} met an error in {detail}"},
    {crash, "died from signal", R"({host}: rank {rank} died from signal {signal})", died, 1},
    {exit, "exited with code", R"({host}: rank {rank} exited with code {code})", exited, 1},
    {node_lost, "launch failed on", R"(launch failed on \S+ Couldn't forward RPC .* to child {host})",
     "the launcher could not reach {nodes}"},
    {node_lost, "ping failed on", R"(ping failed on \S+ No reply from {host})", "the launcher lost touch with {nodes}"},

    // UCX
    {network, "retry count", R"((?i)transport retry count(?:er)? exceeded)", no_answer},
    {network, "unhandled timeout", "unhandled timeout error", no_answer},
    {peer_gone, "will not be handled", "error '{words}' on .* will not be handled",
     "{who} lost its connection to {peer} ({detail})"},
    {crash, "Caught signal", R"(Caught signal {signal} \()", died},
    {clean_up, "tag-receive", R"(unexpected tag-receive descriptor \S+ was not matched)",
     "a message was never received"},

    // NCCL, PyTorch and CUDA. PyTorch's time-outs are in torch_patterns.cpp.
    {hang, "watchdog got stuck", "ProcessGroupNCCL's watchdog got stuck",
     "{who} was stuck, and so was PyTorch's watchdog"},
    {hang, "Heartbeat monitor", "Heartbeat monitor timed out", "{who} was stuck, and so was PyTorch's watchdog"},
    {network, "WARN NET/IB", R"((?:{host}:\d+:\d+ .*)?NCCL WARN NET/IB ?: Got completion from peer {peer})", no_answer},
    {gpu, "CUDA error", "CUDA error: (?P<detail>uncorrectable (?:ECC|NVLink) error|unspecified launch failure)",
     "{who} met a fault of its GPU: {detail}"},
    {memory, "CUDA out of memory", "CUDA out of memory", "{who} ran out of memory on its GPU"},
    {crash, "exitcode: -", R"(failed \(exitcode: -{signal}\) local_rank: \d+ \(pid: {pid}\))", died},

    // Any program
    {exception, "Traceback (most",
     R"(Traceback \(most recent call last\):~(?m:^)(?:\(.*pid=[^)\n]*\) )?(?:\S*\d\]\S*: ?)?(?P<detail>[\w.]*(?:Error|Exception|Interrupt)\b.*))",
     "{who} raised {detail}", 200},
    {memory, "OutOfMemoryError", R"(java\.lang\.OutOfMemoryError(?:: {rest})?)",
     "{who} ran out of memory in Java ({detail})", 1,
     "Give Java a larger heap (-Xmx), and the job the memory for it. A Java program can hang on after one thread has "
     "failed."},
    {exception, "Exception in thread", R"(Exception in thread "[^"]*" (?P<detail>[\w.$]+(?:Exception|Error)\b.*))",
     "a thread of {who} died of {detail}", 1},
    {exception, "terminate called", R"(terminate called after throwing an instance of '{words}')",
     "{who} threw {detail}"},
    {exception, "Fortran runtime", "Fortran runtime error: {rest}", "{who} met a Fortran error: {detail}"},
    {exception, "forrtl: severe", R"(forrtl: severe \(\d+\): {rest})", "{who} met a Fortran error: {detail}"},
    {crash, "Program received signal", "Program received signal (?P<signal_name>SIG[A-Z]+):", died},
    {crash, ": line ", R"(: line \d+: {pid} {signal_name})", died, 1},
    {launch, "error while loading", R"(error while loading shared libraries: (?P<detail>[^\s:]+):)",
     "the program could not start without the library {detail}"},
    {file_system, "Disk quota exceeded", "Disk quota exceeded",
     "{who} could not write, since the disk quota is used up"},
    {file_system, "No space left", "No space left on device", "{who} could not write, since the disk is full"},
    {file_system, "Stale file handle", "Stale file handle", "{who} lost a file on a network file system"},
    {hang, "hangdog: ", R"(hangdog: (?:job \S+|the job) (?:is hung|is deadlocked|has hung tasks))", hangdogs_verdict},

    // Task launchers, apart from their tasks
    {launch, "ERROR (",
     R"(ERROR \([\d/]+ [\d:]+\): (?P<detail>.*(?:LAUNCHER_|[Hh]ostfile|dynamic task service|[Jj]ob ?file).*))",
     "Launcher could not start: {detail}"},
    {launch, "ERROR: No response", "ERROR: No response from dynamic task server",
     "Launcher's task server did not answer"},
    {exit, "Launcher exited", "Launcher exited without completing", "Launcher exited without completing"},
    {exit, "Launcher: Done", "Launcher: Done. Job exited with code: {code}", "Launcher exited{code}"},
    {success, "Launcher: Done", "Launcher: Done. Job exited without errors", "Launcher reached the end of its list"},
    {success, "Launcher run", "Launcher run completed", "PyLauncher reached the end of its list"},
    {exit, "tasks aborted", R"(^tasks aborted: (?P<detail>[1-9]\d*))", "PyLauncher gave up on {detail} of its tasks"},
    {hang, "killed because it", "This job was killed because it timed out:(?: parallel: Warning:)? {rest}",
     "GNU parallel killed a task at its --timeout: {detail}"},
};
static_assert(std::ranges::all_of(table, [](const Pattern& pattern) { return pattern.key.size() >= shortest_key; }));

}  // namespace

std::span<const Pattern> patterns() { return table; }

}  // namespace hangdog::logs
