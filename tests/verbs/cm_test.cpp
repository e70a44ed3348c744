/* The connection manager: its events in their order, and what they carry. */
#include <cstdlib>
#include <cstring>

#include <rdma/rdma_cma.h>

#include "tests/verbs/fixture.h"

namespace
{

/* The room for private data in each message. Less is padded with zeros. */
constexpr size_t REQUEST_DATA_BYTES = 56;
constexpr size_t ACCEPT_DATA_BYTES = 196;
constexpr size_t REJECT_DATA_BYTES = 148;

/* Reasons for a rejection, from the InfiniBand specification. */
constexpr int REJECT_NO_SERVICE = 8;
constexpr int REJECT_BY_CONSUMER = 28;

std::string event(rdma_cm_event_type type, int status = 0)
{
    return rdma_event_str(type) + (", status " + std::to_string(status));
}

std::string padded(std::string text, size_t bytes)
{
    text.resize(bytes);
    return text;
}

rdma_conn_param offer(const std::string &data)
{
    rdma_conn_param param{};
    param.private_data = data.empty() ? nullptr : data.data();
    param.private_data_len = static_cast<uint8_t>(data.size());
    param.responder_resources = param.initiator_depth = 1;
    param.retry_count = 7;
    param.rnr_retry_count = RNR_FOR_EVER;
    return param;
}

int destroy_channel(rdma_event_channel *channel)
{
    rdma_destroy_event_channel(channel);
    return 0;
}

int destroy_qp_of(ibv_qp *qp)
{
    rdma_destroy_qp(static_cast<rdma_cm_id *>(qp->qp_context));
    return 0;
}

bool soaking()
{
    const char *value = getenv("HANGAR_SOAK");
    return value != nullptr && strcmp(value, "1") == 0;
}

sockaddr *generic(sockaddr_in &address)
{
    return reinterpret_cast<sockaddr *>(&address);
}

} // namespace

/* `client` dials `listener`, which yields `server`. Their queue pairs are `a` and `b`. */
class Cm : public Verbs
{
protected:
    ibv_context *open_device() override
    {
        ibv_context **devices = require(rdma_get_devices(nullptr), "rdma_get_devices");
        ibv_context *first = devices[0];
        rdma_free_devices(devices);
        return first;
    }

    void SetUp() override
    {
        Verbs::SetUp();
        active = own(rdma_create_event_channel(), destroy_channel);
        passive = own(rdma_create_event_channel(), destroy_channel);
        client = make_id(active);
        listener = make_id(passive);
        address.sin_family = AF_INET;
        memcpy(&address.sin_addr, gid.raw + 12, sizeof(address.sin_addr));
    }

    rdma_cm_id *make_id(rdma_event_channel *channel)
    {
        rdma_cm_id *id = nullptr;
        require_zero(rdma_create_id(channel, &id, this, RDMA_PS_TCP), "rdma_create_id");
        return own(id, rdma_destroy_id);
    }

    End make_qp(rdma_cm_id *id)
    {
        ibv_qp_init_attr init = shape();
        init.qp_context = id;
        require_zero(rdma_create_qp(id, pd, &init), "rdma_create_qp");
        return wrap(own(id->qp, destroy_qp_of), init.cap);
    }

    /* The next event, which stays in `seen` and `data`, or NOTHING. */
    std::string next_event(rdma_event_channel *channel, int timeout_ms = DEADLINE_MS)
    {
        if (!readable(channel->fd, timeout_ms)) {
            return NOTHING;
        }
        rdma_cm_event *taken = nullptr;
        require_zero(rdma_get_cm_event(channel, &taken), "rdma_get_cm_event");
        seen = *taken;
        const auto *bytes = static_cast<const char *>(seen.param.conn.private_data);
        data = bytes != nullptr ? std::string(bytes, seen.param.conn.private_data_len) : "";
        require_zero(rdma_ack_cm_event(taken), "rdma_ack_cm_event");
        if (seen.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
            server = own(seen.id, rdma_destroy_id);
        }
        return event(seen.event, seen.status);
    }

