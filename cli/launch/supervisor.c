/* A job normally ends when its last rank exits. Otherwise a rank fails, the watcher finds that
 * nothing can move, time runs out or the user interrupts; the job is then frozen, inspected and
 * killed, in that order, so that what is reported is what was there.
 *
 * In a replay the gate is closed until every log is used up. Until then only a divergence ends the
 * job at once: any other ending waits, so that the digest covers all that was recorded. */
#include "cli/launch/supervisor.h"

#include <signal.h>
#include <sys/wait.h>

#include "engine/base/memory.h"
#include "engine/runtime/server.h"
#include "replay/diagnosis/watcher.h"

#define SHORTEST_LOOK_NS NS_PER_MS
#define REAL_LOOK_NS (5 * NS_PER_MS)
#define SWEEP_NS (50 * NS_PER_MS)
#define STILLNESS_NS (500 * NS_PER_MS) /* Enough for the watcher to believe in a deadlock. */

enum {
    RANKS_PER_SWEEP_STEP = 256 /* Larger simulated jobs are swept less often. */
};

/* Best explanation first: a crash makes its peers fail, and a lost peer makes a transport fail. */
enum cause {
    CAUSE_REPLAY,
    CAUSE_CRASH,
    CAUSE_PROGRAM,
    CAUSE_ENGINE,
    CAUSE_NONE,
};

struct supervisor {
    struct board *board;
    struct orders *orders;
    const struct world_ops *ops;
    void *world;
    struct event_base *events;
    struct event *timer;
    struct watcher *watcher;
    uint64_t began_ns, swept_ns, interval_ns;
    uint64_t expected_activity_ns, expected_since_ns;
    uint32_t exited_count;
    bool troubled; /* A rank has failed or exited badly, first seen at troubled_ns. */
    uint64_t troubled_ns;
    bool over;
};

static enum cause cause_of_failure(enum board_failure_kind kind)
{
    switch (kind) {
    case FAILURE_NONE:
        return CAUSE_NONE;
    case FAILURE_DIVERGED:
    case FAILURE_BAD_TRACE:
        return CAUSE_REPLAY;
    case FAILURE_SIGNAL:
        return CAUSE_CRASH;
    case FAILURE_ENGINE:
        return CAUSE_ENGINE;
    default:
        return CAUSE_PROGRAM;
    }
}

static enum cause cause_of_rank(const struct board *board, uint32_t number, enum ending_kind *kind)
{
    const struct board_rank *rank = board_rank(board, number);
    const struct board_failure *failure = board_at(board, rank->failure);
    if (failure != NULL && failure->kind != FAILURE_NONE) {
        *kind = ENDING_FAILED;
        return cause_of_failure(failure->kind);
    }
    *kind = ENDING_EXITED;
    if (!rank->exited || (rank->wait_status == 0 && rank->phase != PHASE_INITIALIZED)) {
        return CAUSE_NONE;
    }
    return WIFSIGNALED(rank->wait_status) ? CAUSE_CRASH : CAUSE_PROGRAM;
}

static enum cause find_cause(const struct board *board, struct ending *ending)
{
    enum cause best = CAUSE_NONE;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        enum ending_kind kind = ENDING_FINISHED;
        enum cause cause = cause_of_rank(board, rank, &kind);
        if (cause < best) {
            best = cause;
            ending->kind = kind;
            ending->rank = rank;
        }
    }
    return best;
}

bool supervisor_find_cause(const struct board *board, struct ending *ending)
{
    return find_cause(board, ending) != CAUSE_NONE;
}

static uint64_t elapsed_ns(const struct supervisor *self)
{
    return self->ops->now_ns() - self->began_ns;
}

static void end_with(struct supervisor *self, struct ending ending)
{
    self->board->frozen = true;
    self->orders->ending = ending;
    self->over = true;
    event_base_loopbreak(self->events);
}

static void end_as(struct supervisor *self, enum ending_kind kind)
{
    end_with(self, (struct ending){.kind = kind, .elapsed_ns = elapsed_ns(self)});
}

static void end_in_trouble(struct supervisor *self)
{
    struct ending ending = {.elapsed_ns = self->troubled_ns};
    find_cause(self->board, &ending);
    end_with(self, ending);
}

static void note_trouble(struct supervisor *self)
{
    if (!self->troubled) {
        self->troubled = true;
        self->troubled_ns = elapsed_ns(self);
    }
}

static void note_exit(struct supervisor *self, uint32_t number, int wait_status)
{
    struct board_rank *rank = board_rank(self->board, number);
    const struct orders_death *death = &self->orders->death;
    bool reenacted = self->orders->reenacted && number == death->rank;
    rank->wait_status = reenacted ? W_EXITCODE(death->exit_status, death->signal) : wait_status;
    board_for_each (struct board_thread, thread, self->board, rank->threads) {
        thread->ended = true;
    }
    rank->exited = true;
    self->exited_count++;
    enum ending_kind kind = ENDING_FINISHED;
    if (cause_of_rank(self->board, number, &kind) != CAUSE_NONE) {
        note_trouble(self);
    }
}

