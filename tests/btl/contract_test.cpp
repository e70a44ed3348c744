/* The contract of engine/btl/btl.h, for every BTL that the job opens:
 *
 *   hangar run -np 3 --mca btl self,tcp btl_contract [--single-threaded] [gtest's flags]
 *
 * A suite for something that a BTL does not offer is not instantiated for it. Station checks the
 * callbacks and the link counts of every case. */
#include <algorithm>
#include <cstring>
#include <fstream>
#include <set>
#include <thread>

#include <fcntl.h>
#include <malloc.h>
#include <rdma/rdma_cma.h>
#include <sys/mman.h>

#include "engine/mpi/mpi.h"
#include "tests/btl/station.h"

namespace
{

/* More than any queue, pool or credit window of the default parameters. */
constexpr size_t FLOOD_MESSAGES = 1200;

template <typename T> std::string_view bytes_of(const T &value)
{
    return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

} // namespace

/* A pair of ranks meets only once in a job, so these cases come first and each has its own pair. */
class FirstContact : public Station
{
protected:
    void meet(int32_t first, int32_t second, bool both_send)
    {
        const std::vector<size_t> sizes{8, largest_send(), 0, 100};
        const int32_t peer = rank == first ? second : first;
        const bool involved = rank == first || rank == second;
        if (involved) {
            EXPECT_EQ(endpoint(peer)->link->sent + endpoint(peer)->link->received, 0U);
        }
        fence(false);
        const bool sends = rank == first || (involved && both_send);
        for (size_t i = 0; sends && i < sizes.size(); i++) {
            EXPECT_NE(try_send(peer, i, payload(rank, i, sizes[i])), nullptr);
        }
        fence(false);
        if (rank == second || (involved && both_send)) {
            expect_series(peer, sizes);
        }
    }
};

TEST_P(FirstContact, CrossedSendsBothArrive)
{
    meet(0, 1, true);
}

TEST_P(FirstContact, FromTheLowerRank)
{
    meet(0, 2, false);
}

TEST_P(FirstContact, FromTheHigherRank)
{
    meet(2, 1, false);
}

class Sends : public Station
{
protected:
    /* Every small size, and those around each power of two and each limit. */
    std::vector<size_t> edge_sizes() const
    {
        std::set<size_t> edges{static_cast<size_t>(transport->limits.eager_limit), largest_send()};
        for (size_t edge = 256; edge < largest_send(); edge *= 2) {
            edges.insert(edge);
        }
        std::vector<size_t> sizes;
        for (size_t bytes = 0; bytes < 200; bytes++) {
            sizes.push_back(std::min(bytes, largest_send()));
        }
        for (const size_t edge : edges) {
            for (const size_t bytes : {edge - 1, edge, edge + 1}) {
                sizes.push_back(std::min(bytes, largest_send()));
            }
        }
        return sizes;
    }

    /* In sim all ranks share one heap, so none may be sending while another reads it. */
    static int64_t heap_bytes_at_rest()
    {
        fence();
        const struct mallinfo2 heap = mallinfo2();
        fence();
        return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
    }