    void await(rdma_event_channel *channel, rdma_cm_event_type type)
    {
        const std::string came = next_event(channel);
        if (came != event(type)) {
            throw std::runtime_error("awaited " + event(type) + " but got " + came);
        }
    }

    void bind()
    {
        require_zero(rdma_bind_addr(listener, generic(address)), "rdma_bind_addr");
        address.sin_port = rdma_get_src_port(listener);
    }

    void listen(int backlog = 8)
    {
        bind();
        require_zero(rdma_listen(listener, backlog), "rdma_listen");
    }

    void resolve_address()
    {
        require_zero(rdma_resolve_addr(client, nullptr, generic(address), DEADLINE_MS),
                     "rdma_resolve_addr");
        await(active, RDMA_CM_EVENT_ADDR_RESOLVED);
    }

    void resolve()
    {
        resolve_address();
        require_zero(rdma_resolve_route(client, DEADLINE_MS), "rdma_resolve_route");
        await(active, RDMA_CM_EVENT_ROUTE_RESOLVED);
    }

    void dial(rdma_conn_param param = offer(""))
    {
        resolve();
        a = make_qp(client);
        require_zero(rdma_connect(client, &param), "rdma_connect");
    }

    void request(const rdma_conn_param &param = offer(""))
    {
        listen();
        dial(param);
        await(passive, RDMA_CM_EVENT_CONNECT_REQUEST);
    }

    void accept(rdma_conn_param param = offer(""))
    {
        b = make_qp(server);
        require_zero(rdma_accept(server, &param), "rdma_accept");
    }

    void establish()
    {
        request();
        accept();
        await(active, RDMA_CM_EVENT_ESTABLISHED);
        await(passive, RDMA_CM_EVENT_ESTABLISHED);
    }

    rdma_event_channel *active = nullptr, *passive = nullptr;
    rdma_cm_id *client = nullptr, *listener = nullptr, *server = nullptr;
    sockaddr_in address{};
    rdma_cm_event seen{};
    std::string data;
};
using CmErrors = Cm;

TEST_F(Cm, BindChoosesAPortAndTheDevice)
{
    EXPECT_EQ(listener->verbs, nullptr);
    bind();
    EXPECT_NE(address.sin_port, 0);
    EXPECT_EQ(listener->verbs, context);
    EXPECT_EQ(listener->port_num, PORT);
}

TEST_F(Cm, ResolvingFindsTheDeviceAndOnePath)
{
    bind();
    resolve();
    EXPECT_EQ(seen.id, client);
    EXPECT_EQ(client->verbs, context);
    EXPECT_EQ(client->route.num_paths, 1);
    EXPECT_EQ(client->route.addr.src_sin.sin_addr.s_addr, address.sin_addr.s_addr);
    EXPECT_EQ(memcmp(client->route.addr.addr.ibaddr.dgid.raw, gid.raw, sizeof(gid)), 0);
    EXPECT_EQ(rdma_get_dst_port(client), address.sin_port);
    EXPECT_EQ(make_qp(client).state(), IBV_QPS_INIT);
}

TEST_F(Cm, RequestComesOnANewId)
{
    request();
    EXPECT_EQ(seen.listen_id, listener);
    EXPECT_NE(server, listener);
    EXPECT_EQ(server->context, listener->context);
    EXPECT_EQ(server->channel, passive);
    EXPECT_EQ(server->verbs, context);
    EXPECT_EQ(rdma_get_src_port(server), address.sin_port);
    EXPECT_EQ(rdma_get_dst_port(server), rdma_get_src_port(client));
    EXPECT_EQ(next_event(active, QUIET_MS), NOTHING);
}

