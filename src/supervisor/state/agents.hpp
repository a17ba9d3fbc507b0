// The agents of all nodes: which of them answer, and whose fault it is when one does not.
#pragma once

#include <map>
#include <unordered_map>

#include "supervisor/state/actions.hpp"
#include "supervisor/state/timing.hpp"

namespace hangdog::supervisor {

class Agents {
 public:
  struct Layout {
    std::string own_host;
    std::vector<std::string> hosts;
    bool launches_many = false;
    bool has_scheduler = false;
    bool has_link = true;                  // else only this node can be watched
    std::map<std::string, size_t> groups;  // of hosts that one launch can serve; those left out are in the first
  };
  Agents(Layout layout, AgentTiming timing);

  void start(Actions& actions);
  // In counted time.
  void advance(model::Seconds passed, Actions& actions);
  // For a message that is for others to read, the host that it is from. That includes a Hello: such an agent knows
  // nothing of the time before.
  std::optional<std::string> hear(Event& event, Actions& actions);

  // The scheduler is ending the job, and its agents with it. Their silence says nothing for a while.
  void expect_silence(model::Seconds length);

  // Sent to every agent, now and whenever one comes.
  void watch(const link::Watch& watch, Actions& actions);
  void send(const std::string& host, link::Message message, Actions& actions) const;
  void broadcast(link::Message message, Actions& actions) const;

  bool answers(const std::string& host) const { return nodes_.at(host).answers; }
  std::vector<std::string> answering() const;
  bool all_answer() const;
  // Whether it is still open why some node does not answer.
  bool is_inquiring() const;
  std::vector<model::AbsentNode> absent(bool with_unused = false) const;
  // The other nodes keep their agents, but the job does not depend on them.
  void use_only(const std::vector<std::string>& hosts);

 private:
  // A command that does nothing is tried on a silent node and, as a control, on one that answers.
  struct Inquiry {
    model::Seconds ends{};  // by the node's silence
    HelperId there = 0;
    HelperId control = 0;
  };
  struct Node {
    link::Peer peer;
    uint64_t instance = 0;
    bool in_use = true;
    bool had_agent = false;
    bool answers = false;
    model::Seconds silence{};
    model::Absence absence = model::Absence::silent;
    std::optional<Inquiry> inquiry;
    model::Seconds next_inquiry{};
    link::Roster roster;
  };

  std::optional<std::string> host_of(const Received& received, Actions& actions);
  void note_answer(const std::string& host, Actions& actions);
  void send_watch(const std::string& host, Actions& actions) const;
  std::vector<std::string> other_hosts() const;
  void start_agents(const std::vector<std::string>& hosts, Actions& actions);
  void settle_first_launch(Actions& actions);
  void mind_waiting_step(bool waits, Actions& actions);
  void give_way(Actions& actions);
  void come_back(Actions& actions);
  void tend_own_node(Node& node, Actions& actions);
  void begin_inquiry(const std::string& host, Node& node, Actions& actions);
  void conclude_inquiry(const std::string& host, Node& node, const Inquiry& inquiry, Actions& actions);
  void drop_inquiry(Node& node, Actions& actions);
  std::optional<int> status_of(HelperId helper) const;

  Layout layout_;
  AgentTiming timing_;
  std::map<std::string, Node> nodes_;
  std::unordered_map<link::Peer, std::string> hosts_by_peer_;
  std::optional<link::Watch> watch_;
  HelperId helpers_ = 0;
  std::map<HelperId, int> statuses_;  // of the helpers that have exited
  int local_starts_ = 0;
  bool local_agent_gone_ = false;
  model::Seconds untended_{};
  model::Seconds since_ping_{};
  model::Seconds since_hello_{};
  int inquiries_ = 0;
  bool first_launch_settled_ = false;
  bool told_of_unwatched_ = false;
  std::vector<HelperId> launches_;  // of agents
  model::Seconds excused_for_{};    // silent nodes are, from inquiries
  enum class Way { held, given, given_in_vain, given_for_long } way_ = Way::held;
  int ways_given_ = 0;
};

}  // namespace hangdog::supervisor
