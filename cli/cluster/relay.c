#include "cli/cluster/relay.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cluster/mirror.h"
#include "cli/cluster/roster.h"
#include "cli/launch/residents.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

enum relay_phase {
    RELAY_WAITING,
    RELAY_LAYING_OUT,
    RELAY_RUNNING,
    RELAY_DONE /* It has had its last say, and waits for the head to hang up. */
};

struct relay {
    enum relay_phase phase;
    uint32_t host;
    in_addr_t head_address;
    pid_t launcher;
    struct tie tie;
    struct launch launch;
    struct mirror mirror;
    struct residents residents;
};

struct rank_exit {
    uint32_t rank;
    int wait_status;
};

static volatile sig_atomic_t interrupt_signal;

/* A launcher that ends a job signals every process. The head needs this one to finish the trace. */
static void on_interrupt(int signal)
{
    interrupt_signal = signal;
}

/* While the head is not reading, the ranks wait, as they would for a terminal. */
static void print(void *context, uint32_t rank, int fd, const void *bytes, size_t length)
{
    struct tie *tie = &((struct relay *)context)->tie;
    tie_send(tie, fd == STDOUT_FILENO ? TIE_STDOUT : TIE_STDERR, rank, bytes, length);
    tie_flush(tie);
}

static void refuse(struct relay *relay, const char *why)
{
    tie_send(&relay->tie, TIE_REFUSAL, 0, why, strlen(why));
    relay->phase = RELAY_DONE;
}

static void make_board(struct relay *relay, const struct tie_message *message)
{
    struct board *heads = memory_copy(message->payload, sizeof(*heads));
    int fd = -1;
    struct board *board = board_create(&heads->job, &fd);
    if (board == NULL || !mirror_init(&relay->mirror, board)) {
        refuse(relay, "cannot make the job's shared memory");
    } else if (board->capacity_bytes < heads->capacity_bytes) {
        refuse(relay, "its limit on address space or file size is lower than that of rank 0");
    } else {
        memcpy(board, heads, sizeof(*board));
        board->job.server_address = relay->head_address;
        relay->launch.board = board;
        relay->launch.board_fd = world_share_fd(fd);
        relay->host = (uint32_t)message->subject;
        relay->phase = RELAY_LAYING_OUT;
    }
    evutil_closesocket(fd);
    free(heads);
}

static void start(struct relay *relay)
{
    struct hangar_error error;
    mirror_claim_share(relay->launch.board, relay->host);
    relay->phase = RELAY_RUNNING;
    if (residents_start(&relay->residents, relay->host, &error) != HANGAR_OK) {
        refuse(relay, error.text);
    }
}

/* Returns how many. Slurm's signal reaches the ranks too, and their deaths then explain nothing. */
static size_t reap(struct relay *relay, struct rank_exit *exits)
{
    struct rank_exit *next = exits;
    while (interrupt_signal == 0 &&
           residents_reap(&relay->residents, &next->rank, &next->wait_status)) {
        next++;
    }
    return (size_t)(next - exits);
}

/* Exits and failures are noted before the pass and sent after it, so that the head never hears of
 * one before it has the records that explain it. */
static void report(struct relay *relay, bool last)
{
    struct residents *residents = &relay->residents;
    struct rank_exit *exits = memory_zeroed(residents->count + 1, sizeof(*exits));
    size_t exit_count = last ? 0 : reap(relay, exits);
    struct tie_report report = {relay->launch.board->failures,
                                getppid() != relay->launcher ? SIGHUP : interrupt_signal};
    mirror_send_ranks(&relay->mirror, &relay->tie, residents->ranks, residents->count, last);
    for (size_t i = 0; i < exit_count; i++) {
        tie_send(&relay->tie, TIE_EXIT, exits[i].rank, &exits[i].wait_status, sizeof(int));
    }
    tie_send(&relay->tie, TIE_REPORT, 0, &report, sizeof(report));
    free(exits);
}

static void stop(struct relay *relay)
{
    const char *refusal = orders_of(relay->launch.board)->refusal.text;
    residents_stop(&relay->residents);
    if (refusal[0] != '\0') {
        refuse(relay, refusal);
    }
    report(relay, true);
    relay->phase = RELAY_DONE;
}

static bool obey(struct relay *relay, const struct tie_message *message)
{
    switch (message->kind) {
    case TIE_POLL:
        report(relay, false);
        return true;
    case TIE_KILL:
        residents_kill(&relay->residents, (uint32_t)message->subject);
        return true;
    case TIE_INSPECT:
        relay->launch.board->frozen = true;
        residents_inspect(&relay->residents, real_now_ns, RESIDENTS_INSPECTION_NS);
        report(relay, false);
        return true;
    case TIE_STOP:
        stop(relay);
        return true;
    default:
        return mirror_apply(&relay->mirror, message);
    }
}

static bool on_message(void *context, const struct tie_message *message)
{
    struct relay *relay = context;
    if (relay->phase == RELAY_WAITING) {
        if (message->kind != TIE_BOARD || message->bytes != sizeof(struct board)) {
            return false;
        }
        make_board(relay, message);
    } else if (relay->phase == RELAY_LAYING_OUT) {
        if (message->kind != TIE_START) {
            return mirror_apply(&relay->mirror, message);
        }
        start(relay);
    } else if (relay->phase == RELAY_RUNNING) {
        return obey(relay, message);
    }
    return true;
}

/* A head that hangs up before the start has refused the job, and has said why. */
static void on_lost(void *context, const char *why)
{
    struct relay *relay = context;
    if (relay->phase == RELAY_RUNNING) {
        residents_stop(&relay->residents);
        report_notice("%s has ended its ranks, having lost rank 0's node: %s",
                      board_host(relay->launch.board, relay->host)->name, why);
    }
    event_base_loopbreak(relay->launch.events);
}

int relay_run(int fd, in_addr_t head_address, pid_t launcher)
{
    struct relay relay = {
        .head_address = head_address,
        .launcher = launcher,
        .tie = {.on_message = on_message, .on_lost = on_lost, .context = &relay},
        .launch.events = event_base_new(),
        .residents = {&relay.launch, roster_take_seat, print, &relay, 0},
    };
    process_catch_interrupts(on_interrupt);
    tie_open(&relay.tie, relay.launch.events, fd);
    event_base_dispatch(relay.launch.events);
    tie_close(&relay.tie);
    residents_fini(&relay.residents);
    mirror_fini(&relay.mirror);
    event_base_free(relay.launch.events);
    return relay.phase == RELAY_RUNNING ? EXIT_FAILURE : EXIT_SUCCESS;
}
