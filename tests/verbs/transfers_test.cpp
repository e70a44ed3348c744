/* Work requests, their completions, and the events that they raise. */
#include <chrono>
#include <cstring>

#include <arpa/inet.h>

#include "tests/verbs/fixture.h"

namespace
{

constexpr uint32_t WRONG_KEY_BITS = 0x00ff0000;

/* `a` and `b` are connected, and the start of a's buffer holds pattern 1. */
class Connected : public Verbs
{
protected:
    void SetUp() override
    {
        Verbs::SetUp();
        pair();
        fill(a.bytes, BUFFER_BYTES, 1);
    }

    /* Request 1 fails, breaks its queue pair and leaves the peer's memory alone. */
    void expect_failure(Work work, ibv_wc_status status)
    {
        ASSERT_EQ(work.post(a), 0);
        EXPECT_EQ(next(a.send_cq), failed(1, status));
        EXPECT_EQ(last.qp_num, a.qp->qp_num);
        EXPECT_TRUE(a.reaches(IBV_QPS_ERR));
        EXPECT_TRUE(untouched(b.bytes, BUFFER_BYTES));
    }

    /* A send into this piece fails at both ends.
     * rxe: the statuses are the same whatever is wrong with it. The receiver's should be
     * IBV_WC_LOC_PROT_ERR, or IBV_WC_LOC_LEN_ERR with IBV_WC_REM_INV_REQ_ERR at the sender. */
    void expect_receive_failure(ibv_sge piece)
    {
        ASSERT_EQ(b.receive(1, {piece}), 0);
        ASSERT_EQ(a.send(2, 64), 0);
        EXPECT_EQ(next(b.recv_cq), failed(1, IBV_WC_LOC_QP_OP_ERR));
        EXPECT_EQ(next(a.send_cq), failed(2, IBV_WC_REM_OP_ERR));
        EXPECT_TRUE(a.reaches(IBV_QPS_ERR));
        EXPECT_TRUE(b.reaches(IBV_QPS_ERR));
    }

    Work write(uint32_t bytes = 64) const
    {
        return {1, IBV_WR_RDMA_WRITE, {a.piece(bytes)}};
    }

    Work read(uint32_t bytes = 64) const
    {
        return {1, IBV_WR_RDMA_READ, {a.piece(bytes)}};
    }

    Work add(uint32_t bytes = 8) const
    {
        return Work(1, IBV_WR_ATOMIC_FETCH_AND_ADD, {a.piece(bytes)}).operands(5);
    }
};

ibv_sge start_of(const ibv_mr *region, uint32_t length)
{
    return {reinterpret_cast<uintptr_t>(region->addr), length, region->lkey};
}

} // namespace

using Send = Connected;
using SendErrors = Connected;

TEST_F(Send, CompletesAtBothEnds)
{
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(a.send(2, 100), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 100));
    EXPECT_EQ(last.qp_num, b.qp->qp_num);
    EXPECT_EQ(last.wc_flags & IBV_WC_WITH_IMM, 0U);
    EXPECT_EQ(next(a.send_cq), done(2, IBV_WC_SEND));
    EXPECT_EQ(last.qp_num, a.qp->qp_num);
    EXPECT_TRUE(filled(b.bytes, 100, 1));
    EXPECT_TRUE(untouched(b.bytes + 100, 100));
}

TEST_F(Send, SizesAroundThePacket)
{
    for (const uint32_t bytes : {1, 1023, 1024, 1025, 2048, 65536}) {
        fill(a.bytes, bytes, bytes);
        ASSERT_EQ(b.receive(1, bytes), 0);
        ASSERT_EQ(a.send(2, bytes), 0);
        EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, bytes));
        EXPECT_EQ(next(a.send_cq), done(2, IBV_WC_SEND));
        EXPECT_TRUE(filled(b.bytes, bytes, bytes));
    }
}

TEST_F(Send, NoPieces)
{
    ASSERT_EQ(b.receive(1, std::vector<ibv_sge>{}), 0);
    ASSERT_EQ(Work(2, IBV_WR_SEND, {}).post(a), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 0));
    EXPECT_EQ(next(a.send_cq), done(2, IBV_WC_SEND));
}

TEST_F(Send, Immediate)
{
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(Work(2, IBV_WR_SEND_WITH_IMM, {a.piece(8)}).immediate(0xc0ffee).post(a), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 8));
    EXPECT_NE(last.wc_flags & IBV_WC_WITH_IMM, 0U);
    EXPECT_EQ(ntohl(last.imm_data), 0xc0ffeeU);
    EXPECT_EQ(next(a.send_cq), done(2, IBV_WC_SEND));
}

TEST_F(Send, GathersAndScatters)
{
    fill(a.bytes + 5000, 2000, 11);
    ASSERT_EQ(b.receive(1, {b.piece(1500, 8000), b.piece(600)}), 0);
    ASSERT_EQ(Work(2, IBV_WR_SEND, {a.piece(10), a.piece(2000, 5000)}).post(a), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 2010));
    EXPECT_TRUE(filled(b.bytes + 8000, 1500, 1));
    EXPECT_TRUE(filled(b.bytes, 510, 1501));
    EXPECT_TRUE(untouched(b.bytes + 510, 90));
}

