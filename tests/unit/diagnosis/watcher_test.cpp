#include <functional>

#include "tests/unit/diagnosis/board_fixture.h"

extern "C" {
#include "replay/diagnosis/watcher.h"
}

namespace
{

constexpr uint64_t SWEEP_NS = 50'000'000;
using Ranks = std::vector<uint32_t>;

class Watcher : public BoardFixture
{
protected:
    void TearDown() override
    {
        if (subject != nullptr) {
            watcher_destroy(subject);
        }
        BoardFixture::TearDown();
    }

    watcher_verdict sweep(bool quiescent)
    {
        subject = subject != nullptr ? subject : watcher_create(shared, &options);
        now_ns += SWEEP_NS;
        return watcher_sweep(subject, now_ns, quiescent);
    }

    // Sweeps until there is a verdict or the time is up.
    watcher_verdict watch(double seconds, const std::function<void()> &between = nullptr)
    {
        watcher_verdict verdict = WATCHER_MOVING;
        for (double left = seconds; left > 0 && verdict == WATCHER_MOVING;) {
            if (between) {
                between();
            }
            verdict = sweep(false);
            left -= SWEEP_NS / 1e9;
        }
        return verdict;
    }

    Ranks stuck()
    {
        Ranks found;
        for (uint32_t number = 0; number < mains.size(); number++) {
            if (mains[number]->stuck) {
                found.push_back(number);
            }
        }
        return found;
    }

    void face_to_face(wait_direction direction)
    {
        block(0, direction, {1});
        block(1, direction, {0});
    }

    board_thread *add_sleeper(uint32_t number, uint32_t repeated_sleeps)
    {
        board_thread *thread = add_thread(number, 1);
        thread->repeated_sleeps = repeated_sleeps;
        publish(thread, WAIT_SLEEP);
        return thread;
    }

    void start_polling()
    {
        start(2);
        block(0, WAIT_RECEIVE, {1}).polling = true;
        block(1, WAIT_RECEIVE, {0});
    }

