#include "probe/stack/unwind.hpp"

#include <algorithm>

#include "probe/stack/expression.hpp"

namespace hangdog::probe::stack {
namespace {

struct Cursor {
  Registers registers;
  bool after_call = false;  // its pc is a return address, which may already lie in the next line or function
  uint64_t floor = 0;       // the frame lies at or above this

  uint64_t address() const { return after_call ? registers.pc - 1 : registers.pc; }
};

struct Trail {
  std::vector<uint64_t> addresses;
  bool complete = false;
};

// How well a word on the stack fits as the return address of a function.
enum class Fit { none, some_call, call_to_it };

class Unwinder {
 public:
  Unwinder(Memory& memory, Modules& modules) : memory_(memory), modules_(modules) {}

  Trail follow(Cursor cursor, bool may_search) {
    Trail trail;
    while (trail.addresses.size() < most_frames) {
      trail.addresses.push_back(cursor.address());
      const FrameRule* rule = rule_for(cursor);
      trail.complete = rule != nullptr && rule->outermost;
      if (trail.complete) break;
      auto caller = step(cursor, rule);
      if (!caller && may_search && !cursor.registers.general[cpu_.frame_pointer]) caller = search(cursor, rule);
      if (!caller) break;
      trail.complete = caller->registers.pc == 0;
      if (trail.complete || !is_code(caller->address())) break;
      cursor = *caller;
    }
    return trail;
  }

 private:
  bool is_code(uint64_t address) const {
    const Mapping* mapping = mapping_at(modules_.map(), Remote{address});
    return mapping != nullptr && mapping->executable;
  }

  const FrameRule* rule_for(const Cursor& cursor) {
    const auto place = modules_.locate(cursor.address());
    return place.image != nullptr ? place.image->rule_at(place.address) : nullptr;
  }

  std::optional<Cursor> step(const Cursor& cursor, const FrameRule* rule) {
    const auto caller = rule != nullptr ? step_by_rule(cursor, *rule) : std::nullopt;
    return caller ? caller : step_by_record(cursor);
  }

  std::optional<Cursor> step_by_rule(const Cursor& cursor, const FrameRule& rule) {
    const auto frame_address = frame_address_of(rule, cursor.registers, memory_);
    // A signal handler may run on a stack of its own.
    if (!frame_address || (*frame_address < cursor.floor && !rule.signal)) return std::nullopt;
    Cursor caller{cursor.registers, !rule.signal, *frame_address};
    auto& general = caller.registers.general;
    general[cpu_.stack_pointer] = *frame_address;
    if (cursor.after_call) general[rule.return_register].reset();
    for (const auto& [number, where] : rule.saved) {
      general[number] = saved_value(where, *frame_address, cursor.registers, memory_);
    }
    if (!general[rule.return_register]) return std::nullopt;
    caller.registers.pc = *general[rule.return_register] & cpu_.address_mask;
    return caller;
  }

  // A frame record is the caller's frame pointer and then the return address.
  std::optional<Cursor> step_by_record(const Cursor& cursor) {
    const auto record = cursor.registers.general[cpu_.frame_pointer];
    if (!record || *record < cursor.floor || fit(*record, 0) == Fit::none) return std::nullopt;
    Cursor caller{.after_call = true, .floor = *record + 16};
    caller.registers.pc = memory_.at(*record + 8).value_or(0) & cpu_.address_mask;
    caller.registers.general[cpu_.frame_pointer] = memory_.at(*record);
    if (cpu_.record_ends_frame) caller.registers.general[cpu_.stack_pointer] = caller.floor;
    return caller;
  }

  // `body` is an address just past the function's first instructions, or 0 if its start is unknown.
  Fit fit(uint64_t record, uint64_t body) {
    constexpr uint64_t longest_prologue = 32;
    const uint64_t return_address = memory_.at(record + 8).value_or(0) & cpu_.address_mask;
    const auto code = modules_.code_at(return_address - sizeof(Code));
    const auto call = code ? call_ending(*code, return_address) : std::nullopt;
    if (!call) return Fit::none;
    if (!call->target || body == 0 || !is_code(*call->target)) return Fit::some_call;
    if (body - *call->target <= longest_prologue) return Fit::call_to_it;
    const auto target = modules_.code_at(*call->target);
    return target && is_linkage_stub(*target) ? Fit::some_call : Fit::none;
  }