static void look_again_in(struct supervisor *self, uint64_t delay_ns)
{
    struct timeval delay = timeval_of_ns(delay_ns);
    evtimer_add(self->timer, &delay);
}

static void on_exits(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct supervisor *self = argument;
    uint32_t rank = 0;
    int wait_status = 0;
    bool was_troubled = self->troubled;
    while (self->ops->reap(self->world, &rank, &wait_status)) {
        note_exit(self, rank, wait_status);
    }
    if (self->exited_count < self->board->job.rank_count) {
        if (self->troubled && !was_troubled) {
            look_again_in(self, SHORTEST_LOOK_NS);
        }
    } else if (self->troubled) {
        end_in_trouble(self);
    } else {
        end_as(self, ENDING_FINISHED);
    }
}

static bool death_is_owed(const struct supervisor *self)
{
    const struct orders_death *death = &self->orders->death;
    const struct board_rank *rank = board_rank(self->board, death->rank);
    return death->is_planned && !rank->exited && (death->signal != 0 || !rank->is_exiting);
}

/* Peers may have recorded the loss of the rank, so it really has to go. */
static bool reenact_death(struct supervisor *self)
{
    uint32_t rank = self->orders->death.rank;
    if (!death_is_owed(self) || board_rank(self->board, rank)->logs_unfinished != 0) {
        return false;
    }
    if (!self->orders->reenacted) {
        self->orders->reenacted = true;
        self->ops->kill(self->world, rank);
    }
    return true;
}

static void on_stall(struct supervisor *self, enum ending_kind kind)
{
    if (reenact_death(self)) {
        return;
    }
    if (self->troubled) {
        end_in_trouble(self);
    } else if (kind == ENDING_STALLED && self->board->job.forcing == JOB_LOOSE) {
        board_open_gate(self->board);
    } else {
        end_as(self, kind);
    }
}

/* Returns whether the job was found moving. */
static bool sweep(struct supervisor *self, uint64_t now_ns, bool quiescent)
{
    static const enum ending_kind endings[] = {
        [WATCHER_DEADLOCK] = ENDING_DEADLOCK,
        [WATCHER_LIVELOCK] = ENDING_LIVELOCK,
        [WATCHER_STALLED] = ENDING_STALLED,
        [WATCHER_RAN_OUT] = ENDING_RAN_OUT,
    };
    self->swept_ns = now_ns;
    enum watcher_verdict verdict = watcher_sweep(self->watcher, now_ns, quiescent);
    if (verdict != WATCHER_MOVING && self->orders->interrupt_signal == 0) {
        on_stall(self, endings[verdict]);
    }
    return verdict == WATCHER_MOVING;
}

/* Returns whether the job is over, or soon will be. */
static bool judge_trouble(struct supervisor *self, uint64_t now_ns)
{
    const struct board *board = self->board;
    struct ending ending;
    enum cause cause = find_cause(board, &ending);
    bool logs_remain = !board->open && board->logs_unfinished != 0;
    if (cause != CAUSE_REPLAY && (logs_remain || reenact_death(self))) {
        return false;
    }
    bool nobody_left = self->exited_count + board->failures >= board->job.rank_count;
    if (cause == CAUSE_REPLAY || nobody_left ||
        now_ns - self->troubled_ns >= self->ops->settle_ns) {
        end_in_trouble(self);
    }
    return true;
}

/* Returns whether nothing called for action, so that the next look may be a leisurely one. */
static bool look(struct supervisor *self, uint64_t now_ns, bool quiescent)
{
    struct board *board = self->board;
    if (board->failures != 0) {
        note_trouble(self);
    }
    if (self->troubled && judge_trouble(self, now_ns)) {
        return false;
    }
    if (board->logs_unfinished == 0 && reenact_death(self)) {
        return false;
    }
    if (!board->open && board->logs_unfinished == 0) {
        board_open_gate(board);
        return false;
    }
    const struct world_ops *ops = self->ops;
    uint64_t watched_ns = ops->watched_ns != NULL ? ops->watched_ns(self->world) : now_ns;
    bool due = ops->simulated || watched_ns - self->swept_ns >= SWEEP_NS;
    return !due || sweep(self, watched_ns, quiescent);
}

/* Looks come less often as a run goes on. A stretch in which no rank can run is watched for as long
 * as the watcher needs, and the rest of it is skipped. */