TEST_F(Cm, RequestCarriesTheOfferFromTheOtherSide)
{
    const std::string hello = "hello";
    rdma_conn_param param = offer(hello);
    param.responder_resources = 2;
    param.initiator_depth = 4;
    param.retry_count = 5;
    param.rnr_retry_count = 6;
    request(param);
    EXPECT_EQ(data, padded(hello, REQUEST_DATA_BYTES));
    EXPECT_EQ(seen.param.conn.responder_resources, 4);
    EXPECT_EQ(seen.param.conn.initiator_depth, 2);
    EXPECT_EQ(seen.param.conn.retry_count, 5);
    EXPECT_EQ(seen.param.conn.rnr_retry_count, 6);
    EXPECT_EQ(seen.param.conn.qp_num, a.qp->qp_num);
}

TEST_F(Cm, AcceptCarriesPrivateData)
{
    request();
    accept(offer("welcome"));
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_ESTABLISHED));
    EXPECT_EQ(seen.id, client);
    EXPECT_EQ(data, padded("welcome", ACCEPT_DATA_BYTES));
    EXPECT_EQ(next_event(passive), event(RDMA_CM_EVENT_ESTABLISHED));
    EXPECT_EQ(seen.id, server);
}

TEST_F(Cm, ServerIsEstablishedOnlyOnceTheClientTakesItsEvent)
{
    request();
    accept();
    EXPECT_EQ(b.state(), IBV_QPS_RTS);
    ASSERT_TRUE(readable(active->fd));
    EXPECT_EQ(next_event(passive, QUIET_MS), NOTHING);
    EXPECT_EQ(a.state(), IBV_QPS_INIT);
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_ESTABLISHED));
    EXPECT_EQ(a.state(), IBV_QPS_RTS);
    EXPECT_EQ(next_event(passive), event(RDMA_CM_EVENT_ESTABLISHED));
}

TEST_F(Cm, ConnectionCarriesSendsAndReads)
{
    establish();
    fill(a.bytes, 3000, 1);
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(a.send(2, 3000), 0);
    EXPECT_EQ(next(b.recv_cq), done(1, IBV_WC_RECV, 3000));
    ASSERT_EQ(Work(3, IBV_WR_RDMA_READ, {b.piece(3000, 8000)}).at(a.mr).post(b), 0);
    EXPECT_EQ(next(b.send_cq), done(3, IBV_WC_RDMA_READ, 3000));
    EXPECT_TRUE(filled(b.bytes, 3000, 1));
    EXPECT_TRUE(filled(b.bytes + 8000, 3000, 1));
}

TEST_F(Cm, WildcardListenerHasNoDevice)
{
    sockaddr_in any{AF_INET, 0, {INADDR_ANY}, {}};
    ASSERT_EQ(rdma_bind_addr(listener, generic(any)), 0);
    ASSERT_EQ(rdma_listen(listener, 1), 0);
    EXPECT_EQ(listener->verbs, nullptr);
    address.sin_port = rdma_get_src_port(listener);
    dial();
    ASSERT_EQ(next_event(passive), event(RDMA_CM_EVENT_CONNECT_REQUEST));
    EXPECT_EQ(server->verbs, context);
}

TEST_F(Cm, ConnectionOutlivesItsListener)
{
    establish();
    ASSERT_EQ(destroy(listener), 0);
    ASSERT_EQ(Work(1, IBV_WR_RDMA_WRITE, {a.piece(8)}).at(b.mr).post(a), 0);
    EXPECT_EQ(next(a.send_cq), done(1, IBV_WC_RDMA_WRITE));
    EXPECT_EQ(next_event(active, QUIET_MS), NOTHING);
}

TEST_F(Cm, DisconnectEndsBothSidesWhenThePeerAnswers)
{
    establish();
    ASSERT_EQ(rdma_disconnect(client), 0);
    EXPECT_EQ(a.state(), IBV_QPS_ERR);
    EXPECT_EQ(next_event(passive), event(RDMA_CM_EVENT_DISCONNECTED));
    EXPECT_EQ(seen.id, server);
    EXPECT_EQ(b.state(), IBV_QPS_RTS);
    EXPECT_EQ(next_event(active, QUIET_MS), NOTHING);
    ASSERT_EQ(rdma_disconnect(server), 0);
    EXPECT_EQ(b.state(), IBV_QPS_ERR);
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_DISCONNECTED));
}

