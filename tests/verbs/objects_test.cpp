/* Creating, querying, modifying and destroying objects. */
#include <cstring>

#include <arpa/inet.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/verbs/fixture.h"

using Device = Verbs;
using DeviceErrors = Verbs;

TEST_F(Device, PortIsActiveEthernet)
{
    EXPECT_EQ(context->device->transport_type, IBV_TRANSPORT_IB);
    EXPECT_EQ(device.phys_port_cnt, 1);
    EXPECT_EQ(device.atomic_cap, IBV_ATOMIC_HCA);
    EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
    EXPECT_EQ(port.link_layer, IBV_LINK_LAYER_ETHERNET);
    EXPECT_EQ(port.max_mtu, IBV_MTU_4096);
    EXPECT_EQ(port.lid, 0);
}

TEST_F(Device, SecondGidHoldsTheIpv4Address)
{
    ibv_gid_entry entry{};
    ASSERT_EQ(ibv_query_gid_ex(context, PORT, GID_INDEX, &entry, 0), 0);
    EXPECT_EQ(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
    EXPECT_EQ(memcmp(entry.gid.raw, gid.raw, sizeof(gid)), 0);
    EXPECT_EQ(memcmp(gid.raw, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12), 0);
}

TEST_F(Device, FirstPkeyIsTheDefault)
{
    __be16 pkey = 0;
    ASSERT_EQ(ibv_query_pkey(context, PORT, 0, &pkey), 0);
    EXPECT_EQ(ntohs(pkey), 0xffff);
}

TEST_F(DeviceErrors, NoSuchPort)
{
    EXPECT_EQ(ibv_query_port(context, 0, &port), EINVAL);
    EXPECT_EQ(ibv_query_port(context, 2, &port), EINVAL);
}

TEST_F(DeviceErrors, IndexBeyondTheTable)
{
    __be16 pkey = 0;
    EXPECT_EQ(ibv_query_gid(context, PORT, port.gid_tbl_len, &gid), -1);
    EXPECT_EQ(ibv_query_pkey(context, PORT, port.pkey_tbl_len, &pkey), -1);
}

TEST_F(DeviceErrors, NoAsyncEventOnANonblockingDescriptor)
{
    set_nonblocking(context->async_fd);
    ibv_async_event event{};
    EXPECT_EQ(error_of(ibv_get_async_event(context, &event)), EAGAIN);
}

TEST_F(DeviceErrors, AddressWithoutAGlobalRoute)
{
    ibv_ah_attr address = own_address();
    address.is_global = 0;
    EXPECT_EQ(error_of(ibv_create_ah(pd, &address)), EINVAL);
}

using Memory = Verbs;
using MemoryErrors = Verbs;

TEST_F(Memory, RegionDescribesItself)
{
    uint8_t *bytes = make_buffer();
    const ibv_mr *region = make_mr(bytes + 3, 1000);
    EXPECT_EQ(region->addr, bytes + 3);
    EXPECT_EQ(region->length, 1000U);
    EXPECT_EQ(region->pd, pd);
    EXPECT_EQ(region->context, context);
}

TEST_F(Memory, OverlappingRegionsHaveTheirOwnKeys)
{
    uint8_t *bytes = make_buffer();
    const ibv_mr *first = make_mr(bytes, PAGE_BYTES);
    const ibv_mr *second = make_mr(bytes, PAGE_BYTES);
    EXPECT_NE(first->lkey, second->lkey);
    EXPECT_NE(first->rkey, second->rkey);
}

TEST_F(MemoryErrors, RemoteChangesNeedLocalWrite)
{
    uint8_t *bytes = make_buffer();
    EXPECT_EQ(error_of(ibv_reg_mr(pd, bytes, 64, IBV_ACCESS_REMOTE_WRITE)), EINVAL);
    EXPECT_EQ(error_of(ibv_reg_mr(pd, bytes, 64, IBV_ACCESS_REMOTE_ATOMIC)), EINVAL);
}

TEST_F(MemoryErrors, UnmappedRange)
{
    EXPECT_EQ(error_of(ibv_reg_mr(pd, nullptr, PAGE_BYTES, ALL_ACCESS)), EFAULT);
}

TEST_F(MemoryErrors, WriteAccessToReadOnlyPages)
{
    void *page = mmap(nullptr, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(page, MAP_FAILED);
    EXPECT_EQ(error_of(ibv_reg_mr(pd, page, PAGE_BYTES, IBV_ACCESS_LOCAL_WRITE)), EFAULT);
    EXPECT_EQ(destroy(make_mr(page, PAGE_BYTES, IBV_ACCESS_REMOTE_READ)), 0);
    munmap(page, PAGE_BYTES);
}

TEST_F(MemoryErrors, DomainInUse)
{
    ibv_pd *domain = make_pd();
    const ibv_mr *region = make_mr(make_buffer(), PAGE_BYTES, ALL_ACCESS, domain);
    EXPECT_EQ(destroy(domain), EBUSY);
    EXPECT_EQ(destroy(region), 0);
    EXPECT_EQ(destroy(domain), 0);
}

/* CAP_IPC_LOCK would lift RLIMIT_MEMLOCK. It goes before the first case, because the kernel refuses
 * writes to a device that was opened with other credentials, and librdmacm keeps its own open. */
class WithoutIpcLock : public testing::Environment
{
public:
    void SetUp() override
    {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3]{};
        require_zero(static_cast<int>(syscall(SYS_capget, &header, held)), "capget");
        held[CAP_TO_INDEX(CAP_IPC_LOCK)].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
        require_zero(static_cast<int>(syscall(SYS_capset, &header, held)), "capset");
    }
};
const testing::Environment *const without_ipc_lock =
    testing::AddGlobalTestEnvironment(new WithoutIpcLock);

class MemoryLimit : public Verbs
{
protected:
    static constexpr size_t LIMIT_BYTES = 8 * PAGE_BYTES;

    void SetUp() override
    {
        require_zero(getrlimit(RLIMIT_MEMLOCK, &usual_), "getrlimit");
        const rlimit lower{LIMIT_BYTES, usual_.rlim_max};
        require_zero(setrlimit(RLIMIT_MEMLOCK, &lower), "setrlimit");
        Verbs::SetUp();
        bytes = make_buffer();
    }

    void TearDown() override
    {
        Verbs::TearDown();
        require_zero(setrlimit(RLIMIT_MEMLOCK, &usual_), "setrlimit");
    }

    uint8_t *bytes = nullptr;

private:
    rlimit usual_{};
};
using MemoryLimitErrors = MemoryLimit;

TEST_F(MemoryLimit, DeregisteringGivesThePagesBack)
{
    for (int round = 0; round < 3; round++) {
        EXPECT_EQ(destroy(make_mr(bytes, LIMIT_BYTES)), 0);
    }
}

TEST_F(MemoryLimitErrors, OneByteTooMany)
{
    EXPECT_EQ(error_of(ibv_reg_mr(pd, bytes, LIMIT_BYTES + 1, ALL_ACCESS)), ENOMEM);
    EXPECT_EQ(destroy(make_mr(bytes, LIMIT_BYTES)), 0);
}

TEST_F(MemoryLimitErrors, PartPagesCountWhole)
{
    EXPECT_EQ(error_of(ibv_reg_mr(pd, bytes + 1, LIMIT_BYTES, ALL_ACCESS)), ENOMEM);
}

TEST_F(MemoryLimitErrors, TheSamePagesCountEachTime)
{
    make_mr(bytes, LIMIT_BYTES / 2);
    make_mr(bytes, LIMIT_BYTES / 2);
    EXPECT_EQ(error_of(ibv_reg_mr(pd, bytes, 1, ALL_ACCESS)), ENOMEM);
}

using Queues = Verbs;
using QueuesErrors = Verbs;

TEST_F(Queues, NewCqIsEmpty)
{
    ibv_cq *cq = make_cq(10);
    EXPECT_GE(cq->cqe, 10);
    EXPECT_EQ(cq->cq_context, this);
    EXPECT_EQ(ibv_poll_cq(cq, 1, &last), 0);
}

TEST_F(Queues, NewQpIsInResetWithWhatWasAsked)
{
    const ibv_qp_init_attr asked = shape();
    a = make_end(asked);
    EXPECT_EQ(a.state(), IBV_QPS_RESET);
    EXPECT_EQ(a.qp->qp_type, IBV_QPT_RC);
    EXPECT_GE(a.cap.max_send_wr, asked.cap.max_send_wr);
    EXPECT_GE(a.cap.max_recv_wr, asked.cap.max_recv_wr);
    EXPECT_GE(a.cap.max_inline_data, asked.cap.max_inline_data);
    EXPECT_EQ(a.query().cap.max_send_wr, a.cap.max_send_wr);
    EXPECT_NE(make_end(asked).qp->qp_num, a.qp->qp_num);
}

TEST_F(Queues, SrqReportsItsLimit)
{
    ibv_srq *srq = make_srq(15);
    ibv_srq_attr attr{0, 0, 5};
    ASSERT_EQ(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT), 0);
    attr = {};
    ASSERT_EQ(ibv_query_srq(srq, &attr), 0);
    EXPECT_EQ(attr.max_wr, 15U);
    EXPECT_EQ(attr.max_sge, 1U);
    EXPECT_EQ(attr.srq_limit, 5U);
}