TEST_F(Send, KeepsOrderAcrossSizes)
{
    const auto size_of = [](uint32_t id) { return id % 2 == 0 ? 30000 : id; };
    for (uint32_t id = 0; id < 10; id++) {
        ASSERT_EQ(b.receive(id, BUFFER_BYTES), 0);
        ASSERT_EQ(a.send(id, size_of(id)), 0);
    }
    for (uint32_t id = 0; id < 10; id++) {
        EXPECT_EQ(next(b.recv_cq), done(id, IBV_WC_RECV, size_of(id)));
        EXPECT_EQ(next(a.send_cq), done(id, IBV_WC_SEND));
    }
}

TEST_F(Send, InlineCopiesAtOnceAndNeedsNoKey)
{
    uint8_t unregistered[64];
    fill(unregistered, sizeof(unregistered), 7);
    const ibv_sge piece{reinterpret_cast<uintptr_t>(unregistered), sizeof(unregistered), 0};
    ASSERT_EQ(Work(2, IBV_WR_SEND, {piece}).flags(IBV_SEND_INLINE).post(a), 0);
    fill(unregistered, sizeof(unregistered), 8);
    ASSERT_EQ(b.receive(1), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 64));
    EXPECT_TRUE(filled(b.bytes, 64, 7));
}

TEST_F(Send, UnsignalledLeavesNoCompletion)
{
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(b.receive(2), 0);
    ASSERT_EQ(Work(3, IBV_WR_SEND, {a.piece(8)}).flags(0).post(a), 0);
    ASSERT_EQ(a.send(4), 0);
    EXPECT_EQ(next(a.send_cq), done(4, IBV_WC_SEND));
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 8));
}

