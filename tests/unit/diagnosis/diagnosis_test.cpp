#include <algorithm>
#include <csignal>
#include <string>

#include "tests/unit/diagnosis/board_fixture.h"

extern "C" {
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"
#include "replay/diagnosis/phrase.h"
}

namespace
{

std::string print(const json_t *result, bool full = false)
{
    char *bytes = nullptr;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    diagnosis_print(result, full, out);
    fclose(out);
    std::string printed(bytes, length);
    free(bytes);
    return printed;
}

testing::AssertionResult holds(const std::string &printed, const std::string &words)
{
    if (printed.find(words) != std::string::npos) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "no \"" << words << "\" in\n" << printed;
}

class Diagnosis : public BoardFixture
{
protected:
    void TearDown() override
    {
        json_decref(result);
        BoardFixture::TearDown();
    }

    std::string diagnose(ending_kind kind = ENDING_DEADLOCK, int signal = 0)
    {
        for (board_thread *thread : mains) {
            thread->stuck = thread->wait.kind != WAIT_NONE;
        }
        diagnosis_input input{shared, {kind, 0, signal, 0}, "sim", nullptr, nullptr};
        json_decref(result);
        result = diagnosis_build(&input);
        return print(result);
    }

    template <typename Peer> void all_receive(int32_t count, Peer peer_of, int32_t tag_step = 0)
    {
        start(count);
        for (int32_t number = 0; number < count; number++) {
            block(number, WAIT_RECEIVE, {peer_of(number)}, number * tag_step);
        }
    }

    board_note *add_note(uint32_t number, board_note_kind kind)
    {
        auto *note = add<board_note>(rank(number).notes);
        note->kind = kind;
        return note;
    }

    board_failure *fail(board_failure_kind kind, int32_t status)
    {
        rank(0).failure = board_alloc(shared, sizeof(board_failure));
        auto *failure = static_cast<board_failure *>(board_at(shared, rank(0).failure));
        failure->kind = kind;
        failure->status = status;
        return failure;
    }

