#include "tests/btl/station.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <random>

namespace
{

constexpr size_t CONTEXT_BYTES = 12345;
constexpr size_t PAYLOAD_STARTS = 65521;
constexpr std::chrono::seconds SETTLING_TIME{10};

const btl_rig *rig;
Station *current;

std::string make_noise()
{
    std::string noise(MOST_BYTES + PAYLOAD_STARTS, 0);
    std::generate(noise.begin(), noise.end(), std::minstd_rand());
    return noise;
}

bool shorter(const Message &first, const Message &second)
{
    return first.bytes.size() < second.bytes.size();
}

void count_callback(Operation &operation)
{
    operation.callbacks++;
    if (operation.on_release) {
        operation.on_release();
    }
}

} // namespace

std::string_view payload(int32_t sender, size_t index, size_t bytes)
{
    static const std::string noise = make_noise();
    const size_t start = (static_cast<size_t>(sender) * 9973 + index * 31) % PAYLOAD_STARTS;
    return std::string_view(noise).substr(start, bytes);
}

bool Operation::finished() const
{
    return status != HANGAR_PENDING || callbacks > 0;
}

Station::Locked::Locked()
{
    rig->enter();
    outermost_ = !rig->locked();
    if (outermost_) {
        rig->lock();
    }
}

Station::Locked::~Locked()
{
    if (outermost_) {
        rig->unlock();
    }
    rig->leave();
}

void Station::attach()
{
    rig = hangar_btl_rig({on_receive, on_room});
}

std::vector<const char *> Station::btls(const std::function<bool(const btl &)> &wanted)
{
    std::vector<const char *> names;
    for (size_t i = 0; i < rig->bml->btl_count; i++) {
        if (wanted(*rig->bml->btls[i])) {
            names.push_back(rig->bml->btls[i]->name);
        }
    }
    return names;
}

void Station::SetUp()
{
    const bml &open = *rig->bml;
    transport = *std::find_if(open.btls, open.btls + open.btl_count,
                              [](const btl *one) { return one->name == GetParam(); });
    rank = static_cast<int32_t>(rig->context->place.rank);
    size = static_cast<int32_t>(rig->context->place.board->job.rank_count);
    current = this;
    for (int32_t peer = 0; peer < size; peer++) {
        const Locked locked;
        btl_endpoint *found = nullptr;
        const hangar_status status = transport->ops->add_peer(transport, peer, &found);
        EXPECT_TRUE(status == HANGAR_OK || status == HANGAR_ERR_UNREACHABLE) << status;
        if (status == HANGAR_OK) {
            peers.push_back(peer);
            endpoints_[peer] = found;
        }
    }
    fence();
    ASSERT_FALSE(peers.empty());
}

void Station::TearDown()
{
    until([&] {
        return std::all_of(operations_.begin(), operations_.end(),
                           std::mem_fn(&Operation::finished));
    });
    fence();
    rig->enter();
    const auto deadline = std::chrono::steady_clock::now() + SETTLING_TIME;
    std::string unsettled;
    do {
        rig->poll();
        unsettled = unsettled_links();
    } while (!unsettled.empty() && std::chrono::steady_clock::now() < deadline);
    rig->leave();
    EXPECT_EQ(unsettled, "");
    fence();

    finish_operations();
    const Locked locked;
    for (const auto &[peer, messages] : arrived_) {
        EXPECT_EQ(messages.size(), 0U) << "messages that nobody sent came from rank " << peer;
    }
    for (const Region &region : regions_) {
        transport->ops->deregister_memory(transport, region.registration);
    }
    current = nullptr;
}

const board_link *Station::link_back_from(int32_t peer) const
{
    const board *shared = rig->context->place.board;
    board_for_each (const board_link, link, shared, board_rank(shared, peer)->links) {
        if (link->peer == rank && strcmp(link->transport, transport->name) == 0) {
            return link;
        }
    }
    throw std::runtime_error("rank " + std::to_string(peer) + " has no link to this one");
}

/* The watcher tells a hang from a delay by these counts, so they must meet once all is quiet. */
std::string Station::unsettled_links() const
{
    testing::Message text;
    for (const auto &[peer, end] : endpoints_) {
        const board_link own = *end->link;
        const uint64_t received = link_back_from(peer)->received;
        if (own.completed != own.sent || received != own.sent || own.underway > 0 || own.broken) {
            text << "rank " << rank << " to " << peer << ": sent " << own.sent << ", completed "
                 << own.completed << ", received " << received << ", under way " << own.underway
                 << " (" << own.state << "); ";
        }
    }
    return text.GetString();
}

size_t Station::largest_send() const
{
    const btl_limits &limits = transport->limits;
    return std::min<size_t>(std::max(limits.eager_limit, limits.max_send_size), MOST_BYTES);
}

btl_endpoint *Station::endpoint(int32_t peer) const
{
    return endpoints_.at(peer);
}

void Station::fence(bool progress)
{
    rig->enter();
    rig->fence(progress);
    rig->leave();
}

void Station::until(const std::function<bool()> &holds)
{
    const Locked locked;
    while (!holds()) {
        rig->wait();
    }
}

void Station::call_back(const std::function<void()> &action)
{
    EXPECT_FALSE(rig->locked()) << "a callback came from inside an operation";
    ASSERT_NE(current, nullptr) << "a callback came after its case";
    const Locked locked;
    action();
    rig->wake();
}

void Station::on_receive(btl_receiver *, btl_endpoint *from, uint8_t tag, const void *data,
                         size_t bytes)
{
    call_back([=] {
        EXPECT_EQ(from, current->endpoint(from->peer));
        Message message{tag, {static_cast<const char *>(data), bytes}, data};
        if (current->on_arrival) {
            current->on_arrival(from->peer, message);
        }
        current->arrived_[from->peer].push_back(std::move(message));
    });
}