TEST_F(Send, SignalAllOverridesTheFlag)
{
    ibv_qp_init_attr init = shape();
    init.sq_sig_all = 1;
    pair(init, shape());
    ASSERT_EQ(write().at(b.mr).flags(0).post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
}

TEST_F(Send, ToItself)
{
    const End end = make_end(shape());
    connect(end, end);
    ASSERT_EQ(end.receive(1, 8, 64), 0);
    ASSERT_EQ(end.send(2), 0);
    EXPECT_EQ(next(end.recv_cq), done(1, IBV_WC_RECV, 8));
    EXPECT_EQ(next(end.send_cq), done(2, IBV_WC_SEND));
}

TEST_F(SendErrors, ReceiveTooSmall)
{
    expect_receive_failure(b.piece(63));
}

TEST_F(SendErrors, ReceiveWithAWrongKey)
{
    ibv_sge piece = b.piece(64);
    piece.lkey ^= WRONG_KEY_BITS;
    expect_receive_failure(piece);
}

TEST_F(SendErrors, ReceiveWithoutLocalWrite)
{
    expect_receive_failure(start_of(make_mr(b.bytes, 64, 0), 64));
}

/* rxe: this case and the next should give IBV_WC_LOC_PROT_ERR. */
TEST_F(SendErrors, WrongLocalKey)
{
    ibv_sge piece = a.piece(64);
    piece.lkey ^= WRONG_KEY_BITS;
    ASSERT_EQ(b.receive(2), 0);
    expect_failure({1, IBV_WR_SEND, {piece}}, IBV_WC_LOC_QP_OP_ERR);
    EXPECT_EQ(b.state(), IBV_QPS_RTS);
}

TEST_F(SendErrors, RegionOfAnotherDomain)
{
    const ibv_mr *region = make_mr(a.bytes, 64, ALL_ACCESS, make_pd());
    ASSERT_EQ(b.receive(2), 0);
    expect_failure({1, IBV_WR_SEND, {start_of(region, 64)}}, IBV_WC_LOC_QP_OP_ERR);
}

TEST_F(SendErrors, PieceBeyondItsRegion)
{
    ASSERT_EQ(b.receive(2), 0);
    expect_failure({1, IBV_WR_SEND, {start_of(make_mr(a.bytes, 64), 65)}}, IBV_WC_LOC_PROT_ERR);
}

TEST_F(SendErrors, UnsignalledFailureStillCompletes)
{
    expect_failure(write().at(b.mr, BUFFER_BYTES).flags(0), IBV_WC_REM_ACCESS_ERR);
}

using Posting = Connected;
using PostingErrors = Connected;

TEST_F(Posting, ChainRunsInOrder)
{
    Work first = write().at(b.mr);
    Work second = Work(2, IBV_WR_RDMA_READ, {a.piece(64, 1000)}).at(b.mr);
    first.request()->next = second.request();
    ASSERT_EQ(first.post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
    EXPECT_EQ(next(a.send_cq), done(2, IBV_WC_RDMA_READ, 64));
    EXPECT_TRUE(filled(a.bytes + 1000, 64, 1));
}

TEST_F(Posting, CompletionsMakeRoom)
{
    for (uint32_t i = 0; i < 3 * a.cap.max_send_wr; i++) {
        ASSERT_EQ(write().at(b.mr).post(a), 0);
        ASSERT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
    }
}

TEST_F(PostingErrors, SendQueueFull)
{
    for (uint32_t id = 0; id < a.cap.max_send_wr; id++) {
        ASSERT_EQ(a.send(id), 0);
    }
    EXPECT_EQ(a.send(99), ENOMEM);
    EXPECT_EQ(a.state(), IBV_QPS_RTS);
}

TEST_F(PostingErrors, ReceiveQueueFull)
{
    for (uint32_t id = 0; id < b.cap.max_recv_wr; id++) {
        ASSERT_EQ(b.receive(id), 0);
    }
    EXPECT_EQ(b.receive(99), ENOMEM);
}

TEST_F(PostingErrors, TooManyPiecesToSend)
{
    const std::vector<ibv_sge> pieces(a.cap.max_send_sge + 1, a.piece(1));
    EXPECT_EQ(Work(1, IBV_WR_SEND, pieces).post(a), EINVAL);
}

TEST_F(PostingErrors, TooManyPiecesToReceive)
{
    EXPECT_EQ(b.receive(1, std::vector<ibv_sge>(b.cap.max_recv_sge + 1, b.piece(1))), EINVAL);
}

TEST_F(PostingErrors, InlineTooLong)
{
    EXPECT_EQ(write(a.cap.max_inline_data + 1).at(b.mr).flags(IBV_SEND_INLINE).post(a), EINVAL);
}

TEST_F(PostingErrors, ChainStopsAtTheBadRequest)
{
    Work good = write().at(b.mr);
    Work bad(2, IBV_WR_SEND, std::vector<ibv_sge>(a.cap.max_send_sge + 1, a.piece(1)));
    Work after = Work(3, IBV_WR_RDMA_WRITE, {a.piece(8)}).at(b.mr);
    good.request()->next = bad.request();
    bad.request()->next = after.request();
    ibv_send_wr *refused = nullptr;
    EXPECT_EQ(ibv_post_send(a.qp, good.request(), &refused), EINVAL);
    EXPECT_EQ(refused, bad.request());
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
    EXPECT_EQ(next(a.send_cq, QUIET_MS), NOTHING);
}

using Rdma = Connected;
using RdmaErrors = Connected;

TEST_F(Rdma, WriteIsSilentAtTheTarget)
{
    ASSERT_EQ(b.receive(2), 0);
    ASSERT_EQ(write(5000).at(b.mr, 3).post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
    EXPECT_TRUE(untouched(b.bytes, 3));
    EXPECT_TRUE(filled(b.bytes + 3, 5000, 1));
    EXPECT_TRUE(untouched(b.bytes + 5003, 100));
    EXPECT_EQ(next(b.recv_cq, QUIET_MS), NOTHING);
}

TEST_F(Rdma, WriteWithImmediateUsesUpAReceive)
{
    ASSERT_EQ(b.receive(2, 16), 0);
    Work work(1, IBV_WR_RDMA_WRITE_WITH_IMM, {a.piece(3000)});
    ASSERT_EQ(work.at(b.mr, 100).immediate(42).post(a), 0);
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV_RDMA_WITH_IMM, 3000));
    EXPECT_NE(last.wc_flags & IBV_WC_WITH_IMM, 0U);
    EXPECT_EQ(ntohl(last.imm_data), 42U);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
    EXPECT_TRUE(untouched(b.bytes, 100));
    EXPECT_TRUE(filled(b.bytes + 100, 3000, 1));
}

TEST_F(Rdma, WriteLandsBeforeALaterSend)
{
    ASSERT_EQ(b.receive(3, 8, 60000), 0);
    ASSERT_EQ(write(50000).at(b.mr).post(a), 0);
    ASSERT_EQ(a.send(2), 0);
    EXPECT_EQ(next(b.recv_cq), done(3, IBV_WC_RECV, 8));
    EXPECT_TRUE(filled(b.bytes, 50000, 1));
}

TEST_F(Rdma, EmptyWriteNeedsNoKey)
{
    ASSERT_EQ(Work(1, IBV_WR_RDMA_WRITE, {}).post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
}

TEST_F(Rdma, ReadScatters)
{
    fill(b.bytes + 7, 5000, 9);
    Work work(1, IBV_WR_RDMA_READ, {a.piece(1000, 9000), a.piece(4000)});
    ASSERT_EQ(work.at(b.mr, 7).post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_READ, 5000));
    EXPECT_TRUE(filled(a.bytes + 9000, 1000, 9));
    EXPECT_TRUE(filled(a.bytes, 4000, 1009));
}

TEST_F(Rdma, ReadsBeyondTheirDepthWaitTheirTurn)
{
    for (uint64_t id = 0; id < 12; id++) {
        ASSERT_EQ(Work(id, IBV_WR_RDMA_READ, {a.piece(2000)}).at(b.mr).post(a), 0);
    }
    for (uint64_t id = 0; id < 12; id++) {
        EXPECT_EQ(next(a.send_cq), done(id, IBV_WC_RDMA_READ, 2000));
    }
}

TEST_F(Rdma, FenceWaitsForARead)
{
    fill(b.bytes, 4000, 9);
    ASSERT_EQ(b.receive(3, 4000, 8000), 0);
    ASSERT_EQ(read(4000).at(b.mr).post(a), 0);
    ASSERT_EQ(Work(2, IBV_WR_SEND, {a.piece(4000)}).flags(IBV_SEND_FENCE).post(a), 0);
    EXPECT_EQ(next(b.recv_cq), done(3, IBV_WC_RECV, 4000));
    EXPECT_TRUE(filled(b.bytes + 8000, 4000, 9));
}

/* rxe: the target should also get IBV_EVENT_QP_ACCESS_ERR. */
TEST_F(RdmaErrors, WriteWithAWrongKeyBreaksBothEnds)
{
    expect_failure(write().at(b.mr).key(b.mr->rkey ^ WRONG_KEY_BITS), IBV_WC_REM_ACCESS_ERR);
    EXPECT_TRUE(b.reaches(IBV_QPS_ERR));
    EXPECT_EQ(next_async_event(QUIET_MS), NOTHING);
}

TEST_F(RdmaErrors, WritePastTheEnd)
{
    expect_failure(write(3000).at(make_mr(b.bytes, 2999)), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RdmaErrors, WriteBeforeTheStart)
{
    expect_failure(write().at(make_mr(b.bytes + 100, 100), -1), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RdmaErrors, WriteToARegionForReading)
{
    const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ;
    expect_failure(write().at(make_mr(b.bytes, 64, access)), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RdmaErrors, WriteToADeregisteredRegion)
{
    const ibv_mr *region = make_mr(b.bytes, 64);
    const Work work = write().at(region);
    ASSERT_EQ(destroy(region), 0);
    expect_failure(work, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RdmaErrors, WriteToAnotherDomain)
{
    expect_failure(write().at(make_mr(b.bytes, 64, ALL_ACCESS, make_pd())), IBV_WC_REM_ACCESS_ERR);
}

/* rxe: what a queue pair forbids is an invalid request, not an access error. */
TEST_F(RdmaErrors, WriteToAQueuePairThatForbidsIt)
{
    pair(Path{IBV_ACCESS_REMOTE_READ});
    expect_failure(write().at(b.mr), IBV_WC_REM_INV_REQ_ERR);
}

TEST_F(RdmaErrors, ReadWithAWrongKey)
{
    expect_failure(read().at(b.mr).key(b.mr->rkey ^ WRONG_KEY_BITS), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RdmaErrors, ReadPastTheEnd)
{
    expect_failure(read().at(b.mr, BUFFER_BYTES - 63), IBV_WC_REM_ACCESS_ERR);
    EXPECT_TRUE(filled(a.bytes, 64, 1));
}

TEST_F(RdmaErrors, ReadOfARegionForWriting)
{
    const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
    expect_failure(read().at(make_mr(b.bytes, 64, access)), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RdmaErrors, ReadFromAQueuePairThatForbidsIt)
{
    pair(Path{IBV_ACCESS_REMOTE_WRITE});
    expect_failure(read().at(b.mr), IBV_WC_REM_INV_REQ_ERR);
}

TEST_F(RdmaErrors, ReadWithoutLocalWrite)
{
    Work work(1, IBV_WR_RDMA_READ, {start_of(make_mr(a.bytes, 64, 0), 64)});
    expect_failure(work.at(b.mr), IBV_WC_LOC_PROT_ERR);
}

using Atomics = Connected;
using AtomicsErrors = Connected;

TEST_F(Atomics, FetchAndAddWraps)
{
    b.word(1) = UINT64_MAX - 1;
    ASSERT_EQ(add().at(b.mr, 8).post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_FETCH_ADD, 8));
    EXPECT_EQ(a.word(), UINT64_MAX - 1);
    EXPECT_EQ(b.word(1), 3U);
}

TEST_F(Atomics, SwapsOnlyWhenEqual)
{
    b.word() = 10;
    for (const uint64_t id : {0, 1}) {
        Work work(id, IBV_WR_ATOMIC_CMP_AND_SWP, {a.piece(8, 8 * id)});
        ASSERT_EQ(work.at(b.mr).operands(10, 20 + id).post(a), 0);
        EXPECT_EQ(next(a.send_cq), done(id, IBV_WC_COMP_SWAP, 8));
    }
    EXPECT_EQ(a.word(0), 10U);
    EXPECT_EQ(a.word(1), 20U);
    EXPECT_EQ(b.word(), 20U);
}

/* rxe: refused when posted; an adapter completes it with IBV_WC_REM_INV_REQ_ERR. */
TEST_F(AtomicsErrors, Misaligned)
{
    EXPECT_EQ(add().at(b.mr, 4).post(a), EINVAL);
}

TEST_F(AtomicsErrors, ResultTooShort)
{
    EXPECT_EQ(add(4).at(b.mr).post(a), EINVAL);
}

TEST_F(AtomicsErrors, RegionForbidsThem)
{
    const ibv_mr *region = make_mr(b.bytes, 64, ALL_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC);
    expect_failure(add().at(region), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(AtomicsErrors, QueuePairForbidsThem)
{
    pair(Path{ALL_ACCESS & ~IBV_ACCESS_REMOTE_ATOMIC});
    expect_failure(add().at(b.mr), IBV_WC_REM_INV_REQ_ERR);
}

class Retries : public Verbs
{
protected:
    static Path impatient()
    {
        Path path;
        path.timeout = 11; /* 8 ms. */
        path.retries = 2;
        return path;
    }

    static Path with_rnr(uint8_t retries, uint8_t timer)
    {
        Path path;
        path.rnr_retries = retries;
        path.rnr_timer = timer;
        return path;
    }

    void expect_send_fails(ibv_wc_status status)
    {
        ASSERT_EQ(a.send(1), 0);
        EXPECT_EQ(next(a.send_cq), failed(1, status));
        EXPECT_TRUE(a.reaches(IBV_QPS_ERR));
    }
};
using RetriesErrors = Retries;

TEST_F(Retries, SevenRnrRetriesNeverEnd)
{
    pair(with_rnr(RNR_FOR_EVER, 1));
    ASSERT_EQ(a.send(1), 0);
    EXPECT_EQ(next(a.send_cq, 5 * QUIET_MS), NOTHING);
    ASSERT_EQ(b.receive(2), 0);
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, 8));
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_SEND));
}

TEST_F(Retries, WaitingSendHoldsBackALaterWrite)
{
    pair();
    fill(a.bytes, 8, 1);
    ASSERT_EQ(a.send(1), 0);
    ASSERT_EQ(Work(2, IBV_WR_RDMA_WRITE, {a.piece(8)}).at(b.mr, 8000).post(a), 0);
    EXPECT_EQ(next(a.send_cq, QUIET_MS), NOTHING);
    EXPECT_TRUE(untouched(b.bytes + 8000, 8));
    ASSERT_EQ(b.receive(3), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_SEND));
    EXPECT_EQ(next(a.send_cq), done(2, IBV_WC_RDMA_WRITE));
}

TEST_F(Retries, PeerThatConnectsLateStillReceives)
{
    Path path;
    path.timeout = 15; /* 134 ms. */
    a = make_end(shape());
    b = make_end(shape());
    connect(a, b, path);
    ASSERT_EQ(a.send(1), 0);
    EXPECT_EQ(next(a.send_cq, QUIET_MS), NOTHING);
    connect(b, a);
    ASSERT_EQ(b.receive(2), 0);
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, 8));
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_SEND));
}