TEST_F(QueuesErrors, CqSizeOutOfRange)
{
    EXPECT_EQ(error_of(ibv_create_cq(context, 0, nullptr, nullptr, 0)), EINVAL);
    EXPECT_EQ(error_of(ibv_create_cq(context, device.max_cqe + 1, nullptr, nullptr, 0)), EINVAL);
}

TEST_F(QueuesErrors, NoSuchCompletionVector)
{
    EXPECT_EQ(error_of(ibv_create_cq(context, 1, nullptr, nullptr, context->num_comp_vectors)),
              EINVAL);
}

TEST_F(QueuesErrors, CqInUse)
{
    a = make_end(shape());
    EXPECT_EQ(destroy(a.send_cq), EBUSY);
    EXPECT_EQ(destroy(a.qp), 0);
    EXPECT_EQ(destroy(a.send_cq), 0);
}

TEST_F(QueuesErrors, ChannelInUse)
{
    ibv_comp_channel *channel = own(ibv_create_comp_channel(context), ibv_destroy_comp_channel);
    make_cq(1, channel);
    EXPECT_EQ(destroy(channel), EBUSY);
}

TEST_F(QueuesErrors, SrqInUse)
{
    ibv_qp_init_attr init = shape();
    init.srq = make_srq();
    make_end(init);
    EXPECT_EQ(destroy(init.srq), EBUSY);
}

