/* What the differential suite cannot show from one process. Two ranks connect with rdmacm, on one
 * host or two, then run the case that argv[1] names. The client has the server's host as argv[2].
 */
#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <rdma/rdma_verbs.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define DEPTH 64
#define SLOT_BYTES 8192
#define PAGE_BYTES 4096
#define ALL_ACCESS \
    (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
     IBV_ACCESS_REMOTE_ATOMIC)

/* Both processes have it at the same address. */
static struct {
    uint64_t counter, fetched[DEPTH];
    uint32_t sent[DEPTH][SLOT_BYTES / 4], received[SLOT_BYTES / 4];
} memory;

static bool is_server;
static struct rdma_cm_id *id;
static struct ibv_mr *region;
static uint32_t peer_key;

static _Noreturn void fail(int line, const char *condition)
{
    fprintf(stderr, "line %d: %s (%s)\n", line, condition, strerror(errno));
    exit(1);
}

static void connect_ranks(const char *server)
{
    struct rdma_addrinfo hints = {.ai_flags = is_server ? RAI_PASSIVE : 0}, *address;
    struct ibv_qp_init_attr shape = {.cap = {2 * DEPTH, DEPTH, 1, 1, 0}};
    CHECK(rdma_getaddrinfo(is_server ? NULL : server, "7471", &hints, &address) == 0);
    CHECK(rdma_create_ep(&id, address, NULL, &shape) == 0);
    CHECK(!is_server || (rdma_listen(id, 1) == 0 && rdma_get_request(id, &id) == 0));
    CHECK((region = ibv_reg_mr(id->pd, &memory, sizeof memory, ALL_ACCESS)) != NULL);
    struct rdma_conn_param terms = {.private_data = &region->rkey,
                                    .private_data_len = sizeof region->rkey,
                                    .responder_resources = 4,
                                    .initiator_depth = 4,
                                    .retry_count = 2,
                                    .rnr_retry_count = 7};
    CHECK(is_server || rdma_connect(id, &terms) == 0);
    memcpy(&peer_key, id->event->param.conn.private_data, sizeof peer_key);
    CHECK(!is_server || rdma_accept(id, &terms) == 0);
}

static enum ibv_wc_status await_send(uint64_t expected_id)
{
    struct ibv_wc completion;
    CHECK(rdma_get_send_comp(id, &completion) == 1 && completion.wr_id == expected_id);
    return completion.status;
}

static uint32_t receive_into(void *buffer, size_t bytes, struct ibv_mr *key)
{
    struct ibv_wc completion;
    CHECK(rdma_post_recv(id, NULL, buffer, bytes, key) == 0);
    CHECK(rdma_get_recv_comp(id, &completion) == 1 && completion.status == IBV_WC_SUCCESS);
    return completion.byte_len;
}

static void send_slot(uintptr_t slot, size_t bytes)
{
    CHECK(rdma_post_send(id, (void *)slot, memory.sent[slot], bytes, region, IBV_SEND_SIGNALED) ==
          0);
}

static void add_to_counter(size_t slot)
{
    struct ibv_sge piece = {(uintptr_t)&memory.fetched[slot], sizeof(uint64_t), region->lkey};
    struct ibv_send_wr *refused;
    struct ibv_send_wr request = {.sg_list = &piece,
                                  .num_sge = 1,
                                  .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                                  .wr.atomic = {(uintptr_t)&memory.counter, 1, 0, peer_key}};
    CHECK(ibv_post_send(id->qp, &request, &refused) == 0);
}

static size_t bytes_of(uint32_t slot)
{
    return slot % 3 == 0 ? SLOT_BYTES : sizeof(uint32_t);
}

/* With one buffer at a time, nearly every request is refused and sent again. */
static void order(void)
{
    for (uint32_t slot = 0; slot < DEPTH; slot++) {
        if (is_server) {
            CHECK(receive_into(memory.received, SLOT_BYTES, region) == bytes_of(slot));
            CHECK(memory.received[bytes_of(slot) / 4 - 1] == slot + 1);
            CHECK(memory.counter == slot + 1 || memory.counter == slot + 2);
        } else {
            memory.sent[slot][bytes_of(slot) / 4 - 1] = slot + 1;
            add_to_counter(slot);
            send_slot(slot, bytes_of(slot));
        }
    }
    for (uint32_t slot = 0; !is_server && slot < DEPTH; slot++) {
        CHECK(await_send(slot) == IBV_WC_SUCCESS && memory.fetched[slot] == slot);
    }
    CHECK(is_server || (memory.counter == 0 && memory.received[0] == 0));
}