TEST_F(Retries, TimeoutZeroWaitsForEver)
{
    Path path = impatient();
    path.timeout = 0;
    pair(path);
    ASSERT_EQ(destroy(b.qp), 0);
    ASSERT_EQ(a.send(1), 0);
    EXPECT_EQ(next(a.send_cq, 5 * QUIET_MS), NOTHING);
    EXPECT_EQ(a.state(), IBV_QPS_RTS);
}

TEST_F(RetriesErrors, NoReceiveAndNoRnrRetry)
{
    pair(with_rnr(0, 1));
    expect_send_fails(IBV_WC_RNR_RETRY_EXC_ERR);
    EXPECT_EQ(b.state(), IBV_QPS_RTS);
}

TEST_F(RetriesErrors, RnrRetriesWaitForTheTimer)
{
    pair(with_rnr(2, 26)); /* 82 ms each. */
    const auto began = std::chrono::steady_clock::now();
    expect_send_fails(IBV_WC_RNR_RETRY_EXC_ERR);
    EXPECT_GE(std::chrono::steady_clock::now() - began, std::chrono::milliseconds(150));
}

TEST_F(RetriesErrors, WriteWithImmediateNeedsAReceive)
{
    pair(with_rnr(1, 1));
    ASSERT_EQ(Work(1, IBV_WR_RDMA_WRITE_WITH_IMM, {a.piece(8)}).at(b.mr).post(a), 0);
    EXPECT_EQ(next(a.send_cq), failed(1, IBV_WC_RNR_RETRY_EXC_ERR));
}

