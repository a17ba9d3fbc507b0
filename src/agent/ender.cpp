#include "agent/ender.hpp"

#include <algorithm>
#include <csignal>

#include "agent/hijack.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "sys/pidfd.hpp"

namespace hangdog::agent {
namespace {

using model::Seconds;

// Enough for a launcher to remove its shared memory and cancel its step, and for a handler to begin its work.
constexpr Seconds time_to_exit{1.5};
// A clean-up may be silent for as long as Slurm waits by default between SIGTERM and SIGKILL.
constexpr Seconds silence_of_a_clean_up{30};
// What outlives SIGKILL for longer is held by the kernel.
constexpr Seconds time_to_die{1};
// One that wrote this shortly before the signal has not stood still.
constexpr Seconds recently{10};

// The handle comes first, so that the start time is that of the process which gets the signal.
void send_signal(const model::ProcessRef& process, int signal) {
  const sys::Fd handle = sys::open_pidfd(process.pid);
  const auto stat = probe::read_stat(process.pid);
  if (!stat || stat->started != process.started) return;
  if (!handle || !sys::send_signal(handle, signal)) kill(process.pid, signal);
}

// The shell of TACC Launcher that runs the line of this task.
const Member* shell_of_task(const std::vector<const Member*>& task, Members& members) {
  for (const Member* member : task) {
    const auto parent = members.all().find(member->stat.parent);
    if (parent != members.all().end() && parent->second.identity.part.task.empty() &&
        is_launchers_shell(parent->second))
      return &parent->second;
  }
  return nullptr;
}

// As `cd x && solve; cd ..` does. Cut short, it would leave the launcher's shell there for the tasks after it.
bool comes_back_from_a_folder(const std::vector<const Member*>& task) {
  // A process's variables are in its memory, which may be on a dead mount.
  constexpr Seconds limit{0.25};
  // A subshell has those that its shell began with.
  const auto program = std::ranges::find_if(task, [](const Member* member) { return !member->stat.forked; });
  if (program == task.end()) return false;
  auto variables = sys::within(limit, [pid = (*program)->pid] { return probe::read_variables(pid); });
  int changes = 0;
  int depth = 0;
  std::string line = variables ? (*variables)["CMD"] : "";
  for (char& letter : line) {
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
    if (depth > 0 || letter == ';' || letter == '&') letter = ' ';
  }
  for (const std::string_view word : model::words(line))
    changes += model::is_one_of(word, {"cd", "pushd", "popd"}) ? 1 : 0;
  return changes > 1;
}

}  // namespace

Ender::Ender(Members& members, const link::End& order, std::string task) : order_(order), task_(std::move(task)) {
  members.discover(true);
  members.refresh_all();
  if (const Member* shell = task_.empty() ? nullptr : shell_of_task(left(members), members))
    line_runs_on_ = comes_back_from_a_folder(left(members)) || !abandon_eval(shell->ref());
  for (const Member* member : left(members)) {
    const bool catches_it = (member->stat.caught & model::signal_bit(SIGTERM)) != 0 && !member->is_monitor;
    members.all().at(member->pid).is_being_ended = true;
    signalled_[member->ref()] = {catches_it, catches_it ? probe::call_site(member->pid, member->pid) : std::nullopt};
    chatters_ |= catches_it && order_.amid_output && began_ - member->last_active < recently;
    if (!task_.empty() && member->heads_task == model::Farm::xargs) {
      send_signal(member->ref(), SIGCONT);
      make_exit(member->ref());
      continue;
    }
    // Its handler could exit with a status that has its launcher keep a half-made output, or not try again.
    const bool must_fail = member->is_retried || model::is_a_workflow(member->heads_task.value_or(model::Farm::none));
    if (catches_it && !task_.empty() && must_fail) send_signal(member->ref(), SIGKILL);
    // It ends with its input, and a trap may still print through it.
    if (member->program != "tee") send_signal(member->ref(), SIGTERM);
    send_signal(member->ref(), SIGCONT);
  }
}

// Shells first and then the oldest, so that a script has its signal before it can start its next step.
std::vector<const Member*> Ender::left(Members& members) const {
  std::vector<const Member*> found;
  for (const auto& entry : members.all()) {
    if (task_.empty() || entry.second.identity.part.task == task_) found.push_back(&entry.second);
  }
  std::ranges::stable_sort(found, {}, [](const Member* member) {
    return std::pair(!model::runs_a_shell(*member->command), member->stat.started);
  });
  return found;
}

// A shell runs its trap. Another program's handler shows by what it writes, or by having left the call that it was in.
bool Ender::cleans_up(const Member& member, const Signalled& then) const {
  if (!then.catches_it || member.identity.launcher) return false;
  if (model::runs_a_shell(*member.command) || member.last_active > began_) return true;
  // At first, a handler that only sets a flag may be caught awake too.
  if (sys::now() - began_ < time_to_exit) return false;
  const bool was_stuck = then.slept_at && !then.slept_at->timed;
  return was_stuck && probe::call_site(member.pid, member.pid) != then.slept_at;
}

void Ender::note_progress(const model::Pulse& pulse) {
  for (const model::PartPulse& part : pulse.parts) {
    if ((part.active || part.chatter) && !chatters_ && (task_.empty() || part.part.task == task_))
      last_progress_ = sys::now();
  }
}

std::optional<link::Ended> Ender::advance(Members& members, const model::Pulse& pulse) {
  note_progress(pulse);
  const sys::Instant now = sys::now();
  std::vector<const Member*> signalled;
  std::vector<const Member*> of_the_clean_up;
  bool has_an_owner = false;
  Seconds silence_allowed = silence_of_a_clean_up;
  for (const Member* member : left(members)) {
    const auto then = signalled_.find(member->ref());
    const bool is_new = then == signalled_.end();
    const bool owns_it = is_new ? member->last_active > began_ : cleans_up(*member, then->second);
    const bool serves_it = is_new || member->program == "tee";
    has_an_owner |= owns_it && !killed_.contains(member->ref());
    (owns_it || serves_it ? of_the_clean_up : signalled).push_back(member);
    // What it has started on other nodes makes its progress there.
    if (is_new && model::starts_remotely(member->program)) silence_allowed = std::max(silence_allowed, order_.patience);
  }
  if (has_an_owner) last_cleaning_up_ = now;
  // A tee has yet to write the last lines of a trap that has just ended.
  const bool drains = !of_the_clean_up.empty() && last_cleaning_up_ && now - *last_cleaning_up_ < time_to_exit;
  link::Ended state{
      order_.number, {}, (has_an_owner || drains) && now - last_progress_ < silence_allowed, line_runs_on_};
  if (!state.cleaning_up) signalled.insert(signalled.begin(), of_the_clean_up.begin(), of_the_clean_up.end());
  if (!signalled.empty() && now - began_ < time_to_exit) return std::nullopt;
  bool dying = false;
  for (const Member* member : signalled) {
    send_signal(member->ref(), SIGKILL);
    dying |= now - killed_.try_emplace(member->ref(), now).first->second < time_to_die;
    state.survivors.push_back(member->pid);
  }
  const bool as_before = told_ && told_->cleaning_up == state.cleaning_up && told_->survivors == state.survivors;
  if (dying || as_before) return std::nullopt;
  return told_ = state;
}

}  // namespace hangdog::agent
