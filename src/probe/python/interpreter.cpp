#include "probe/python/interpreter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <codecvt>
#include <locale>
#include <set>

#include "model/python_calls.hpp"
#include "model/text.hpp"
#include "probe/python/line_table.hpp"
#include "probe/stack/unwind.hpp"

namespace hangdog::probe::python {
namespace {

constexpr size_t most_states = 16384;
constexpr uint64_t longest_name = 1024;
constexpr uint64_t most_variables = 64;
constexpr uint64_t longest_line_table = 1 << 20;

// The pointer stored there; null if it cannot be read.
uint64_t pointer_at(stack::Memory& memory, uint64_t address) { return memory.at(address).value_or(0); }

// 3.14 keeps tags in the low bits of a frame's references.
uint64_t object_at(stack::Memory& memory, uint64_t address) { return pointer_at(memory, address) & ~uint64_t{3}; }

std::optional<Layout> layout_for(int minor, uint64_t runtime, stack::Memory& memory) {
  const Layout* known = layout_of(minor);
  if (known == nullptr) return std::nullopt;
  Layout layout = *known;
  if (minor < published::since_minor) return layout;
  if (memory.at(runtime + published::free_threaded) != 0U) return std::nullopt;
  layout.runtime.interpreters = pointer_at(memory, runtime + published::interpreters);
  layout.interpreter.next = pointer_at(memory, runtime + published::next_interpreter);
  layout.interpreter.threads = pointer_at(memory, runtime + published::threads);
  return layout;
}

}  // namespace

std::optional<Interpreter> Interpreter::find(model::Pid pid, stack::Modules& modules,
                                             const std::vector<model::Pid>& tids) {
  std::optional<Interpreter> found;
  stack::Memory memory(pid, modules.map());
  // A static Python may have an idle libpython loaded too, and the other way round.
  for (const Mapping& mapping : modules.map()) {
    if (!mapping.executable) continue;
    if (!modules.is_program(mapping) && !model::base_name(mapping.path).starts_with("libpython")) continue;
    const auto place = modules.locate(value_of(mapping.start));
    if (place.image == nullptr || !place.image->python()) continue;
    const stack::PythonMarks marks = *place.image->python();
    const uint64_t runtime = value_of(mapping.start) - place.address + marks.runtime;
    found = Interpreter(pid, modules.map());
    found->version_ = fmt::format("3.{}", marks.minor);
    found->layout_ = layout_for(marks.minor, runtime, memory);
    if (!found->layout_ && layout_of(marks.minor) != nullptr) found->version_ += 't';
    if (found->layout_) found->list_threads(runtime, tids, memory);
    if (!found->threads_.empty()) break;
  }
  return found;
}

void Interpreter::list_threads(uint64_t runtime, const std::vector<model::Pid>& tids, stack::Memory& memory) {
  const Layout& layout = *layout_;
  const std::set<model::Pid> wanted(tids.begin(), tids.end());
  std::set<uint64_t> visited;
  const auto is_new = [&visited](uint64_t address) {
    return address != 0 && visited.size() < most_states && visited.insert(address).second;
  };
  for (uint64_t interpreter = pointer_at(memory, runtime + layout.runtime.interpreters); is_new(interpreter);
       interpreter = pointer_at(memory, interpreter + layout.interpreter.next)) {
    const uint64_t gil = layout.runtime.gil != absent
                             ? runtime + layout.runtime.gil
                             : pointer_at(memory, interpreter + layout.interpreter.gil_pointer);
    const uint64_t holder = memory.at<int32_t>(gil + gil_locked) == 1 ? pointer_at(memory, gil + gil_holder) : 0;
    for (uint64_t state = pointer_at(memory, interpreter + layout.interpreter.threads); is_new(state);
         state = pointer_at(memory, state + next_thread)) {
      model::Pid tid = layout.thread.tid != absent ? memory.at<model::Pid>(state + layout.thread.tid).value_or(0) : 0;
      // Older releases do not note the id, and some keep the parent's after a fork.
      if (!wanted.contains(tid)) {
        const uint64_t pthread = pointer_at(memory, state + layout.thread.pthread);
        tid = memory.at<model::Pid>(pthread + stack::processor().tid_in_pthread).value_or(0);
      }
      if (wanted.contains(tid)) threads_.emplace(tid, Thread{state, state == holder});
    }
  }
}

bool Interpreter::holds_gil(model::Pid tid) const {
  const auto [first, last] = threads_.equal_range(tid);
  return std::any_of(first, last, [](const auto& entry) { return entry.second.holds_gil; });
}

Interpreter::Frames Interpreter::frames_of(model::Pid tid) {
  constexpr int attempts = 3;  // a running thread can return from a frame as we read it
  const auto [first, last] = threads_.equal_range(tid);
  Frames result;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    result = {};
    for (auto entry = first; entry != last && result.whole; ++entry) {
      result.whole = add_frames(entry->second.state, result.frames);
    }
    if (result.whole) break;
  }
  return result;
}

