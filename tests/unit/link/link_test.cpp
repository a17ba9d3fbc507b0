#include <gtest/gtest.h>
#include <sys/socket.h>

#include <random>
#include <zmq.hpp>

#include "link/hub.hpp"
#include "link/invitation.hpp"
#include "link/line.hpp"
#include "model/settings.hpp"

namespace hangdog::link {
namespace {

Seen snapshot(int ranks) {
  Seen seen{7, {.host = "n1"}};
  for (int rank = 0; rank < ranks; ++rank) {
    const model::Stack stack{{{{std::string(500, 'p'), "ab"}, 0x1234}}};
    seen.node.processes.push_back(
        {.pid = 100 + rank, .identity = {.rank = rank}, .threads = {{.tid = -1, .cpu = 0.5, .samples = {stack}}}});
  }
  return seen;
}

template <typename Receive>
auto await(Receive receive) {
  const sys::Instant deadline = sys::now() + sys::Seconds(20);
  auto message = receive();
  for (; !message && sys::now() < deadline; message = receive()) sys::sleep_for(sys::Seconds(0.002));
  return message;
}

TEST(Messages, ComeBackWholeAndAlikeStacksGoOnce) {
  const std::string bytes = encode(snapshot(100));
  const auto read = decode(bytes);
  ASSERT_TRUE(read);
  EXPECT_EQ(encode(*read), bytes);
  EXPECT_LT(bytes.size(), 100 * 100);
}

Seen pinned_ranks() {
  Seen seen = snapshot(100);
  for (model::Process& process : seen.node.processes) {
    process.settings =
        model::Settings{{"env:PATH", std::string(5000, 'p')}, {"cpu-affinity", std::to_string(process.identity.rank)}};
  }
  model::merge_settings(seen.node.processes);
  return seen;
}

TEST(Messages, CarryWhatPinnedRanksHaveInCommonOnce) {
  const std::string bytes = encode(pinned_ranks());
  EXPECT_LT(bytes.size(), 5000 + 100 * 105);
  const model::Process last = std::get<Seen>(decode(bytes).value()).node.processes.back();
  EXPECT_EQ(model::all_settings_of(last),
            (model::Settings{{"env:PATH", std::string(5000, 'p')}, {"cpu-affinity", "99"}}));
}

TEST(Hub, HoldsOnceWhatNodesHaveInCommon) {
  Hub hub({"127.0.0.1"});
  const auto from_a_node = [&] {
    const auto agent = remote_line(hub.invitation());
    agent->send(pinned_ranks());
    return std::get<Seen>(await([&] { return hub.receive(); }).value().second).node.processes;
  };
  const auto first = from_a_node();
  const auto second = from_a_node();
  EXPECT_EQ(first[0].settings.get(), second[1].settings.get());
  EXPECT_EQ(first[0].threads[0].samples[0].get(), second[1].threads[0].samples[0].get());
  EXPECT_EQ(first[1].own_settings.get(), second[1].own_settings.get());
  EXPECT_NE(*first[0].own_settings, *second[1].own_settings);
  hub.forget_values();
  EXPECT_NE(first[0].settings.get(), from_a_node()[0].settings.get());
}

TEST(Messages, CutShortOrDamagedNeverCrash) {
  const std::string bytes = encode(snapshot(3));
  for (size_t length = 0; length < bytes.size(); ++length) EXPECT_FALSE(decode(bytes.substr(0, length)));
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = bytes;
    for (int count = 0; count <= round % 8; ++count) damaged[random() % damaged.size()] = static_cast<char>(random());
    refused += decode(damaged) ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
  EXPECT_FALSE(decode(std::string(largest_message + 1, '\1')));
}

TEST(LocalLine, CarriesMoreThanTheSocketHolds) {
  int ends[2];
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  auto agent = local_line(sys::Fd(ends[0]));
  const auto supervisor = local_line(sys::Fd(ends[1]));
  agent->send(Hello{std::string(size_t{1} << 20, 'h')});
  EXPECT_TRUE(await([&] {
    agent->receive();
    return supervisor->receive();
  }));
  agent.reset();
  EXPECT_FALSE(supervisor->receive());
  EXPECT_TRUE(supervisor->closed());
}

TEST(Hub, AdmitsOnlyThisRunsKey) {
  Hub hub({"127.0.0.1"});
  const Hub other_run({"127.0.0.1"});
  Invitation forged = Invitation::parse(other_run.invitation());
  forged.server_key = Invitation::parse(hub.invitation()).server_key;
  forged.endpoints = Invitation::parse(hub.invitation()).endpoints;
  const auto stranger = remote_line(forged.text());
  stranger->send(Hello{"stranger"});
  zmq::context_t context;
  zmq::socket_t plain(context, zmq::socket_type::dealer);
  plain.set(zmq::sockopt::linger, 0);
  plain.connect(forged.endpoints[0]);
  plain.send(zmq::buffer(encode(Hello{"plain"})), zmq::send_flags::dontwait);

  const auto agent = remote_line(hub.invitation());
  for (int round = 0; round < 50; ++round) {
    agent->send(Hello{"n1"});
    const auto heard = await([&] { return hub.receive(); });
    ASSERT_TRUE(heard);
    ASSERT_EQ(std::get<Hello>(heard->second).host, "n1");
    hub.send(heard->first, encode(Ping{}));
    ASSERT_TRUE(await([&] { return agent->receive(); }));
  }
}

TEST(Hub, IsReachedByWhicheverAddressWorks) {
  Hub hub({"127.0.0.1"});
  Invitation invitation = Invitation::parse(hub.invitation());
  invitation.endpoints.insert(invitation.endpoints.begin(),
                              Invitation::parse(Hub({"127.0.0.1"}).invitation()).endpoints[0]);
  const auto agent = remote_line(invitation.text());
  agent->send(Hello{"n1"});
  EXPECT_TRUE(await([&] { return hub.receive(); }));
}

}  // namespace
}  // namespace hangdog::link
