// A job may have a plan of its own for a hang: a timer, after which a script, a retry or a farm goes on.
#pragma once

#include <optional>

#include "judge/assessment.hpp"
#include "judge/gate/exemptions.hpp"
#include "judge/gate/what_follows.hpp"

namespace hangdog::judge::gate {

// One that an option or a variable gives to a launcher, or to the MPI library of a rank.
std::optional<model::Veto> time_out_of(const ThreadView& thread, WhatFollows& follows, Exemptions& used);
// Under ULFM, a rank that stays out of MPI may be taken for dead, and the others then go on. The veto names nobody.
std::optional<model::Veto> failure_detector_of(const model::Process& rank);
// A launcher's time-out, or a timer of its that may be one.
std::optional<model::Veto> plan_of_launcher(const ThreadView& launcher, WhatFollows& follows, Exemptions& used);
// Once a rank has failed, or a signal has come, torchrun asks its ranks to end, and kills them after a time of grace.
std::optional<model::Veto> time_of_grace(const ThreadView& launcher, const Assessment& assessment, WhatFollows& follows,
                                         Exemptions& used);
// An alarm that could not be read. The veto names nobody.
std::optional<model::Veto> unread_alarm(const ThreadView& thread, WhatFollows& follows, const model::Rules& rules,
                                        Exemptions& used);
// A limit on CPU time that was set outside hangdog, and that a spinning process will reach. The veto names nobody.
std::optional<model::Veto> inherited_cpu_limit(const ThreadView& thread, const PartView& part, WhatFollows& follows,
                                               Exemptions& used);
// `its_output_counts` as progress, for --max-silence.
model::Veto veto_by_loop(const ThreadView& loop, const WaitGraph& graph, bool its_output_counts);
// A shell sleeps through a child. Any other thread stands for itself.
const ThreadView& sleeper_behind(const ThreadView& thread, const WaitGraph& graph);

}  // namespace hangdog::judge::gate