TEST_F(Cm, ServerDisconnectsAndItsReceivesAreFlushed)
{
    establish();
    ASSERT_EQ(b.receive(1), 0);
    ASSERT_EQ(rdma_disconnect(server), 0);
    EXPECT_EQ(next(b.recv_cq), flushed(1));
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_DISCONNECTED));
    ASSERT_EQ(rdma_disconnect(client), 0);
    EXPECT_EQ(next_event(passive), event(RDMA_CM_EVENT_DISCONNECTED));
}

TEST_F(Cm, TimeWaitEndsAfterADisconnect)
{
    uint8_t ack_timeout = 14;
    ASSERT_EQ(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1),
              0);
    establish();
    ASSERT_EQ(rdma_disconnect(client), 0);
    await(passive, RDMA_CM_EVENT_DISCONNECTED);
    ASSERT_EQ(rdma_disconnect(server), 0);
    await(active, RDMA_CM_EVENT_DISCONNECTED);
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_TIMEWAIT_EXIT));
    EXPECT_EQ(next_event(passive), event(RDMA_CM_EVENT_TIMEWAIT_EXIT));
}

TEST_F(Cm, MigratedIdReportsOnItsNewChannel)
{
    establish();
    ASSERT_EQ(rdma_migrate_id(server, active), 0);
    ASSERT_EQ(rdma_disconnect(client), 0);
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_DISCONNECTED));
    EXPECT_EQ(seen.id, server);
    EXPECT_EQ(next_event(passive, 0), NOTHING);
}

TEST_F(CmErrors, NobodyListens)
{
    bind();
    dial();
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_REJECTED, REJECT_NO_SERVICE));
}

TEST_F(CmErrors, RejectCarriesPrivateData)
{
    request();
    ASSERT_EQ(rdma_reject(server, "busy", 4), 0);
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_REJECTED, REJECT_BY_CONSUMER));
    EXPECT_EQ(data, padded("busy", REJECT_DATA_BYTES));
    EXPECT_EQ(a.state(), IBV_QPS_ERR);
    EXPECT_EQ(next_event(passive, QUIET_MS), NOTHING);
}

TEST_F(CmErrors, DestroyingARequestRejectsIt)
{
    request();
    ASSERT_EQ(destroy(server), 0);
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_REJECTED, REJECT_BY_CONSUMER));
}

TEST_F(CmErrors, DestroyingTheListenerRejectsUnreadRequests)
{
    listen();
    dial();
    ASSERT_TRUE(readable(passive->fd));
    ASSERT_EQ(destroy(listener), 0);
    EXPECT_EQ(next_event(active), event(RDMA_CM_EVENT_REJECTED, REJECT_BY_CONSUMER));
    EXPECT_EQ(next_event(passive, 0), NOTHING);
}

/* An id gets no events until it has been accepted. */
TEST_F(CmErrors, ClientGivesUpBeforeTheAccept)
{
    request();
    make_qp(server);
    ASSERT_EQ(destroy(a.qp), 0);
    ASSERT_EQ(destroy(client), 0);
    EXPECT_EQ(next_event(passive, 15 * QUIET_MS), NOTHING);
    rdma_conn_param param = offer("");
    EXPECT_EQ(error_of(rdma_accept(server, &param)), EINVAL);
}

TEST_F(CmErrors, ClientGivesUpAfterTheAccept)
{
    request();
    accept();
    ASSERT_TRUE(readable(active->fd));
    ASSERT_EQ(destroy(a.qp), 0);
    ASSERT_EQ(destroy(client), 0);
    EXPECT_EQ(next_event(passive), event(RDMA_CM_EVENT_REJECTED, REJECT_BY_CONSUMER));
    EXPECT_EQ(seen.id, server);
}

