#include "link/messages.hpp"

#include "model/wire.hpp"

namespace hangdog::link {

std::string encode(const Message& message) {
  model::wire::Writer writer;
  writer.put(message);
  return std::move(writer.bytes);
}

std::optional<Message> decode(std::string_view bytes, model::wire::Pool* pool) {
  if (bytes.size() > largest_message) return std::nullopt;
  try {
    model::wire::Reader reader(bytes, pool);
    Message message;
    reader.get(message);
    if (reader.finished()) return message;
  } catch (const model::wire::Malformed&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace hangdog::link