    watcher_options options{};
    watcher *subject = nullptr;
    uint64_t now_ns = 0;
};

TEST_F(Watcher, ACycleIsReportedOnceItHasStoodWhileOthersRun)
{
    start(3);
    face_to_face(WAIT_SEND);
    auto others_run = [&] { publish(mains[2], WAIT_NONE); };
    EXPECT_EQ(watch(0.3, others_run), WATCHER_MOVING);
    EXPECT_EQ(watch(0.3, others_run), WATCHER_DEADLOCK);
    EXPECT_EQ(stuck(), (Ranks{0, 1}));
}

TEST_F(Watcher, TrafficFromALiveRankDoesNotHideACycle)
{
    start(3);
    board_link *out = add_link(2, 0, 0, 0);
    board_link *in = add_link(0, 2, 0, 0);
    auto deliver = [&] {
        in->received = out->completed = ++out->sent;
        face_to_face(WAIT_SEND);
    };
    EXPECT_EQ(watch(1, deliver), WATCHER_DEADLOCK);
}

TEST_F(Watcher, RanksThatKeepMovingBetweenSweepsAreNotStuck)
{
    start(2);
    face_to_face(WAIT_RECEIVE);
    EXPECT_EQ(watch(30, [&] { mains[0]->mpi_calls++; }), WATCHER_MOVING);
}

TEST_F(Watcher, RunningSleepingAndUnstartedRanksAreLive)
{
    start(4);
    block(0, WAIT_RECEIVE, {1, 2, 3});
    publish(mains[2], WAIT_SLEEP);
    rank(3).threads = 0;
    EXPECT_EQ(watch(30), WATCHER_MOVING);
}

TEST_F(Watcher, WaitingForAllNeedsEveryPeerAndForAnyOnlyOne)
{
    start(3);
    rank(1).phase = PHASE_FINALIZED;
    block(0, WAIT_RECEIVE, {1, 2}).any = true;
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    struct wait &partly_listed = block(0, WAIT_RECEIVE, {1, 1, 1, 1, 1, 1, 1, 1});
    partly_listed.any = true;
    partly_listed.operation_count++;
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    block(0, WAIT_RECEIVE, {1, 2});
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, AWildcardDependsOnTheMembersOfItsCommunicator)
{
    start(3);
    block(1, WAIT_RECEIVE, {0});
    struct wait &wildcard = block(0, WAIT_RECEIVE, {WAIT_ANY});
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    wildcard.operations[0].comm = add_comm(0, 2);
    add_comm(1, 2);
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, DataInFlightKeepsItsConsumerLiveUnlessTheLinkBreaks)
{
    start(2);
    face_to_face(WAIT_RECEIVE);
    board_link *link = add_link(0, 1, 1, 0);
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    link->completed = 1;
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    link->broken = true;
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, DataForARankThatDoesNotProgressIsNotInFlight)
{
    start(2);
    block(0, WAIT_SEND, {1});
    publish(mains[1], WAIT_LOCK, 0);
    add_link(0, 1, 9, 4);
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, ABacklogWaitsOnThePeerThatHoldsTheDescriptors)
{
    start(3);
    face_to_face(WAIT_RECEIVE);
    add_link(0, 2, 9, 4);
    rank(0).backlog = 1;
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    rank(0).backlog = 0;
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, APoolWaitsOnEveryLinkedPeer)
{
    start(2);
    publish(mains[0], WAIT_POOL);
    add_link(0, 1, 0, 0);
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    block(1, WAIT_RECEIVE, {0});
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, AFenceWaitsOnThoseThatHaveNotReachedIt)
{
    start(2);
    for (uint32_t number : {0, 1}) {
        publish(mains[number], WAIT_FENCE).fence = rank(number).fences = 2;
    }
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    rank(1).fences = 1;
    block(1, WAIT_RECEIVE, {0});
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, AModexWaitsOnlyOnAPeerThatHasNotPublished)
{
    start(2);
    publish(mains[0], WAIT_MODEX).peer = 1;
    block(1, WAIT_RECEIVE, {0});
    rank(1).published = true;
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    rank(1).published = false;
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, OnlyThreadsThatMayCallMpiCanServe)
{
    start(2);
    face_to_face(WAIT_SEND);
    add_thread(1, 1);
    EXPECT_EQ(watch(30), WATCHER_MOVING);
    rank(1).concurrent = false;
    EXPECT_EQ(watch(1), WATCHER_DEADLOCK);
}

TEST_F(Watcher, AConditionWaitsOnAnyThreadButAnIdleService)
{
    start(1);
    publish(mains[0], WAIT_SIGNAL);
    board_thread *service = add_thread(0, BOARD_FIRST_SERVICE_THREAD);
    publish(service, WAIT_IDLE);
    board_thread *other = add_sleeper(0, 5);
    EXPECT_EQ(watch(30), WATCHER_MOVING);
    publish(other, WAIT_JOIN, 0);
    EXPECT_EQ(watch(1), WATCHER_DEADLOCK);
    EXPECT_TRUE(other->stuck);
    EXPECT_FALSE(service->stuck);
}

TEST_F(Watcher, AThreadThatEndedReleasesItsJoinerButNotItsLocks)
{
    start(1);
    add_thread(0, 1)->ended = true;
    publish(mains[0], WAIT_JOIN, 1);
    EXPECT_EQ(watch(2), WATCHER_MOVING);
    publish(mains[0], WAIT_LOCK, 1);
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, AHeartbeatIsDiscountedAfterItsBudgetButOneLongSleepNever)
{
    start(2);
    face_to_face(WAIT_RECEIVE);
    board_thread *sleeper = add_sleeper(1, 1);
    EXPECT_EQ(watch(30), WATCHER_MOVING);
    sleeper->repeated_sleeps = 2;
    mains[0]->mpi_calls++;
    EXPECT_EQ(watch(0.9), WATCHER_MOVING);
    EXPECT_EQ(watch(0.3), WATCHER_DEADLOCK);
    EXPECT_FALSE(sleeper->stuck);
}

TEST_F(Watcher, AHeartbeatThatCommunicatesIsDiscountedOnlyAmongSendsWithOtherTags)
{
    start(2);
    board_thread *heartbeat = add_sleeper(1, 2);
    heartbeat->tags_used = board_tag_mask(9);
    block(0, WAIT_SEND, {1});
    block(1, WAIT_RECEIVE, {0});
    EXPECT_EQ(watch(30), WATCHER_MOVING);
    block(0, WAIT_SEND, {1}, 9);
    block(1, WAIT_SEND, {0}, 9);
    EXPECT_EQ(watch(30), WATCHER_MOVING);
    face_to_face(WAIT_SEND);
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
}

TEST_F(Watcher, AMainThreadThatNapsIsNoHeartbeat)
{
    start(2);
    block(0, WAIT_SEND, {1});
    publish(mains[1], WAIT_SLEEP);
    mains[1]->repeated_sleeps = 100;
    EXPECT_EQ(watch(30), WATCHER_MOVING);
}

TEST_F(Watcher, PatienceReplacesTheBudget)
{
    options.patience_ns = 200 * SWEEP_NS;
    start(2);
    face_to_face(WAIT_SEND);
    add_sleeper(1, 2);
    EXPECT_EQ(watch(9.5), WATCHER_MOVING);
    EXPECT_EQ(watch(1), WATCHER_DEADLOCK);
}

TEST_F(Watcher, FastPollingIsALivelockAfterItsBudget)
{
    start_polling();
    auto poll = [&] { mains[0]->failed_polls += 10000; };
    EXPECT_EQ(watch(14, poll), WATCHER_MOVING);
    EXPECT_EQ(watch(2, poll), WATCHER_LIVELOCK);
    EXPECT_EQ(stuck(), (Ranks{0, 1}));
}

TEST_F(Watcher, SoAreSlowPollsThatTakeAllTheTime)
{
    start_polling();
    mains[0]->call = CALL_MPI_IPROBE;
    EXPECT_EQ(watch(17, [&] { mains[0]->failed_polls++; }), WATCHER_LIVELOCK);
}

TEST_F(Watcher, SoIsPollingWithLongSleepsBetween)
{
    start_polling();
    auto poll_every_3_s = [&] {
        mains[0]->failed_polls = mains[0]->sleeps = now_ns / SWEEP_NS / 60;
    };
    EXPECT_EQ(watch(30, poll_every_3_s), WATCHER_LIVELOCK);
}

TEST_F(Watcher, RarePollsStalePollsAndPollsThatMoveAreLive)
{
    start_polling();
    EXPECT_EQ(watch(60, [&] { mains[0]->failed_polls++; }), WATCHER_MOVING);
    EXPECT_EQ(watch(10, [&] { mains[0]->failed_polls += 10000; }), WATCHER_MOVING);
    EXPECT_EQ(watch(60), WATCHER_MOVING);
    EXPECT_EQ(watch(60, [&] { mains[0]->failed_polls = ++mains[0]->moves * 10000; }),
              WATCHER_MOVING);
}

TEST_F(Watcher, APollerMayBeWatchingAThreadThatComputes)
{
    start_polling();
    board_add_thread(shared, 0, 1, 0);
    EXPECT_EQ(watch(60, [&] { mains[0]->failed_polls += 10000; }), WATCHER_MOVING);
}

TEST_F(Watcher, InSimALivelockAlsoTakesTwoMillionPolls)
{
    options.simulated = true;
    start_polling();
    auto poll = [&] { mains[0]->failed_polls += 1000; };
    EXPECT_EQ(watch(99, poll), WATCHER_MOVING);
    EXPECT_EQ(watch(2, poll), WATCHER_LIVELOCK);
}

TEST_F(Watcher, AClosedGateGivesAStallAndNeverADeadlock)
{
    start(4, JOB_EXACT);
    face_to_face(WAIT_SEND);
    publish(mains[2], WAIT_RECORDED);
    EXPECT_EQ(watch(30), WATCHER_MOVING);
    publish(mains[3], WAIT_STOPPED);
    EXPECT_EQ(watch(1.9), WATCHER_MOVING);
    EXPECT_EQ(watch(0.3), WATCHER_STALLED);
    EXPECT_EQ(stuck(), (Ranks{2}));
}

TEST_F(Watcher, RunningOutOfCallsIsNotAHang)
{
    start(2);
    block(0, WAIT_RECEIVE, {1});
    publish(mains[1], WAIT_RAN_OUT);
    EXPECT_EQ(watch(2), WATCHER_RAN_OUT);
    EXPECT_EQ(sweep(true), WATCHER_RAN_OUT);
}

TEST_F(Watcher, AHeartbeatThatRanOutStillLeavesADeadlock)
{
    start(2);
    face_to_face(WAIT_SEND);
    publish(add_sleeper(1, 2), WAIT_RAN_OUT);
    EXPECT_EQ(watch(2), WATCHER_DEADLOCK);
    EXPECT_EQ(sweep(true), WATCHER_DEADLOCK);
}

TEST_F(Watcher, QuiescenceConvictsThreadsInPlainSystemCalls)
{
    start(2);
    block(0, WAIT_RECEIVE, {1});
    EXPECT_EQ(sweep(true), WATCHER_DEADLOCK);
    EXPECT_EQ(stuck(), (Ranks{0, 1}));
}

TEST_F(Watcher, OneLiveRankKeepsALongChainLive)
{
    constexpr uint32_t COUNT = 4096;
    start(COUNT);
    for (uint32_t number = 0; number + 1 < COUNT; number++) {
        block(number, WAIT_RECEIVE, {static_cast<int32_t>(number + 1)});
    }
    EXPECT_EQ(watch(1), WATCHER_MOVING);
    block(COUNT - 1, WAIT_RECEIVE, {0});
    EXPECT_EQ(watch(1), WATCHER_DEADLOCK);
    EXPECT_EQ(stuck().size(), COUNT);
}

} // namespace
