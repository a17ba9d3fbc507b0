// Hides tokens and passwords. All that is stored or shown passes through here first, but for rerun.txt.
#pragma once

#include <map>
#include <set>
#include <string>

#include "model/stored.hpp"

namespace hangdog::report {

inline constexpr std::string_view hidden = "***";

// A secret is known by the name before it, by its place in a URL, by its shape, or by having been met before.
class Mask {
 public:
  // Learns the values of those with a secret's name.
  void learn_variables(const std::map<std::string, std::string>& variables);
  void learn_command(const std::vector<std::string>& command);
  // From its commands, and from the secrets of its processes' variables, which it takes out.
  void learn_from(model::Evidence& evidence);
  // Notes the words of `command` that its filter has not `shown`.
  void learn_withheld(const std::vector<std::string>& command, const std::vector<std::string>& shown);

  std::string text(std::string text) const;
  // For hangdog's own advice, which may repeat part of a command. The withheld words are hidden too.
  std::string advice(const std::string& text) const;
  // Learns from its evidence first.
  void apply_to(model::Saved& saved);

 private:
  void learn(std::string_view secret);
  std::vector<std::string> command(std::vector<std::string> words) const;
  template <typename T>
  void apply_to_value(T& value, std::map<const void*, std::shared_ptr<void>>& done) const;

  std::set<std::string, std::greater<>> known_;
  std::set<std::string, std::less<>> withheld_;
};

}  // namespace hangdog::report
