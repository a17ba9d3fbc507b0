// What holds a moving job back, by its profiles.
#pragma once

#include <map>

#include "judge/wait_graph.hpp"

namespace hangdog::judge {

// Does nothing for evidence with no profiles.
void add_what_holds_it_back(const model::Evidence& evidence, const std::map<std::string, WaitGraph>& graphs,
                            model::Verdict& verdict);

}  // namespace hangdog::judge