TEST_F(QueuesErrors, QpBeyondTheDevice)
{
    const uint32_t deep = device.max_qp_wr + 1;
    const uint32_t wide = device.max_sge + 1;
    ibv_qp_init_attr init = shape();
    for (const ibv_qp_cap &cap : std::vector<ibv_qp_cap>{{deep, 1, 1, 1, 0},
                                                         {1, deep, 1, 1, 0},
                                                         {1, 1, wide, 1, 0},
                                                         {1, 1, 1, wide, 0},
                                                         {1, 1, 1, 1, 1U << 20}}) {
        init.cap = cap;
        EXPECT_EQ(error_of(ibv_create_qp(pd, &init)), EINVAL) << testing::PrintToString(cap);
    }
}

TEST_F(QueuesErrors, SrqSizeOutOfRange)
{
    ibv_srq_init_attr init{nullptr, {0, 1, 0}};
    EXPECT_EQ(error_of(ibv_create_srq(pd, &init)), EINVAL);
    init.attr.max_wr = device.max_srq_wr + 1;
    EXPECT_EQ(error_of(ibv_create_srq(pd, &init)), EINVAL);
}

TEST_F(QueuesErrors, SrqLimitAboveItsSize)
{
    ibv_srq_attr attr{0, 0, 100};
    EXPECT_EQ(ibv_modify_srq(make_srq(15), &attr, IBV_SRQ_LIMIT), EINVAL);
}

