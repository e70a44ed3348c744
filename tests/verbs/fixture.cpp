#include "tests/verbs/fixture.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace
{

uint8_t pattern_at(size_t index, unsigned seed)
{
    return static_cast<uint8_t>(1 + (index + seed) % 251);
}

int free_buffer(uint8_t *bytes)
{
    free(bytes);
    return 0;
}

const void *object_of(const ibv_async_event &event)
{
    switch (event.event_type) {
    case IBV_EVENT_CQ_ERR:
        return event.element.cq;
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED:
        return event.element.srq;
    default:
        return event.element.qp;
    }
}

} // namespace

void require_zero(int result, const char *step)
{
    if (result != 0) {
        throw std::system_error(result == -1 ? errno : std::abs(result), std::generic_category(),
                                step);
    }
}

int error_of(const void *object)
{
    return object == nullptr ? errno : 0;
}

int error_of(int result)
{
    return result == -1 ? errno : 0;
}

bool eventually(const std::function<bool()> &holds, int timeout_ms)
{
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
    while (Clock::now() < deadline) {
        if (holds()) {
            return true;
        }
        usleep(100);
    }
    return holds();
}

bool readable(int fd, int timeout_ms)
{
    pollfd wanted{fd, POLLIN, 0};
    return poll(&wanted, 1, timeout_ms) == 1;
}

void set_nonblocking(int fd)
{
    require_zero(fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK), "fcntl");
}

std::string done(uint64_t id, ibv_wc_opcode opcode, uint32_t bytes)
{
    const bool has_length = opcode != IBV_WC_SEND && opcode != IBV_WC_RDMA_WRITE;
    return "request " + std::to_string(id) + ": opcode " + std::to_string(opcode) +
           (has_length ? ", " + std::to_string(bytes) + " bytes" : "");
}

std::string failed(uint64_t id, ibv_wc_status status)
{
    return "request " + std::to_string(id) + ": " + ibv_wc_status_str(status);
}

std::string flushed(uint64_t id)
{
    return failed(id, IBV_WC_WR_FLUSH_ERR);
}

std::string raised(ibv_event_type type, const void *object)
{
    return ibv_event_type_str(type) + (" on " + testing::PrintToString(object));
}

void fill(uint8_t *bytes, size_t count, unsigned seed)
{
    for (size_t i = 0; i < count; i++) {
        bytes[i] = pattern_at(i, seed);
    }
}

bool filled(const uint8_t *bytes, size_t count, unsigned seed)
{
    std::vector<uint8_t> wanted(count);
    fill(wanted.data(), count, seed);
    return std::equal(wanted.begin(), wanted.end(), bytes);
}

bool untouched(const uint8_t *bytes, size_t count)
{
    return std::all_of(bytes, bytes + count, [](uint8_t byte) { return byte == 0; });
}

ibv_sge End::piece(uint32_t length, size_t offset) const
{
    return {reinterpret_cast<uintptr_t>(bytes + offset), length, mr->lkey};
}

uint64_t &End::word(size_t index) const
{
    return reinterpret_cast<uint64_t *>(bytes)[index];
}

ibv_qp_attr End::query() const
{
    const int mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PORT | IBV_QP_AV |
                     IBV_QP_PATH_MTU | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                     IBV_QP_MIN_RNR_TIMER | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC |
                     IBV_QP_RQ_PSN | IBV_QP_SQ_PSN | IBV_QP_DEST_QPN | IBV_QP_QKEY | IBV_QP_CAP;
    ibv_qp_attr attr{};
    ibv_qp_init_attr init{};
    require_zero(ibv_query_qp(qp, &attr, mask, &init), "ibv_query_qp");
    return attr;
}

ibv_qp_state End::state() const
{
    return query().qp_state;
}

bool End::reaches(ibv_qp_state wanted) const
{
    return eventually([&] { return state() == wanted; });
}

int End::move_to(ibv_qp_state next) const
{
    Move move{{}, IBV_QP_STATE};
    move.attr.qp_state = next;
    return move.apply(*this);
}

int End::receive(uint64_t id, std::vector<ibv_sge> pieces) const
{
    ibv_recv_wr request{id, nullptr, pieces.data(), static_cast<int>(pieces.size())};
    ibv_recv_wr *refused = nullptr;
    const int result = qp->srq != nullptr ? ibv_post_srq_recv(qp->srq, &request, &refused)
                                          : ibv_post_recv(qp, &request, &refused);
    EXPECT_TRUE(result == 0 || refused == &request) << "bad_wr does not name request " << id;
    return result;
}

