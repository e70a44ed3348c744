/* The head polls the relays in rounds, and begins one only when all have answered the last. The
 * watcher's clock moves a little with each round, and at no other time. So a job looks still only
 * if every node has shown the same state in several passes, each begun after the one before had
 * arrived, however late a node or the network is.
 *
 * A node that is lost takes its ranks with it: they count as killed. */
#include "cli/cluster/head.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cluster/mirror.h"
#include "cli/cluster/roster.h"
#include "cli/launch/residents.h"
#include "cli/launch/supervisor.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

#define ROUND_NS (10 * NS_PER_MS)
#define MOST_WATCHED_IN_A_ROUND_NS (100 * NS_PER_MS)
#define SETTLE_NS (300 * NS_PER_MS)
#define LAST_WORDS_NS \
    (5 * NS_PER_SECOND) /* How long a relay may be silent once the job is over. \
                         */

struct node {
    struct head *head;
    const char *name;
    uint32_t *ranks;
    size_t rank_count;
    struct tie tie;
    uint32_t unanswered, failures;
};

struct fate {
    bool known;
    int wait_status;
};

struct head {
    const struct launch *launch;
    const struct head_contacts *contacts;
    struct residents residents;
    struct mirror mirror;
    struct node *nodes; /* By host. The first is this one, and its tie is never open. */
    uint32_t node_count;
    struct event *round, *local_exits;
    uint64_t round_began_ns, watched_ns, heard_ns;

    struct fate *fates; /* By rank. */
    uint32_t *exited;   /* Ranks, in the order that their exits became known. */
    size_t exited_count, reaped_count;
    int reap_fd;
};

/* Once the job is interrupted, a rank is shown where it was, even if the signal has ended it. */
static void note_exit(struct head *head, uint32_t rank, int wait_status)
{
    if (!head->fates[rank].known && orders_of(head->launch->board)->interrupt_signal == 0) {
        head->fates[rank] = (struct fate){true, wait_status};
        head->exited[head->exited_count++] = rank;
        eventfd_write(head->reap_fd, 1);
    }
}

static void on_local_exits(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct head *head = argument;
    uint32_t rank = 0;
    int wait_status = 0;
    while (residents_reap(&head->residents, &rank, &wait_status)) {
        note_exit(head, rank, wait_status);
    }
}

static void interrupt(const struct head *head, int signal)
{
    int none = 0;
    atomic_compare_exchange_strong(&orders_of(head->launch->board)->interrupt_signal, &none,
                                   signal);
}

/* ---- What relays say. ---- */

static void on_lost(void *context, const char *why)
{
    struct node *node = context;
    if (orders_of(node->head->launch->board)->refusal.text[0] == '\0') {
        report_notice("lost node %s, and its ranks count as killed: %s", node->name, why);
    }
    node->unanswered = 0;
    for (size_t i = 0; i < node->rank_count; i++) {
        note_exit(node->head, node->ranks[i], W_EXITCODE(0, SIGKILL));
    }
}

static bool take_report(struct node *node, const struct tie_message *message)
{
    struct tie_report report;
    if (message->bytes != sizeof(report) || node->unanswered == 0) {
        return false;
    }
    memcpy(&report, message->payload, sizeof(report));
    node->head->launch->board->failures += report.failures - node->failures;
    node->failures = report.failures;
    node->unanswered--;
    interrupt(node->head, report.interrupt_signal);
    return true;
}

static bool take_exit(struct head *head, const struct tie_message *message)
{
    int wait_status = 0;
    if (message->bytes != sizeof(wait_status)) {
        return false;
    }
    memcpy(&wait_status, message->payload, sizeof(wait_status));
    note_exit(head, (uint32_t)message->subject, wait_status);
    return true;
}

static void take_refusal(struct node *node, const struct tie_message *message)
{
    struct hangar_error *refusal = &orders_of(node->head->launch->board)->refusal;
    if (refusal->text[0] == '\0') {
        hangar_error_set(refusal, HANGAR_ERR_SYSTEM, "on %s: %.*s", node->name,
                         (int)min_size(message->bytes, sizeof(refusal->text)),
                         (const char *)message->payload);
    }
    tie_lose(&node->tie, refusal->text);
}