/* Two queue pairs in RESET. */
class States : public Verbs
{
protected:
    void SetUp() override
    {
        Verbs::SetUp();
        a = make_end(shape());
        b = make_end(shape());
    }

    void expect_refused(Move move)
    {
        const ibv_qp_state before = a.state();
        EXPECT_EQ(move.apply(a), EINVAL) << "mask " << move.mask;
        EXPECT_EQ(a.state(), before);
    }

    void expect_every_attribute_needed(Move move)
    {
        for (int bit = IBV_QP_STATE << 1; bit <= move.mask; bit <<= 1) {
            if ((move.mask & bit) != 0) {
                expect_refused({move.attr, move.mask & ~bit});
            }
        }
        EXPECT_EQ(move.apply(a), 0);
    }
};
using StatesErrors = States;

TEST_F(States, ResetInitRtrRts)
{
    for (Move move : {to_init(), to_rtr(b), to_rts()}) {
        ASSERT_EQ(move.apply(a), 0);
        EXPECT_EQ(a.qp->state, move.attr.qp_state);
        EXPECT_EQ(a.state(), move.attr.qp_state);
    }
}

TEST_F(States, QueryReturnsWhatWasSet)
{
    connect(a, b, {IBV_ACCESS_REMOTE_READ, 11, 22, 17, 5, 3, 9, 2});
    const ibv_qp_attr attr = a.query();
    EXPECT_EQ(attr.qp_access_flags, static_cast<unsigned>(IBV_ACCESS_REMOTE_READ));
    EXPECT_EQ(attr.sq_psn, 11U);
    EXPECT_EQ(attr.rq_psn, 22U);
    EXPECT_EQ(attr.timeout, 17);
    EXPECT_EQ(attr.retry_cnt, 5);
    EXPECT_EQ(attr.rnr_retry, 3);
    EXPECT_EQ(attr.min_rnr_timer, 9);
    EXPECT_EQ(attr.max_rd_atomic, 2);
    EXPECT_EQ(attr.max_dest_rd_atomic, 2);
    EXPECT_EQ(attr.path_mtu, IBV_MTU_1024);
    EXPECT_EQ(attr.dest_qp_num, b.qp->qp_num);
    EXPECT_EQ(memcmp(attr.ah_attr.grh.dgid.raw, gid.raw, sizeof(gid)), 0);
}

TEST_F(States, EveryLiveStateLeadsToErrorAndReset)
{
    std::vector<Move> moves{to_init(), to_rtr(b), to_rts()};
    for (; !moves.empty(); moves.pop_back()) {
        for (Move &move : moves) {
            ASSERT_EQ(move.apply(a), 0);
        }
        EXPECT_EQ(a.move_to(IBV_QPS_ERR), 0);
        EXPECT_EQ(a.state(), IBV_QPS_ERR);
        EXPECT_EQ(a.move_to(IBV_QPS_RESET), 0);
        EXPECT_EQ(a.state(), IBV_QPS_RESET);
    }
}

TEST_F(States, RtsTakesANewRnrTimer)
{
    connect(a, b);
    Move move{{}, IBV_QP_MIN_RNR_TIMER};
    move.attr.min_rnr_timer = 3;
    EXPECT_EQ(move.apply(a), 0);
    EXPECT_EQ(a.query().min_rnr_timer, 3);
    EXPECT_EQ(a.state(), IBV_QPS_RTS);
}

