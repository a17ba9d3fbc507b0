// Errors, time-outs and fault tolerance (ULFM): recovery calls, and which ranks MPI has declared dead.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recorder/comms.hpp"
#include "recorder/hooks.hpp"
#include "recorder/linking.hpp"

namespace hangdog::recorder {
namespace {

void declare_dead(int32_t rank) {
  Header& header = record->header;
  int32_t* end = record->declared + std::min(header.declared, max_declared);
  if (rank < 0 || header.declared >= max_declared || std::find(record->declared, end, rank) != end) return;
  record->declared[header.declared] = rank;
  ++header.declared;
  ++header.failures;
}

template <typename Visit>
void for_each_rank(const Run* runs, uint32_t length, Visit visit) {
  for (const Run* run = runs; run != runs + length; ++run) {
    for (int32_t i = 0; i < run->count; ++i) visit(run->first + i * run->stride);
  }
}

void note_shrunk(CommRef old_ref, Word handle) {
  uint64_t seed = 0;
  {
    const Guard guard;
    if (const Comm* old = comm_at(old_ref)) seed = mix(old->id, ~old->recoveries);
  }
  if (!seed) return;
  const CommRef new_ref = add_comm(handle, seed, true);
  const Guard guard;
  const Comm* old = comm_at(old_ref);
  const Comm* shrunk = comm_at(new_ref);
  if (!old || !shrunk || shrunk->inexact) return;
  const auto size = static_cast<uint32_t>(record->header.size);
  auto* kept = static_cast<bool*>(calloc(size, sizeof(bool)));
  if (!kept) return;
  for (const Group group : {shrunk->local, shrunk->remote}) {
    for_each_rank(record->runs + group.begin, group.length, [&](uint32_t rank) { kept[rank % size] = true; });
  }
  for (const Group group : {old->local, old->remote}) {
    for_each_rank(record->runs + group.begin, group.length, [&](uint32_t rank) {
      if (!kept[rank % size]) declare_dead(static_cast<int32_t>(rank));
    });
  }
  free(kept);
}

void note_failed_group(Word group) {
  Members failed;
  translate(group, failed);
  const Guard guard;
  if (failed.known && !failed.sampled) for_each_rank(failed.runs, failed.length, declare_dead);
}

}  // namespace

[[gnu::noinline]] void note_error(Thread& thread, int result) {
  int error_class = 0;
  mpi.error_class(result, &error_class);
  const int failure = abi.first_failure_class ? error_class - abi.first_failure_class : -1;
  thread.activity = Activity::idle;
  const Guard guard;
  for (const Op& op : thread.ops) {
    Comm* comm = op.kind == OpKind::none ? nullptr : comm_at(op.comm);
    if (!comm) continue;
    // A file that cannot be opened is an everyday error, and it fails on every member.
    if (thread.call != id_MPI_File_open) comm->inexact = 1;
    if (failure == 2) comm->revoked = 1;
  }
  if (failure < 0 || failure > 2) return;
  record->header.tolerates_failures = 1;
  ++record->header.failures;
}

void before_failure_call(Invocation& in) {
  const Call& call = in.call;
  const Guard guard;
  Op& op = in.thread.ops[0];
  op = {OpKind::opaque, object_of(in), nobody, any, -1};
  Comm* comm = comm_at(op.comm);
  record->header.tolerates_failures = 1;
  // Healthy programs agree at every step; they revoke and shrink after a failure.
  record->header.failures += call.kind == Kind::revoke || in.id == id_MPIX_Comm_shrink || in.id == id_MPIX_Comm_ishrink;
  if (comm && call.kind == Kind::revoke) comm->revoked = 1;
  if (comm && call.kind == Kind::recover) {
    op.kind = OpKind::recovery;
    op.order = ++comm->recoveries;
  }
  in.thread.activity = call.kind == Kind::recover && call.new_request < 0 ? Activity::blocked : Activity::idle;
}

void after_failure_call(Invocation& in, int result) {
  const Call& call = in.call;
  in.thread.activity = Activity::idle;
  if (result != 0) return note_error(in.thread, result);
  const Word made = call.new_object >= 0 ? handle_at(in.arguments[call.new_object]) : 0;
  if (call.kind != Kind::recover) {
    if (made) note_failed_group(made);
  } else if (call.new_request >= 0) {
    const Guard guard;
    add_request(in.thread, handle_at(in.arguments[in.call.new_request]), in.thread.ops[0], false);
  } else {
    if (made) note_shrunk(in.thread.ops[0].comm, made);
    ++in.thread.completed;
  }
}

void note_fault_tolerance() {
  const auto* open_mpi_switch = static_cast<const bool*>(variable_of_mpi("ompi_ftmpi_enabled"));
  const char* mpich_switch = getenv("MPIR_CVAR_ENABLE_FT");
  record->header.tolerates_failures = (open_mpi_switch && *open_mpi_switch) || (mpich_switch && *mpich_switch != '0');
  constexpr std::string_view prefix = "OMPI_MCA_";
  size_t used = 0;
  for (char** entry = environ; entry && *entry && used < sizeof record->settings; ++entry) {
    if (!std::string_view(*entry).starts_with("OMPI_MCA_mpi_ft_detector")) continue;
    used += snprintf(record->settings + used, sizeof record->settings - used, "%s%s", used ? ", " : "",
                     *entry + prefix.size());
  }
}

// MPICH and the libraries made from it take each setting under several prefixes. The program may have set it itself.
void note_time_out() {
  for (char** entry = environ; entry && *entry; ++entry) {
    const char* equals = strchr(*entry, '=');
    if (!equals) continue;
    const std::string_view name(*entry, equals - *entry);
    if ((name.ends_with("_PROGRESS_TIMEOUT") || name.ends_with("_JOB_IDLE_TIMEOUT")) &&
        strtol(equals + 1, nullptr, 0) > 0)
      snprintf(record->time_out, sizeof record->time_out, "%.*s", static_cast<int>(name.size()), name.data());
  }
}

}  // namespace hangdog::recorder