static bool take_message(struct node *node, const struct tie_message *message)
{
    struct head *head = node->head;
    bool names_rank = message->subject < head->launch->board->job.rank_count;
    switch (message->kind) {
    case TIE_STDOUT:
    case TIE_STDERR:
        if (names_rank) {
            output_write(head->launch->output, (uint32_t)message->subject,
                         message->kind == TIE_STDOUT ? STDOUT_FILENO : STDERR_FILENO,
                         message->payload, message->bytes);
        }
        return names_rank;
    case TIE_EXIT:
        return names_rank && take_exit(head, message);
    case TIE_REFUSAL:
        take_refusal(node, message);
        return true;
    case TIE_REPORT:
        return take_report(node, message);
    default:
        return mirror_apply(&head->mirror, message);
    }
}

/* Printing can take any time, which is no relay's silence. */
static bool on_message(void *context, const struct tie_message *message)
{
    struct node *node = context;
    bool sensible = take_message(node, message);
    node->head->heard_ns = real_now_ns();
    return sensible;
}

/* ---- Asking them. ---- */

static bool all_have_answered(const struct head *head)
{
    for (uint32_t host = 0; host < head->node_count; host++) {
        if (head->nodes[host].unanswered > 0) {
            return false;
        }
    }
    return true;
}

static void ask_all(struct head *head, enum tie_kind question)
{
    for (struct node *node = head->nodes; node < head->nodes + head->node_count; node++) {
        if (node->tie.open) {
            mirror_send_verdicts(&head->mirror, &node->tie, node->ranks, node->rank_count);
            tie_send(&node->tie, question, 0, NULL, 0);
            tie_push(&node->tie);
            node->unanswered++;
        }
    }
}

static void on_round(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct head *head = argument;
    if (getppid() != head->contacts->launcher) {
        interrupt(head, SIGHUP);
    }
    if (all_have_answered(head)) {
        uint64_t now_ns = real_now_ns();
        head->watched_ns += min_size(now_ns - head->round_began_ns, MOST_WATCHED_IN_A_ROUND_NS);
        head->round_began_ns = now_ns;
        ask_all(head, TIE_POLL);
    }
}

/* The launch's own tick keeps the loop turning. */
static void await_answers(struct head *head)
{
    head->heard_ns = real_now_ns();
    while (!all_have_answered(head) && real_now_ns() - head->heard_ns < LAST_WORDS_NS) {
        event_base_loop(head->launch->events, EVLOOP_ONCE);
    }
    for (struct node *node = head->nodes; node < head->nodes + head->node_count; node++) {
        if (node->unanswered > 0) {
            tie_lose(&node->tie, "it did not answer when the job ended");
        }
    }
}

/* ---- The world, as the supervisor sees it. ---- */

static enum hangar_status start_relays(struct head *head, struct hangar_error *error)
{
    struct board *board = head->launch->board;
    if (!mirror_has_room(board) || !mirror_init(&head->mirror, board)) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM,
                                "too little address space for the records of %u nodes",
                                head->node_count);
    }
    for (uint32_t host = 1; host < head->node_count; host++) {
        struct tie *tie = &head->nodes[host].tie;
        tie_send(tie, TIE_BOARD, host, board, sizeof(*board));
        mirror_send_layout(board, tie);
        tie_send(tie, TIE_START, 0, NULL, 0);
        tie_push(tie);
    }
    mirror_claim_share(board, 0);
    return HANGAR_OK;
}

