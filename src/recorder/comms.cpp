#include "recorder/comms.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "recorder/routes.hpp"

namespace hangdog::recorder {
namespace {

Word handles[max_comms];  // 0 for a slot that is vacant or freed
uint32_t next_slot;
uint32_t next_run;
uint32_t freed_count;
Word world_group;

struct Use {
  uint64_t seed;
  uint64_t count;
};
Use seed_uses[1024];

// A live object that was looked up lately.
struct Hint {
  Word handle;
  CommRef ref;
  CommKind kind;
};
Hint hints[256];
Hint& hint_for(Word handle) { return hints[hash_of<8>(handle)]; }

[[gnu::noinline]] CommRef search_objects(Word handle, CommKind kind) {
  for (uint32_t slot = 0; handle && slot < max_comms; ++slot) {
    if (handles[slot] != handle || record->comms[slot].kind != kind) continue;
    return (hint_for(handle) = {handle, record->comms[slot].ref, kind}).ref;
  }
  return 0;
}

// How often `seed` has been used, this time included; 0 if there is no room to count.
uint64_t count_use(uint64_t seed) {
  for (Use& use : seed_uses) {
    if (!use.count) use.seed = seed;
    if (use.seed == seed) return ++use.count;
  }
  return 0;
}

// Slots are filled in turn, so that what was freed stays readable for as long as possible.
Comm* fill_slot(Word handle, CommKind kind, uint64_t id) {
  for (uint32_t slot = 0; slot < max_comms; ++slot) {
    // Its freeing went unseen, inside another call.
    if (handles[slot] == handle && record->comms[slot].kind == kind) remove_comm(record->comms[slot].ref);
  }
  for (uint32_t tries = 0; tries < max_comms; ++tries) {
    const uint32_t slot = next_slot++ % max_comms;
    if (handles[slot]) continue;
    Comm& comm = record->comms[slot];
    const uint32_t generation = (comm.ref >> 16) % 0xffff + 1;
    comm = {.id = id, .ref = generation << 16 | slot, .kind = kind};
    handles[slot] = handle;
    return &comm;
  }
  return nullptr;
}

void reclaim_runs() {
  const auto end_of = [](const Comm& comm) {
    return std::max<uint32_t>(comm.local.begin + comm.local.length, comm.remote.begin + comm.remote.length);
  };
  next_run = 0;
  for (uint32_t slot = 0; slot < max_comms; ++slot) {
    if (handles[slot]) next_run = std::max(next_run, end_of(record->comms[slot]));
  }
  for (Comm& comm : record->comms) {
    if (end_of(comm) > next_run) comm.id = 0;
  }
}

Group store_runs(const Members& members) {
  const Group group{static_cast<uint16_t>(next_run), static_cast<uint16_t>(members.length)};
  std::copy_n(members.runs, members.length, record->runs + next_run);
  next_run += members.length;
  return group;
}

void append_rank(Members& members, int32_t rank) {
  Run* last = members.length ? &members.runs[members.length - 1] : nullptr;
  if (last && last->count == 1) last->stride = rank - last->first;
  if (last && rank == last->first + int64_t{last->stride} * last->count) {
    ++last->count;
  } else if (members.length < max_runs / 2) {
    members.runs[members.length++] = {rank, 1, 1};
  } else {
    members.known = false;
  }
}

// Open MPI searches the whole world for each rank, which would take seconds in a large job.
constexpr int64_t most_comparisons = int64_t{1} << 25;
constexpr int batch = 64;

void sample_group(Word group, int size, Members& members) {
  int ranks[batch];
  int world[batch];
  for (int i = 0; i < batch; ++i) ranks[i] = i < 2 ? i : static_cast<int>(int64_t{size - 1} * i / (batch - 1));
  if (mpi.group_translate_ranks(group, batch, ranks, world_group, world) != 0) return;
  const Run run{world[0], world[1] - world[0], size};
  members.runs[members.length++] = run;
  members.known = members.sampled = true;
  for (int i = 0; i < batch; ++i) {
    members.outside |= world[i] < 0;
    members.known &= world[i] == run.first + int64_t{run.stride} * ranks[i];
  }
}

void translate_group(int (*query)(Word, Word*), Word comm, Members& members) {
  Word group = 0;
  if (query(comm, &group) != 0) return;
  translate(group, members);
  mpi.group_free(&group);
}

// Entries of a communicator that is gone are taken over, so a search never stops at a gap.
[[gnu::noinline]] Channel* claim_channel(CommRef comm, int32_t peer) {
  const size_t home = &home_of(comm, peer) - record->channels;
  constexpr uint32_t reach = 32;
  Channel* spare = nullptr;
  for (uint32_t step = 0; step < reach; ++step) {
    Channel& channel = record->channels[(home + step) % max_channels];
    if (channel.comm == comm && channel.peer == peer) return &channel;
    const Comm* owner = comm_at(channel.comm);
    if (!owner ? !spare || comm_at(spare->comm) : owner->freed && !spare) spare = &channel;
    if (!channel.comm) break;
  }
  mark_inexact(spare ? spare->comm : comm);
  if (!spare) return nullptr;
  record->header.used_channel_blocks |= uint64_t{1} << (spare - record->channels) / channels_a_block;
  *spare = {.comm = comm, .peer = peer};
  return spare;
}

}  // namespace

Members::~Members() { free(runs); }

void translate(Word group, Members& members) {
  int size = 0;
  if (mpi.group_size(group, &size) != 0) return;
  members.runs = static_cast<Run*>(malloc(sizeof(Run) * std::clamp<size_t>(size, 1, max_runs)));
  if (!members.runs) return;
  if (abi.slow_translation && size > batch && int64_t{size} * record->header.size > most_comparisons) {
    sample_group(group, size, members);
  } else {
    members.known = true;
    for (int first = 0; first < size && members.known; first += batch) {
      int ranks[batch];
      int world[batch];
      const int count = std::min(batch, size - first);
      for (int i = 0; i < count; ++i) ranks[i] = first + i;
      members.known = mpi.group_translate_ranks(group, count, ranks, world_group, world) == 0;
      for (int i = 0; i < count && members.known; ++i) {
        members.outside |= world[i] < 0;
        append_rank(members, world[i]);
      }
    }
  }
  for (uint32_t i = 0; i < members.length; ++i) {
    const Run& run = members.runs[i];
    members.hash = mix(mix(mix(members.hash + 1, run.first), run.stride), run.count);
  }
}

void start_comms() {
  const Header& header = record->header;
  mpi.comm_group(abi.world, &world_group);
  record->runs[next_run++] = {0, 1, header.size};
  Comm* world = fill_slot(abi.world, CommKind::communicator, 1);
  world->rank = header.rank;
  world->local = {0, 1};
  add_comm(abi.self, 2, true);
  Word parent = 0;
  if (mpi.comm_get_parent(&parent) == 0) add_comm(parent, 3, true);
}

CommRef find_object(Word handle, CommKind kind) {
  const Hint& hint = hint_for(handle);
  return hint.handle == handle && hint.kind == kind ? hint.ref : search_objects(handle, kind);
}

CommRef object_of(const Invocation& in) {
  const Call& call = in.call;
  if (call.object < 0) return 0;
  Word handle = in.arguments[call.object];
  if (call.by_address && handle) handle = call.on_file ? load<Word>(handle) : handle_at(handle);
  if (!call.on_file) handle = as_handle(handle);
  const CommKind kind = call.on_file ? CommKind::file : call.on_window ? CommKind::window : CommKind::communicator;
  return find_object(handle, kind);
}

CommRef add_comm(Word handle, uint64_t seed, bool unique) {
  if (!handle || handle == abi.comm_null) return 0;
  int inter = 0;
  int rank = 0;
  Members near;
  Members far;
  mpi.comm_test_inter(handle, &inter);
  mpi.comm_rank(handle, &rank);
  translate_group(mpi.comm_group, handle, near);
  if (inter) translate_group(mpi.comm_remote_group, handle, far);
  const bool outside = near.outside || far.outside;
  if (outside) record->header.knows_other_worlds = 1;
  if (!outside && (!near.known || (inter && !far.known))) return 0;

  const Guard guard;
  uint64_t id = mix(seed, near.hash + far.hash);  // a sum, as the two sides see the groups the other way round
  if (!unique && !outside) {
    const uint64_t use = count_use(id);
    if (!use) return 0;
    id = mix(id, use);
  }
  const auto fits = [&] { return outside || next_run + near.length + far.length <= max_runs; };
  if (!fits()) reclaim_runs();
  Comm* comm = fits() ? fill_slot(handle, CommKind::communicator, id) : nullptr;
  if (!comm) return 0;
  comm->rank = rank;
  comm->outside = outside;
  comm->inexact = near.sampled || far.sampled;
  if (!outside) comm->local = store_runs(near);
  if (!outside && inter) comm->remote = store_runs(far);
  return comm->ref;
}

Comm* add_copy(Word handle, CommKind kind, const Comm& parent, uint64_t seed) {
  const Comm original = parent;
  Comm* comm = handle ? fill_slot(handle, kind, seed) : nullptr;
  if (!comm) return nullptr;
  comm->rank = original.rank;
  comm->local = original.local;
  comm->remote = original.remote;
  comm->outside = original.outside;
  comm->inexact = original.inexact;
  return comm;
}

void set_path(Comm& file, const char* path) {
  static uint32_t next_path;
  for (uint32_t tries = 0; tries < max_paths; ++tries) {
    const uint32_t place = next_path++ % max_paths + 1;
    Comm* holder = std::ranges::find(record->comms, place, &Comm::path);
    if (holder != std::end(record->comms)) {
      if (!holder->freed) continue;
      holder->path = 0;
    }
    strncpy(record->paths[place - 1], path, sizeof record->paths[0] - 1);
    file.path = place;
    return;
  }
}

void remove_comm(CommRef ref) {
  if (Comm* comm = comm_at(ref)) {
    hint_for(handles[slot_of(ref)]) = {};
    forget_routes();
    handles[slot_of(ref)] = 0;
    comm->freed = ++freed_count;
  }
}

Channel* channel_for(CommRef comm, int32_t peer) {
  Channel& home = home_of(comm, peer);
  return home.comm == comm && home.peer == peer ? &home : claim_channel(comm, peer);
}

void count_sent(Op& op) {
  Channel* channel = op.comm ? channel_for(op.comm, op.peer) : nullptr;
  op.order = channel ? add_message(channel->sent, op.tag) : 0;
  if (channel) channel->sent_from = std::exchange(local.sent_from, 0);
}

void count_received(CommRef comm, int32_t peer, int32_t tag) {
  if (Channel* channel = comm ? channel_for(comm, peer) : nullptr) add_message(channel->received, tag);
}

}  // namespace hangdog::recorder
