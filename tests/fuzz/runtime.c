/* Bytes arrive at the launcher's own server, on loopback. The job's secret is all zeroes. */
#include <arpa/inet.h>
#include <assert.h>
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "engine/runtime/server.h"
#include "tests/fuzz/fuzz.h"

enum {
    RANKS = 2,
    PASSES = 4 /* To accept, read, answer and close. */
};

/* A reset leaves no TIME_WAIT behind to use up the ports. libFuzzer's alarm interrupts. */
static int dial(const struct job *job, const uint8_t *bytes, size_t length)
{
    struct sockaddr_in address = {AF_INET, job->server_port, {job->server_address}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    assert(TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) == 0);
    assert(send(fd, bytes, length, 0) == (ssize_t)length);
    return fd;
}

/* Each half of the input is a connection. */
void fuzz_runtime(const uint8_t *bytes, size_t length)
{
    static const struct job job = {.rank_count = RANKS};
    int board_fd = -1;
    struct board *board = board_create(&job, &board_fd);
    assert(board != NULL);
    board->job.server_address = htonl(INADDR_LOOPBACK);
    signal(SIGPIPE, SIG_IGN);
    struct hangar_error error;
    struct event_base *events = event_base_new();
    struct runtime_server *server = runtime_server_start(events, board, &error);
    assert(server != NULL);
    int fds[RANKS] = {dial(&board->job, bytes, length / 2),
                      dial(&board->job, bytes + length / 2, length / 2)};
    for (int rank = 0; rank < RANKS; rank++) {
        for (int pass = 0; pass < PASSES; pass++) {
            event_base_loop(events, EVLOOP_NONBLOCK);
        }
        close(fds[rank]);
    }
    runtime_server_stop(server);
    event_base_free(events);
    board_unmap(board);
    close(board_fd);
}
