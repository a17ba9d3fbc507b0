// The footprint of one attempt on all its nodes, in bounded memory.
#pragma once

#include <deque>
#include <set>

#include "model/pulse.hpp"

namespace hangdog::supervisor {

struct Traces {
  void add(model::Footprint news) {
    constexpr size_t most_programs = 256;
    constexpr size_t most_paths = 100'000;
    for (auto& program : news.programs) {
      if (folders.size() < most_paths) folders.insert(program.folder);
      programs.push_front(std::move(program));
      if (programs.size() > most_programs) programs.pop_back();
    }
    if (paths.size() < most_paths) paths.insert(news.paths.begin(), news.paths.end());
  }

  std::deque<model::Footprint::Program> programs;  // the latest first
  std::set<std::string> folders;
  std::set<std::string> paths;
};

}  // namespace hangdog::supervisor