TEST_F(RetriesErrors, PeerDestroyed)
{
    pair(impatient());
    ASSERT_EQ(destroy(b.qp), 0);
    const auto began = std::chrono::steady_clock::now();
    expect_send_fails(IBV_WC_RETRY_EXC_ERR);
    EXPECT_GE(std::chrono::steady_clock::now() - began, std::chrono::milliseconds(16));
}

TEST_F(RetriesErrors, PeerInError)
{
    pair(impatient());
    ASSERT_EQ(b.move_to(IBV_QPS_ERR), 0);
    expect_send_fails(IBV_WC_RETRY_EXC_ERR);
}

TEST_F(RetriesErrors, PeerStillInInit)
{
    a = make_end(shape());
    b = make_end(shape());
    connect(a, b, impatient());
    ASSERT_EQ(to_init().apply(b), 0);
    ASSERT_EQ(b.receive(2), 0);
    expect_send_fails(IBV_WC_RETRY_EXC_ERR);
    EXPECT_EQ(next(b.recv_cq, 0), NOTHING);
}

TEST_F(RetriesErrors, SequenceNumberAhead)
{
    Path path = impatient();
    path.send_psn = path.receive_psn + 10;
    pair(path);
    ASSERT_EQ(b.receive(2), 0);
    expect_send_fails(IBV_WC_RETRY_EXC_ERR);
    EXPECT_EQ(next(b.recv_cq, 0), NOTHING);
}

using FlushErrors = Connected;

TEST_F(FlushErrors, PostedReceivesInOrder)
{
    for (const uint64_t id : {1, 2, 3}) {
        ASSERT_EQ(b.receive(id), 0);
    }
    ASSERT_EQ(b.move_to(IBV_QPS_ERR), 0);
    for (const uint64_t id : {1, 2, 3}) {
        EXPECT_EQ(next(b.recv_cq), flushed(id));
        EXPECT_EQ(last.qp_num, b.qp->qp_num);
    }
}