    void ping_pong(size_t rounds)
    {
        for (size_t round = 0; round < rounds; round++) {
            exchange_series({200});
            finish_operations();
        }
    }
};

TEST_P(Sends, ReachesItsPeersThroughOneEndpointEach)
{
    const bool is_self = strcmp(transport->name, "self") == 0;
    for (int32_t peer = 0; peer < size; peer++) {
        const Locked locked;
        btl_endpoint *found = nullptr;
        const bool reachable = (peer == rank) == is_self;
        ASSERT_EQ(transport->ops->add_peer(transport, peer, &found),
                  reachable ? HANGAR_OK : HANGAR_ERR_UNREACHABLE);
        if (reachable) {
            EXPECT_EQ(found, endpoint(peer));
            EXPECT_EQ(found->btl, transport);
            EXPECT_EQ(found->peer, peer);
            EXPECT_EQ(found->link->peer, peer);
        }
    }
}

TEST_P(Sends, OffersOnlyWhatItHas)
{
    const btl_ops &ops = *transport->ops;
    const int64_t flags = transport->limits.flags;
    const bool registers = ops.register_memory != nullptr && ops.deregister_memory != nullptr;
    EXPECT_NE(flags & BTL_SEND, 0);
    EXPECT_TRUE((flags & BTL_PUT) == 0 || (registers && ops.put != nullptr));
    EXPECT_TRUE((flags & BTL_GET) == 0 ||
                (registers && ops.get != nullptr && transport->get_limit_bytes > 0));
}

TEST_P(Sends, EverySizeArrivesIntact)
{
    exchange_series(edge_sizes());
}

TEST_P(Sends, OrderHoldsAcrossSizeClasses)
{
    std::vector<size_t> sizes;
    for (size_t round = 0; round < 12; round++) {
        for (const size_t bytes :
             {largest_send(), size_t{1}, size_t{5000}, size_t{0}, size_t{900}}) {
            sizes.push_back(std::min(bytes, largest_send()));
        }
    }
    exchange_series(sizes);
}

TEST_P(Sends, FloodInEveryDirection)
{
    exchange_series(std::vector<size_t>(FLOOD_MESSAGES, 24));
}

/* No reply can carry credits back, and no callback can hide a missing on_room. */
TEST_P(Sends, FloodIntoOneRankWithoutCallbacks)
{
    const std::vector<size_t> sizes(FLOOD_MESSAGES, 300);
    if (peers[0] == 0) {
        send_series(0, sizes, false);
    }
    for (size_t i = 0; rank == 0 && i < peers.size(); i++) {
        expect_series(peers[i], sizes);
    }
}

TEST_P(Sends, ReplyFromInsideTheCallback)
{
    std::map<int32_t, bool> answered;
    on_arrival = [&](int32_t peer, const Message &message) {
        if (message.tag == 0) {
            answered[peer] = try_send(peer, 1, message.bytes) != nullptr;
        }
    };
    fence(false);
    for (const int32_t peer : peers) {
        send(peer, 0, payload(rank, peer, 40));
    }
    for (const int32_t peer : peers) {
        const Message first = receive(peer);
        const Message second = receive(peer);
        EXPECT_TRUE(answered[peer]);
        EXPECT_EQ((first.tag == 1 ? first : second).bytes, payload(rank, peer, 40));
    }
    on_arrival = nullptr;
}

TEST_P(Sends, LinksCountEverySend)
{
    const board_link before = *endpoint(peers[0])->link;
    fence(false);
    exchange_series({1, 2, 3});
    EXPECT_GE(endpoint(peers[0])->link->sent, before.sent + 3);
    EXPECT_GE(endpoint(peers[0])->link->received, before.received + 3);
}

/* Pools may still grow now and then, but a leak shows in every round. */
TEST_P(Sends, SteadyTrafficHoldsNoMoreMemory)
{
    constexpr size_t ROUNDS = 25;
    constexpr size_t SMALLEST_ALLOCATION_BYTES = 32;
    int64_t least_growth = INT64_MAX;
    int64_t before = heap_bytes_at_rest();
    for (int trial = 0; trial < 5; trial++) {
        ping_pong(ROUNDS);
        const int64_t after = heap_bytes_at_rest();
        least_growth = std::min(least_growth, after - before);
        before = after;
    }
    EXPECT_LT(least_growth, static_cast<int64_t>(ROUNDS * SMALLEST_ALLOCATION_BYTES / 2));
}

using InPlace = Station;

TEST_P(InPlace, TailFollowsTheDataAndIsFreeAfterItsCallback)
{
    constexpr size_t HEAD_BYTES = 24;
    std::vector<size_t> sizes{HEAD_BYTES + 1, HEAD_BYTES + 100};
    sizes.resize(24, static_cast<size_t>(transport->limits.max_send_size));
    std::deque<std::string> tails;
    for (const int32_t peer : peers) {
        for (size_t i = 0; i < sizes.size(); i++) {
            const Locked locked;
            const std::string_view whole = payload(rank, i, sizes[i]);
            std::string &tail = tails.emplace_back(whole.substr(HEAD_BYTES));
            Operation &operation = send(peer, i, whole.substr(0, HEAD_BYTES), tail);
            operation.on_release = [&tail] { std::fill(tail.begin(), tail.end(), 0); };
            if (operation.finished()) {
                operation.on_release();
            }
        }
    }
    for (const int32_t peer : peers) {
        expect_series(peer, sizes);
    }
    finish_operations();
}

using Shortage = Station;

TEST_P(Shortage, EndsWithOnRoomAndLosesNothing)
{
    constexpr uint8_t LAST = 1;
    const auto message = [&](size_t index) { return payload(0, index, largest_send()); };
    size_t count = 0;
    while (rank == 0 && count < FLOOD_MESSAGES && try_send(1, 0, message(count), {}, false)) {
        count++;
    }
    EXPECT_LT(count, FLOOD_MESSAGES) << "the ceiling on descriptors was never met";
    const size_t rooms_before = room_calls;
    fence(false);
    if (rank == 0) {
        until([&] { return room_calls > rooms_before; });
        send(1, LAST, message(count));
    }
    for (bool more = rank == 1; more; count++) {
        const Message arrival = receive(0);
        EXPECT_TRUE(arrival.bytes == message(count));
        more = arrival.tag != LAST;
    }
}

using Hold = Station;

TEST_P(Hold, BufferStaysLentWhileOthersComeAndGo)
{
    std::map<int32_t, std::pair<void *, std::string_view>> held;
    on_arrival = [&](int32_t peer, const Message &message) {
        if (held.count(peer) == 0) {
            const std::string_view lent(static_cast<const char *>(message.lent), 24);
            held[peer] = {transport->ops->hold(message.lent), lent};
        }
    };
    fence(false);
    exchange_series(std::vector<size_t>(FLOOD_MESSAGES / 2, 24));
    const Locked locked;
    on_arrival = nullptr;
    for (const auto &[peer, loan] : held) {
        EXPECT_EQ(loan.second, payload(peer, 0, 24));
        transport->ops->release(transport, loan.first);
    }
}

class Transfers : public Station
{
protected:
    static constexpr size_t MARGIN_BYTES = 13;

