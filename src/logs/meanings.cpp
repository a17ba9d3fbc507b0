#include "logs/meanings.hpp"

#include <algorithm>

namespace hangdog::logs {
namespace {

using model::Cause;
using model::State;

constexpr const char* read_before = "Read what the program printed just before that line.";
constexpr Meaning meanings[] = {
    {Kind::node_lost, Cause::node_lost, State::crashed,
     "Nothing points at your program. Submit it again without that node (sbatch --exclude), and tell the "
     "administrators.",
     "Why the node failed: the administrators' logs have that."},
    {Kind::memory, Cause::memory, State::crashed,
     "Ask for more memory (sbatch --mem), or put fewer ranks on each node.",
     "How much memory the job would have needed."},
    {Kind::gpu, Cause::gpu, State::crashed,
     "Submit it again on other nodes. If it then works, send the administrators the quoted line.",
     "Whether the GPU or the program was at fault."},
    {Kind::file_system, Cause::file_system, State::crashed,
     "Check the free space and your quota where the job writes, and that its files are whole.", ""},
    {Kind::crash, Cause::crash, State::crashed,
     "This is most likely a bug, or input that the program does not expect. If the same run sometimes works, `hangdog "
     "history` shows whether the failures share a node.",
     ""},
    {Kind::launch, Cause::launch, State::crashed,
     "Check the launch line against what the job asked for. A step also waits while an earlier one holds its CPUs or "
     "memory: see srun's --exact and --overlap.",
     ""},
    {Kind::network, Cause::network, State::crashed,
     "Submit it again, and send the administrators the quoted line, so that they can check the links of those nodes.",
     "Whether the network failed, or the process at the other end had died first."},
    {Kind::exception, Cause::rank_exited, State::crashed, "Fix that error first.", ""},
    {Kind::mpi_error, Cause::rank_exited, State::crashed,
     "The lines after that one say what MPI objected to. Send them to the program's developers.", ""},
    {Kind::error, Cause::unknown, State::suspect, "Start with that message: the rest may only follow from it.",
     "Whether that is what stopped the job. hangdog does not know this message, and goes by its place in the log."},
    {Kind::abort, Cause::rank_exited, State::crashed, read_before, ""},
    {Kind::hang, Cause::unknown, State::hung, "", ""},
    {Kind::collective_timeout, Cause::unknown, State::hung,
     "Look at the ranks that did not wait with the rest. A longer time-out helps only if they were merely slow.", ""},
    {Kind::rendezvous, Cause::launch, State::crashed,
     "Check that as many processes start as WORLD_SIZE or --nnodes says, that all have the same MASTER_ADDR and port, "
     "and that none failed or was busy before it got there.",
     "Which processes did not come: those print nothing."},
    {Kind::declared_dead, Cause::left_behind, State::suspect,
     "Raise mpi_ft_detector_timeout, or turn the heartbeat detector off: a busy rank misses its heartbeats.", ""},
    {Kind::exit, Cause::rank_exited, State::crashed, read_before, ""},
    {Kind::killed, Cause::crash, State::crashed,
     "See whether memory ran out: add the output of `sacct -P -j JOBID -o JobID,State,ExitCode,NodeList`.",
     "Who sent SIGKILL. The kernel does when memory runs out, but so does a launcher after another rank has failed."},
    {Kind::peer_gone, Cause::rank_exited, State::crashed,
     "Look for the last words of the process at the other end, which probably failed first.",
     "Why the other process went away."},
};

}  // namespace

const Meaning& meaning_of(Kind kind) { return *std::ranges::find(meanings, kind, &Meaning::kind); }

}  // namespace hangdog::logs
