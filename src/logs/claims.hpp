// The parts of an explanation that have a file of their own.
#pragma once

#include <string>
#include <vector>

#include "logs/reading.hpp"

namespace hangdog::logs {

// Adds the quote to the verdict, and gives " (job.out:12)".
std::string cite(model::Verdict& verdict, model::Quote quote);

// Adds the farm's tasks, facts and culprits. Gives a sentence on them, which is empty if all finished well.
std::string add_farm(model::Verdict& verdict, const Farm& farm);

// Ranks that gave up on a collective, and ranks declared dead under ULFM: who is missing matters more than who spoke.
void add_holdups(model::Verdict& verdict, const Standings& standings);
void add_declared_deaths(model::Verdict& verdict, const std::vector<Event>& events);

// The job that the other files name; else the last that went wrong; else the last.
const std::pair<std::string, AccountedJob>* job_in_question(const Reading& reading, const std::string& id);
// How long it ran, and how much of its CPUs it used; empty if sacct does not say.
std::string usage_of(const AccountedJob& job);
// What sacct says of the job, as events.
std::vector<Event> accounted_events(const std::string& file, const AccountedJob& job);

}  // namespace hangdog::logs
