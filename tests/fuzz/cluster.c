/* Bytes arrive at rank 0's node from another, over local sockets. The password is all zeroes. */
#include <assert.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/cluster/meeting.h"
#include "cli/cluster/mirror.h"
#include "tests/fuzz/fuzz.h"

static int dial(int listener, const void *bytes, size_t length)
{
    struct sockaddr_un address;
    socklen_t address_bytes = sizeof(address);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    assert(getsockname(listener, (struct sockaddr *)&address, &address_bytes) == 0);
    assert(connect(fd, (struct sockaddr *)&address, address_bytes) == 0);
    assert(send(fd, bytes, length, 0) == (ssize_t)length);
    return fd;
}

/* The true node calls second, so that the meeting ends whatever the first caller says. */
static int meet(const uint8_t *bytes, size_t length, int callers[2])
{
    static const struct invitation invitation;
    static const uint8_t answer[JOB_SECRET_BYTES + 4] = {[JOB_SECRET_BYTES] = 1};
    struct trace_header job = {
        .rank_count = FUZZ_RANKS, .host_count = 2, .placement = (uint32_t[FUZZ_RANKS]){0, 1}};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert(bind(listener, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) == 0);
    assert(listen(listener, 2) == 0);
    callers[0] = dial(listener, bytes, length);
    callers[1] = dial(listener, answer, sizeof(answer));
    int fds[2];
    assert(meeting_hold(listener, &invitation, &job, fds) && fds[0] == -1);
    close(listener);
    return fds[1];
}

static bool apply(void *mirror, const struct tie_message *message)
{
    return mirror_apply(mirror, message);
}

static void on_lost(void *mirror, const char *why)
{
    (void)mirror;
    assert(why[0] != '\0');
}

void fuzz_cluster(const uint8_t *bytes, size_t length)
{
    static const struct job job = {.rank_count = FUZZ_RANKS, .host_count = 2};
    int callers[2];
    int fd = meet(bytes, length, callers);
    shutdown(callers[0], SHUT_WR);
    shutdown(callers[1], SHUT_WR);
    int board_fd = -1;
    struct board *board = board_create(&job, &board_fd);
    struct mirror mirror = {.board = board, .mapped_bytes = board->capacity_bytes};
    board_ref ranks = board->ranks;
    struct event_base *events = event_base_new();
    struct tie tie = {.on_message = apply, .on_lost = on_lost, .context = &mirror};
    tie_open(&tie, events, fd);
    event_base_dispatch(events);
    assert(!tie.open && board->ranks == ranks && board->job.rank_count == FUZZ_RANKS);
    event_base_free(events);
    board_unmap(board);
    close(board_fd);
    close(callers[0]);
    close(callers[1]);
}