static void untouched(void)
{
    unsigned char resident[DEPTH];
    size_t bytes = (size_t)DEPTH * PAGE_BYTES;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ibv_mr *key = ibv_reg_mr(id->pd, pages, bytes, IBV_ACCESS_LOCAL_WRITE);
    for (size_t page = 1; page < DEPTH; page++) {
        CHECK(rdma_post_recv(id, NULL, pages + page * PAGE_BYTES, PAGE_BYTES, key) == 0);
    }
    send_slot(0, 8);
    CHECK(await_send(0) == IBV_WC_SUCCESS && receive_into(pages, PAGE_BYTES, key) == 8);
    CHECK(mincore(pages, bytes, resident) == 0 && resident[1] == 1);
    CHECK(memchr(resident + 2, 1, DEPTH - 2) == NULL);
}

/* Three tries, each of 4.096 microseconds times 2 to the 19th. */
static void peer_exits(void)
{
    if (is_server) {
        return;
    }
    struct rdma_cm_event *event;
    CHECK(rdma_get_cm_event(id->channel, &event) == 0 &&
          event->event == RDMA_CM_EVENT_DISCONNECTED);
    time_t start = time(NULL);
    send_slot(0, 8);
    send_slot(1, 8);
    CHECK(await_send(0) == IBV_WC_RETRY_EXC_ERR && await_send(1) == IBV_WC_WR_FLUSH_ERR);
    CHECK(time(NULL) - start == 6);
}

static void no_buffer(void)
{
    if (is_server) {
        pause();
    }
    send_slot(0, 8);
    await_send(0);
}

static void waits_in_poll(void)
{
    struct pollfd channels[] = {{id->recv_cq_channel->fd, POLLIN, 0}, {id->channel->fd, POLLIN, 0}};
    poll(channels, 2, -1);
}

static void polls_for_nothing(void)
{
    struct ibv_wc completion;
    CHECK(rdma_post_recv(id, NULL, memory.received, 8, region) == 0);
    while (ibv_poll_cq(id->recv_cq, 1, &completion) == 0 && (is_server || time(NULL) > 0)) {
    }
}

static void forgets_to_acknowledge(void)
{
    struct rdma_cm_event *event;
    if (!is_server && rdma_get_cm_event(id->channel, &event) == 0) {
        rdma_destroy_ep(id);
    }
}

static void protects_a_posted_buffer(void)
{
    char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ibv_mr *key = ibv_reg_mr(id->pd, page, PAGE_BYTES, IBV_ACCESS_LOCAL_WRITE);
    CHECK(mprotect(page, PAGE_BYTES, PROT_NONE) == 0);
    send_slot(0, 8);
    receive_into(page, PAGE_BYTES, key);
}

static void unsupported(void)
{
    struct rdma_cm_id *datagrams;
    struct ibv_qp_init_attr shape = {
        .send_cq = id->send_cq, .recv_cq = id->recv_cq, .qp_type = IBV_QPT_UC};
    CHECK(ibv_create_qp(id->pd, &shape) == NULL && errno == EOPNOTSUPP);
    CHECK(ibv_alloc_mw(id->pd, IBV_MW_TYPE_1) == NULL && errno == EOPNOTSUPP);
    CHECK(ibv_attach_mcast(id->qp, &(union ibv_gid){0}, 0) == EOPNOTSUPP);
    CHECK(ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0) != 0);
    CHECK(rdma_create_id(NULL, &datagrams, NULL, RDMA_PS_UDP) == -1 && errno == EOPNOTSUPP);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"order", order},
                 {"untouched", untouched},
                 {"peer_exits", peer_exits},
                 {"no_buffer", no_buffer},
                 {"waits_in_poll", waits_in_poll},
                 {"polls_for_nothing", polls_for_nothing},
                 {"forgets_to_acknowledge", forgets_to_acknowledge},
                 {"protects_a_posted_buffer", protects_a_posted_buffer},
                 {"unsupported", unsupported}};
    is_server = argc == 2;
    connect_ranks(argv[2]);
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    fail(__LINE__, "the case is known");
}
