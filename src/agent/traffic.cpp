#include "agent/traffic.hpp"

#include <algorithm>

#include "probe/descriptors.hpp"
#include "probe/sockets.hpp"

namespace hangdog::agent {
namespace {

// What a process reads this early is its own libraries.
constexpr sys::Seconds loading_time{0.2};

// More than a program reads to start, or than MPI passes to keep its connections alive.
constexpr uint64_t chatter = 128 << 10;
// More than the lines that a thread logs in a pulse.
constexpr uint64_t log_lines = 16 << 10;
// Less, in a thread that has ended, is no work.
constexpr uint64_t least_read = 1 << 10;

uint64_t rise(uint64_t before, uint64_t now) { return now > before ? now - before : 0; }

}  // namespace

Connections Connections::read() {
  Connections connections;
  for (const auto& [inode, socket] : probe::read_sockets()) {
    if (socket.tcp) connections.transferred[inode] = socket.transferred;
  }
  for (const auto& entry : connections.transferred)
    connections.digest = connections.digest * 1099511628211U + entry.first;
  return connections;
}

// Now and then it is caught awake, which changes nothing unless it is the next time too.
bool Traffic::writes_between_sleeps(const Member& member, model::Pid tid) {
  if (!sleeps_for_a_time(probe::call_site(member.pid, tid))) return seen_asleep_.erase(tid) > 0;
  seen_asleep_.insert(tid);
  return true;
}

Traffic::Change Traffic::files_and_pipes(Member& member, Circumstances circumstances, const StackReading& stacks) {
  const auto total = probe::read_io(member.pid);
  if (!total || total == total_) return {.unread = !total};
  const bool only_a_baseline = !total_ && member.older_than_the_watch;
  const bool starting = !total_ || member.stat.age() < loading_time;
  const probe::Io before = std::exchange(total_, total).value_or(probe::Io{});
  probe::Io of_threads = std::exchange(threads_ahead_, {});
  const auto mpi = circumstances.held_in_mpi ? member.recorder->state() : std::nullopt;

  Change change;
  std::map<model::Pid, probe::Io> threads;
  std::vector<model::Pid> new_threads;
  const auto tids = member.stat.threads > 1 ? probe::list_threads(member.pid) : std::vector{member.pid};
  for (const model::Pid tid : tids) {
    if (!threads_.contains(tid) && tid != member.pid) new_threads.push_back(tid);
    const probe::Io now = threads[tid] = probe::read_io(member.pid, tid).value_or(threads_[tid]);
    const probe::Io own{rise(threads_[tid].read, now.read), rise(threads_[tid].written, now.written)};
    of_threads = {of_threads.read + own.read, of_threads.written + own.written};
    if (member.identity.launcher || only_a_baseline || own == probe::Io{}) continue;
    const bool in_mpi = mpi && std::any_of(mpi->threads.begin(), mpi->threads.end(),
                                           [&](const auto& thread) { return thread.tid == tid && thread.blocked; });
    const uint64_t bytes = own.read + own.written;
    change.bulk |= bytes >= chatter;
    if (bytes < chatter) {
      if (in_mpi || (starting && own.written == 0) || (tid == member.pid && roles.retries_a_rendezvous(member, stacks)))
        continue;
      const model::Chatter known = roles.chatter_of(member, tid, stacks);
      change.by_messengers |= known == model::Chatter::messenger;
      if (known != model::Chatter::none) continue;
    }
    change.written += own.written;
    if ((circumstances.repeats_itself && own.written > 0 && own.read < chatter) ||
        (tid != member.pid && bytes < log_lines && writes_between_sleeps(member, tid))) {
      change.chatter = true;
      member.chatterers.insert(tid);
    } else {
      change.signs |= own.written > 0 ? model::by_writing : model::by_reading;
      member.chatterers.erase(tid);
    }
  }
  const probe::Io of_all{rise(before.read, total->read), rise(before.written, total->written)};
  const probe::Io of_the_ended{rise(of_threads.read, of_all.read), rise(of_threads.written, of_all.written)};
  threads_ahead_ = {rise(of_all.read, of_threads.read), rise(of_all.written, of_threads.written)};
  threads_ = std::move(threads);
  roles.keep_only(tids);
  for (auto* marked : {&seen_asleep_, &member.chatterers})
    std::erase_if(*marked, [&](model::Pid tid) { return !threads_.contains(tid); });
  const uint64_t faults_of_children = std::exchange(faults_of_children_, member.stat.faults_of_children);
  if (only_a_baseline) return {};

  // A loop that sleeps by starting `sleep` reads a little each time, and is no work. A launcher's children are.
  const probe::Io counted = std::exchange(counted_in_children_, {});
  const uint64_t written = rise(counted.written, of_the_ended.written);
  // A timer that sets itself again writes each time from a thread that then ends.
  const bool of_a_timer = written > 0 && written < log_lines && member.stat.faults_of_children == faults_of_children &&
                          std::ranges::count_if(new_threads, [&](model::Pid tid) {
                            return writes_between_sleeps(member, tid) && member.chatterers.insert(tid).second;
                          }) > 0;
  change.chatter |= of_a_timer;
  if (written > 0) member.has_a_timer_chain = of_a_timer;
  if (written > 0 && !of_a_timer) change.signs |= model::by_writing;
  if (rise(counted.read, of_the_ended.read) >= (member.identity.launcher ? 1 : chatter))
    change.signs |= model::by_reading;
  change.bulk |= written + rise(counted.read, of_the_ended.read) >= chatter;
  // With no child gone, the reader was a thread that has ended, as those of POSIX AIO do after an idle second.
  if (change.signs == 0 && !starting && !of_a_timer && rise(counted.read, of_the_ended.read) >= least_read) {
    const auto stat = probe::read_stat(member.pid);
    if (stat && stat->faults_of_children == faults_of_children) change.signs = model::by_reading;
  }
  change.written += member.identity.launcher ? 0 : written;
  return change;
}

Traffic::Change Traffic::over_tcp(const Member& member, std::optional<Connections>& connections) {
  // The shell around a job has no socket, and gets none while it does not run.
  if (socket_inodes_.empty()) {
    const auto cpu_time = probe::read_cpu_time(member.pid);
    if (cpu_time && std::exchange(cpu_time_, cpu_time) == cpu_time) return {};
  }
  if (!connections) connections = Connections::read();
  // Listing descriptors is dear, and finds a new connection only if the node has one.
  if (std::exchange(listed_at_digest_, connections->digest) != connections->digest) {
    socket_inodes_.clear();
    for (const auto& descriptor : probe::open_descriptors(member.pid)) {
      if (const auto inode = probe::socket_inode(descriptor.second)) socket_inodes_.push_back(*inode);
    }
  }
  uint64_t bytes = 0;
  for (const uint64_t inode : socket_inodes_) {
    if (const auto found = connections->transferred.find(inode); found != connections->transferred.end())
      bytes += found->second;
  }
  const uint64_t before = std::exchange(tcp_bytes_, bytes).value_or(bytes);
  if (rise(before, bytes) >= chatter) return {.signs = model::by_network, .bulk = true};
  return {.by_messengers = before != bytes};
}

void Traffic::discount(const Traffic& child) {
  counted_in_children_.read += child.total_.value_or(probe::Io{}).read;
  counted_in_children_.written += child.total_.value_or(probe::Io{}).written;
}

}  // namespace hangdog::agent