static enum hangar_status start(void *world, int *reap_fd, struct hangar_error *error)
{
    struct head *head = world;
    struct event_base *events = head->launch->events;
    *reap_fd = head->reap_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (head->reap_fd < 0) {
        return hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot start the job: %s",
                                strerror(errno));
    }
    enum hangar_status status = head->node_count > 1 ? start_relays(head, error) : HANGAR_OK;
    if (status != HANGAR_OK ||
        (status = residents_start(&head->residents, 0, error)) != HANGAR_OK) {
        return status;
    }
    head->local_exits =
        event_new(events, head->residents.keeper.fd, EV_READ | EV_PERSIST, on_local_exits, head);
    event_add(head->local_exits, NULL);
    struct timeval period = timeval_of_ns(ROUND_NS);
    head->round = event_new(events, -1, EV_PERSIST, on_round, head);
    head->round_began_ns = real_now_ns();
    event_add(head->round, &period);
    return HANGAR_OK;
}

static bool reap(void *world, uint32_t *rank, int *wait_status)
{
    struct head *head = world;
    if (head->reaped_count == head->exited_count) {
        eventfd_read(head->reap_fd, &(eventfd_t){0});
        return false;
    }
    *rank = head->exited[head->reaped_count++];
    *wait_status = head->fates[*rank].wait_status;
    return true;
}

static void kill_rank(void *world, uint32_t rank)
{
    struct head *head = world;
    residents_kill(&head->residents, rank);
    tie_send(&head->nodes[board_rank(head->launch->board, rank)->host].tie, TIE_KILL, rank, NULL,
             0);
}

/* No rank is killed until all have been inspected, so none sees a peer go. */
static void inspect(void *world)
{
    struct head *head = world;
    event_del(head->round);
    ask_all(head, TIE_INSPECT);
    residents_inspect(&head->residents, real_now_ns, RESIDENTS_INSPECTION_NS);
    await_answers(head);
}

static void stop(void *world)
{
    struct head *head = world;
    event_free(head->round);
    event_free(head->local_exits);
    ask_all(head, TIE_STOP);
    residents_stop(&head->residents);
    await_answers(head);
}

static uint64_t watched_ns(void *world)
{
    return ((const struct head *)world)->watched_ns;
}

static void list_nodes(struct head *head)
{
    const struct board *board = head->launch->board;
    head->nodes = memory_zeroed(head->node_count, sizeof(*head->nodes));
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        struct node *node = &head->nodes[board_rank(board, rank)->host];
        node->ranks = memory_resize(node->ranks, node->rank_count + 1, sizeof(*node->ranks));
        node->ranks[node->rank_count++] = rank;
    }
    for (uint32_t host = 1; host < head->node_count; host++) {
        struct node *node = &head->nodes[host];
        node->head = head;
        node->name = board_host(board, host)->name;
        node->tie = (struct tie){.on_message = on_message, .on_lost = on_lost, .context = node};
        tie_open(&node->tie, head->launch->events, head->contacts->fds[host]);
    }
}

static void head_fini(struct head *head)
{
    for (uint32_t host = 0; host < head->node_count; host++) {
        tie_close(&head->nodes[host].tie);
        free(head->nodes[host].ranks);
    }
    residents_fini(&head->residents);
    mirror_fini(&head->mirror);
    evutil_closesocket(head->reap_fd);
    free(head->nodes);
    free(head->exited);
    free(head->fates);
}

void head_run(const struct launch *launch, const struct head_contacts *contacts)
{
    static const struct world_ops ops = {
        .settle_ns = SETTLE_NS,
        .start = start,
        .reap = reap,
        .kill = kill_rank,
        .inspect = inspect,
        .stop = stop,
        .now_ns = real_now_ns,
        .watched_ns = watched_ns,
    };
    struct job *job = &launch->board->job;
    struct head head = {.launch = launch,
                        .contacts = contacts,
                        .residents = {.launch = launch, .prepare = roster_take_seat},
                        .node_count = job->host_count,
                        .fates = memory_zeroed(job->rank_count, sizeof(struct fate)),
                        .exited = memory_zeroed(job->rank_count, sizeof(uint32_t)),
                        .reap_fd = -1};
    list_nodes(&head);
    job->server_address = contacts->address;
    supervisor_run(launch->board, launch->events, &ops, &head);
    head_fini(&head);
}
