#include "symbols/names.hpp"

#include <cxxabi.h>

#include <cctype>
#include <cstdlib>
#include <memory>

namespace hangdog::symbols {
namespace {

constexpr size_t nowhere = std::string_view::npos;

std::string_view without_parameters(std::string_view name) {
  const size_t last = name.rfind(')');
  int depth = 0;
  for (size_t at = last; at != nowhere && at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

// Only a template's name has one. It ends at the last space outside brackets.
std::string_view without_return_type(std::string_view name) {
  if (!name.ends_with('>')) return name;
  const std::string_view head = name.substr(0, name.find("operator"));
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at < head.size(); ++at) {
    if (head[at] == '<' || head[at] == '(' || head[at] == '{') ++depth;
    if (head[at] == '>' || head[at] == ')' || head[at] == '}') --depth;
    if (head[at] == ' ' && depth == 0) start = at + 1;
  }
  return name.substr(start);
}

std::string cpp_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return text ? std::string(without_return_type(without_parameters(text.get()))) : symbol;
}

// LLVM's flang starts each part with a capital: M for a module, F for a host, P for the procedure.
std::string flang_name(std::string_view parts) {
  std::string name;
  for (const char letter : parts) {
    if (std::isupper(static_cast<unsigned char>(letter)) == 0) {
      name += letter;
    } else if (!name.empty()) {
      name += "::";
    }
  }
  return name;
}

std::string in_module(std::string_view name, std::string_view separator) {
  const size_t at = name.find(separator);
  return std::string(name.substr(0, at)).append("::").append(name.substr(at + separator.size()));
}

}  // namespace

std::string readable_name(std::string_view symbol) {
  const std::string_view name = symbol.substr(0, symbol.find_first_of(".@", 1));
  if (name.starts_with("_Z")) return cpp_name(std::string(name));
  if (name.starts_with("_QM") || name.starts_with("_QP") || name.starts_with("_QF")) return flang_name(name.substr(2));
  if (name.starts_with("__") && name.find("_MOD_", 2) != nowhere) return in_module(name.substr(2), "_MOD_");
  const std::string_view intel = name.substr(0, name.size() - 1);
  if (name.ends_with('_') && intel.find("_mp_") != nowhere) return in_module(intel, "_mp_");
  return std::string(name);
}

}  // namespace hangdog::symbols
