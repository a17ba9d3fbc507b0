#include "probe/recorder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "recorder/calls.hpp"
#include "recorder/layout.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace record_reading {
namespace {

namespace layout = hangdog::recorder;
using model::OperationKind;

constexpr int32_t largest_world = 1 << 24;
constexpr size_t freed_comms_shown = 8;

// The job may write at any moment, so a value is copied once and only the copy is checked and used.
template <typename T>
T copy_of(const T& shared) {
  T copy;
  std::memcpy(&copy, &shared, sizeof copy);
  asm volatile("" : "+m"(copy));
  return copy;
}

template <size_t size>
std::string text_of(const char (&shared)[size]) {
  const std::string copy(shared, size);
  return copy.substr(0, copy.find('\0'));
}

std::string call_name(uint32_t id) {
  if (id >= layout::call_count) return {};
  const layout::Call& call = layout::calls[id];
  return {call.name, std::strlen(call.name) - (call.large ? 2 : 0)};
}

// A communicator with its groups checked.
struct Comm {
  layout::Comm raw;
  std::vector<model::RankRun> local;
  std::vector<model::RankRun> remote;
  model::Comm value;

  std::optional<model::Rank> world_rank(int32_t rank) const {
    if (rank < 0) return std::nullopt;
    for (const auto& run : remote.empty() ? local : remote) {
      if (rank < run.count) return run.first + rank * run.stride;
      rank -= run.count;
    }
    return std::nullopt;
  }
};
using Comms = std::map<layout::CommRef, Comm>;

std::optional<std::vector<model::RankRun>> read_group(const layout::Record& record, layout::Group group, int32_t size) {
  if (uint32_t{group.begin} + group.length > layout::max_runs) return std::nullopt;
  std::vector<model::RankRun> runs;
  int64_t total = 0;
  for (uint32_t i = 0; i < group.length; ++i) {
    const auto run = copy_of(record.runs[group.begin + i]);
    const int64_t last = run.first + int64_t{run.stride} * (int64_t{run.count} - 1);
    total += run.count;
    if (run.count < 1 || total > size || run.first < 0 || run.first >= size || last < 0 || last >= size) {
      return std::nullopt;
    }
    runs.push_back({run.first, run.stride, run.count});
  }
  return runs;
}

model::Comm describe(const layout::Record& record, const Comm& comm) {
  const layout::Comm& raw = comm.raw;
  auto members = comm.local;
  members.insert(members.end(), comm.remote.begin(), comm.remote.end());
  std::vector<model::Collective> recent;
  for (uint64_t back = std::min<uint64_t>(raw.collectives, layout::kept_collectives); back > 0; --back) {
    const auto& made = raw.recent[(raw.collectives - back + 1) % layout::kept_collectives];
    recent.push_back({call_name(made.call), comm.world_rank(made.root).value_or(model::any_value),
                      std::max<int64_t>(made.bytes, model::any_value)});
  }
  model::Comm value{.id = raw.id,
                    .kind = static_cast<model::CommKind>(raw.kind),
                    .exact = !raw.inexact,
                    .revoked = raw.revoked != 0,
                    .unfinished = raw.unfinished != 0,
                    .members = std::move(members),
                    .collectives = raw.collectives,
                    .recoveries = raw.recoveries,
                    .recent = std::move(recent)};
  if (raw.path - 1U < layout::max_paths) value.path = text_of(record.paths[raw.path - 1]);
  return value;
}

Comms read_comms(const layout::Record& record, int32_t size) {
  std::vector<layout::Comm> used;
  for (const auto& shared : record.comms) {
    const auto raw = copy_of(shared);
    if (!raw.ref) break;
    if (raw.id && raw.kind <= layout::CommKind::window) used.push_back(raw);
  }
  // Live ones first, then the freed from the latest.
  std::ranges::sort(used, std::greater(), [](const layout::Comm& raw) { return raw.freed - 1; });
  Comms comms;
  size_t freed = 0;
  for (const auto& raw : used) {
    if (raw.freed && ++freed > freed_comms_shown) break;
    auto local = read_group(record, raw.local, size);
    auto remote = read_group(record, raw.remote, size);
    if (!local || !remote) continue;
    Comm comm{raw, std::move(*local), std::move(*remote)};
    comm.value = describe(record, comm);
    comms.emplace(raw.ref, std::move(comm));
  }
  return comms;
}

template <typename Visit>
void for_each_channel(const layout::Record& record, Comms& comms, Visit visit) {
  const uint64_t used_blocks = copy_of(record.header.used_channel_blocks);
  for (uint32_t slot = 0; slot < layout::max_channels; ++slot) {
    if ((used_blocks >> slot / layout::channels_a_block & 1) == 0) continue;
    const auto channel = copy_of(record.channels[slot]);
    if (const auto found = comms.find(channel.comm); found != comms.end()) visit(channel, found->second);
  }
}

void read_channels(const layout::Record& record, Comms& comms) {
  const auto tally = [](const layout::Tally& raw) { return model::MessageTally{raw.count, raw.tags, raw.squares}; };
  for_each_channel(record, comms, [&](const layout::Channel& channel, Comm& comm) {
    if (const auto peer = comm.world_rank(channel.peer)) {
      comm.value.channels.push_back({*peer, tally(channel.sent), tally(channel.received)});
    } else {
      comm.value.exact = false;
    }
  });
}

LastSends read_last_sends(const layout::Record& record, int32_t world_size) {
  constexpr size_t most_places = 16;
  Comms comms = read_comms(record, world_size);
  LastSends sends;
  for_each_channel(record, comms, [&](const layout::Channel& channel, const Comm& comm) {
    const auto peer = comm.world_rank(channel.peer);
    const std::pair place(comm.raw.id, channel.sent_from);
    if (peer && channel.sent.count > 0 && (sends.size() < most_places || sends.contains(place)))
      sends[place].add(*peer);
  });
  return sends;
}

std::optional<OperationKind> kind_of(layout::OpKind kind) {
  switch (kind) {
    case layout::OpKind::none:
    case layout::OpKind::buffered_send:
      return std::nullopt;
    case layout::OpKind::send:
      return OperationKind::send;
    case layout::OpKind::synchronous_send:
      return OperationKind::synchronous_send;
    case layout::OpKind::receive:
      return OperationKind::receive;
    case layout::OpKind::probe:
      return OperationKind::probe;
    case layout::OpKind::collective:
    case layout::OpKind::latest_collective:
      return OperationKind::collective;
    case layout::OpKind::recovery:
      return OperationKind::recovery;
    case layout::OpKind::outside:
      return OperationKind::outside;
    case layout::OpKind::file_io:
      return OperationKind::file_io;
    case layout::OpKind::opaque:
      break;
  }
  return OperationKind::opaque;
}

void add_op(layout::Op raw, model::Pid waiter, const Comms& comms, std::vector<model::Operation>& ops) {
  const auto kind = kind_of(raw.kind);
  if (!kind) return;
  model::Operation& op = ops.emplace_back(model::Operation{.kind = *kind, .waiter = waiter});
  const auto found = comms.find(raw.comm);
  const bool self_contained = *kind == OperationKind::outside || *kind == OperationKind::file_io;
  if (found == comms.end() || found->second.raw.outside) {
    if (!self_contained) op.kind = found == comms.end() ? OperationKind::opaque : OperationKind::outside;
    return;
  }
  const Comm& comm = found->second;
  if (raw.kind == layout::OpKind::latest_collective) {
    const auto& latest = comm.raw.recent[comm.raw.collectives % layout::kept_collectives];
    raw = {.peer = latest.root, .tag = layout::any, .bytes = latest.bytes, .order = comm.raw.collectives};
  }
  op.comm = comm.raw.id;
  op.peer = comm.world_rank(raw.peer).value_or(model::any_value);
  op.tag = std::max(raw.tag, model::any_value);
  const bool receives = *kind == OperationKind::receive || *kind == OperationKind::probe;
  op.bytes = receives ? model::any_value : std::max<int64_t>(raw.bytes, model::any_value);
  if (!receives) op.number = raw.order;
  if (*kind <= OperationKind::probe && op.peer == model::any_value && !(receives && raw.peer == layout::any)) {
    op.kind = OperationKind::opaque;
  }
}

void read_requests(const layout::Record& record, const std::vector<layout::Thread>& threads, Comms& comms,
                   std::vector<model::Operation>& ops) {
  std::vector<layout::Request> active;
  const uint32_t used = std::min(copy_of(record.header.requests), layout::max_requests);
  for (const auto table : {std::span<const layout::Request>(record.near_requests), {record.requests, used}}) {
    for (const auto& shared : table) {
      if (const auto request = copy_of(shared); request.active) active.push_back(request);
    }
  }
  std::ranges::stable_sort(active, {}, [](const layout::Request& request) { return request.op.order; });
  for (auto& request : active) {
    model::Pid waiter = 0;
    if (const size_t slot = request.waiter - size_t{1}; slot < threads.size()) {
      const layout::Activity activity = threads[slot].activity;
      if (activity == layout::Activity::polled || (activity == layout::Activity::blocked && request.claimed)) {
        waiter = threads[slot].tid;
      }
    }
    if (request.cancelled) {
      request.op.kind = layout::OpKind::opaque;
      // Until it has been completed, nothing shows whether it had its match already.
      if (const auto comm = comms.find(request.op.comm); comm != comms.end()) comm->second.value.exact = false;
    }
    add_op(request.op, waiter, comms, ops);
  }
}

std::optional<model::RankPulse> read_pulse(const layout::Record& record) {
  const auto header = copy_of(record.header);
  if (header.magic != layout::record_magic || header.phase > layout::Phase::aborting ||
      header.threads > layout::max_threads) {
    return std::nullopt;
  }
  model::RankPulse pulse{.phase = static_cast<model::RankPhase>(header.phase),
                         .completed = header.stray_completions,
                         .failures = header.failures,
                         .tolerates_failures = header.tolerates_failures != 0};
  if (header.phase != layout::Phase::starting) {
    if (header.rank < 0 || header.rank >= header.size || header.size > largest_world) return std::nullopt;
    pulse.rank = header.rank;
    pulse.size = header.size;
  }
  for (uint32_t slot = 0; slot < header.threads; ++slot) {
    const layout::Thread& thread = record.threads[slot];
    pulse.completed += copy_of(thread.completed);
    pulse.polls += copy_of(thread.polls);
    pulse.blocked |= copy_of(thread.activity) == layout::Activity::blocked;
  }
  return pulse;
}

std::optional<model::RankRecord> read_state(const layout::Record& record) {
  const auto pulse = read_pulse(record);
  if (!pulse) return std::nullopt;
  const auto header = copy_of(record.header);
  model::RankRecord state{.pulse = *pulse,
                          .library = model::printable(text_of(record.library)),
                          .any_thread_may_call = header.any_thread_may_call != 0,
                          .exact = !header.inexact,
                          .detector_settings = model::printable(text_of(record.settings)),
                          .knows_other_worlds = header.knows_other_worlds != 0,
                          .has_a_poller = header.has_a_poller != 0,
                          .time_out = model::printable(text_of(record.time_out))};
  std::vector<layout::Thread> threads;
  for (uint32_t slot = 0; slot < std::min(header.threads, layout::max_threads); ++slot) {
    threads.push_back(copy_of(record.threads[slot]));
  }
  Comms comms = read_comms(record, pulse->size);
  read_channels(record, comms);
  read_requests(record, threads, comms, state.ops);
  for (const auto& thread : threads) {
    if (thread.tid <= 0) continue;
    const bool blocked = thread.activity == layout::Activity::blocked;
    const bool busy = blocked || thread.activity == layout::Activity::polled;
    state.threads.push_back(
        {thread.tid, busy ? call_name(thread.call) : "", blocked, thread.polls, thread.entries, thread.wants_any != 0});
    for (const auto& op : thread.ops) {
      if (busy) add_op(op, thread.tid, comms, state.ops);
    }
    // What was read above belongs together only if the thread has stayed in its call.
    if (blocked && copy_of(record.threads[&thread - threads.data()].entries) != thread.entries) state.exact = false;
  }
  for (auto& [ref, comm] : comms) {
    if (comm.raw.outside) continue;
    std::ranges::sort(comm.value.channels, {}, &model::PeerTraffic::peer);
    state.comms.push_back(std::move(comm.value));
  }
  std::ranges::sort(state.comms, {}, &model::Comm::id);
  for (uint32_t i = 0; i < std::min(header.declared, layout::max_declared); ++i) {
    if (const int32_t rank = copy_of(record.declared[i]); rank >= 0 && rank < pulse->size) {
      state.declared_dead.add(rank);
    }
  }
  return state;
}

}  // namespace
}  // namespace record_reading