TEST_F(CmErrors, PeerVanishesWithoutDisconnecting)
{
    establish();
    ASSERT_EQ(destroy(a.qp), 0);
    ASSERT_EQ(destroy(client), 0);
    EXPECT_EQ(next_event(passive), event(RDMA_CM_EVENT_DISCONNECTED));
}

TEST_F(CmErrors, ServersRnrCountBindsTheClient)
{
    request();
    rdma_conn_param param = offer("");
    param.rnr_retry_count = 0;
    accept(param);
    await(active, RDMA_CM_EVENT_ESTABLISHED);
    ASSERT_EQ(a.send(1), 0);
    EXPECT_EQ(next(a.send_cq), failed(1, IBV_WC_RNR_RETRY_EXC_ERR));
    EXPECT_EQ(next_event(active, QUIET_MS), NOTHING);
}

TEST_F(CmErrors, PortInUse)
{
    listen();
    EXPECT_EQ(error_of(rdma_bind_addr(client, generic(address))), EADDRINUSE);
}

TEST_F(CmErrors, BindTwice)
{
    bind();
    address.sin_port = 0;
    EXPECT_EQ(error_of(rdma_bind_addr(listener, generic(address))), EINVAL);
}

TEST_F(CmErrors, RouteWithoutADestination)
{
    bind();
    EXPECT_EQ(error_of(rdma_resolve_route(listener, DEADLINE_MS)), EINVAL);
}

TEST_F(CmErrors, QueuePairBeforeAddress)
{
    ibv_qp_init_attr init = shape();
    EXPECT_EQ(error_of(rdma_create_qp(client, pd, &init)), EINVAL);
}

TEST_F(CmErrors, ConnectBeforeRoute)
{
    listen();
    resolve_address();
    make_qp(client);
    rdma_conn_param param = offer("");
    EXPECT_EQ(error_of(rdma_connect(client, &param)), EINVAL);
}

TEST_F(CmErrors, ConnectTwice)
{
    establish();
    rdma_conn_param param = offer("");
    EXPECT_EQ(error_of(rdma_connect(client, &param)), EINVAL);
}

TEST_F(CmErrors, RequestDataTooLong)
{
    listen();
    resolve();
    make_qp(client);
    const std::string text(REQUEST_DATA_BYTES + 1, 'x');
    rdma_conn_param param = offer(text);
    EXPECT_EQ(error_of(rdma_connect(client, &param)), EINVAL);
}

TEST_F(CmErrors, RejectDataTooLong)
{
    request();
    const std::string text(REJECT_DATA_BYTES + 1, 'x');
    EXPECT_EQ(error_of(rdma_reject(server, text.data(), text.size())), EINVAL);
}

TEST_F(CmErrors, DisconnectBeforeConnecting)
{
    bind();
    resolve();
    EXPECT_EQ(error_of(rdma_disconnect(client)), EINVAL);
}

TEST_F(CmErrors, NoEventOnANonblockingChannel)
{
    set_nonblocking(active->fd);
    rdma_cm_event *taken = nullptr;
    EXPECT_EQ(error_of(rdma_get_cm_event(active, &taken)), EAGAIN);
}

/* The kernel's timeout cannot be shortened, and it is over a minute: HANGAR_SOAK=1 asks for it. */
class SlowCmErrors : public Cm, public testing::WithParamInterface<int>
{
};

TEST_P(SlowCmErrors, RequestBeyondTheBacklogTimesOut)
{
    listen(1);
    dial();
    ASSERT_TRUE(readable(passive->fd));
    active = own(rdma_create_event_channel(), destroy_channel);
    client = make_id(active);
    dial();
    EXPECT_EQ(next_event(active, GetParam()), event(RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT));
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SlowCmErrors);
INSTANTIATE_TEST_SUITE_P(Soak, SlowCmErrors,
                         testing::ValuesIn(soaking() ? std::vector<int>{200000}
                                                     : std::vector<int>{}));
