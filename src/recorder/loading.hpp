// What the recorder does in every process of the job, MPI or not.
#pragma once

namespace hangdog::recorder {

// Wakes the agent and, where Yama allows only ancestors to look, lets it look. False if it does not listen.
bool greet_agent();
// Makes ready to follow the process's alarm, and notes one that it has inherited.
void start_noting_alarms();
bool has_noted_an_alarm();
void start_noting_children();
void start_following_the_group();
// Takes the loader's variable out of our entry in LD_PRELOAD.
void show_the_plain_preload();

}  // namespace hangdog::recorder
