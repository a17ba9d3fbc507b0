#include "probe/python/pending_text.hpp"

#include <algorithm>

namespace hangdog::probe::python {
namespace {

// CPython's TextIOWrapper, from the end of its object header on. No symbol leads to it, but every release so far starts
// it with these fields, at these values: ok = 1, detached = 0, chunk_size = 8192.
constexpr std::string_view start_of_a_stream("\1\0\0\0\0\0\0\0\0\x20\0\0\0\0\0\0", 16);
constexpr uint64_t offset_of_pending = 120;
struct Pending {
  Remote pieces{};  // a list, or one piece
  uint64_t bytes = 0;
};

class Objects {
 public:
  // An object's header ends with its type. It has 16 bytes, or 32 in a build without the GIL.
  Objects(model::Pid pid, uint64_t header) : pid_(pid), header_(header) {}

  // The name of a type follows its size.
  bool is_a(Remote object, std::string_view type) const {
    const Remote name{word_at(Remote{word_at(object + (header_ - 8))} + header_ + 8)};
    return bytes_at(name, type.size() + 1) == std::string(type) + '\0';
  }

  // The last few pieces, joined.
  std::string end_of(Remote pieces) const {
    constexpr uint64_t most_pieces = 256;
    if (!is_a(pieces, "list")) return text_of(pieces);
    const uint64_t count = word_at(pieces + header_);
    const Remote items{word_at(pieces + header_ + 8)};
    std::string text;
    for (uint64_t index = count - std::min(count, most_pieces); index < count; ++index)
      text += text_of(Remote{word_at(items + index * 8)});
    return text;
  }

 private:
  uint64_t word_at(Remote address) const { return read_value<uint64_t>(pid_, address).value_or(0); }

  std::string bytes_at(Remote address, uint64_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(read_memory(pid_, address, std::as_writable_bytes(std::span(bytes))));
    return bytes;
  }

  // A piece is bytes, or a str that is all ASCII. Both have their length first, and then their hash.
  std::string text_of(Remote piece) const {
    constexpr uint64_t longest_piece = 8192;
    const uint64_t length = std::min(word_at(piece + header_), longest_piece);
    if (is_a(piece, "bytes")) return bytes_at(piece + header_ + 16, length);
    if (!is_a(piece, "str")) return "";
    // After its state, a str had a null pointer until Python 3.12.
    const Remote after_state = piece + header_ + 24;
    return bytes_at(after_state + (word_at(after_state) == 0 ? 8 : 0), length);
  }

  model::Pid pid_;
  uint64_t header_;
};

std::optional<Text> pending_in(model::Pid pid, Remote fields) {
  const Pending pending = read_value<Pending>(pid, fields + offset_of_pending).value_or(Pending{});
  if (pending.pieces == Remote{}) return std::nullopt;
  for (const uint64_t header : {16, 32}) {
    const Objects objects(pid, header);
    if (!objects.is_a(Remote{value_of(fields) - header}, "_io.TextIOWrapper")) continue;
    std::string text = objects.end_of(pending.pieces);
    // The program runs on, and may have added pieces meanwhile, or freed them.
    if (!objects.end_of(pending.pieces).starts_with(text)) return std::nullopt;
    if (text.size() < pending.bytes) text.erase(0, text.find_first_of("\n\r") + 1);
    return Text{fields + (pending.bytes - std::min<uint64_t>(pending.bytes, text.size())), std::move(text)};
  }
  return std::nullopt;
}

}  // namespace

std::vector<Text> pending_text(model::Pid pid, const Text& block) {
  std::vector<Text> texts;
  for (size_t at = 0; (at = block.bytes.find(start_of_a_stream, at)) != std::string::npos; ++at) {
    if (auto text = pending_in(pid, block.address + at)) texts.push_back(std::move(*text));
  }
  return texts;
}

}  // namespace hangdog::probe::python