int End::receive(uint64_t id, uint32_t length, size_t offset) const
{
    return receive(id, std::vector<ibv_sge>{piece(length, offset)});
}

int End::send(uint64_t id, uint32_t length) const
{
    return Work(id, IBV_WR_SEND, {piece(length)}).post(*this);
}

Work::Work(uint64_t id, ibv_wr_opcode opcode, std::vector<ibv_sge> pieces)
    : pieces_(std::move(pieces))
{
    request_.wr_id = id;
    request_.opcode = opcode;
    request_.send_flags = IBV_SEND_SIGNALED;
}

Work &Work::flags(unsigned send_flags)
{
    request_.send_flags = send_flags;
    return *this;
}

Work &Work::immediate(uint32_t value)
{
    request_.imm_data = htonl(value);
    return *this;
}

Work &Work::at(const ibv_mr *region, int64_t offset)
{
    (atomic() ? request_.wr.atomic.remote_addr : request_.wr.rdma.remote_addr) =
        reinterpret_cast<uintptr_t>(region->addr) + offset;
    return key(region->rkey);
}

Work &Work::key(uint32_t rkey)
{
    (atomic() ? request_.wr.atomic.rkey : request_.wr.rdma.rkey) = rkey;
    return *this;
}

Work &Work::operands(uint64_t compare_add, uint64_t swap)
{
    request_.wr.atomic.compare_add = compare_add;
    request_.wr.atomic.swap = swap;
    return *this;
}

Work &Work::to(ibv_ah *address, uint32_t qp_number, uint32_t qkey)
{
    request_.wr.ud = {address, qp_number, qkey};
    return *this;
}

ibv_send_wr *Work::request()
{
    request_.sg_list = pieces_.data();
    request_.num_sge = static_cast<int>(pieces_.size());
    return &request_;
}

int Work::post(const End &end)
{
    ibv_send_wr *refused = nullptr;
    return ibv_post_send(end.qp, request(), &refused);
}

