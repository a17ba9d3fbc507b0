// Fills in a verdict around its finding: where everyone stands, what differs, and what the job said last.
#pragma once

#include "judge/assessment.hpp"

namespace hangdog::judge {

std::optional<model::Place> where_of(const Diagnosis& diagnosis);
// With `accuse` unset, it only shows where the processes stand.
void describe(const Assessment& assessment, bool accuse, model::Verdict& verdict);
// What follows from the gate's ruling.
void add_ruling(const model::Evidence& evidence, const std::string& task, const std::optional<model::Ground>& ground,
                const std::optional<model::Veto>& veto, model::Observations& observations);
void add_last_words(const model::Evidence& evidence, const std::string& task, model::Verdict& verdict);
void add_unseen(const model::Evidence& evidence, model::Verdict& verdict);

std::vector<model::Quote> last_words_of(const model::Evidence& evidence, const std::string& task);

}  // namespace hangdog::judge
