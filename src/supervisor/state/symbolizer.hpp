// Gives the frames of all nodes their names. Each address is looked up once, by an agent that has its module.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "link/messages.hpp"

namespace hangdog::supervisor {

class Symbolizer {
 public:
  // By host.
  std::map<std::string, link::Resolve> questions(const std::vector<model::Node>& nodes) const;
  void learn(const link::Resolve& answer);
  // Stacks that are alike become one value.
  void name_frames(std::vector<model::Node>& nodes) const;

 private:
  model::Stack named(const model::Stack& stack) const;

  std::map<model::Module, std::map<uint64_t, std::vector<model::Place>>> places_;
};

}  // namespace hangdog::supervisor
