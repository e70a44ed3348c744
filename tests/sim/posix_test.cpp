// The same cases on the real kernel and in the simulator, so that what is expected is Linux's.
#include <gtest/gtest.h>

#include "tests/sim/simulation.h"

class Posix : public testing::TestWithParam<std::string>
{
};

TEST_P(Posix, HoldsOnLinux)
{
    const Outcome outcome = run_on_linux("posix", GetParam());
    EXPECT_EQ(outcome.lines, Lines{});
    EXPECT_EQ(outcome.status, 0);
}

// Each process meets different choices of the seed.
TEST_P(Posix, HoldsInEverySimulatedProcess)
{
    const Outcome outcome = simulate("posix", GetParam(), 6);
    EXPECT_EQ(outcome.lines, Lines{});
    EXPECT_NE(outcome.final_time, "");
}

INSTANTIATE_TEST_SUITE_P(Cases, Posix, testing::ValuesIn(run_on_linux("posix", "").lines),
                         [](const auto &named) { return named.param; });