TEST_F(States, ReceivesPostedInInitAreUsedLater)
{
    ASSERT_EQ(to_init().apply(b), 0);
    ASSERT_EQ(b.receive(1), 0);
    connect(a, b);
    connect(b, a);
    ASSERT_EQ(a.send(2), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 8));
}

/* rxe: the first packet in RTR should raise IBV_EVENT_COMM_EST. */
TEST_F(States, RtrReceives)
{
    connect(a, b);
    ASSERT_EQ(to_init().apply(b), 0);
    ASSERT_EQ(to_rtr(a).apply(b), 0);
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(a.send(2), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 8));
    EXPECT_EQ(next(a.send_cq), done(2, IBV_WC_SEND));
    EXPECT_EQ(next_async_event(QUIET_MS), NOTHING);
}

TEST_F(States, ResetForgetsPostedReceives)
{
    connect(b, a);
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(b.move_to(IBV_QPS_RESET), 0);
    connect(a, b);
    connect(b, a);
    ASSERT_EQ(b.receive(2), 0);
    ASSERT_EQ(a.send(3), 0);
    EXPECT_EQ(next(b.recv_cq), done(2, IBV_WC_RECV, 8));
}

TEST_F(StatesErrors, SkippingAState)
{
    expect_refused(to_rtr(b));
    expect_refused(to_rts());
    ASSERT_EQ(to_init().apply(a), 0);
    expect_refused(to_rts());
}

TEST_F(StatesErrors, GoingBack)
{
    connect(a, b);
    expect_refused(to_rtr(b));
    expect_refused(to_init());
}

TEST_F(StatesErrors, ErrorLeadsOnlyToReset)
{
    connect(a, b);
    ASSERT_EQ(a.move_to(IBV_QPS_ERR), 0);
    expect_refused(to_init());
    expect_refused(to_rts());
}

TEST_F(StatesErrors, MissingAttribute)
{
    expect_every_attribute_needed(to_init());
    expect_every_attribute_needed(to_rtr(b));
    expect_every_attribute_needed(to_rts());
}

TEST_F(StatesErrors, AttributeOfAnotherStep)
{
    expect_refused({to_init().attr, to_init().mask | IBV_QP_SQ_PSN});
    expect_refused({to_init().attr, to_init().mask | IBV_QP_QKEY});
    connect(a, b);
    expect_refused({to_rts().attr, IBV_QP_STATE | IBV_QP_TIMEOUT});
}

TEST_F(StatesErrors, NoSuchPort)
{
    Move move = to_init();
    move.attr.port_num = 2;
    expect_refused(move);
}

TEST_F(StatesErrors, PathWithoutAGlobalRoute)
{
    ASSERT_EQ(to_init().apply(a), 0);
    Move move = to_rtr(b);
    move.attr.ah_attr.is_global = 0;
    expect_refused(move);
}

TEST_F(StatesErrors, ValueOutOfRange)
{
    ASSERT_EQ(to_init().apply(a), 0);
    ASSERT_EQ(to_rtr(b).apply(a), 0);
    Move move = to_rts();
    move.attr.timeout = 32;
    expect_refused(move);
    move = to_rts();
    move.attr.max_rd_atomic = device.max_qp_init_rd_atom + 1;
    expect_refused(move);
}

TEST_F(StatesErrors, SendBeforeRts)
{
    EXPECT_EQ(a.send(1), EINVAL);
    ASSERT_EQ(to_init().apply(b), 0);
    EXPECT_EQ(b.send(2), EINVAL);
    ASSERT_EQ(to_rtr(a).apply(b), 0);
    EXPECT_EQ(b.send(3), EINVAL);
}

/* rxe: bad_wr is not set. */
TEST_F(StatesErrors, ReceiveInReset)
{
    ibv_recv_wr request{};
    ibv_recv_wr *refused = nullptr;
    EXPECT_EQ(ibv_post_recv(a.qp, &request, &refused), EINVAL);
}
