#include <algorithm>
#include <fstream>

#include <gtest/gtest.h>

#include "tests/sim/simulation.h"

namespace
{

void expect_among(const Lines &lines, const Lines &starts)
{
    for (const std::string &start : starts) {
        const auto begins = [&](const std::string &line) { return line.rfind(start, 0) == 0; };
        EXPECT_TRUE(std::any_of(lines.begin(), lines.end(), begins))
            << start << " is not among " << testing::PrintToString(lines);
    }
}

} // namespace

class ProcessState : public testing::TestWithParam<const char *>
{
};

TEST_P(ProcessState, IsPrivate)
{
    // The second program is not position-independent, and its globals are too large to copy.
    for (const char *program : {"process", "large_process"}) {
        const Outcome outcome = simulate(program, GetParam(), 4);
        EXPECT_EQ(outcome.lines, Lines{}) << program;
        EXPECT_NE(outcome.final_time, "") << program;
    }
}

INSTANTIATE_TEST_SUITE_P(Cases, ProcessState,
                         testing::Values("globals", "parsers", "environment_and_directory",
                                         "generators", "futex_scope", "parked_memory", "openmp"),
                         [](const auto &named) { return named.param; });

TEST(Process, KnowsItsHostAndName)
{
    EXPECT_EQ(simulate("process", "identity", 3, {{"SIM_HOSTS", "2"}}).sorted(),
              (Lines{"0: node0 node0 program 1", "1: node1 node1 program 2",
                     "2: node0 node0 program 3"}));
}

TEST(Process, EntropyDependsOnSeedAndProcessOnly)
{
    const Lines first = simulate("process", "entropy", 2).sorted();
    ASSERT_EQ(first.size(), 2U);
    EXPECT_NE(first[0].substr(3), first[1].substr(3));
    EXPECT_EQ(simulate("process", "entropy", 2).sorted(), first);
    EXPECT_NE(simulate("process", "entropy", 2, {{"SIM_SEED", "2"}}).sorted(), first);
}

TEST(Process, OwnsItsUnfinishedLines)
{
    EXPECT_EQ(simulate("process", "unfinished_lines", 2).sorted(),
              (Lines{"0! perror: No such file or directory", "0: printf 0,cout,write",
                     "1! perror: No such file or directory", "1: printf 1,cout,write"}));
}

TEST(Process, OnlyTheFirstReadsStandardInput)
{
    EXPECT_EQ(simulate("process", "standard_input", 2, {}, "typed\n").lines,
              (Lines{"1: nothing", "0: typed"}));
}

TEST(Process, FileLeftOpenIsFlushed)
{
    const ScratchFile file("");
    simulate("process", "file_left_open", 1, {{"OUTPUT", file.path}});
    std::string content;
    std::ifstream(file.path) >> content;
    EXPECT_EQ(content, "flushed");
}

TEST(Process, RunsItsOwnExitHandlers)
{
    EXPECT_EQ(
        simulate("process", "exit_handlers", 3).sorted(),
        (Lines{"0: atexit,status 0", "1 exited with 3", "1: atexit,status 3", "2 exited with 4"}));
}

TEST(Process, ForkStopsTheRunByName)
{
    const Outcome outcome = simulate("process", "forks");
    EXPECT_EQ(outcome.lines, Lines{"refused 0: fork is not supported in a simulation"});
    EXPECT_EQ(outcome.status, 99);
}

TEST(Faults, EndOnlyTheirOwnProcess)
{
    const Lines lines = simulate("signals", "unhandled_faults", 7).lines;
    expect_among(lines, {"0 died of SEGV", "1 died of ABRT", "2 died of ABRT", "3 died of FPE",
                         "4 died of SEGV", "5 died of BUS", "6: unharmed"});
    expect_among(lines, {"2! program: "});
}

TEST(Faults, HandlersRunOnTheThreadAndMayWaitForEver)
{
    expect_among(simulate("signals", "handled_faults", 7).lines,
                 {"0: caught SEGV", "1: caught ABRT", "2: caught ABRT", "3: caught FPE",
                  "4: caught SEGV", "5: caught BUS", "6: unharmed", "0 waits in pause",
                  "1 waits in pause", "4 waits in pause", "4 died of KILL"});
}

TEST(Faults, AbortEndsAProcessWhoseHandlerReturns)
{
    EXPECT_EQ(simulate("signals", "alarm_and_abort_with_handlers_that_return", 2).sorted(),
              (Lines{"0 died of ABRT", "1 died of ABRT"}));
}
