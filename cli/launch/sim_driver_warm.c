/* Nothing here allocates, and each board takes the first one's address, so a run that is forked
 * starts from the very state of one that is started afresh. */
#include "cli/launch/sim_driver_warm.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/orders.h"
#include "sim/sim.h"

static int receive_board(int server_fd)
{
    struct warm_request request;
    const void *carried = warm_request_init(&request);
    if (recvmsg(server_fd, &request.message, 0) <= 0) {
        _exit(0);
    }
    int fd = -1;
    memcpy(&fd, carried, sizeof(fd));
    return fd;
}

static void adopt_board(struct board *board, size_t bytes, int fd)
{
    int flags = MAP_SHARED | MAP_NORESERVE | MAP_FIXED;
    if (mmap(board, bytes, PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED) {
        _exit(1);
    }
    madvise(board, bytes, MADV_DONTDUMP);
    close(fd);
}

void warm_serve(struct board *board)
{
    int server_fd = orders_of(board)->server_fd;
    int trace_fd = board->job.trace_fd;
    size_t bytes = board->capacity_bytes;
    for (;;) {
        adopt_board(board, bytes, receive_board(server_fd));
        int child = sim_fork();
        if (child == 0) {
            close(server_fd);
            board->job.trace_fd = trace_fd;
            return;
        }
        int wait_status = 0;
        if (child < 0 || waitpid(child, &wait_status, 0) < 0) {
            hangar_error_set(&orders_of(board)->refusal, HANGAR_ERR_SYSTEM,
                             "cannot start another run: %s", strerror(errno));
        }
        send(server_fd, &wait_status, sizeof(wait_status), MSG_NOSIGNAL);
    }
}