/* It is only a hint, so it may come at any time. */
void Station::on_room(btl_receiver *)
{
    if (current != nullptr) {
        call_back([] { current->room_calls++; });
    }
}

void Station::on_sent(void *context, size_t context_bytes)
{
    EXPECT_EQ(context_bytes, CONTEXT_BYTES);
    call_back([=] { count_callback(*static_cast<Operation *>(context)); });
}

void Station::on_moved(btl_transfer *transfer, hangar_status status)
{
    EXPECT_EQ(status, HANGAR_OK);
    call_back([=] { count_callback(*reinterpret_cast<Operation *>(transfer)); });
}

Operation *Station::try_send(int32_t peer, uint8_t tag, std::string_view data,
                             std::string_view tail, bool callback)
{
    const Locked locked;
    btl_frag *frag = transport->ops->alloc(endpoint(peer), data.size());
    if (frag == nullptr) {
        return nullptr;
    }
    EXPECT_EQ(frag->endpoint, endpoint(peer));
    EXPECT_EQ(frag->data_bytes, data.size());
    EXPECT_TRUE(frag->tail_bytes == 0 && frag->on_complete == nullptr) << "a stale descriptor";
    data.copy(static_cast<char *>(frag->data), data.size());
    frag->tail = tail.data();
    frag->tail_bytes = tail.size();
    Operation &operation = operations_.emplace_back();
    if (callback) {
        frag->on_complete = on_sent;
        frag->context = &operation;
        frag->context_bytes = CONTEXT_BYTES;
    }
    const hangar_status status = transport->ops->send(frag, tag);
    EXPECT_TRUE(status == HANGAR_OK || status == HANGAR_PENDING) << status;
    operation.status = callback ? status : HANGAR_OK;
    return &operation;
}

Operation &Station::with_room(const std::function<Operation *()> &attempt)
{
    const Locked locked;
    Operation *operation = nullptr;
    while ((operation = attempt()) == nullptr) {
        until([this, before = room_calls] { return room_calls > before; });
    }
    return *operation;
}

Operation &Station::send(int32_t peer, uint8_t tag, std::string_view data, std::string_view tail,
                         bool callback)
{
    return with_room([&] { return try_send(peer, tag, data, tail, callback); });
}

Operation &Station::start(decltype(btl_ops::put) move, int32_t peer, const btl_transfer &transfer)
{
    return with_room([&]() -> Operation * {
        Operation &operation = operations_.emplace_back();
        operation.transfer = transfer;
        operation.transfer.on_complete = on_moved;
        operation.status = move(endpoint(peer), &operation.transfer);
        if (operation.status == HANGAR_AGAIN) {
            return nullptr;
        }
        EXPECT_TRUE(operation.status == HANGAR_OK || operation.status == HANGAR_PENDING)
            << operation.status;
        return &operation;
    });
}

Message Station::receive(int32_t peer)
{
    const Locked locked;
    std::deque<Message> &queue = arrived_[peer];
    until([&] { return !queue.empty(); });
    Message message = std::move(queue.front());
    queue.pop_front();
    return message;
}

void Station::send_series(int32_t peer, const std::vector<size_t> &sizes, bool callback)
{
    for (size_t i = 0; i < sizes.size(); i++) {
        send(peer, static_cast<uint8_t>(i), payload(rank, i, sizes[i]), {}, callback);
    }
}

void Station::expect_same(std::vector<Message> arrived, std::vector<Message> sent) const
{
    if (transport->reorders) {
        std::stable_sort(arrived.begin(), arrived.end(), shorter);
        std::stable_sort(sent.begin(), sent.end(), shorter);
    }
    ASSERT_EQ(arrived.size(), sent.size());
    for (size_t i = 0; i < sent.size(); i++) {
        ASSERT_EQ(arrived[i].bytes.size(), sent[i].bytes.size()) << "message " << i;
        ASSERT_EQ(arrived[i].tag, sent[i].tag) << "message " << i;
        ASSERT_TRUE(arrived[i].bytes == sent[i].bytes) << "message " << i;
    }
}

void Station::expect_series(int32_t peer, const std::vector<size_t> &sizes)
{
    std::vector<Message> arrived;
    std::vector<Message> sent;
    for (size_t i = 0; i < sizes.size(); i++) {
        arrived.push_back(receive(peer));
        sent.push_back({static_cast<uint8_t>(i), std::string(payload(peer, i, sizes[i]))});
    }
    expect_same(std::move(arrived), std::move(sent));
}

void Station::exchange_series(const std::vector<size_t> &sizes, bool callback)
{
    for (const int32_t peer : peers) {
        send_series(peer, sizes, callback);
    }
    for (const int32_t peer : peers) {
        expect_series(peer, sizes);
    }
}

void Station::finish_operations()
{
    const Locked locked;
    for (const Operation &operation : operations_) {
        until([&] { return operation.finished(); });
    }
    for (const Operation &operation : operations_) {
        EXPECT_EQ(operation.callbacks, operation.status == HANGAR_PENDING ? 1 : 0);
    }
    operations_.clear();
}

Region &Station::expose(std::string contents)
{
    const Locked locked;
    Region &region = regions_.emplace_back(Region{std::move(contents), nullptr});
    region.registration =
        transport->ops->register_memory(transport, region.bytes.data(), region.bytes.size());
    if (region.registration == nullptr) {
        regions_.pop_back();
        throw std::runtime_error("cannot register memory");
    }
    return region;
}