bool Interpreter::add_frames(uint64_t state, std::vector<model::Frame>& frames) {
  const Layout& layout = *layout_;
  stack::Memory memory(pid_, *map_);
  uint64_t frame = pointer_at(memory, state + layout.thread.frame);
  if (layout.thread.frame_in_cframe != absent) frame = pointer_at(memory, frame + layout.thread.frame_in_cframe);
  std::set<uint64_t> visited;
  for (; frame != 0 && frames.size() < stack::most_frames; frame = pointer_at(memory, frame + layout.frame.previous)) {
    if (!visited.insert(frame).second || visited.size() > 4 * stack::most_frames) return false;
    const uint8_t mark =
        layout.entry == Entry::every_frame ? 1 : memory.at<uint8_t>(frame + layout.frame.entry).value_or(0);
    if (layout.entry == Entry::shim && mark >= first_shim_owner) {
      if (!frames.empty()) frames.back().enters_interpreter = true;
      continue;
    }
    auto read = read_frame(frame, memory);
    if (!read) return false;
    // From 3.13 a constructor's frame is followed by one that is the interpreter's own.
    if (read->place.file == "__init__" && read->place.function == "__init__") continue;
    read->enters_interpreter = layout.entry != Entry::shim && mark != 0;
    frames.push_back(std::move(*read));
  }
  return true;
}

std::optional<model::Frame> Interpreter::read_frame(uint64_t frame, stack::Memory& memory) {
  const Layout& layout = *layout_;
  const uint64_t code = object_at(memory, frame + layout.frame.code);
  auto known = functions_.find(code);
  if (known == functions_.end()) {
    auto function = read_function(code, memory);
    if (!function) return std::nullopt;
    line_bytes_left_ -= function->lines.size();
    known = functions_.emplace(code, std::move(*function)).first;
  }
  int64_t offset = 0;
  if (layout.code.instructions != absent) {
    offset = pointer_at(memory, frame + layout.frame.position) - code - layout.code.instructions;
  } else {
    offset = memory.at<int32_t>(frame + layout.frame.position).value_or(0);
    if (layout.line_table == LineTable::ranges) offset *= 2;  // 3.10 counts instructions
  }
  model::Frame read{.place = known->second.place, .python = true};
  read.place.line = line_at(layout.line_table, known->second.lines, read.place.line, offset);
  for (const auto& [name, index] : known->second.wanted) {
    if (auto value = read_value(frame + layout.frame.variables + index * 8, memory))
      read.values[name] = std::move(*value);
  }
  return read;
}

// A text, or a number from 0 to 2^30.
std::optional<std::string> Interpreter::read_value(uint64_t pointer, stack::Memory& memory) const {
  const auto type_at = [&](uint64_t at) {
    const uint64_t type = pointer_at(memory, object_at(memory, at) + object_type);
    const auto name =
        memory.at<std::array<char, 5>>(pointer_at(memory, type + type_name)).value_or(std::array<char, 5>{});
    return std::string(name.begin(), std::ranges::find(name, '\0'));
  };
  if (type_at(pointer) == "cell") pointer = object_at(memory, pointer) + cell_content;
  const std::string type = type_at(pointer);
  if (type == "str") return read_text(pointer, memory);
  if (type != "int") return std::nullopt;
  const uint64_t number = object_at(memory, pointer);
  // From 3.12 the count of digits stands above three bits, of which the lowest two are 2 for a negative number.
  const uint64_t length = memory.at(number + object_length).value_or(absent);
  const uint64_t digits = layout_->minor < 12 ? length : (length & 3) == 2 ? absent : length >> 3;
  if (digits > 1) return std::nullopt;
  return std::to_string(digits == 0 ? 0 : memory.at<uint32_t>(number + integer_digits).value_or(0));
}

std::optional<Interpreter::Function> Interpreter::read_function(uint64_t code, stack::Memory& memory) const {
  const auto& fields = layout_->code;
  auto name = read_text(code + fields.name, memory);
  auto file = read_text(code + fields.file, memory);
  if (!name || !file) return std::nullopt;
  Function function{{std::move(*name), std::move(*file), memory.at<int32_t>(code + fields.first_line).value_or(0)}};
  const uint64_t table = pointer_at(memory, code + fields.lines);
  const uint64_t size = memory.at(table + object_length).value_or(absent);
  const bool fits = size <= std::min(longest_line_table, line_bytes_left_);
  if (fits) function.lines.resize(size);
  if (!fits || !memory.read(table + bytes_data, std::as_writable_bytes(std::span(function.lines)))) {
    function.lines.clear();
    function.place.line = 0;
  }
  const auto wanted = model::variables_wanted_in(function.place);
  const uint64_t names = wanted.empty() ? 0 : pointer_at(memory, code + fields.variable_names);
  const uint64_t first_name = names + tuple_items + (layout_->minor >= 14 ? 8 : 0);
  for (size_t index = 0; index < std::min(memory.at(names + object_length).value_or(0), most_variables); ++index) {
    const std::string variable = read_text(first_name + index * 8, memory).value_or("");
    if (std::ranges::count(wanted, variable) > 0) function.wanted[variable] = index;
  }
  return function;
}

std::optional<std::string> Interpreter::read_text(uint64_t pointer, stack::Memory& memory) const {
  const uint64_t text = object_at(memory, pointer);
  const uint64_t length = memory.at(text + object_length).value_or(absent);
  const uint8_t state = memory.at<uint8_t>(text + text_state).value_or(0);
  const size_t width = state >> 2 & 7;
  const bool compact = (state & 0x20) != 0;
  const bool ascii = (state & 0x40) != 0;
  if (length > longest_name || !compact || (width != 1 && width != 2 && width != 4)) return std::nullopt;
  const uint64_t data = text + (ascii ? layout_->text.ascii : layout_->text.other);
  std::u32string points(length, 0);
  for (size_t index = 0; index < length; ++index) {
    const auto point = std::as_writable_bytes(std::span(&points[index], 1)).first(width);
    if (!memory.read(data + index * width, point)) return std::nullopt;
  }
  return model::printable(std::wstring_convert<std::codecvt_utf8<char32_t>, char32_t>("?").to_bytes(points));
}

}  // namespace hangdog::probe::python
