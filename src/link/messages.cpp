#include "link/messages.hpp"

#include "model/wire.hpp"

namespace hangdog::link {
namespace {

template <size_t index = 0>
Message blank_message(size_t kind) {
  if constexpr (index < std::variant_size_v<Message>) {
    return kind == index ? Message(std::in_place_index<index>) : blank_message<index + 1>(kind);
  } else {
    throw model::wire::Malformed();
  }
}

}  // namespace

std::string encode(const Message& message) {
  model::wire::Writer writer;
  writer.put(message.index());
  std::visit([&](const auto& body) { writer.put(body); }, message);
  return std::move(writer.bytes);
}

std::optional<Message> decode(std::string_view bytes, model::wire::Pool* pool) {
  if (bytes.size() > largest_message) return std::nullopt;
  try {
    model::wire::Reader reader(bytes, pool);
    size_t kind = 0;
    reader.get(kind);
    Message message = blank_message(kind);
    std::visit([&](auto& body) { reader.get(body); }, message);
    if (reader.finished()) return message;
  } catch (const model::wire::Malformed&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace hangdog::link
