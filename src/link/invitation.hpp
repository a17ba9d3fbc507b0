// All that an agent needs to dial back, as one line of text. It holds a secret key, so it never goes on a command line.
#pragma once

#include <string>
#include <vector>

namespace hangdog::link {

struct Invitation {
  std::string server_key;
  std::string public_key;
  std::string secret_key;
  std::vector<std::string> endpoints;

  std::string text() const;
  // Throws std::runtime_error.
  static Invitation parse(const std::string& text);
};

}  // namespace hangdog::link
