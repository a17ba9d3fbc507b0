#include "probe/torch/flight_recorder.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstring>

#include "model/text.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe::torch {
namespace {

// What follows is laid out as in torch/csrc/distributed/c10d/FlightRecorder.hpp, under libstdc++.
struct StringObject {
  uint64_t data;
  uint64_t size;
  char within[16];
};

template <size_t capacity>
struct SmallVector {
  uint64_t data;
  uint32_t size;
  uint32_t reserved;
  int64_t within[capacity];
};

struct Ring {
  bool enabled;
  pthread_mutex_t mutex;
  uint64_t begin, end, reserved;
  uint64_t most;
  uint64_t next;
  uint64_t made;
};

// An entry, after the one or two numbers that it starts with. It ends with a flag: whether it is retired.
struct EntryBody {
  uint64_t group;
  StringObject group_description;
  StringObject group_name;
  uint64_t sequence;
  uint64_t others[2];
  StringObject call;
  uint64_t pointers[4];
  int64_t created_ns;
  int64_t time_out_ms;
  uint64_t times[6];
  SmallVector<4> input_ranks;
  uint64_t input_types[3];
  SmallVector<4> output_ranks;
  uint64_t output_types[3];
  SmallVector<8> sizes;
};

struct Entry {
  EntryBody body;
  bool retired;
};

std::optional<std::string> text_of(model::Pid pid, const StringObject& object) {
  constexpr size_t longest = 256;
  if (object.size > longest) return std::nullopt;
  if (object.size < sizeof object.within) return model::printable({object.within, object.size});
  std::string text(object.size, '\0');
  if (read_memory(pid, Remote{object.data}, std::as_writable_bytes(std::span(text))) != text.size())
    return std::nullopt;
  return model::printable(text);
}

// "gloo:all_reduce", "nccl:send 0->1"; empty for anything else.
std::string call_of(model::Pid pid, const EntryBody& entry) {
  std::string name = text_of(pid, entry.call).value_or("");
  return model::starts_with_any(name, {"gloo:", "nccl:"}) ? name : "";
}

std::optional<Ring> read_ring(model::Pid pid, Remote instance) {
  constexpr uint64_t most_bytes = uint64_t{256} << 20;
  const auto ring = read_value<Ring>(pid, read_value<Remote>(pid, instance).value_or(Remote{}));
  const bool fits = ring && ring->most > 0 && ring->next < ring->most && ring->begin <= ring->end &&
                    ring->end <= ring->reserved && ring->end - ring->begin <= most_bytes;
  return fits ? ring : std::nullopt;
}

// Oldest first. Nothing unless the newest is laid out as expected.
std::optional<std::vector<Entry>> read_entries(model::Pid pid, const Ring& ring) {
  constexpr uint64_t most_read = 4096;
  const uint64_t held = std::min(ring.made, ring.most);
  if (held == 0) return std::vector<Entry>();
  const uint64_t stride = (ring.end - ring.begin) / held;
  if (stride * held != ring.end - ring.begin || stride < sizeof(EntryBody) + 16 || stride > 2 * sizeof(EntryBody))
    return std::nullopt;
  const uint64_t count = std::min(held, most_read);
  const uint64_t first = (ring.next + held - count) % held;
  std::vector<std::byte> bytes(count * stride);
  const auto before_the_turn = std::span(bytes).first(std::min(count, held - first) * stride);
  if (read_memory(pid, Remote{ring.begin + first * stride}, before_the_turn) +
          read_memory(pid, Remote{ring.begin}, std::span(bytes).subspan(before_the_turn.size())) !=
      bytes.size())
    return std::nullopt;
  for (const size_t prefix : {16, 8}) {
    std::vector<Entry> entries(count);
    for (size_t index = 0; index < count; ++index) {
      std::memcpy(&entries[index].body, &bytes[index * stride + prefix], sizeof(EntryBody));
      entries[index].retired = bytes[(index + 1) * stride - 8] != std::byte{};
    }
    if (!call_of(pid, entries.back().body).empty()) return entries;
  }
  return std::nullopt;
}

int64_t elements_of(const EntryBody& entry) {
  const auto& sizes = entry.sizes;
  const int64_t dimensions = entry.input_ranks.within[0];
  if (entry.input_ranks.size != 1 || sizes.size > std::size(sizes.within) || dimensions < 0 || dimensions > sizes.size)
    return -1;
  uint64_t elements = 1;
  for (const int64_t size : std::span(sizes.within, dimensions)) elements *= size;
  return static_cast<int64_t>(elements);
}

// From its entries, newest first.
model::ProcessGroup describe_group(model::Pid pid, const std::vector<const Entry*>& entries, Flight& flight) {
  constexpr size_t most_recent = 128;
  model::ProcessGroup group{.collectives = entries[0]->body.sequence};
  bool after_all_retired = true;
  std::optional<uint64_t> later;
  for (const Entry* entry : entries) {
    const std::string name = call_of(pid, entry->body);
    if (name.empty() || group.recent.size() == most_recent) break;
    after_all_retired &= !entry->retired;
    // NCCL finishes in order, and never retires the parts of a batch.
    const bool pending = name.starts_with("nccl:") ? after_all_retired : !entry->retired;
    if (pending) {
      const model::Seconds left(entry->body.created_ns * 1e-9 + entry->body.time_out_ms * 1e-3 - sys::wall_clock());
      if (left > model::Seconds(0)) flight.times_out_within = std::min(flight.times_out_within.value_or(left), left);
    }
    std::string call = name.substr(name.find(':') + 1);
    if (model::starts_with_any(call, {"send", "recv", "coalesced"})) {
      group.has_pending_message |= pending && call != "coalesced";
    } else if (std::exchange(later, entry->body.sequence) != entry->body.sequence) {
      if (call == "all_reduce_barrier") call = "barrier";
      const bool sized = call == "all_reduce" || call == "broadcast";
      group.recent.push_back({std::move(call), sized ? elements_of(entry->body) : -1, pending});
    }
  }
  std::ranges::reverse(group.recent);
  return group;
}

}  // namespace

std::optional<std::string> read_string(model::Pid pid, Remote address) {
  const auto object = read_value<StringObject>(pid, address);
  return object ? text_of(pid, *object) : std::nullopt;
}

std::optional<uint64_t> count_entries(model::Pid pid, Remote instance) {
  const auto ring = read_ring(pid, instance);
  return ring ? std::optional(ring->made) : std::nullopt;
}

std::optional<Flight> read_flight(model::Pid pid, Remote instance) {
  const auto ring = read_ring(pid, instance);
  const auto entries = ring ? read_entries(pid, *ring) : std::nullopt;
  if (!entries) return std::nullopt;
  Flight flight{.overwritten = entries->size() < ring->made};
  // A group that is made anew may get the name of an earlier one, but gets a higher number.
  std::map<uint64_t, std::vector<const Entry*>> by_group;
  std::for_each(entries->rbegin(), entries->rend(),
                [&](const Entry& entry) { by_group[entry.body.group].push_back(&entry); });
  uint64_t numbered = 0;
  for (const auto& [number, own] : by_group) numbered += own[0]->body.sequence;
  for (const auto& [number, own] : by_group) {
    model::ProcessGroup group = describe_group(pid, own, flight);
    if (call_of(pid, own[0]->body).starts_with("gloo:")) {
      if (!flight.overwritten) group.collectives = own.size();
      group.count_is_exact = !flight.overwritten || numbered == ring->made;
    }
    flight.groups[text_of(pid, own[0]->body.group_name).value_or("")] = std::move(group);
  }
  return flight;
}

}  // namespace hangdog::probe::torch