bool Work::atomic() const
{
    return request_.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
           request_.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

int Move::apply(const End &end)
{
    return ibv_modify_qp(end.qp, &attr, mask);
}

ibv_context *Verbs::open_device()
{
    ibv_device **devices = require(ibv_get_device_list(nullptr), "ibv_get_device_list");
    errno = ENODEV;
    ibv_context *opened = devices[0] != nullptr ? ibv_open_device(devices[0]) : nullptr;
    ibv_free_device_list(devices);
    return own(require(opened, "opening the first RDMA device"), ibv_close_device);
}

void Verbs::SetUp()
{
    context = open_device();
    require_zero(ibv_query_device(context, &device), "ibv_query_device");
    require_zero(ibv_query_port(context, PORT, &port), "ibv_query_port");
    require_zero(ibv_query_gid(context, PORT, GID_INDEX, &gid), "ibv_query_gid");
    pd = make_pd();
}

void Verbs::TearDown()
{
    for (; !owned_.empty(); owned_.pop_back()) {
        EXPECT_EQ(owned_.back().destroy(), 0) << "destroying object " << owned_.size();
    }
}

int Verbs::destroy(const void *object)
{
    const auto found = std::find_if(owned_.begin(), owned_.end(),
                                    [=](const Owned &owned) { return owned.object == object; });
    const int result = found->destroy();
    if (result == 0) {
        owned_.erase(found);
    }
    return result;
}

uint8_t *Verbs::make_buffer(size_t bytes)
{
    uint8_t *buffer = own(static_cast<uint8_t *>(aligned_alloc(PAGE_BYTES, bytes)), free_buffer);
    memset(buffer, 0, bytes);
    return buffer;
}

ibv_pd *Verbs::make_pd()
{
    return own(ibv_alloc_pd(context), ibv_dealloc_pd);
}

ibv_mr *Verbs::make_mr(void *base, size_t bytes, int access, ibv_pd *domain)
{
    return own(ibv_reg_mr(domain != nullptr ? domain : pd, base, bytes, access), ibv_dereg_mr);
}

ibv_cq *Verbs::make_cq(int entries, ibv_comp_channel *channel)
{
    return own(ibv_create_cq(context, entries, this, channel, 0), ibv_destroy_cq);
}

ibv_srq *Verbs::make_srq(uint32_t entries)
{
    ibv_srq_init_attr init{nullptr, {entries, 1, 0}};
    return own(ibv_create_srq(pd, &init), ibv_destroy_srq);
}

ibv_ah *Verbs::make_ah()
{
    ibv_ah_attr address = own_address();
    return own(ibv_create_ah(pd, &address), ibv_destroy_ah);
}

ibv_qp_init_attr Verbs::shape(ibv_qp_type type)
{
    return {nullptr, make_cq(), make_cq(), nullptr, {15, 15, 4, 4, 64}, type, 0};
}

End Verbs::make_end(ibv_qp_init_attr init)
{
    ibv_qp *qp = own(ibv_create_qp(pd, &init), ibv_destroy_qp);
    return wrap(qp, init.cap);
}

End Verbs::wrap(ibv_qp *qp, const ibv_qp_cap &cap)
{
    uint8_t *bytes = make_buffer();
    return {qp, cap, qp->send_cq, qp->recv_cq, make_mr(bytes, BUFFER_BYTES), bytes};
}

End Verbs::make_datagram_end(ibv_qp_init_attr init)
{
    const End end = make_end(init);
    Move start = to_init();
    start.attr.qkey = QKEY;
    start.mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
    require_zero(start.apply(end), "moving to INIT");
    require_zero(end.move_to(IBV_QPS_RTR), "moving to RTR");
    require_zero(Move{to_rts().attr, IBV_QP_STATE | IBV_QP_SQ_PSN}.apply(end), "moving to RTS");
    return end;
}

ibv_ah_attr Verbs::own_address() const
{
    ibv_ah_attr address{};
    address.is_global = 1;
    address.grh.dgid = gid;
    address.grh.sgid_index = GID_INDEX;
    address.grh.hop_limit = 1;
    address.port_num = PORT;
    return address;
}

Move Verbs::to_init(const Path &path)
{
    Move move{{}, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS};
    move.attr.qp_state = IBV_QPS_INIT;
    move.attr.port_num = PORT;
    move.attr.qp_access_flags = path.access;
    return move;
}

Move Verbs::to_rtr(const End &peer, const Path &path) const
{
    Move move{{},
              IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                  IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER};
    move.attr.qp_state = IBV_QPS_RTR;
    move.attr.ah_attr = own_address();
    move.attr.path_mtu = IBV_MTU_1024;
    move.attr.dest_qp_num = peer.qp->qp_num;
    move.attr.rq_psn = path.receive_psn;
    move.attr.max_dest_rd_atomic = path.reads;
    move.attr.min_rnr_timer = path.rnr_timer;
    return move;
}

Move Verbs::to_rts(const Path &path)
{
    Move move{{},
              IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
                  IBV_QP_MAX_QP_RD_ATOMIC};
    move.attr.qp_state = IBV_QPS_RTS;
    move.attr.timeout = path.timeout;
    move.attr.retry_cnt = path.retries;
    move.attr.rnr_retry = path.rnr_retries;
    move.attr.sq_psn = path.send_psn;
    move.attr.max_rd_atomic = path.reads;
    return move;
}

void Verbs::connect(const End &end, const End &peer, const Path &path) const
{
    require_zero(to_init(path).apply(end), "moving to INIT");
    require_zero(to_rtr(peer, path).apply(end), "moving to RTR");
    require_zero(to_rts(path).apply(end), "moving to RTS");
}

void Verbs::pair(const Path &path)
{
    pair(shape(), shape(), path);
}

void Verbs::pair(const ibv_qp_init_attr &first, const ibv_qp_init_attr &second, const Path &path)
{
    a = make_end(first);
    b = make_end(second);
    connect(a, b, path);
    connect(b, a, path);
}

std::string Verbs::next(ibv_cq *cq, int timeout_ms)
{
    int count = 0;
    if (!eventually([&] { return (count = ibv_poll_cq(cq, 1, &last)) != 0; }, timeout_ms)) {
        return NOTHING;
    }
    if (count != 1) {
        return "ibv_poll_cq returned " + std::to_string(count);
    }
    return last.status == IBV_WC_SUCCESS ? done(last.wr_id, last.opcode, last.byte_len)
                                         : failed(last.wr_id, last.status);
}

std::string Verbs::next_async_event(int timeout_ms)
{
    if (!readable(context->async_fd, timeout_ms)) {
        return NOTHING;
    }
    ibv_async_event event{};
    require_zero(ibv_get_async_event(context, &event), "ibv_get_async_event");
    ibv_ack_async_event(&event);
    return raised(event.event_type, object_of(event));
}
