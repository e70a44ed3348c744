#include <set>

#include <gtest/gtest.h>

#include "tests/sim/simulation.h"

namespace
{

size_t distinct_outputs(const char *program, const char *name, int processes, int seeds)
{
    std::set<Lines> outputs;
    for (int seed = 1; seed <= seeds; seed++) {
        const Outcome outcome =
            simulate(program, name, processes, {{"SIM_SEED", std::to_string(seed)}});
        EXPECT_EQ(outcome.lines.size(), 1U);
        outputs.insert(outcome.lines);
    }
    return outputs.size();
}

} // namespace

class VirtualTime : public testing::TestWithParam<const char *>
{
};

TEST_P(VirtualTime, Holds)
{
    const Outcome outcome = simulate("timing", GetParam(), 2);
    EXPECT_EQ(outcome.lines, Lines{});
    EXPECT_NE(outcome.final_time, "");
}

INSTANTIATE_TEST_SUITE_P(Cases, VirtualTime,
                         testing::Values("sleeps_are_exact", "work_is_free",
                                         "clock_loops_end_nearly_on_time",
                                         "an_event_ends_a_back_off"),
                         [](const auto &named) { return named.param; });

TEST(Seed, GivesOneExecutionAndOneTime)
{
    for (const auto &[program, name] :
         {std::pair{"timing", "lock_order"}, {"network", "libevent_ring"}, {"network", "incast"}}) {
        const Outcome first = simulate(program, name, 4);
        ASSERT_NE(first.final_time, "") << name;
        for (int run = 0; run < 4; run++) {
            const Outcome again = simulate(program, name, 4);
            EXPECT_EQ(again.lines, first.lines) << name;
            EXPECT_EQ(again.final_time, first.final_time) << name;
        }
    }
}

TEST(Seed, VariesWhoGetsALock)
{
    EXPECT_GE(distinct_outputs("timing", "lock_order", 1, 12), 6U);
}

TEST(Seed, VariesWhoseMessageComesFirst)
{
    EXPECT_GE(distinct_outputs("network", "arrival_order", 6, 12), 8U);
}

TEST(Seed, VariesHowAWriteIsSplit)
{
    EXPECT_GE(distinct_outputs("network", "first_read_size", 1, 6), 4U);
}

TEST(Watchdog, SpeaksOnceAndLetsTheComputationFinish)
{
    const Lines lines =
        simulate("timing", "long_computation", 1, {{"SIM_WATCHDOG_MS", "20"}}).lines;
    ASSERT_EQ(lines.size(), 2U);
    EXPECT_NE(lines[0].find("without making a call"), std::string::npos);
    EXPECT_EQ(lines[1], "0: done");
}
