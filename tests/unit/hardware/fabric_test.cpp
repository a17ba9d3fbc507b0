#include "probe/fabric.hpp"

#include <gtest/gtest.h>

#include <filesystem>

#include "model/calls.hpp"
#include "sys/file.hpp"

namespace hangdog {
namespace {

class Sysfs : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(root.data()), nullptr);
    set("state", "4: ACTIVE");
    set("rate", "2.5 Gb/sec (1X SDR)");
    set("link_layer", "InfiniBand");
  }
  void TearDown() override { std::filesystem::remove_all(root); }

  void put(const std::string& path, const std::string& value) {
    sys::make_folder(std::filesystem::path(root + path).parent_path());
    sys::write_file(root + path, value + "\n");
  }
  void set(const std::string& file, const std::string& value) {
    put("/class/infiniband/mlx5_0/ports/1/" + file, value);
  }

  model::ErrorCounter symbol_errors(const std::string& first, const std::string& then) {
    set("counters/symbol_error", first);
    const auto before = probe::read_ports(root);
    set("counters/symbol_error", then);
    return probe::ports_since(before, probe::read_ports(root)).at(0).counters.at(0);
  }
  uint64_t bytes_sent(const std::string& first, const std::string& then) {
    set("counters/port_xmit_data", first);
    const auto before = probe::read_rdma_bytes(root);
    set("counters/port_xmit_data", then);
    return probe::bytes_between(before, probe::read_rdma_bytes(root));
  }

  std::string root = testing::TempDir() + "sysfs-XXXXXX";
};

TEST_F(Sysfs, ReadsAPortAndTakesMissingCountersForUnknown) {
  set("counters/link_downed", "N/A (no PMA)");
  const model::Port port = probe::read_ports(root).at(0);
  EXPECT_EQ(port.name, "mlx5_0 port 1");
  EXPECT_EQ(port.up, true);
  EXPECT_EQ(port.gigabits, 2.5);
  EXPECT_TRUE(port.counters.empty());
}

TEST_F(Sysfs, CountsWhatRoseThroughResetsAndSaturation) {
  EXPECT_EQ(symbol_errors("5", "12").rise, 7U);
  EXPECT_EQ(symbol_errors("500", "3").rise, 3U);
  EXPECT_EQ(symbol_errors("N/A (no PMA)", "3").rise, std::nullopt);
  EXPECT_EQ(symbol_errors("65530", "65535").rise, 5U);
  EXPECT_TRUE(symbol_errors("65530", "65535").saturated);
  EXPECT_EQ(symbol_errors("65535", "65535").rise, std::nullopt);
}

TEST_F(Sysfs, CountsTrafficInFours) {
  EXPECT_EQ(bytes_sent("5000000000", "5000000100"), 400U);
  EXPECT_EQ(bytes_sent("4294967000", "10"), 40U);
  EXPECT_EQ(bytes_sent("4294967295", "4294967295"), 0U);
  EXPECT_EQ(bytes_sent("", "5000000000"), 0U);
}

TEST_F(Sysfs, AnAdapterThatVanishesIsDown) {
  const auto before = probe::read_ports(root);
  const model::Port port = probe::ports_since(before, {}).at(0);
  EXPECT_TRUE(port.was_up);
  EXPECT_EQ(port.up, false);
}

TEST_F(Sysfs, ReadsRoceAndRealEthernetOnly) {
  set("link_layer", "Ethernet");
  for (const char* file : {"eno9/type", "eno9/device/enable", "veth12/type"})
    put(std::string("/class/net/") + file, "1");
  put("/class/net/eno9/operstate", "up");
  put("/class/net/eno9/speed", "-1");
  put("/class/net/eno9/statistics/rx_crc_errors", "255");
  const auto ports = probe::read_ports(root);
  ASSERT_EQ(ports.size(), 2U);
  EXPECT_EQ(ports[0].kind, model::PortKind::roce);
  EXPECT_EQ(ports[1].gigabits, std::nullopt);
  EXPECT_FALSE(ports[1].counters.at(0).saturated);
}

TEST(Transfers, OnlyOperationsThatSendDataHaveBytesAtStake) {
  const auto at_stake = [](const char* call, model::OperationKind kind, int64_t bytes) {
    return model::bytes_to_send(
        {.pulse = {.size = 8}, .threads = {{7, call}}, .ops = {{.kind = kind, .bytes = bytes, .waiter = 7}}}, 1000000);
  };
  using enum model::OperationKind;
  EXPECT_EQ(at_stake("MPI_Send", send, 100), 100U);
  EXPECT_EQ(at_stake("MPI_Allgather", collective, 100), 800U);
  EXPECT_EQ(at_stake("MPI_Alltoallv", collective, model::any_value), 1000000U);
  EXPECT_EQ(at_stake("MPI_Barrier", collective, model::any_value), 0U);
  EXPECT_EQ(at_stake("MPI_Recv", receive, model::any_value), 0U);
}

}  // namespace
}  // namespace hangdog