TEST_F(FlushErrors, WaitingSendsSignalledOrNot)
{
    ASSERT_EQ(a.send(1), 0);
    ASSERT_EQ(Work(2, IBV_WR_SEND, {a.piece(8)}).flags(0).post(a), 0);
    ASSERT_EQ(a.move_to(IBV_QPS_ERR), 0);
    EXPECT_EQ(next(a.send_cq), flushed(1));
    EXPECT_EQ(next(a.send_cq), flushed(2));
}

TEST_F(FlushErrors, EverythingBehindAFailure)
{
    ASSERT_EQ(a.receive(3), 0);
    Work bad = write().at(b.mr, BUFFER_BYTES);
    Work good = Work(2, IBV_WR_RDMA_WRITE, {a.piece(8)}).at(b.mr);
    bad.request()->next = good.request();
    expect_failure(bad, IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(next(a.send_cq), flushed(2));
    EXPECT_EQ(next(a.recv_cq), flushed(3));
}

TEST_F(FlushErrors, SendPostedInError)
{
    ASSERT_EQ(a.move_to(IBV_QPS_ERR), 0);
    EXPECT_EQ(a.send(1), 0);
    EXPECT_EQ(next(a.send_cq), flushed(1));
}

/* rxe: it should be flushed, but the kernel is not told of it. */
TEST_F(FlushErrors, ReceivePostedInError)
{
    ASSERT_EQ(b.move_to(IBV_QPS_ERR), 0);
    EXPECT_EQ(b.receive(1), 0);
    EXPECT_EQ(next(b.recv_cq, 5 * QUIET_MS), NOTHING);
}

TEST_F(FlushErrors, ResetRevivesABrokenPair)
{
    expect_failure(write().at(b.mr, BUFFER_BYTES), IBV_WC_REM_ACCESS_ERR);
    ASSERT_EQ(a.move_to(IBV_QPS_RESET), 0);
    ASSERT_EQ(b.move_to(IBV_QPS_RESET), 0);
    connect(a, b);
    connect(b, a);
    ASSERT_EQ(write().at(b.mr).post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
}

/* b's receive queue completes into a small queue that has a channel. */
class Completions : public Verbs
{
protected:
    void SetUp() override
    {
        Verbs::SetUp();
        channel = own(ibv_create_comp_channel(context), ibv_destroy_comp_channel);
        ibv_qp_init_attr init = shape();
        init.recv_cq = make_cq(3, channel);
        pair(shape(), init);
    }

    void deliver(uint64_t id, unsigned flags = 0)
    {
        ASSERT_EQ(b.receive(id), 0);
        ASSERT_EQ(Work(id, IBV_WR_SEND, {a.piece(8)}).flags(IBV_SEND_SIGNALED | flags).post(a), 0);
        ASSERT_EQ(next(a.send_cq), done(id, IBV_WC_SEND));
    }

    bool notified(int timeout_ms = DEADLINE_MS)
    {
        if (!readable(channel->fd, timeout_ms)) {
            return false;
        }
        ibv_cq *cq = nullptr;
        void *cq_context = nullptr;
        require_zero(ibv_get_cq_event(channel, &cq, &cq_context), "ibv_get_cq_event");
        ibv_ack_cq_events(cq, 1);
        EXPECT_EQ(cq, b.recv_cq);
        EXPECT_EQ(cq_context, this);
        return true;
    }

    /* The sender may learn of a delivery before the receiver does, but not of the next one. */
    void settle()
    {
        ASSERT_EQ(Work(0, IBV_WR_RDMA_WRITE, {}).post(a), 0);
        ASSERT_EQ(next(a.send_cq), done(0, IBV_WC_RDMA_WRITE));
    }

    ibv_comp_channel *channel = nullptr;
};
using CompletionsErrors = Completions;

TEST_F(Completions, OneEventForEachArming)
{
    ASSERT_EQ(ibv_req_notify_cq(b.recv_cq, 0), 0);
    deliver(1);
    EXPECT_TRUE(notified());
    EXPECT_EQ(next(b.recv_cq, 0), done(1, IBV_WC_RECV, 8));
    deliver(2);
    settle();
    EXPECT_FALSE(notified(QUIET_MS));
    ASSERT_EQ(ibv_req_notify_cq(b.recv_cq, 0), 0);
    deliver(3);
    EXPECT_TRUE(notified());
}

TEST_F(Completions, ArmingIgnoresWhatIsAlreadyThere)
{
    deliver(1);
    settle();
    ASSERT_EQ(ibv_req_notify_cq(b.recv_cq, 0), 0);
    EXPECT_FALSE(notified(QUIET_MS));
}

TEST_F(Completions, SolicitedOnly)
{
    ASSERT_EQ(ibv_req_notify_cq(b.recv_cq, 1), 0);
    deliver(1);
    EXPECT_FALSE(notified(QUIET_MS));
    deliver(2, IBV_SEND_SOLICITED);
    EXPECT_TRUE(notified());
}

TEST_F(Completions, PollTakesAtMostWhatWasAsked)
{
    for (const uint64_t id : {1, 2, 3}) {
        deliver(id);
    }
    settle();
    ibv_wc taken[4];
    ASSERT_EQ(ibv_poll_cq(b.recv_cq, 2, taken), 2);
    EXPECT_EQ(taken[1].wr_id, 2U);
    ASSERT_EQ(ibv_poll_cq(b.recv_cq, 4, taken), 1);
    EXPECT_EQ(taken[0].wr_id, 3U);
}

TEST_F(Completions, ResizeKeepsEntries)
{
    deliver(0);
    settle();
    ASSERT_EQ(ibv_resize_cq(b.recv_cq, 20), 0);
    EXPECT_GE(b.recv_cq->cqe, 20);
    for (uint64_t id = 1; id < 10; id++) {
        deliver(id);
    }
    for (uint64_t id = 0; id < 10; id++) {
        EXPECT_EQ(next(b.recv_cq), done(id, IBV_WC_RECV, 8));
    }
}

TEST_F(CompletionsErrors, ResizeBelowItsContents)
{
    deliver(1);
    deliver(2);
    settle();
    EXPECT_EQ(ibv_resize_cq(b.recv_cq, 1), EINVAL);
}

/* rxe: the queue stays usable, and the queue pair gets no event of its own. */
TEST_F(CompletionsErrors, OverrunRaisesAnEventAndBreaksTheQueuePair)
{
    const uint64_t capacity = b.recv_cq->cqe;
    for (uint64_t id = 0; id < capacity; id++) {
        deliver(id);
    }
    ASSERT_EQ(b.receive(capacity), 0);
    ASSERT_EQ(a.send(capacity), 0);
    EXPECT_EQ(next_async_event(), raised(IBV_EVENT_CQ_ERR, b.recv_cq));
    EXPECT_TRUE(b.reaches(IBV_QPS_ERR));
    EXPECT_EQ(next_async_event(QUIET_MS), NOTHING);
    for (uint64_t id = 0; id < capacity; id++) {
        EXPECT_EQ(next(b.recv_cq), done(id, IBV_WC_RECV, 8));
    }
    EXPECT_EQ(next(b.recv_cq, QUIET_MS), NOTHING);
}

TEST_F(CompletionsErrors, FlushNotifies)
{
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(ibv_req_notify_cq(b.recv_cq, 0), 0);
    ASSERT_EQ(b.move_to(IBV_QPS_ERR), 0);
    EXPECT_TRUE(notified());
    EXPECT_EQ(next(b.recv_cq), flushed(1));
}

TEST_F(CompletionsErrors, NoEventOnANonblockingChannel)
{
    set_nonblocking(channel->fd);
    ibv_cq *cq = nullptr;
    void *cq_context = nullptr;
    EXPECT_EQ(error_of(ibv_get_cq_event(channel, &cq, &cq_context)), EAGAIN);
}

/* `b` receives from a shared queue. */
class SharedQueue : public Verbs
{
protected:
    void SetUp() override
    {
        Verbs::SetUp();
        sharing = shape();
        sharing.srq = srq = make_srq(7);
        pair(shape(), sharing);
    }

    void stock(uint64_t first_id, uint64_t count)
    {
        for (uint64_t id = first_id; id < first_id + count; id++) {
            ASSERT_EQ(b.receive(id), 0);
        }
    }

    void consume(uint64_t id)
    {
        ASSERT_EQ(a.send(id), 0);
        EXPECT_EQ(next(b.recv_cq), done(id, IBV_WC_RECV, 8));
        EXPECT_EQ(last.qp_num, b.qp->qp_num);
        EXPECT_EQ(next(a.send_cq), done(id, IBV_WC_SEND));
    }

    ibv_qp_init_attr sharing{};
    ibv_srq *srq = nullptr;
};
using SharedQueueErrors = SharedQueue;

TEST_F(SharedQueue, ServesSeveralQueuePairsInOrder)
{
    stock(0, 2);
    consume(0);
    pair(shape(), sharing);
    consume(1);
}

TEST_F(SharedQueue, SenderWaitsWhileItIsEmpty)
{
    ASSERT_EQ(a.send(1), 0);
    EXPECT_EQ(next(a.send_cq, QUIET_MS), NOTHING);
    stock(2, 1);
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, 8));
}

