#include "logs/standing.hpp"

#include <cctype>

#include "model/text.hpp"

namespace hangdog::logs {

Operation operation_of(std::optional<int64_t> number, std::string_view name, std::optional<int64_t> elements,
                       std::string_view type) {
  Operation operation{number, model::printable(model::shortened(name, 60))};
  std::string letters;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  // A batch of sends and receives goes by the name "coalesced".
  operation.between_two = model::starts_with_any(letters, {"send", "recv", "coalesced"});
  if (elements >= 0 &&
      model::is_one_of(letters, {"allreduce", "broadcast", "reduce", "allgatherbase", "reducescatterbase"})) {
    operation.size = model::counted(*elements, "element");
    if (!type.empty()) operation.size += " of " + model::printable(model::shortened(type, 30));
  }
  return operation;
}

}  // namespace hangdog::logs
