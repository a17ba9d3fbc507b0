// Whether a part that still reads or writes has got anywhere.
#pragma once

#include "judge/part_view.hpp"

namespace hangdog::judge {

// Its silence, or longer where the threads that do its work have stood still while only others wrote.
model::Seconds silence_of_work(const PartView& part);

// Where a main thread writes the same lines over and over, and nothing else.
const model::Output* repeats_itself(const PartView& part);

// Adds who keeps writing, or which value of --progress has frozen.
void add_chatter(const PartView& part, model::Finding& finding);

}  // namespace hangdog::judge