TEST_F(SharedQueue, LimitFiresOnceWhenFewerAreLeft)
{
    stock(0, 4);
    ibv_srq_attr attr{0, 0, 3};
    ASSERT_EQ(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT), 0);
    consume(0);
    EXPECT_EQ(next_async_event(QUIET_MS), NOTHING);
    consume(1);
    EXPECT_EQ(next_async_event(), raised(IBV_EVENT_SRQ_LIMIT_REACHED, srq));
    consume(2);
    EXPECT_EQ(next_async_event(QUIET_MS), NOTHING);
    ASSERT_EQ(ibv_query_srq(srq, &attr), 0);
    EXPECT_EQ(attr.srq_limit, 0U);
}

TEST_F(SharedQueue, GrowsAndKeepsItsReceives)
{
    stock(0, 7);
    ibv_srq_attr attr{15, 0, 0};
    ASSERT_EQ(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR), 0);
    stock(7, 8);
    for (uint64_t id = 0; id < 15; id++) {
        consume(id);
    }
}

TEST_F(SharedQueueErrors, Full)
{
    stock(0, 7);
    EXPECT_EQ(b.receive(7), ENOMEM);
}

/* rxe: it should also raise IBV_EVENT_QP_LAST_WQE_REACHED. */
TEST_F(SharedQueueErrors, BrokenQueuePairLeavesTheReceivesToOthers)
{
    stock(0, 1);
    ASSERT_EQ(b.move_to(IBV_QPS_ERR), 0);
    EXPECT_EQ(next(b.recv_cq, QUIET_MS), NOTHING);
    EXPECT_EQ(next_async_event(0), NOTHING);
    pair(shape(), sharing);
    consume(0);
}

