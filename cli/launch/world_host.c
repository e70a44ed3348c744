/* A job on this machine's kernel: each rank is a process. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/guest/guest.h"
#include "cli/launch/keeper.h"
#include "cli/launch/supervisor.h"
#include "cli/launch/world.h"
#include "engine/base/memory.h"
#include "engine/base/world.h"

#define LONGEST_GAP_NS (100 * NS_PER_MS)

/* How long the launcher gives the ranks, and by which clock. */
struct pace {
    uint64_t (*now_ns)(void);
    uint64_t settle_ns, inspection_ns;
};

/* Carries one rank's standard output or error to the launcher. */
struct tap {
    struct output *output;
    uint32_t rank;
    int fd;
    int ends[2]; /* Ours, then the rank's. */
    struct event *readable;
};

struct host_job {
    const struct launch *launch;
    const struct pace *pace;
    struct keeper keeper;
    struct tap *taps; /* Two to a rank. */
    size_t tap_count;
};

/* Returns whether there may be more right now. */
static bool tap_read(struct tap *tap)
{
    char bytes[16384];
    ssize_t got = read(tap->ends[0], bytes, sizeof(bytes));
    if (got > 0) {
        output_write(tap->output, tap->rank, tap->fd, bytes, (size_t)got);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        event_del(tap->readable);
    }
    return got > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *tap)
{
    (void)fd, (void)what;
    tap_read(tap);
}

/* Standard output is a terminal, as under mpirun, so that stdio writes each line at once. Through
 * a pipe, what a rank printed before it hung would die with it. */
static bool open_terminal(int ends[2])
{
    if (openpty(&ends[0], &ends[1], NULL, NULL, NULL) != 0) {
        return false;
    }
    struct termios mode;
    tcgetattr(ends[1], &mode);
    cfmakeraw(&mode);
    tcsetattr(ends[1], TCSANOW, &mode);
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return true;
}

static bool add_tap(struct host_job *job, uint32_t rank, int fd)
{
    struct tap *tap = &job->taps[job->tap_count];
    *tap = (struct tap){.output = job->launch->output, .rank = rank, .fd = fd};
    if (!(fd == STDOUT_FILENO && open_terminal(tap->ends)) && pipe2(tap->ends, O_CLOEXEC) != 0) {
        return false;
    }
    fcntl(tap->ends[0], F_SETFL, O_NONBLOCK);
    tap->readable =
        event_new(job->launch->events, tap->ends[0], EV_READ | EV_PERSIST, on_readable, tap);
    event_add(tap->readable, NULL);
    job->tap_count++;
    return true;
}

static void become_rank(void *world, uint32_t rank)
{
    const struct host_job *job = world;
    const struct tap *taps = &job->taps[2 * (size_t)rank];
    dup2(taps[0].ends[1], STDOUT_FILENO);
    dup2(taps[1].ends[1], STDERR_FILENO);
    if (rank != 0) {
        close(STDIN_FILENO);
        open("/dev/null", O_RDONLY);
    }
    struct rank_command command;
    orders_get_command(job->launch->board, rank, &command);
    world_exec(job->launch, &command, "host", NULL);
}

static enum hangar_status start(void *world, int *reap_fd, struct hangar_error *error)
{
    struct host_job *job = world;
    uint32_t rank_count = job->launch->board->job.rank_count;
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        if (!add_tap(job, rank, STDOUT_FILENO) || !add_tap(job, rank, STDERR_FILENO)) {
            return hangar_error_set(error, HANGAR_ERR_SYSTEM,
                                    "cannot start %u ranks on this machine: %s", rank_count,
                                    strerror(errno));
        }
    }
    enum hangar_status status = keeper_start(&job->keeper, rank_count, become_rank, job, error);
    for (size_t i = 0; i < job->tap_count; i++) {
        close(job->taps[i].ends[1]);
        job->taps[i].ends[1] = -1;
    }
    *reap_fd = job->keeper.fd;
    return status;
}

static bool reap(void *world, uint32_t *rank, int *wait_status)
{
    return keeper_reap(&((struct host_job *)world)->keeper, rank, wait_status);
}

static void kill_rank(void *world, uint32_t rank)
{
    keeper_kill(&((struct host_job *)world)->keeper, rank, SIGKILL);
}

/* Sends `signal`, which may be 0, to the threads that have yet to answer, and counts them. */
static size_t signal_uninspected(const struct board *board, int signal)
{
    size_t count = 0;
    for (uint32_t number = 0; number < board->job.rank_count; number++) {
        const struct board_rank *rank = board_rank(board, number);
        board_for_each (struct board_thread, thread, board, rank->threads) {
            count += !thread->ended && !thread->inspected &&
                     tgkill(rank->os_id, thread->os_id, signal) == 0;
        }
    }
    return count;
}

/* Waits as long as answers keep coming. A thread that blocks the signal gives none. */
static void inspect(void *world)
{
    const struct board *board = ((struct host_job *)world)->launch->board;
    const struct pace *pace = ((struct host_job *)world)->pace;
    size_t awaited = signal_uninspected(board, WORLD_INSPECT_SIGNAL);
    uint64_t answered_ns = pace->now_ns();
    while (awaited > 0 && pace->now_ns() - answered_ns < pace->inspection_ns) {
        usleep(500);
        size_t left = signal_uninspected(board, 0);
        answered_ns = left < awaited ? pace->now_ns() : answered_ns;
        awaited = left;
    }
}

static void stop(void *world)
{
    keeper_stop(&((struct host_job *)world)->keeper);
}

static void run_at_pace(const struct launch *launch, const struct pace *pace)
{
    const struct world_ops ops = {
        .settle_ns = pace->settle_ns,
        .start = start,
        .reap = reap,
        .kill = kill_rank,
        .inspect = inspect,
        .stop = stop,
        .now_ns = pace->now_ns,
    };
    struct board *board = launch->board;
    struct host_job job = {.launch = launch,
                           .pace = pace,
                           .taps = memory_zeroed(board->job.rank_count, 2 * sizeof(struct tap))};
    board->job.server_address = htonl(INADDR_LOOPBACK);
    supervisor_run(board, launch->events, &ops, &job);
    for (struct tap *tap = job.taps; tap < job.taps + job.tap_count; tap++) {
        while (tap_read(tap)) {
        }
        event_free(tap->readable);
        close(tap->ends[0]);
        if (tap->ends[1] >= 0) {
            close(tap->ends[1]);
        }
    }
    free(job.taps);
}

void world_run_on_host(const struct launch *launch)
{
    static const struct pace native = {real_now_ns, 100 * NS_PER_MS, 500 * NS_PER_MS};
    run_at_pace(launch, &native);
}

/* A guest's clock runs on while its host keeps it waiting, and ranks that have had no chance to
 * move would seem to have stood still. The supervisor reads this clock every few milliseconds, so
 * a long gap between readings is such a wait, and is left out. */
static uint64_t attended_now_ns(void)
{
    static uint64_t read_ns;
    static uint64_t attended_ns;
    uint64_t now_ns = real_now_ns();
    attended_ns += min_size(now_ns - read_ns, LONGEST_GAP_NS);
    read_ns = now_ns;
    return attended_ns;
}

void world_run_on_roce(const struct launch *launch)
{
    static const struct pace emulated = {attended_now_ns, 500 * NS_PER_MS, 3 * NS_PER_SECOND};
    if (guest_rxe_is_here()) {
        run_at_pace(launch, &emulated);
    } else {
        hangar_error_set(&orders_of(launch->board)->refusal, HANGAR_ERR_UNREACHABLE,
                         "there is no rxe device here; give --on roce, which boots a guest");
    }
}