    json_t *result = nullptr;
};

TEST(Ranks, FoldIntoRanges)
{
    const std::pair<const char *, const char *> cases[] = {
        {"[4]", "rank 4"},
        {"[4, 5]", "ranks 4 and 5"},
        {"[0, 1, 2, 5, 7, 8]", "ranks 0-2, 5, 7-8"},
        {"[1, 3, 5, 7, 9, 10]", "ranks 1, 3, ..., 9, 10"},
        {"[0, 2, 5, 9, 14]", "ranks 0, 2, 5 and 2 more"},
    };
    for (const auto &[list, words] : cases) {
        json_t *ranks = json_loads(list, 0, nullptr);
        text folded{};
        phrase_ranks(&folded, ranks, 3);
        EXPECT_STREQ(text_string(&folded), words);
        text_clear(&folded);
        json_decref(ranks);
    }
}

TEST_F(Diagnosis, ARingIsOneEntry)
{
    all_receive(1000, [](int32_t number) { return (number + 999) % 1000; });
    std::string printed = diagnose();
    EXPECT_TRUE(holds(printed, "ranks 0-999: "));
    EXPECT_TRUE(holds(printed, "from rank-1, tag 0"));
    EXPECT_TRUE(holds(field_string(result, "cause"), "0 -> 999 -> 998 -> ... -> 1 -> 0"));
}

TEST_F(Diagnosis, PairsAreOneEntryEvenIfTheirTagsDiffer)
{
    all_receive(
        64, [](int32_t number) { return number ^ 1; }, 1);
    EXPECT_TRUE(holds(diagnose(), "from rank^1, some tag"));
    EXPECT_TRUE(holds(print(result, true), "from rank 62, tag 63"));
}

TEST_F(Diagnosis, IrregularWaitsStillFitAScreen)
{
    all_receive(
        500, [](int32_t number) { return (number * number + 1) % 500; }, 1);
    for (uint32_t number = 0; number < 500; number++) {
        board_note *queue = add_note(number, NOTE_QUEUE);
        snprintf(queue->name, sizeof(queue->name), "queue-%u", number);
        queue->count = 1;
    }
    std::string printed = diagnose();
    EXPECT_LE(std::count(printed.begin(), printed.end(), '\n'), 24) << printed;
    EXPECT_TRUE(holds(printed, "ranks 0-499: "));
    EXPECT_TRUE(holds(printed, "--full shows the rest"));
}

TEST_F(Diagnosis, TheRankThatMostWaitOnIsNamed)
{
    all_receive(6, [](int32_t number) { return number < 2 ? 1 - number : 5; });
    rank(5).exited = true;
    rank(5).phase = PHASE_BEFORE_INIT;
    diagnose();
    EXPECT_EQ(field_integer(result, "awaited_rank"), 5);
    EXPECT_TRUE(holds(field_string(result, "cause"), "Ranks 2-4 wait in "));
    EXPECT_TRUE(holds(field_string(result, "cause"), "which exited without calling MPI_Init"));
}

TEST_F(Diagnosis, PoolsQueuesOrderAndLinksAreShown)
{
    all_receive(2, [](int32_t number) { return 1 - number; });
    board_note *pool = add_note(0, NOTE_POOL);
    snprintf(pool->name, sizeof(pool->name), "fragments");
    snprintf(pool->parameter, sizeof(pool->parameter), "free_list_max");
    pool->count = pool->limit = 8;
    board_note *queue = add_note(0, NOTE_QUEUE);
    snprintf(queue->name, sizeof(queue->name), "send_pending");
    queue->count = 3;
    add_note(1, NOTE_OUT_OF_ORDER)->message = operation(1, WAIT_RECEIVE, 0, 4);
    board_link *link = add_link(0, 1, 2, 1);
    link->broken = true;
    snprintf(link->state, sizeof(link->state), "reset");
    std::string printed = diagnose();
    EXPECT_TRUE(holds(printed, "rank 0: pool fragments is at its ceiling of 8 (free_list_max)"));
    EXPECT_TRUE(holds(printed, "rank 0: queue send_pending holds 3 items"));
    EXPECT_TRUE(holds(printed, "earlier message arrives:\n  rank 1: 0 bytes from rank 0, tag 4"));
    EXPECT_TRUE(holds(printed, "rank 0: the tcp link to rank 1 is broken: reset"));
    EXPECT_TRUE(holds(printed, "rank 0: data for rank 1 over tcp is lost"));
}

TEST_F(Diagnosis, ExitStatuses)
{
    start(1);
    const std::tuple<board_failure_kind, int32_t, const char *, int> cases[] = {
        {FAILURE_ABORT, -1, "abort", 255},          {FAILURE_ABORT, 256, "abort", 1},
        {FAILURE_UNREACHABLE, 0, "unreachable", 1}, {FAILURE_SIGNAL, SIGABRT, "signal", 134},
        {FAILURE_DIVERGED, 0, "diverged", 112},     {FAILURE_BAD_TRACE, 0, "bad-trace", 2},
    };
    for (const auto &[failure, status, kind, exit_status] : cases) {
        fail(failure, status);
        diagnose(ENDING_FAILED);
        EXPECT_STREQ(field_string(result, "kind"), kind);
        EXPECT_EQ(field_integer(result, "exit_status"), exit_status);
    }
    EXPECT_TRUE(holds(diagnose(ENDING_INTERRUPTED, SIGINT), "rank 0: computing"));
    EXPECT_EQ(field_integer(result, "exit_status"), 130);
}

TEST_F(Diagnosis, AStallSaysWhatIsAwaited)
{
    start(1);
    struct wait &awaited = publish(mains[0], WAIT_RECORDED);
    snprintf(awaited.text, sizeof(awaited.text), "a fragment from rank 3");
    EXPECT_TRUE(holds(diagnose(ENDING_STALLED), "recorded: a fragment from rank 3"));
    EXPECT_EQ(field_integer(result, "exit_status"), 112);
}

TEST_F(Diagnosis, TextFromARankBecomesCleanUtf8)
{
    start(1);
    board_failure *failure = fail(FAILURE_ENGINE, 1);
    snprintf(failure->text, sizeof(failure->text), "caf\xc3\xa9 \x1b[2J \xff\xc0\x80 \xc2\x9b\n");
    diagnose(ENDING_FAILED);
    EXPECT_STREQ(field_string(result, "message"), "caf\xc3\xa9 ?[2J ??? ???");
}

TEST(Printing, SurvivesAResultWithWrongFields)
{
    json_t *result = json_loads(R"({
        "kind": 3, "cause": "a\u001b[0m\rb", "ranks": -1, "hints": [1], "stack": [null, {}],
        "pools": {}, "near_misses": [{"asked": 1}], "waits": [7, {"operations": [[]],
        "operation_count": 2, "rank": 9223372036854775807, "peer": -9223372036854775807}]})",
                                0, nullptr);
    ASSERT_NE(result, nullptr);
    for (bool full : {false, true}) {
        EXPECT_TRUE(holds(print(result, full), "hangar: unknown ending: a?[0m?b\n"));
    }
    EXPECT_TRUE(holds(print(nullptr), "unknown ending"));
    json_decref(result);
}

} // namespace
