// The PML over a transport that the test steers, and the runtime's clients against its server.
#include "tests/unit/engine/engine_headers.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <event2/thread.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <thread>

namespace
{

constexpr uint32_t RANKS = 3;

// The process joins a job of one for the gate's sake. The ranks under test have a board of their
// own.
class Job : public testing::Test
{
protected:
    void SetUp() override
    {
        gate_attach();
        gate_call_begin(CALL_MPI_INIT, nullptr, nullptr, 0, nullptr, 0);
        job settings{};
        settings.rank_count = RANKS;
        settings.server_address = htonl(INADDR_LOOPBACK);
        memset(settings.secret, 7, sizeof(settings.secret));
        params_init(&settings.params);
        int fd = -1;
        shared = board_create(&settings, &fd);
        close(fd);
    }

    void TearDown() override
    {
        board_unmap(shared);
        gate_call_end();
    }

    board *shared = nullptr;
};

// Leads to rank 1. A send leaves at once, and uses up one of `descriptors`.
struct Wire {
    btl module;
    btl_endpoint endpoint;
    int descriptors;
    btl_frag frag;
    uint8_t data[256];
    std::vector<pml_header> sent;
} wire;

hangar_status open_wire(const btl_context *context, btl **opened, hangar_error * /*error*/)
{
    static btl_ops ops;
    ops.add_peer = [](btl *, int32_t, btl_endpoint **endpoint) {
        *endpoint = &wire.endpoint;
        return HANGAR_OK;
    };
    ops.alloc = [](btl_endpoint *endpoint, size_t bytes) {
        wire.frag = {};
        wire.frag.endpoint = endpoint;
        wire.frag.data = wire.data;
        wire.frag.data_bytes = bytes;
        return wire.descriptors > 0 ? &wire.frag : nullptr;
    };
    ops.send = [](btl_frag *frag, uint8_t tag) {
        wire.descriptors--;
        EXPECT_TRUE(pml_header_parse(tag, frag->data, frag->data_bytes, &wire.sent.emplace_back()));
        return HANGAR_OK;
    };
    ops.close = [](btl *) {};
    wire = {};
    wire.module.name = "tcp";
    wire.module.ops = &ops;
    wire.module.context = context;
    wire.module.limits = context->params->tcp.limits;
    wire.module.limits.flags = BTL_SEND;
    btl_endpoint_init(&wire.endpoint, &wire.module, 1);
    *opened = &wire.module;
    return HANGAR_OK;
}

class Pml : public Job
{
protected:
    static constexpr uint16_t CONTEXT = 5;

    void start()
    {
        static const btl_component component = {"tcp", open_wire};
        static const btl_component *const components[] = {&component, nullptr};
        static inbox_wire idle = {[](inbox_wire *, bool) {}, [](inbox_wire *) {}, nullptr};
        context.place = {shared, 0};
        context.params = &shared->job.params;
        context.inbox = inbox_create(&idle, 0);
        layer = pml_create(&context, &routes);
        hangar_error error{};
        ASSERT_EQ(bml_open(&routes, &context, components, &error), HANGAR_OK) << error.text;
        comm = pml_comm_open(layer, CONTEXT, 0, RANKS, nullptr, "test");
    }

    void TearDown() override
    {
        pml_destroy(layer);
        bml_close(&routes);
        inbox_destroy(context.inbox);
        Job::TearDown();
    }

    void deliver(const pml_header &header, const void *payload, size_t payload_bytes) const
    {
        std::string bytes(reinterpret_cast<const char *>(&header), pml_header_bytes(header.type));
        bytes.append(static_cast<const char *>(payload), payload_bytes);
        context.receiver->on_receive(context.receiver, &wire.endpoint, header.type, bytes.data(),
                                     bytes.size());
    }

    // The `ordinal`th message from rank 1, which carries that number.
    void arrive(int ordinal, int32_t tag = 0, uint16_t in_context = CONTEXT) const
    {
        pml_header header{};
        header.match = {HEADER_MATCH, 0, in_context, 1, tag, static_cast<uint16_t>(ordinal)};
        deliver(header, &ordinal, sizeof(ordinal));
    }

    // Releases it if so.
    static bool finished(pml_request *request)
    {
        size_t index = 0;
        bool done = pml_test_any(&request, 1, &index);
        if (done) {
            pml_request_release(request, nullptr);
        }
        return done;
    }

    pml_message message(int *value, int32_t tag) const
    {
        return {comm, value, sizeof(*value), nullptr, 1, tag};
    }

    pml_request *post(int *value, int32_t tag) const
    {
        pml_message wanted = message(value, tag);
        return pml_irecv(&wanted);
    }

    pml_request *send(int32_t tag) const
    {
        static int value;
        pml_message outgoing = message(&value, tag);
        return pml_isend(&outgoing, PML_STANDARD);
    }

    // What the messages that can be matched now carry, in the order in which they match.
    std::vector<int> drain() const
    {
        std::vector<int> values;
        for (pml_status status; pml_improbe(comm, 1, PML_ANY, &status, nullptr);) {
            EXPECT_TRUE(finished(post(&values.emplace_back(), PML_ANY)));
        }
        return values;
    }

