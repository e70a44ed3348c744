/* The differential suite: what libibverbs and librdmacm do on Soft-RoCE (Linux 6.1, rdma-core 44),
 * written so that the same binary can judge any other implementation. Both ends of every
 * connection are in this process, on the first device. Error paths are in suites named *Errors.
 * A comment that starts with "rxe:" marks a departure from the man pages or the specification. */
#ifndef HANGAR_TESTS_VERBS_FIXTURE_H
#define HANGAR_TESTS_VERBS_FIXTURE_H

#include <cerrno>
#include <functional>
#include <list>
#include <string>
#include <system_error>
#include <vector>

#include <gtest/gtest.h>
#include <infiniband/verbs.h>

constexpr uint8_t PORT = 1;
constexpr int GID_INDEX = 1;
constexpr uint32_t QKEY = 0x11111111;
constexpr uint32_t GRH_BYTES = 40;
constexpr size_t PAGE_BYTES = 4096;
constexpr size_t BUFFER_BYTES = 16 * PAGE_BYTES;
constexpr uint8_t RNR_FOR_EVER = 7;
constexpr int ALL_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                           IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;

/* How long to wait for what must come, and for what must not. */
constexpr int DEADLINE_MS = 5000;
constexpr int QUIET_MS = 20;
constexpr const char *NOTHING = "nothing";

/* Steps that only prepare a case end it with an exception when they fail. */
void require_zero(int result, const char *step);

template <typename T> T *require(T *object, const char *step)
{
    if (object == nullptr) {
        throw std::system_error(errno, std::generic_category(), step);
    }
    return object;
}

/* errno if the call has failed in its documented way, with NULL or -1; otherwise 0. */
int error_of(const void *object);
int error_of(int result);

bool eventually(const std::function<bool()> &holds, int timeout_ms = DEADLINE_MS);
bool readable(int fd, int timeout_ms = DEADLINE_MS);
void set_nonblocking(int fd);

/* Completions are compared as text that holds just the fields which are defined for them. */
std::string done(uint64_t id, ibv_wc_opcode opcode, uint32_t bytes = 0);
std::string failed(uint64_t id, ibv_wc_status status);
std::string flushed(uint64_t id);

/* An asynchronous event, as text. */
std::string raised(ibv_event_type type, const void *object);

void fill(uint8_t *bytes, size_t count, unsigned seed);
bool filled(const uint8_t *bytes, size_t count, unsigned seed);
bool untouched(const uint8_t *bytes, size_t count);

/* A queue pair with its completion queues and a registered buffer, which starts as zeros. */
struct End {
    ibv_qp *qp;
    ibv_qp_cap cap;
    ibv_cq *send_cq, *recv_cq;
    ibv_mr *mr;
    uint8_t *bytes;

    ibv_sge piece(uint32_t length, size_t offset = 0) const;
    uint64_t &word(size_t index = 0) const;
    ibv_qp_attr query() const;
    ibv_qp_state state() const;
    bool reaches(ibv_qp_state wanted) const;
    int move_to(ibv_qp_state next) const;
    int receive(uint64_t id, std::vector<ibv_sge> pieces) const;
    int receive(uint64_t id, uint32_t length = PAGE_BYTES, size_t offset = 0) const;
    int send(uint64_t id, uint32_t length = 8) const;
};

/* A send work request; signalled, unless flags() says otherwise. */
class Work
{
public:
    Work(uint64_t id, ibv_wr_opcode opcode, std::vector<ibv_sge> pieces);
    Work &flags(unsigned send_flags);
    Work &immediate(uint32_t value);
    Work &at(const ibv_mr *region, int64_t offset = 0);
    Work &key(uint32_t rkey);
    Work &operands(uint64_t compare_add, uint64_t swap = 0);
    Work &to(ibv_ah *address, uint32_t qp_number, uint32_t qkey = QKEY);
    ibv_send_wr *request();
    int post(const End &end);

private:
    bool atomic() const;

    ibv_send_wr request_{};
    std::vector<ibv_sge> pieces_;
};

/* The arguments of one ibv_modify_qp. */
struct Move {
    ibv_qp_attr attr;
    int mask;

    int apply(const End &end);
};

/* What connect() sets. */
struct Path {
    int access = ALL_ACCESS;
    uint32_t send_psn = 100, receive_psn = 100;
    uint8_t timeout = 18; /* About a second, which a busy emulator does not miss. */
    uint8_t retries = 7;
    uint8_t rnr_retries = RNR_FOR_EVER;
    uint8_t rnr_timer = 14; /* 1.28 ms. */
    uint8_t reads = 4;
};

/* An open device and a protection domain. What a case creates is destroyed in reverse. */
class Verbs : public testing::Test
{
protected:
    void SetUp() override;
    void TearDown() override;

    template <typename T> T *own(T *object, int (*destructor)(T *))
    {
        require(object, "creating an object");
        owned_.push_back({object, [=] { return destructor(object); }});
        return object;
    }

    /* Returns the destructor's result. An object that refuses stays owned. */
    int destroy(const void *object);

    uint8_t *make_buffer(size_t bytes = BUFFER_BYTES);
    ibv_pd *make_pd();
    ibv_mr *make_mr(void *base, size_t bytes, int access = ALL_ACCESS, ibv_pd *domain = nullptr);
    ibv_cq *make_cq(int entries = 63, ibv_comp_channel *channel = nullptr);
    ibv_srq *make_srq(uint32_t entries = 15);
    ibv_ah *make_ah();

    /* Has new completion queues. */
    ibv_qp_init_attr shape(ibv_qp_type type = IBV_QPT_RC);
    End make_end(ibv_qp_init_attr init);
    End wrap(ibv_qp *qp, const ibv_qp_cap &cap);
    End make_datagram_end(ibv_qp_init_attr init);

    ibv_ah_attr own_address() const;
    static Move to_init(const Path &path = {});
    Move to_rtr(const End &peer, const Path &path = {}) const;
    static Move to_rts(const Path &path = {});
    void connect(const End &end, const End &peer, const Path &path = {}) const;

    /* Makes `a` and `b` and connects them. */
    void pair(const Path &path = {});
    void pair(const ibv_qp_init_attr &first, const ibv_qp_init_attr &second, const Path &path = {});

    /* The next completion, which stays in `last`, or NOTHING. */
    std::string next(ibv_cq *cq, int timeout_ms = DEADLINE_MS);
    std::string next_async_event(int timeout_ms = DEADLINE_MS);

    ibv_context *context = nullptr;
    ibv_device_attr device{};
    ibv_port_attr port{};
    ibv_gid gid{};
    ibv_pd *pd = nullptr;
    End a{}, b{};
    ibv_wc last{};

    virtual ibv_context *open_device();

private:
    struct Owned {
        const void *object;
        std::function<int()> destroy;
    };
    std::list<Owned> owned_;
};

#endif
