// Why a job that looks stuck is not called hung.
#pragma once

#include <string>
#include <vector>

#include "model/verdict.hpp"

namespace hangdog::report {

// One sentence.
std::string explain_veto(const model::Veto& veto);
// That sentence comes third at the latest, where a report that is too long still has room for it.
std::vector<std::string> facts_with_veto(const model::Verdict& verdict);

}  // namespace hangdog::report