static uint64_t simulated_delay_ns(struct supervisor *self, uint64_t activity_ns)
{
    uint64_t now_ns = self->ops->now_ns();
    if (activity_ns == self->expected_activity_ns && activity_ns > now_ns) {
        uint64_t rest_ns = activity_ns - now_ns + SHORTEST_LOOK_NS;
        bool watched = now_ns - self->expected_since_ns >= STILLNESS_NS;
        return watched ? rest_ns : min_size(rest_ns, STILLNESS_NS);
    }
    self->expected_activity_ns = activity_ns;
    self->expected_since_ns = now_ns;
    uint64_t longest_ns = SWEEP_NS * (1 + self->board->job.rank_count / RANKS_PER_SWEEP_STEP);
    self->interval_ns = min_size(2 * self->interval_ns, longest_ns);
    return self->interval_ns;
}

/* A rank that is to die at a time need not be making calls then. Returns how long until the next.
 */
static uint64_t kill_on_time(struct supervisor *self, uint64_t now_ns)
{
    const struct job *job = &self->board->job;
    uint64_t next_ns = WORLD_NEVER;
    for (uint32_t i = 0; i < job->fault_count && job->forcing == JOB_UNFORCED; i++) {
        const struct fault *fault = &job->faults[i];
        if (fault->kind != FAULT_KILL || fault->at_ns == 0 || fault->nth > 1 ||
            fault->probability < 1) {
            continue;
        }
        uint32_t rank = fault->rank != FAULT_ANY ? (uint32_t)fault->rank : 0;
        struct board_fault_tally *tallies =
            board_at(self->board, board_rank(self->board, rank)->fault_tallies);
        if (now_ns < fault->at_ns) {
            next_ns = min_size(next_ns, fault->at_ns - now_ns);
        } else if (tallies != NULL && !board_rank(self->board, rank)->exited &&
                   tallies[i].strikes == 0) {
            tallies[i].strikes = 1;
            self->ops->kill(self->world, rank);
        }
    }
    return next_ns;
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    (void)fd, (void)what;
    struct supervisor *self = argument;
    struct orders *orders = self->orders;
    uint64_t activity_ns = self->ops->simulated ? self->ops->next_activity_ns(self->world) : 0;
    uint64_t now_ns = elapsed_ns(self);
    orders->elapsed_ns = now_ns;
    if (orders->interrupt_signal != 0) {
        end_with(self, (struct ending){.kind = ENDING_INTERRUPTED,
                                       .signal = orders->interrupt_signal,
                                       .elapsed_ns = now_ns});
        return;
    }
    uint64_t delay_ns = SHORTEST_LOOK_NS;
    if (look(self, now_ns, activity_ns == WORLD_NEVER) && activity_ns != WORLD_NEVER) {
        delay_ns = self->ops->simulated ? simulated_delay_ns(self, activity_ns) : REAL_LOOK_NS;
    }
    delay_ns = min_size(delay_ns, kill_on_time(self, now_ns));
    if (orders->timeout_ns == 0) {
        look_again_in(self, delay_ns);
    } else if (now_ns < orders->timeout_ns) {
        look_again_in(self, min_size(delay_ns, orders->timeout_ns - now_ns));
    } else if (self->troubled && !self->over) {
        end_in_trouble(self);
    } else if (!self->over) {
        end_as(self, ENDING_TIMEOUT);
    }
}

static void watch(struct supervisor *self, int reap_fd)
{
    struct watcher_options options = {self->ops->simulated, self->orders->patience_ns};
    self->watcher = watcher_create(self->board, &options);
    self->timer = evtimer_new(self->events, on_timer, self);
    struct event *exits = event_new(self->events, reap_fd, EV_READ | EV_PERSIST, on_exits, self);
    event_add(exits, NULL);
    look_again_in(self, SHORTEST_LOOK_NS);
    event_base_dispatch(self->events);
    event_free(exits);
    event_free(self->timer);
    watcher_destroy(self->watcher);
}

void supervisor_run(struct board *board, struct event_base *events, const struct world_ops *ops,
                    void *world)
{
    struct supervisor self = {.board = board,
                              .orders = orders_of(board),
                              .ops = ops,
                              .world = world,
                              .events = events,
                              .began_ns = ops->now_ns(),
                              .interval_ns = SHORTEST_LOOK_NS};
    struct hangar_error *refusal = &self.orders->refusal;
    struct runtime_server *server = runtime_server_start(events, board, refusal);
    if (server == NULL) {
        return;
    }
    int reap_fd = -1;
    if (ops->start(world, &reap_fd, refusal) == HANGAR_OK) {
        watch(&self, reap_fd);
        if (self.over) {
            self.orders->ended = true;
            ops->inspect(world);
        } else {
            hangar_error_set(refusal, HANGAR_ERR_SYSTEM, "the launcher's event loop failed");
        }
        ops->stop(world);
    }
    runtime_server_stop(server);
}