  // Where the function sets its frame pointer: the start of the run of rules that go by it. 0 if it has none.
  uint64_t body_of(uint64_t address) {
    const auto place = modules_.locate(address);
    uint64_t body = 0;
    for (uint64_t at = place.address; place.image != nullptr;) {
      const FrameRule* rule = place.image->rule_at(at);
      const bool framed =
          rule != nullptr && rule->frame_address.size() == 1 && rule->frame_address[0].number == cpu_.frame_pointer;
      if (!framed || rule->start == 0 || rule->start > at) break;
      body = address - place.address + rule->start;
      at = rule->start - 1;
    }
    return body;
  }

  std::optional<Cursor> step_from(Cursor cursor, const FrameRule* rule, uint64_t record) {
    cursor.registers.general[cpu_.frame_pointer] = record;
    return step(cursor, rule);
  }

  // The kernel does not show a blocked thread's frame pointer, so find the frame record that it points to. Unused
  // local variables hold records of calls that have returned, so the first that looks right will not do.
  std::optional<Cursor> search(const Cursor& cursor, const FrameRule* rule) {
    constexpr uint64_t reach = uint64_t{1} << 20;
    constexpr size_t most_doubtful = 32;
    const uint64_t body = body_of(cursor.address());
    std::vector<uint64_t> doubtful;
    // Right unless the function has grown its frame since, as for an array whose size is known only at run time.
    if (const auto prologue = modules_.code_at(body)) {
      const uint64_t record = cursor.floor + frame_size(*prologue);
      if (fit(record, body) == Fit::call_to_it) return step_from(cursor, rule, record);
      if (fit(record, 0) != Fit::none) doubtful.push_back(record);
    }
    const Mapping* stack = mapping_at(modules_.map(), Remote{cursor.floor});
    const uint64_t end = std::min(cursor.floor + reach, stack != nullptr ? value_of(stack->end) : ~uint64_t{0});
    for (uint64_t record = cursor.floor; record + 16 <= end; record += 8) {
      const Fit found = fit(record, body);
      if (found == Fit::call_to_it) return step_from(cursor, rule, record);
      if (found == Fit::some_call && doubtful.size() < most_doubtful) doubtful.push_back(record);
    }
    std::optional<Cursor> recursive;
    for (const uint64_t record : doubtful) {
      const auto caller = step_from(cursor, rule, record);
      const Trail trail = caller ? follow(*caller, false) : Trail{};
      if (!trail.complete && trail.addresses.size() < most_frames) continue;
      // A trail that comes back to this function is most likely that of a call which it made earlier.
      const auto is_here = [&](uint64_t address) { return body != 0 && body_of(address) == body; };
      if (std::none_of(trail.addresses.begin(), trail.addresses.end(), is_here)) return caller;
      if (!recursive) recursive = caller;
    }
    return recursive;
  }

  Memory& memory_;
  Modules& modules_;
  const Processor& cpu_ = processor();
};

}  // namespace

model::Frame frame_at(uint64_t address, Modules& modules) {
  const auto place = modules.locate(address);
  model::Frame frame{.offset = place.mapping != nullptr ? place.address : address};
  if (place.mapping != nullptr) frame.module.path = place.mapping->path;
  if (place.image != nullptr) frame.module.build_id = place.image->build_id();
  return frame;
}

model::Stack unwind(const Registers& registers, Memory& memory, Modules& modules) {
  const Cursor top{registers, false, registers.general[processor().stack_pointer].value_or(0)};
  const Trail trail = Unwinder(memory, modules).follow(top, true);
  model::Stack stack{.complete = trail.complete};
  for (const uint64_t address : trail.addresses) stack.frames.push_back(frame_at(address, modules));
  return stack;
}

}  // namespace hangdog::probe::stack
