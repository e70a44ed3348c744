#include <gtest/gtest.h>

#include "tests/sim/simulation.h"

namespace
{

constexpr double payload_share = 1448.0 / 1514;

const char *const two_hosts = R"(<host id="node0" speed="1Gf"/><host id="node1" speed="1Gf"/>)";
const char *const long_link = R"(<link id="wire" bandwidth="125MBps" latency="2ms"/>
    <route src="node0" dst="node1"><link_ctn id="wire"/></route>)";

std::string platform_of(const std::string &content)
{
    return R"(<?xml version="1.0"?>
        <!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
        <platform version="4.1"><zone id="world" routing="Full">)" +
           content + "</zone></platform>";
}

Outcome simulate_on(const std::string &xml, const char *name, int processes = 2)
{
    const ScratchFile file(xml);
    return simulate("network", name, processes, {{"SIM_PLATFORM", file.path}});
}

bool is_one_line_with(const Lines &lines, const char *text)
{
    return lines.size() == 1 && lines[0].find(text) != std::string::npos;
}

} // namespace

TEST(Network, DefaultStarTakesTenMicroseconds)
{
    EXPECT_NEAR(simulate("network", "epoll_ring", 4).number(), 10300, 300);
}

TEST(Network, SendersShareTheReceiversLink)
{
    for (const int processes : {2, 5}) {
        EXPECT_NEAR(simulate("network", "incast", processes).number(), 10000 * payload_share, 100);
    }
}

TEST(Network, ShortCutForSmallPacketsStaysCloseToFlows)
{
    const double with_flows =
        simulate("network", "epoll_ring", 16, {{"SIM_ALL_FLOWS", "1"}}).number();
    EXPECT_NEAR(simulate("network", "epoll_ring", 16).number(), with_flows, with_flows / 100);
}

TEST(Network, ShortCutForCrowdsOfFlowsStaysCloseToSimGrid)
{
    const auto time_in = [](const std::string &line) {
        return std::stod(line.substr(line.find(' ')));
    };
    for (const char *platform :
         {"{topology: star}", "{topology: fat-tree, hosts_per_switch: 4, oversubscription: 2}",
          "{topology: dragonfly}", "{topology: torus}"}) {
        Settings settings = {{"SIM_PLATFORM", platform}};
        const Lines quick = simulate("network", "uneven_all_to_all", 16, settings).sorted();
        settings["SIM_ALL_FLOWS"] = "1";
        const Lines exact = simulate("network", "uneven_all_to_all", 16, settings).sorted();
        ASSERT_EQ(quick.size(), 16) << platform;
        ASSERT_EQ(exact.size(), 16) << platform;
        EXPECT_NE(quick, exact) << platform;
        for (size_t i = 0; i < exact.size(); i++) {
            EXPECT_NEAR(time_in(quick[i]), time_in(exact[i]), time_in(exact[i]) / 20) << platform;
        }
    }
}

TEST(Network, IdleReaderAbsorbsAboutWhatLinuxDoes)
{
    EXPECT_NEAR(simulate("network", "capacity_for_idle_reader").number(), 2560 + 128, 70);
}

TEST(Network, LibeventRunsOnItsOwnThread)
{
    EXPECT_EQ(simulate("network", "libevent_ring", 100).lines, Lines{"0: token 1000"});
}

TEST(Network, KilledPeerResetsItsConnections)
{
    EXPECT_EQ(simulate("network", "peer_is_killed", 2).lines,
              (Lines{"1 died of KILL", "0 died of PIPE"}));
}

TEST(Network, EachHostHasItsOwnAddress)
{
    EXPECT_EQ(simulate("network", "interfaces", 2).sorted(),
              (Lines{"0: lo=127.0.0.1=localhost eth0=10.0.0.1=node0 10.0.0.1",
                     "1: lo=127.0.0.1=localhost eth0=10.0.0.2=node1 10.0.0.1"}));
}

TEST(Network, DriverSeesWhereThreadsWait)
{
    EXPECT_EQ(simulate("network", "stuck_on_sockets", 2).lines,
              (Lines{"0 waits in accept on port 7471",
                     "1 waits in read on a connection with node0 port 7471", "0 died of KILL",
                     "1 died of KILL"}));
}

TEST(Network, SecondWriteOfARequestWaitsForADelayedAcknowledgement)
{
    EXPECT_EQ(simulate("network", "split_requests", 2).lines, Lines{"1: 0 40 40 40 40"});
    for (const char *cure : {"split_requests_without_delay", "split_requests_with_quick_acks"}) {
        EXPECT_EQ(simulate("network", cure, 2).lines, Lines{"1: 0 0 0 0 0"}) << cure;
    }
}

TEST(Network, DualStackSocketsTakeBothFamilies)
{
    const char *platform = "{interfaces: {eth0: {addresses: [10.1.0.0/16, 2001:db8::/64]}}}";
    EXPECT_EQ(simulate("network", "dual_stack", 2, {{"SIM_PLATFORM", platform}}).sorted(),
              (Lines{"0: 2001:db8::2=node1", "0: 2001:db8::2=node1", "0: ::ffff:10.1.0.2=node1",
                     "1: 80 open", "1: 80 open", "1: 81 Connection refused", "1: 81 open"}));
}

TEST(Platform, SetsLatencyAndBandwidth)
{
    const std::string xml = platform_of(std::string(two_hosts) + long_link);
    EXPECT_NEAR(simulate_on(xml, "epoll_ring").number(), 2.04e6, 0.05e6);
    EXPECT_NEAR(simulate_on(xml, "incast").number(), 1000 * payload_share, 50);
}

TEST(Platform, MissingFileIsNamed)
{
    const Outcome outcome = simulate("network", "incast", 2, {{"SIM_PLATFORM", "absent.xml"}});
    EXPECT_PRED2(is_one_line_with, outcome.lines,
                 "refused -1: cannot read the platform absent.xml: "
                 "No such file or directory");
}

TEST(Platform, MissingHostIsNamed)
{
    EXPECT_PRED2(is_one_line_with, simulate_on(platform_of(two_hosts), "incast", 3).lines,
                 "has no host named node2");
}

TEST(Platform, MissingRouteIsNamed)
{
    EXPECT_PRED2(is_one_line_with, simulate_on(platform_of(two_hosts), "incast").lines,
                 "has no route from node1 to node0");
}

TEST(Platform, BadFileGetsOneMessage)
{
    for (const std::string &xml :
         {std::string("<"), std::string("<not XML>"), platform_of("<host id=\"node0\"/>"),
          platform_of(std::string(two_hosts) + two_hosts), platform_of(long_link)}) {
        const Outcome outcome = simulate_on(xml, "incast");
        EXPECT_PRED2(is_one_line_with, outcome.lines, "refused -1: cannot use the platform");
        EXPECT_EQ(outcome.status, 99);
    }
}