    /* Also serves as a send that follows a put; having one size, these keep their order. */
    btl_window swap_windows(int32_t peer, const btl_window &own)
    {
        send(peer, 0, bytes_of(own));
        btl_window theirs{};
        receive(peer).bytes.copy(reinterpret_cast<char *>(&theirs), sizeof(theirs));
        return theirs;
    }

    static btl_transfer part(Region &local, btl_window remote, size_t offset, size_t bytes)
    {
        remote.address += offset;
        return {local.bytes.data() + offset, bytes, local.registration, remote, nullptr};
    }

    static std::string framed(std::string_view middle, char margin)
    {
        const std::string edge(MARGIN_BYTES, margin);
        return edge + std::string(middle) + edge;
    }

    void await(const Operation &operation)
    {
        until([&] { return operation.finished(); });
    }

    /* Moves a region in many pieces, which are all started before any is awaited. */
    void move_in_pieces(decltype(btl_ops::put) move, int32_t peer, Region &local, btl_window remote)
    {
        for (size_t offset = 0; offset < local.bytes.size(); offset += PIECE_BYTES) {
            start(move, peer, part(local, remote, offset, PIECE_BYTES));
        }
        finish_operations();
    }

    static constexpr size_t PIECE_BYTES = 100;
    static constexpr size_t PIECES_BYTES = 600 * PIECE_BYTES;
    const std::vector<size_t> sizes{1, 8, 4095, 4097, 70000, MOST_BYTES};
};

class Put : public Transfers
{
protected:
    /* Returns once the peer's put into `target` has been followed by a send. */
    void put_both_ways(int32_t peer, std::string_view bytes, btl_window target, size_t offset = 0)
    {
        Region &source = expose(std::string(offset, 's') + std::string(bytes) + "ssss");
        const btl_window remote = swap_windows(peer, target);
        await(start(transport->ops->put, peer, part(source, remote, offset, bytes.size())));
        std::fill(source.bytes.begin(), source.bytes.end(), 0);
        swap_windows(peer, {});
    }
};

TEST_P(Put, IsInPlaceBeforeALaterSendAndTouchesNothingElse)
{
    for (const int32_t peer : peers) {
        for (size_t bytes : sizes) {
            bytes = std::min<size_t>(bytes, transport->limits.rdma_pipeline_frag_size);
            const Region &target = expose(framed(std::string(bytes, 0), 't'));
            put_both_ways(peer, payload(rank, bytes, bytes), target.registration->window,
                          MARGIN_BYTES);
            EXPECT_TRUE(target.bytes == framed(payload(peer, bytes, bytes), 't')) << bytes;
        }
    }
}

TEST_P(Put, ManyAtOnce)
{
    for (const int32_t peer : peers) {
        Region &source = expose(std::string(payload(rank, 0, PIECES_BYTES)));
        const Region &target = expose(std::string(PIECES_BYTES, 0));
        const btl_window remote = swap_windows(peer, target.registration->window);
        move_in_pieces(transport->ops->put, peer, source, remote);
        swap_windows(peer, {});
        EXPECT_TRUE(target.bytes == payload(peer, 0, PIECES_BYTES));
    }
}

/* A registration that outlived the old pages would send the put to them. */
TEST_P(Put, ReachesNewPagesAtAnOldAddress)
{
    constexpr size_t BYTES = 1 << 16;
    void *place = nullptr;
    for (size_t round = 0; round < 3; round++) {
        place = mmap(place, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        ASSERT_NE(place, MAP_FAILED);
        for (const int32_t peer : peers) {
            const Locked locked;
            btl_registration *target = transport->ops->register_memory(transport, place, BYTES);
            ASSERT_NE(target, nullptr);
            put_both_ways(peer, payload(rank, round, BYTES), target->window);
            transport->ops->deregister_memory(transport, target);
            EXPECT_EQ(memcmp(place, payload(peer, round, BYTES).data(), BYTES), 0) << round;
        }
        munmap(place, BYTES);
    }
}

TEST_P(Put, RegistrationOutlivesAnotherOfTheSameMemory)
{
    constexpr size_t BYTES = 5000;
    for (const int32_t peer : peers) {
        const Locked locked;
        Region &target = expose(std::string(BYTES, 0));
        btl_registration *twin =
            transport->ops->register_memory(transport, target.bytes.data(), BYTES);
        ASSERT_NE(twin, nullptr);
        transport->ops->deregister_memory(transport, twin);
        put_both_ways(peer, payload(rank, 0, BYTES), target.registration->window);
        EXPECT_TRUE(target.bytes == payload(peer, 0, BYTES));
    }
}

using Get = Transfers;

TEST_P(Get, IsInPlaceAtItsCompletionAndTouchesNothingElse)
{
    for (const int32_t peer : peers) {
        for (size_t bytes : sizes) {
            bytes = std::min(bytes, transport->get_limit_bytes);
            const Region &source = expose(framed(payload(rank, bytes, bytes), 's'));
            Region &target = expose(framed(std::string(bytes, 0), 't'));
            const btl_window remote = swap_windows(peer, source.registration->window);
            await(start(transport->ops->get, peer, part(target, remote, MARGIN_BYTES, bytes)));
            EXPECT_TRUE(target.bytes == framed(payload(peer, bytes, bytes), 't')) << bytes;
        }
    }
}

TEST_P(Get, ManyAtOnce)
{
    for (const int32_t peer : peers) {
        const Region &source = expose(std::string(payload(rank, 0, PIECES_BYTES)));
        Region &target = expose(std::string(PIECES_BYTES, 0));
        const btl_window remote = swap_windows(peer, source.registration->window);
        move_in_pieces(transport->ops->get, peer, target, remote);
        EXPECT_TRUE(target.bytes == payload(peer, 0, PIECES_BYTES));
    }
}

class Threads : public Station
{
protected:
    static constexpr uint8_t THREADS = 4;
    static constexpr size_t MESSAGES_EACH = 60;

    std::vector<Message> messages_of(int32_t sender, uint8_t thread) const
    {
        std::vector<Message> messages;
        for (size_t i = 0; i < MESSAGES_EACH; i++) {
            const size_t bytes = std::min<size_t>(i % 10 == 0 ? 20000 : 50, largest_send());
            messages.push_back({thread, std::string(payload(sender, i * THREADS + thread, bytes))});
        }
        return messages;
    }

    /* Waiting for some of the sends makes this thread hand up the others' events too. */
    void send_as(uint8_t thread)
    {
        size_t count = 0;
        for (const Message &message : messages_of(rank, thread)) {
            for (const int32_t peer : peers) {
                const Operation &operation = send(peer, thread, message.bytes);
                until([&] { return count % 5 != 0 || operation.finished(); });
                count++;
            }
        }
    }
};

TEST_P(Threads, EachKeepsItsOwnOrder)
{
    std::vector<std::thread> threads;
    threads.reserve(THREADS);
    for (uint8_t thread = 0; thread < THREADS; thread++) {
        threads.emplace_back([this, thread] { send_as(thread); });
    }
    for (const int32_t peer : peers) {
        std::map<uint8_t, std::vector<Message>> arrived;
        for (size_t i = 0; i < THREADS * MESSAGES_EACH; i++) {
            const Message message = receive(peer);
            arrived[message.tag].push_back(message);
        }
        for (uint8_t thread = 0; thread < THREADS; thread++) {
            expect_same(arrived[thread], messages_of(peer, thread));
        }
    }
    std::for_each(threads.begin(), threads.end(), std::mem_fn(&std::thread::join));
}

#define INSTANTIATE_WHERE(suite, condition) \
    GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite); \
    INSTANTIATE_TEST_SUITE_P(, suite, \
                             testing::ValuesIn(Station::btls( \
                                 []([[maybe_unused]] const btl &it) { return condition; })), \
                             [](const auto &named) { return named.param; })

INSTANTIATE_WHERE(FirstContact, strcmp(it.name, "self") != 0);
INSTANTIATE_WHERE(Sends, true);
INSTANTIATE_WHERE(InPlace, (it.limits.flags & BTL_INPLACE) != 0);
INSTANTIATE_WHERE(Shortage, it.limits.free_list.max > 0);
INSTANTIATE_WHERE(Hold, it.ops->hold != nullptr);
INSTANTIATE_WHERE(Put, (it.limits.flags & BTL_PUT) != 0);
INSTANTIATE_WHERE(Get, (it.limits.flags & BTL_GET) != 0);
INSTANTIATE_WHERE(Threads, it.context->concurrent);

namespace
{

/* What a transport could leave behind in its process. */
std::string holdings()
{
    std::string text = "descriptors";
    for (int fd = 0; fd < 1024; fd++) {
        text += fcntl(fd, F_GETFD) != -1 ? " " + std::to_string(fd) : "";
    }
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
        text += line.rfind("VmPin:", 0) == 0 ? "; " + line : "";
    }
    return text;
}

/* Closes the transports after the last case. */
class Closing : public testing::Environment
{
public:
    /* librdmacm keeps a device open for good once it has been asked for one. */
    Closing()
    {
        rdma_free_devices(rdma_get_devices(nullptr));
        before_ = holdings();
    }

    void TearDown() override
    {
        MPI_Finalize();
        EXPECT_EQ(holdings(), before_);
    }

private:
    std::string before_;
};

} // namespace

int main(int argc, char **argv)
{
    testing::AddGlobalTestEnvironment(new Closing);
    const bool single = std::count(argv, argv + argc, std::string("--single-threaded")) > 0;
    int provided = 0;
    int rank = 0;
    int size = 0;
    MPI_Init_thread(&argc, &argv, single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size != 3) {
        fprintf(stderr, "the contract suite needs 3 ranks, not %d\n", size);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    Station::attach();
    GTEST_FLAG_SET(brief, rank != 0);
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
