// report.html: one file that loads nothing, and stays under 2 MB at any scale. Its words need no script; its pictures
// do.
#pragma once

#include <string>

#include "model/incident.hpp"

namespace hangdog::report {

// `source`: the lines around the verdict's `where`, if they are at hand. `evidence` has the tasks of a farm that
// were not judged.
std::string html_report(const model::Incident& incident, const std::vector<model::Quote>& source,
                        const model::Evidence& evidence);

}  // namespace hangdog::report