namespace {

// A child has its parent's descriptors until its fork handlers have run, or until its exec if it runs none.
bool is_inherited(model::Pid pid, const std::string& descriptor, const struct stat& record) {
  const auto process = read_stat(pid);
  struct stat above {};
  return !process || (stat(proc_path(process->parent, "fd/" + descriptor).c_str(), &above) == 0 &&
                      above.st_dev == record.st_dev && above.st_ino == record.st_ino);
}

}  // namespace

std::unique_ptr<Recorder> Recorder::open(model::Pid pid) {
  const std::string folder = fmt::format("/proc/{}/fd/", pid);
  const std::string wanted = fmt::format("/memfd:{} (deleted)", recorder::record_name);
  for (const auto& name : sys::list_folder(folder)) {
    if (sys::read_link(folder + name) != wanted) continue;
    const sys::Fd fd(::open((folder + name).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    // Unsealed, the job could shorten it, and reading would then raise SIGBUS.
    const int seals = fd ? fcntl(fd.get(), F_GET_SEALS) : -1;
    struct stat facts {};
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd.get(), &facts) != 0 ||
        facts.st_size != sizeof(recorder::Record) || is_inherited(pid, name, facts)) {
      continue;
    }
    const void* memory = mmap(nullptr, sizeof(recorder::Record), PROT_READ, MAP_SHARED, fd.get(), 0);
    if (memory != MAP_FAILED)
      return std::unique_ptr<Recorder>(new Recorder(static_cast<const recorder::Record*>(memory)));
  }
  return nullptr;
}

Recorder::~Recorder() { munmap(const_cast<recorder::Record*>(record_), sizeof(recorder::Record)); }

std::optional<model::RankPulse> Recorder::pulse() const { return record_reading::read_pulse(*record_); }

LastSends Recorder::last_sends() const {
  const auto now = pulse();
  return now ? record_reading::read_last_sends(*record_, now->size) : LastSends();
}

std::optional<model::RankRecord> Recorder::state() const {
  auto state = record_reading::read_state(*record_);
  // Or the rank's pages would stay counted as ours.
  madvise(const_cast<recorder::Record*>(record_), sizeof(recorder::Record), MADV_DONTNEED);
  return state;
}

}  // namespace hangdog::probe
