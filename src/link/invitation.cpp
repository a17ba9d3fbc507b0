#include "link/invitation.hpp"

#include <stdexcept>

#include "model/text.hpp"

namespace hangdog::link {

std::string Invitation::text() const {
  return model::join({server_key, public_key, secret_key, model::join(endpoints, " ")}, " ");
}

Invitation Invitation::parse(const std::string& text) {
  const auto words = model::words(text);
  if (words.size() < 4) throw std::runtime_error("an agent is started by hangdog itself, with an invitation");
  return {std::string(words[0]), std::string(words[1]), std::string(words[2]), {words.begin() + 3, words.end()}};
}

}  // namespace hangdog::link
