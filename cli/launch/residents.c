#include "cli/launch/residents.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "engine/base/world.h"

/* Carries one rank's standard output or error to the launcher. */
struct tap {
    const struct residents *residents;
    uint32_t rank;
    int fd;
    int ends[2]; /* Ours, then the rank's. */
    struct event *readable;
};

/* Returns whether there may be more right now. */
static bool tap_read(struct tap *tap)
{
    const struct residents *residents = tap->residents;
    char bytes[16384];
    ssize_t got = read(tap->ends[0], bytes, sizeof(bytes));
    if (got > 0 && residents->print != NULL) {
        residents->print(residents->context, tap->rank, tap->fd, bytes, (size_t)got);
    } else if (got > 0) {
        output_write(residents->launch->output, tap->rank, tap->fd, bytes, (size_t)got);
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

static bool add_tap(struct residents *residents, uint32_t rank, int fd)
{
    struct tap *tap = &residents->taps[residents->tap_count];
    *tap = (struct tap){.residents = residents, .rank = rank, .fd = fd};
    if (!(fd == STDOUT_FILENO && open_terminal(tap->ends)) && pipe2(tap->ends, O_CLOEXEC) != 0) {
        return false;
    }
    fcntl(tap->ends[0], F_SETFL, O_NONBLOCK);
    tap->readable =
        event_new(residents->launch->events, tap->ends[0], EV_READ | EV_PERSIST, on_readable, tap);
    event_add(tap->readable, NULL);
    residents->tap_count++;
    return true;
}

static void become_rank(void *context, uint32_t child)
{
    const struct residents *residents = context;
    const struct tap *taps = &residents->taps[2 * (size_t)child];
    uint32_t rank = residents->ranks[child];
    dup2(taps[0].ends[1], STDOUT_FILENO);
    dup2(taps[1].ends[1], STDERR_FILENO);
    if (rank != 0) {
        close(STDIN_FILENO);
        open("/dev/null", O_RDONLY);
    }
    if (residents->prepare != NULL) {
        residents->prepare(rank);
    }
    struct rank_command command;
    orders_get_command(residents->launch->board, rank, &command);
    world_exec(residents->launch, &command, "host", NULL);
}

static void list_ranks(struct residents *residents, uint32_t host)
{
    const struct board *board = residents->launch->board;
    residents->ranks = memory_zeroed(board->job.rank_count, sizeof(*residents->ranks));
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        if (host == RESIDENTS_OF_ALL_HOSTS || board_rank(board, rank)->host == host) {
            residents->ranks[residents->count++] = rank;
        }
    }
}

enum hangar_status residents_start(struct residents *residents, uint32_t host,
                                   struct hangar_error *error)
{
    list_ranks(residents, host);
    residents->taps = memory_zeroed(residents->count, 2 * sizeof(struct tap));
    for (uint32_t child = 0; child < residents->count; child++) {
        uint32_t rank = residents->ranks[child];
        if (!add_tap(residents, rank, STDOUT_FILENO) || !add_tap(residents, rank, STDERR_FILENO)) {
            return hangar_error_set(error, HANGAR_ERR_SYSTEM,
                                    "cannot start %u ranks on this machine: %s", residents->count,
                                    strerror(errno));
        }
    }
    enum hangar_status status =
        keeper_start(&residents->keeper, residents->count, become_rank, residents, error);
    for (size_t i = 0; i < residents->tap_count; i++) {
        close(residents->taps[i].ends[1]);
        residents->taps[i].ends[1] = -1;
    }
    return status;
}

bool residents_reap(struct residents *residents, uint32_t *rank, int *wait_status)
{
    uint32_t child = 0;
    if (!keeper_reap(&residents->keeper, &child, wait_status)) {
        return false;
    }
    *rank = residents->ranks[child];
    return true;
}

void residents_kill(const struct residents *residents, uint32_t rank)
{
    for (uint32_t child = 0; child < residents->count; child++) {
        if (residents->ranks[child] == rank) {
            keeper_kill(&residents->keeper, child, SIGKILL);
        }
    }
}

/* Sends `signal`, which may be 0, to the threads that have yet to answer, and counts them. */
static size_t signal_uninspected(const struct residents *residents, int signal)
{
    const struct board *board = residents->launch->board;
    size_t count = 0;
    for (uint32_t child = 0; child < residents->count; child++) {
        const struct board_rank *rank = board_rank(board, residents->ranks[child]);
        board_for_each (struct board_thread, thread, board, rank->threads) {
            count += !residents->keeper.reaped[child] && !thread->ended && !thread->inspected &&
                     tgkill(rank->os_id, thread->os_id, signal) == 0;
        }
    }
    return count;
}

void residents_inspect(const struct residents *residents, uint64_t (*now_ns)(void),
                       uint64_t patience_ns)
{
    size_t awaited = signal_uninspected(residents, WORLD_INSPECT_SIGNAL);
    uint64_t answered_ns = now_ns();
    while (awaited > 0 && now_ns() - answered_ns < patience_ns) {
        usleep(500);
        size_t left = signal_uninspected(residents, 0);
        answered_ns = left < awaited ? now_ns() : answered_ns;
        awaited = left;
    }
}

void residents_stop(struct residents *residents)
{
    if (residents->keeper.pid > 0) {
        keeper_stop(&residents->keeper);
    }
    for (size_t i = 0; i < residents->tap_count; i++) {
        struct tap *tap = &residents->taps[i];
        while (tap_read(tap)) {
        }
        event_free(tap->readable);
        close(tap->ends[0]);
        if (tap->ends[1] >= 0) {
            close(tap->ends[1]);
        }
    }
    residents->tap_count = 0;
}

void residents_fini(struct residents *residents)
{
    residents_stop(residents);
    free(residents->taps);
    free(residents->ranks);
}