    void give_descriptors(int count) const
    {
        wire.descriptors += count;
        context.receiver->on_room(context.receiver);
    }

    btl_context context{};
    bml routes{};
    pml *layer = nullptr;
    pml_comm *comm = nullptr;
};

TEST_F(Pml, AnEarlyHeaderWaitsForThoseBeforeIt)
{
    start();
    int value = 0;
    pml_request *posted = post(&value, 3);
    arrive(3, 3);
    arrive(5);
    arrive(2);
    EXPECT_FALSE(finished(posted));
    EXPECT_EQ(drain(), std::vector<int>{});
    arrive(1);
    EXPECT_TRUE(finished(posted));
    EXPECT_EQ(value, 3);
    EXPECT_EQ(drain(), (std::vector{1, 2}));
    arrive(4);
    EXPECT_EQ(drain(), (std::vector{4, 5}));
}

TEST_F(Pml, OrderSurvivesTheWrapOfSequenceNumbers)
{
    start();
    for (int first = 1; first < 66000; first += 7) {
        for (int offset : {6, 2, 4, 1, 5, 3, 0}) {
            arrive(first + offset);
        }
        std::vector<int> expected(7);
        std::generate(expected.begin(), expected.end(),
                      [next = first]() mutable { return next++; });
        ASSERT_EQ(drain(), expected);
    }
}

TEST_F(Pml, HeadersWaitForTheirCommunicatorToOpen)
{
    start();
    arrive(2, 0, CONTEXT + 1);
    arrive(1, 0, CONTEXT + 1);
    EXPECT_EQ(drain(), std::vector<int>{});
    comm = pml_comm_open(layer, CONTEXT + 1, 0, RANKS, nullptr, "later");
    EXPECT_EQ(drain(), (std::vector{1, 2}));
}

TEST_F(Pml, TheCeilingOfReceiveFragmentsStallsTheSenderAndLosesNothing)
{
    shared->job.params.ob1.free_list.max = 2;
    start();
    for (int ordinal = 1; ordinal <= 4; ordinal++) {
        arrive(ordinal, ordinal);
    }
    pml_status status;
    EXPECT_TRUE(pml_improbe(comm, 1, 2, &status, nullptr));
    EXPECT_FALSE(pml_improbe(comm, 1, 3, &status, nullptr));
    EXPECT_EQ(drain(), (std::vector{1, 2, 3, 4}));
}

TEST_F(Pml, ASendNeverOvertakesQueuedOnes)
{
    start();
    std::vector<pml_request *> requests = {send(0), send(1)};
    wire.descriptors = 1; // It has come back, and the PML has not been told yet.
    requests.push_back(send(2));
    EXPECT_EQ(board_rank(shared, 0)->backlog, 3U);
    for (size_t i = 0; i < requests.size(); i++) {
        EXPECT_FALSE(finished(requests[i]));
        give_descriptors(i > 0 ? 1 : 0);
        ASSERT_EQ(wire.sent.size(), i + 1);
        EXPECT_EQ(size_t(wire.sent[i].match.tag), i);
        EXPECT_TRUE(finished(requests[i]));
    }
    EXPECT_EQ(board_rank(shared, 0)->backlog, 0U);
}

// The peer may need it in order to free the very descriptors that the send waits for.
TEST_F(Pml, AQueuedAcknowledgementLeavesBeforeQueuedSends)
{
    start();
    pml_request *queued = send(0);
    int value = 0, sent_value = 9;
    pml_request *receive = post(&value, 0);
    pml_header header{};
    header.rndv = {{HEADER_RNDV, 0, CONTEXT, 1, 0, 1}, sizeof(sent_value), 77};
    deliver(header, &sent_value, sizeof(sent_value));
    give_descriptors(1);
    ASSERT_EQ(wire.sent.size(), 1U);
    EXPECT_EQ(wire.sent[0].type, HEADER_ACK);
    EXPECT_EQ(wire.sent[0].ack.send, 77U);
    give_descriptors(1);
    EXPECT_TRUE(finished(queued));
    EXPECT_TRUE(finished(receive));
    EXPECT_EQ(value, sent_value);
}

// What an asynchronous call was told.
class Answer
{
public:
    using Value = std::pair<hangar_status, std::string>;

    static void take(hangar_status status, const void *value, size_t bytes, void *self)
    {
        static_cast<Answer *>(self)->promise.set_value(
            {status, bytes > 0 ? std::string(static_cast<const char *>(value), bytes) : ""});
    }

    bool has_come() const
    {
        return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }

    Value await()
    {
        return future.get();
    }

private:
    std::promise<Value> promise;
    std::future<Value> future = promise.get_future();
};

// Ranks 0 and 1 are clients. Rank 2 is a bare socket, so that it can break the rules.
class Runtime : public Job
{
protected:
    void SetUp() override
    {
        Job::SetUp();
        evthread_use_pthreads();
        events = event_base_new();
        hangar_error error{};
        server = runtime_server_start(events, shared, &error);
        ASSERT_NE(server, nullptr) << error.text;
        launcher = std::thread(event_base_dispatch, events);
        for (uint32_t rank : {0, 1}) {
            world_place place = {shared, rank};
            ranks[rank] = runtime_start(&place, &error);
        }
        sockaddr_in address = {AF_INET, shared->job.server_port, {shared->job.server_address}, {}};
        bare = socket(AF_INET, SOCK_STREAM, 0);
        ASSERT_EQ(connect(bare, reinterpret_cast<sockaddr *>(&address), sizeof(address)), 0);
    }

    void TearDown() override
    {
        runtime_stop(ranks[0]);
        runtime_stop(ranks[1]);
        event_base_loopexit(events, nullptr);
        launcher.join();
        runtime_server_stop(server);
        event_base_free(events);
        close(bare);
        Job::TearDown();
    }

    void say(runtime_message_type type, const std::string &payload = "") const
    {
        runtime_header header = {type, 1, 2, static_cast<uint32_t>(payload.size())};
        std::string bytes =
            std::string(reinterpret_cast<char *>(&header), sizeof(header)) + payload;
        ASSERT_EQ(write(bare, bytes.data(), bytes.size()), ssize_t(bytes.size()));
    }

    void say_hello(char secret = 7) const
    {
        say(RUNTIME_HELLO, std::string(JOB_SECRET_BYTES, secret));
    }

    bool is_cut_off() const
    {
        char byte = 0;
        return read(bare, &byte, 1) <= 0;
    }

    // Once this returns, the server has dealt with all that the rank said before.
    void round_trip(int rank)
    {
        runtime_commit(ranks[rank]);
        EXPECT_EQ(runtime_get(ranks[rank], rank, "absent", nullptr, 0), HANGAR_ERR_NOT_FOUND);
    }

    event_base *events = nullptr;
    runtime_server *server = nullptr;
    std::thread launcher;
    runtime *ranks[2] = {};
    int bare = -1;
};

TEST_F(Runtime, AKeyIsNotOverwritten)
{
    EXPECT_EQ(runtime_put(ranks[0], "key", "old", 4), HANGAR_OK);
    EXPECT_EQ(runtime_put(ranks[0], "key", "new", 4), HANGAR_ERR_EXISTS);
    runtime_commit(ranks[0]);
    char value[4] = "";
    EXPECT_EQ(runtime_get(ranks[1], 0, "key", value, sizeof(value)), HANGAR_OK);
    EXPECT_STREQ(value, "old");
    EXPECT_EQ(runtime_get(ranks[1], 0, "key", value, 2), HANGAR_ERR_PROTOCOL);
}

TEST_F(Runtime, AnAsynchronousGetIsAnsweredWhenTheOwnerCommits)
{
    Answer present, absent;
    runtime_put(ranks[0], "key", "abc", 3);
    runtime_get_async(ranks[1], 0, "key", Answer::take, &present);
    runtime_get_async(ranks[1], 0, "other", Answer::take, &absent);
    round_trip(1);
    EXPECT_FALSE(present.has_come() || absent.has_come());
    runtime_commit(ranks[0]);
    EXPECT_EQ(present.await(), Answer::Value(HANGAR_OK, "abc"));
    EXPECT_EQ(absent.await().first, HANGAR_ERR_NOT_FOUND);
}

TEST_F(Runtime, AFenceEndsWithItsLastRank)
{
    Answer fences[2];
    for (int rank : {0, 1}) {
        runtime_fence_async(ranks[rank], Answer::take, &fences[rank]);
        round_trip(rank);
    }
    EXPECT_FALSE(fences[0].has_come() || fences[1].has_come());
    say_hello();
    say(RUNTIME_FENCE);
    EXPECT_EQ(fences[0].await().first, HANGAR_OK);
    EXPECT_EQ(fences[1].await().first, HANGAR_OK);
}

TEST_F(Runtime, APeersDeathReachesTheHandlersAndEndsEveryWait)
{
    static std::vector<std::pair<runtime_job_event, int32_t>> heard;
    static runtime_handler handlers[2];
    heard.clear();
    for (runtime_handler &handler : handlers) {
        handler.handle = [](runtime_handler *, runtime_job_event event, int32_t rank) {
            heard.emplace_back(event, rank);
            return true; // So the second does not run.
        };
        runtime_add_handler(ranks[0], &handler);
    }
    Answer get;
    runtime_get_async(ranks[0], 2, "key", Answer::take, &get);
    say_hello();
    round_trip(1);
    shutdown(bare, SHUT_WR);
    EXPECT_EQ(get.await().first, HANGAR_ERR_JOB_ENDED);
    EXPECT_EQ(heard, (decltype(heard){{RUNTIME_EVENT_DIED, 2}}));
    EXPECT_EQ(runtime_fence(ranks[1], nullptr), HANGAR_ERR_JOB_ENDED);
}

TEST_F(Runtime, AStrangerIsCutOffAndTheJobGoesOn)
{
    say_hello(8);
    EXPECT_TRUE(is_cut_off());
    round_trip(0);
}

} // namespace
