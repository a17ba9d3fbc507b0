// The agents of all nodes: starts them, carries their messages, and replaces those that fall silent.
#pragma once

#include <poll.h>

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "link/hub.hpp"
#include "link/line.hpp"
#include "supervisor/launches.hpp"

namespace hangdog::supervisor {

inline constexpr model::Seconds usual_pulse_interval{1.5};

class Fleet {
 public:
  struct Timing {
    model::Seconds silent_after;
    model::Seconds inquiry;  // how long a fresh agent may take to come
  };
  Fleet(scheduler::Allocation allocation, Timing timing, sys::Children& children);
  Fleet(const Fleet&) = delete;
  ~Fleet();

  // Sent to every agent, now and whenever one comes.
  void watch(const link::Watch& watch);
  void send(const std::string& host, const link::Message& message);
  // Returns the hosts that it went to: those whose agents answer.
  std::vector<std::string> broadcast(const link::Message& message);

  // A Hello is passed on too: that agent knows nothing of the time before.
  using Listener = std::function<void(const std::string& host, link::Message message)>;
  void receive(const Listener& listener);
  void advance(model::Seconds passed);
  std::vector<pollfd> descriptors() const;

  bool answers(const std::string& host) const;
  std::vector<std::string> answering() const;
  bool all_answer() const;
  // Whether it is still open why some node does not answer.
  bool is_inquiring() const;
  std::vector<model::AbsentNode> absent(bool with_unused = false) const;
  // The other nodes keep their agents, but the job does not depend on them.
  void use_only(const std::vector<std::string>& hosts);

 private:
  struct Post {
    link::Peer peer;
    uint64_t instance = 0;
    bool in_use = true;
    bool had_agent = false;
    bool answers = false;
    model::Seconds silence{};
    model::Absence absence = model::Absence::silent;
    std::optional<model::Seconds> inquiry_ends;  // by `silence`
    model::Seconds next_inquiry{};
    link::Roster roster;
  };
  void start_local_agent();
  void send_watch(const std::string& host);
  void hear(const std::string& host, link::Message message, const Listener& listener);
  void hear_remote(const link::Peer& peer, link::Message message, const Listener& listener);
  void tend(const std::string& host, Post& post);
  void relaunch_beside_a_dead_node();
  std::optional<std::string> live_host() const;

  scheduler::Allocation allocation_;
  Timing timing_;
  sys::Children& children_;
  std::unique_ptr<link::Line> local_;
  pid_t local_pid_ = 0;
  int local_starts_ = 0;
  std::unique_ptr<link::Hub> hub_;
  std::unique_ptr<Launches> launches_;
  std::map<std::string, Post> posts_;
  std::unordered_map<link::Peer, std::string> hosts_by_peer_;
  std::optional<link::Watch> watch_;
  model::Seconds untended_{};
  model::Seconds since_ping_{};
  model::Seconds since_hello_{};
  int inquiries_ = 0;  // posts that have an `inquiry_ends`
  bool first_launch_settled_ = false;
  bool told_of_unwatched_ = false;
};

}  // namespace hangdog::supervisor