TEST_F(SharedQueueErrors, AccessViolationBreaksOnlyItsQueuePair)
{
    stock(0, 1);
    ASSERT_EQ(Work(1, IBV_WR_RDMA_WRITE, {a.piece(8)}).at(b.mr, BUFFER_BYTES).post(a), 0);
    EXPECT_EQ(next(a.send_cq), failed(1, IBV_WC_REM_ACCESS_ERR));
    EXPECT_TRUE(b.reaches(IBV_QPS_ERR));
    pair(shape(), sharing);
    consume(0);
}

class Datagrams : public Verbs
{
protected:
    void SetUp() override
    {
        Verbs::SetUp();
        a = make_datagram_end(shape(IBV_QPT_UD));
        b = make_datagram_end(shape(IBV_QPT_UD));
        address = make_ah();
        fill(a.bytes, 2 * PAGE_BYTES, 1);
    }

    Work datagram(uint32_t bytes, ibv_wr_opcode opcode = IBV_WR_SEND) const
    {
        return Work(1, opcode, {a.piece(bytes)}).to(address, b.qp->qp_num);
    }

    void expect_sent(Work work)
    {
        ASSERT_EQ(work.post(a), 0);
        EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_SEND));
    }

    uint32_t mtu_bytes() const
    {
        return 128U << port.active_mtu;
    }

    ibv_ah *address = nullptr;
};
using DatagramsErrors = Datagrams;

TEST_F(Datagrams, ArriveBehindARouteHeader)
{
    ASSERT_EQ(b.receive(2), 0);
    expect_sent(datagram(100));
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, GRH_BYTES + 100));
    EXPECT_NE(last.wc_flags & IBV_WC_GRH, 0U);
    EXPECT_EQ(last.src_qp, a.qp->qp_num);
    EXPECT_TRUE(filled(b.bytes + GRH_BYTES, 100, 1));
    EXPECT_EQ(b.bytes[20], 0x45); /* Its second half is the IPv4 header. */
    EXPECT_EQ(memcmp(b.bytes + 32, gid.raw + 12, 4), 0);
}

TEST_F(Datagrams, WholeMtuWithImmediate)
{
    ASSERT_EQ(b.receive(2, GRH_BYTES + mtu_bytes()), 0);
    expect_sent(datagram(mtu_bytes(), IBV_WR_SEND_WITH_IMM).immediate(7));
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, GRH_BYTES + mtu_bytes()));
    EXPECT_EQ(ntohl(last.imm_data), 7U);
}

TEST_F(Datagrams, ReplyFromTheCompletion)
{
    ASSERT_EQ(a.receive(3), 0);
    ASSERT_EQ(b.receive(2), 0);
    expect_sent(datagram(8));
    ASSERT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, GRH_BYTES + 8));
    auto *header = reinterpret_cast<ibv_grh *>(b.bytes);
    ibv_ah *back = own(ibv_create_ah_from_wc(pd, &last, header, PORT), ibv_destroy_ah);
    ASSERT_EQ(Work(4, IBV_WR_SEND, {b.piece(4)}).to(back, last.src_qp).post(b), 0);
    EXPECT_EQ(next(a.recv_cq), done(3, IBV_WC_RECV, GRH_BYTES + 4));
}

TEST_F(DatagramsErrors, WrongQkeyIsDropped)
{
    ASSERT_EQ(b.receive(2), 0);
    expect_sent(datagram(8).to(address, b.qp->qp_num, QKEY + 1));
    expect_sent(datagram(16));
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, GRH_BYTES + 16));
}

TEST_F(DatagramsErrors, NoReceiveIsDropped)
{
    expect_sent(datagram(8));
    EXPECT_EQ(next(b.recv_cq, 5 * QUIET_MS), NOTHING);
    ASSERT_EQ(b.receive(2), 0);
    expect_sent(datagram(16));
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, GRH_BYTES + 16));
}

TEST_F(DatagramsErrors, NoSuchQueuePairIsDropped)
{
    const Work work = datagram(8);
    ASSERT_EQ(destroy(b.qp), 0);
    expect_sent(work);
    EXPECT_EQ(a.state(), IBV_QPS_RTS);
}

/* rxe: the sender is told of success, not IBV_WC_LOC_LEN_ERR. */
TEST_F(DatagramsErrors, LongerThanTheMtuIsDropped)
{
    ASSERT_EQ(b.receive(2, 2 * PAGE_BYTES), 0);
    expect_sent(datagram(mtu_bytes() + 1));
    expect_sent(datagram(16));
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, GRH_BYTES + 16));
}

/* rxe: it should be IBV_WC_LOC_LEN_ERR. */
TEST_F(DatagramsErrors, NoRoomForTheRouteHeader)
{
    ASSERT_EQ(b.receive(2, 100), 0);
    expect_sent(datagram(100));
    EXPECT_EQ(next(b.recv_cq), failed(2, IBV_WC_LOC_QP_OP_ERR));
}
