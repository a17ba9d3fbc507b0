// The keys of evidence.json. Members may be renamed, but a key that has been released never changes. A key that is
// missing reads as the member's default. Enums and the alternatives of a variant are stored by number.
#pragma once

#include <concepts>

#include "model/stored.hpp"

namespace hangdog::model {

template <typename Member>
struct Key {
  const char* name;
  Member& member;
};

template <typename Member>
Key<Member> key(const char* name, Member& member) {
  return {name, member};
}

#define HANGDOG_KEYS(Type, ...)                       \
  template <typename T, typename Visit>               \
  requires std::same_as<std::remove_const_t<T>, Type> \
  void with_keys(T& it, Visit visit) { visit(__VA_ARGS__); }

HANGDOG_KEYS(IdSet, key("ranges", it.ranges))
HANGDOG_KEYS(Module, key("path", it.path), key("build_id", it.build_id))
HANGDOG_KEYS(Place, key("function", it.function), key("file", it.file), key("line", it.line))
HANGDOG_KEYS(Frame, key("module", it.module), key("offset", it.offset), key("place", it.place),
             key("python", it.python), key("enters_interpreter", it.enters_interpreter), key("values", it.values))
HANGDOG_KEYS(Stack, key("frames", it.frames), key("python", it.python), key("complete", it.complete))
HANGDOG_KEYS(Who, key("ranks", it.ranks), key("pids", it.pids), key("programs", it.programs), key("hosts", it.hosts),
             key("thread", it.thread), key("main_thread", it.main_thread))
HANGDOG_KEYS(Hosts, key("names", it.names))
HANGDOG_KEYS(Bytes, key("count", it.count))
HANGDOG_KEYS(Share, key("of_one", it.of_one))
HANGDOG_KEYS(Observation, key("kind", it.kind), key("fields", it.fields))
HANGDOG_KEYS(Field, key("name", it.name), key("value", it.value))
HANGDOG_KEYS(Veto, key("reason", it.reason), key("process", it.who), key("about", it.what), key("within", it.within))
HANGDOG_KEYS(Invocation, key("folder", it.folder), key("variables", it.variables), key("words", it.words),
             key("redirections", it.redirections), key("line", it.line))
HANGDOG_KEYS(Part, key("task", it.task), key("world", it.world))
HANGDOG_KEYS(WorkflowRule, key("name", it.name), key("output", it.output))
HANGDOG_KEYS(Task, key("farm", it.farm), key("number", it.number), key("command", it.command), key("folder", it.folder),
             key("list", it.list), key("in_order", it.in_order), key("leads_a_group", it.leads_a_group),
             key("srun_port", it.srun_port), key("invocation", it.invocation), key("rule", it.rule),
             key("tries", it.tries))
HANGDOG_KEYS(Identity, key("part", it.part), key("rank", it.rank), key("world_size", it.world_size),
             key("ranks_on_node", it.ranks_on_node), key("launcher", it.launcher), key("srun_port", it.srun_port),
             key("launched_by", it.launched_by))
HANGDOG_KEYS(RankPulse, key("phase", it.phase), key("rank", it.rank), key("size", it.size),
             key("completed", it.completed), key("polls", it.polls), key("blocked", it.blocked),
             key("failures", it.failures), key("tolerates_failures", it.tolerates_failures))
HANGDOG_KEYS(Operation, key("kind", it.kind), key("comm", it.comm), key("peer", it.peer), key("tag", it.tag),
             key("bytes", it.bytes), key("number", it.number), key("waiter", it.waiter))
HANGDOG_KEYS(RankRun, key("first", it.first), key("stride", it.stride), key("count", it.count))
HANGDOG_KEYS(Collective, key("call", it.call), key("root", it.root), key("bytes", it.bytes))
HANGDOG_KEYS(MessageTally, key("count", it.count), key("tags", it.tags), key("squares", it.squares))
HANGDOG_KEYS(PeerTraffic, key("peer", it.peer), key("sent", it.sent), key("received", it.received))
HANGDOG_KEYS(Comm, key("id", it.id), key("kind", it.kind), key("exact", it.exact), key("revoked", it.revoked),
             key("unfinished", it.unfinished), key("members", it.members), key("path", it.path),
             key("collectives", it.collectives), key("recoveries", it.recoveries), key("recent", it.recent),
             key("channels", it.channels))
HANGDOG_KEYS(CallingThread, key("tid", it.tid), key("call", it.call), key("blocked", it.blocked),
             key("polls", it.polls), key("entries", it.entries), key("wants_any", it.wants_any))
HANGDOG_KEYS(RankRecord, key("pulse", it.pulse), key("library", it.library),
             key("any_thread_may_call", it.any_thread_may_call), key("threads", it.threads), key("exact", it.exact),
             key("ops", it.ops), key("comms", it.comms), key("declared_dead", it.declared_dead),
             key("detector_settings", it.detector_settings), key("knows_other_worlds", it.knows_other_worlds),
             key("has_a_poller", it.has_a_poller), key("time_out", it.time_out))
HANGDOG_KEYS(TorchCollective, key("call", it.call), key("elements", it.elements), key("pending", it.pending))
HANGDOG_KEYS(ProcessGroup, key("name", it.name), key("size", it.size), key("collectives", it.collectives),
             key("count_is_exact", it.count_is_exact), key("recent", it.recent),
             key("has_pending_message", it.has_pending_message))
HANGDOG_KEYS(TorchState, key("rank", it.rank), key("size", it.size), key("uses_nccl", it.uses_nccl),
             key("recorded", it.recorded), key("groups", it.groups), key("times_out_within", it.times_out_within))
HANGDOG_KEYS(Exit, key("code", it.code), key("signal", it.signal))
HANGDOG_KEYS(Xid, key("code", it.code), key("age", it.age))
HANGDOG_KEYS(Gpu, key("index", it.index), key("name", it.name), key("bus", it.bus), key("lost", it.lost),
             key("needs_reset", it.needs_reset), key("use", it.use), key("memory_use", it.memory_use),
             key("watts", it.watts), key("watts_limit", it.watts_limit), key("memory_used", it.memory_used),
             key("memory_total", it.memory_total), key("uncorrected_errors", it.uncorrected_errors),
             key("new_uncorrected_errors", it.new_uncorrected_errors), key("xids", it.xids), key("pids", it.pids),
             key("slowed_down", it.slowed_down), key("too_hot", it.too_hot))
HANGDOG_KEYS(ErrorCounter, key("name", it.name), key("total", it.total), key("rise", it.rise),
             key("saturated", it.saturated), key("counts_outages", it.counts_outages))
HANGDOG_KEYS(Port, key("name", it.name), key("kind", it.kind), key("state", it.state), key("up", it.up),
             key("was_up", it.was_up), key("gigabits", it.gigabits), key("counters", it.counters),
             key("meant_to_work", it.meant_to_work))
HANGDOG_KEYS(Hardware, key("unseen", it.unseen), key("gpus", it.gpus), key("gpu_driver_fault", it.gpu_driver_fault),
             key("ports", it.ports))
HANGDOG_KEYS(Culprits, key("ranks", it.ranks), key("hosts", it.hosts), key("tasks", it.tasks), key("pids", it.pids),
             key("paths", it.paths), key("devices", it.devices))
HANGDOG_KEYS(Finding, key("cause", it.cause), key("proven", it.proven), key("observations", it.observations),
             key("culprits", it.culprits), key("summary", it.summary), key("facts", it.facts), key("advice", it.advice))
HANGDOG_KEYS(Difference, key("attribute", it.attribute), key("culprits_have", it.culprits_have),
             key("others_have", it.others_have), key("culprits", it.culprits), key("others", it.others))
HANGDOG_KEYS(Group, key("ranks", it.ranks), key("pids", it.pids), key("program", it.program), key("hosts", it.hosts),
             key("activity", it.activity), key("where", it.where), key("stack", it.stack), key("culprit", it.culprit),
             key("waits_for", it.waits_for), key("doing", it.doing))
HANGDOG_KEYS(Quote, key("file", it.file), key("line", it.line), key("text", it.text))
HANGDOG_KEYS(TaskVerdict, key("number", it.number), key("command", it.command), key("folder", it.folder),
             key("host", it.host), key("state", it.state), key("finding", it.finding), key("where", it.where),
             key("age", it.age), key("silence", it.silence), key("part", it.part), key("ground", it.ground),
             key("veto", it.veto), key("invocation", it.invocation), key("farm", it.farm), key("rule", it.rule),
             key("exemptions", it.exemptions))
HANGDOG_KEYS(HeldBack, key("by", it.by), key("ranks", it.ranks), key("hosts", it.hosts), key("waiting", it.waiting))
HANGDOG_KEYS(TimeUse, key("rank", it.rank), key("pid", it.pid), key("computing", it.computing),
             key("waiting", it.waiting), key("io", it.io))
HANGDOG_KEYS(Verdict, key("state", it.state), key("cause", it.cause), key("proven", it.proven),
             key("observations", it.observations), key("summary", it.summary), key("facts", it.facts),
             key("advice", it.advice), key("culprits", it.culprits), key("where", it.where),
             key("differences", it.differences), key("groups", it.groups), key("tasks", it.tasks),
             key("quotes", it.quotes), key("unseen", it.unseen), key("silence", it.silence),
             key("placement", it.placement), key("cycle", it.cycle), key("ground", it.ground), key("veto", it.veto),
             key("held_back", it.held_back), key("time_use", it.time_use), key("exemptions", it.exemptions))
HANGDOG_KEYS(Departure, key("identity", it.identity), key("pid", it.pid), key("program", it.program),
             key("exit", it.exit), key("mpi", it.mpi))
HANGDOG_KEYS(Mount, key("point", it.point), key("type", it.type), key("source", it.source))
HANGDOG_KEYS(Channel, key("kind", it.kind), key("fd", it.fd), key("writing", it.writing), key("name", it.name),
             key("peers", it.peers), key("outsiders", it.outsiders))
HANGDOG_KEYS(Sharers, key("peers", it.peers), key("outsiders", it.outsiders))
HANGDOG_KEYS(Wait, key("kind", it.kind), key("call", it.call), key("timed", it.timed),
             key("between_processes", it.between_processes), key("owner", it.owner), key("owner_name", it.owner_name),
             key("path", it.path), key("mount", it.mount), key("channels", it.channels), key("sharers", it.sharers),
             key("runs_out_within", it.runs_out_within), key("in_outline", it.in_outline),
             key("on_minus_one", it.on_minus_one), key("has_a_made_up_name", it.has_a_made_up_name))
HANGDOG_KEYS(Thread, key("tid", it.tid), key("name", it.name), key("state", it.state), key("cpu", it.cpu),
             key("kept_waiting", it.kept_waiting), key("settled", it.settled), key("holds_gil", it.holds_gil),
             key("nan_in_registers", it.nan_in_registers), key("wait", it.wait), key("samples", it.samples),
             key("helper", it.helper), key("call_returned", it.call_returned), key("chatters", it.chatters),
             key("uninterruptible", it.uninterruptible))
HANGDOG_KEYS(Motion, key("sampled", it.sampled), key("changed", it.changed))
HANGDOG_KEYS(LockFile, key("path", it.path), key("age", it.age), key("owner", it.owner),
             key("owner_host", it.owner_host), key("owner_lives", it.owner_lives))
HANGDOG_KEYS(FullFile, key("path", it.path), key("mount", it.mount), key("over_quota", it.over_quota))
HANGDOG_KEYS(LastSend, key("comm", it.comm), key("peers", it.peers), key("caller", it.caller))
HANGDOG_KEYS(MemoryLimit, key("limit", it.limit), key("kills", it.kills))
HANGDOG_KEYS(Exposure, key("signals", it.signals), key("cpu_limit", it.cpu_limit), key("async_io", it.async_io),
             key("holds_device", it.holds_device), key("gpu", it.gpu), key("usual_signals", it.usual_signals),
             key("alarm_unread", it.alarm_unread), key("inherited_cpu_limit", it.inherited_cpu_limit))
HANGDOG_KEYS(FailedChild, key("pid", it.pid), key("collector", it.collector), key("exit", it.exit))
HANGDOG_KEYS(ProfileSample, key("occupation", it.occupation), key("stack", it.stack), key("path", it.path),
             key("mount", it.mount))
HANGDOG_KEYS(Profile, key("length", it.length), key("rounds", it.rounds), key("stacks", it.stacks),
             key("recorded", it.recorded), key("shares", it.shares), key("samples", it.samples),
             key("seen_ready", it.seen_ready), key("main_ready", it.main_ready), key("cpus_used", it.cpus_used),
             key("cpus_wanted", it.cpus_wanted), key("busy_threads", it.busy_threads),
             key("allowed_cpus", it.allowed_cpus), key("major_faults", it.major_faults), key("throttled", it.throttled),
             key("core_speed", it.core_speed))
HANGDOG_KEYS(Rival, key("pid", it.pid), key("program", it.program), key("cpus_used", it.cpus_used),
             key("allowed_cpus", it.allowed_cpus))
HANGDOG_KEYS(GpuLoad, key("index", it.index), key("readings", it.readings), key("use", it.use),
             key("slowed_down", it.slowed_down), key("too_hot", it.too_hot))
HANGDOG_KEYS(NodeProfile, key("speed", it.speed), key("refaults", it.refaults), key("rivals", it.rivals),
             key("gpus", it.gpus))
HANGDOG_KEYS(Launch, key("addresses", it.addresses), key("callers", it.callers), key("time_out", it.time_out),
             key("told_of_no_restart", it.told_of_no_restart), key("delay", it.delay),
             key("unknown_option", it.unknown_option), key("is_a_script", it.is_a_script),
             key("maps_its_library", it.maps_its_library), key("marked_by_parent", it.marked_by_parent))
HANGDOG_KEYS(Process, key("pid", it.pid), key("parent", it.parent), key("program", it.program),
             key("command", it.command), key("identity", it.identity), key("age", it.age), key("forked", it.forked),
             key("has_alarm", it.has_alarm), key("traced", it.traced), key("throttled", it.throttled),
             key("uses_mpi", it.uses_mpi), key("loops_for_ever", it.loops_for_ever),
             key("threads_left_out", it.threads_left_out), key("resident", it.resident),
             key("major_faults", it.major_faults), key("memory", it.memory), key("threads", it.threads),
             key("motion", it.motion), key("mpi", it.mpi), key("mpi_as_before", it.mpi_as_before),
             key("mpi_before", it.mpi_before), key("lock_file", it.lock_file), key("settings", it.settings),
             key("own_settings", it.own_settings), key("started", it.started), key("exposure", it.exposure),
             key("data_still_for", it.data_still_for), key("background", it.background), key("monitor", it.monitor),
             key("torch", it.torch), key("failed_child", it.failed_child), key("callbacks", it.callbacks),
             key("profile", it.profile), key("full_file", it.full_file), key("missing_file", it.missing_file),
             key("last_sends", it.last_sends), key("sleep_has_ended", it.sleep_has_ended), key("launch", it.launch))
HANGDOG_KEYS(StuckConnection, key("pid", it.pid), key("local", it.local), key("remote", it.remote),
             key("connecting", it.connecting), key("unacknowledged", it.unacknowledged))
HANGDOG_KEYS(Output, key("path", it.path), key("task", it.task), key("unchanged_for", it.unchanged_for),
             key("last_error", it.last_error), key("repeated", it.repeated), key("raised_at", it.raised_at))
HANGDOG_KEYS(Node, key("host", it.host), key("window", it.window), key("cpus", it.cpus), key("runnable", it.runnable),
             key("memory_total", it.memory_total), key("memory_available", it.memory_available),
             key("processes", it.processes), key("departed", it.departed), key("connections", it.connections),
             key("interfaces", it.interfaces), key("mounts_answer", it.mounts_answer), key("outputs", it.outputs),
             key("hardware", it.hardware), key("unseen", it.unseen), key("secrets", it.secrets),
             key("profile", it.profile), key("memory_kills", it.memory_kills))
HANGDOG_KEYS(Rules, key("patience", it.patience), key("max_silence", it.max_silence),
             key("progress_pattern", it.progress_pattern), key("brief_watch", it.brief_watch), key("learns", it.learns))
HANGDOG_KEYS(Pace, key("age", it.age), key("silence", it.silence), key("stillness", it.stillness),
             key("longest_stall", it.longest_stall), key("paused", it.paused), key("outputs", it.outputs),
             key("writing_span", it.writing_span), key("written", it.written),
             key("outlived_a_proof", it.outlived_a_proof), key("stirred_for", it.stirred_for),
             key("in_view_for", it.in_view_for), key("awaits_a_match", it.awaits_a_match),
             key("chattered_for", it.chattered_for), key("signs", it.signs), key("value", it.value),
             key("longest_silence", it.longest_silence), key("siblings_limit", it.siblings_limit),
             key("since_an_exit", it.since_an_exit))
HANGDOG_KEYS(Job, key("id", it.id), key("scheduler", it.scheduler), key("command", it.command),
             key("folder", it.folder), key("hosts", it.hosts), key("cores", it.cores), key("age", it.age),
             key("time_left", it.time_left), key("mpi_library", it.mpi_library), key("raw_id", it.raw_id),
             key("gpus", it.gpus))
HANGDOG_KEYS(AbsentNode, key("host", it.host), key("absence", it.absence), key("silence", it.silence),
             key("ranks", it.ranks))
HANGDOG_KEYS(FarmRecord, key("finished", it.finished), key("median_run", it.median_run),
             key("longest_run", it.longest_run), key("median_written", it.median_written), key("ended", it.ended),
             key("never_started", it.never_started), key("first_finished", it.first_finished))
HANGDOG_KEYS(Evidence, key("job", it.job), key("rules", it.rules), key("occasion", it.occasion),
             key("taken_at", it.taken_at), key("paces", it.paces), key("tasks", it.tasks), key("farm", it.farm),
             key("nodes", it.nodes), key("absent", it.absent), key("deaths", it.deaths), key("exit", it.exit),
             key("rate_fell_to", it.rate_fell_to))
HANGDOG_KEYS(Event, key("kind", it.kind), key("from", it.from), key("to", it.to), key("text", it.text))
HANGDOG_KEYS(Incident, key("job", it.job), key("taken_at", it.taken_at), key("watched_for", it.watched_for),
             key("verdict", it.verdict), key("checkpoint_advice", it.checkpoint_advice), key("action", it.action),
             key("timeline", it.timeline))
HANGDOG_KEYS(Saved, key("evidence", it.evidence), key("incident", it.incident))

#undef HANGDOG_KEYS

}  // namespace hangdog::model
