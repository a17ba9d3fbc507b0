// How the parts of a verdict read in any form of the report.
#pragma once

#include <string>

#include "model/incident.hpp"

namespace hangdog::report {

// "job 4711 is deadlocked (proven). Last progress 8 s ago, at 14:02:11."
std::string headline(const model::Incident& incident);
std::string label_of(const model::Difference& difference);
std::string value_of(const model::Difference& difference, const std::string& value);
std::string members_of(const model::Group& group);
bool is_culprit(const model::TaskVerdict& task, const model::Verdict& verdict);
// "solver.c:88"; empty without a line.
std::string file_and_line(const model::Place& place);
// "4,790 core-hours", for the time of all the cores together.
std::string hours_of(model::Seconds time, std::string_view unit);
// With its zone, for holding against the system's logs.
std::string time_stamp(double seconds_since_1970);

}  // namespace hangdog::report
