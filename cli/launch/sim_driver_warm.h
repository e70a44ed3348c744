/* The simulator's side of a warm start. See struct warm_simulator in world.h.
 *
 * For each run the launcher sends a message that carries the descriptor of a fresh board, and gets
 * back the wait status of the process that ran it. */
#ifndef HANGAR_CLI_LAUNCH_SIM_DRIVER_WARM_H
#define HANGAR_CLI_LAUNCH_SIM_DRIVER_WARM_H

#include <sys/socket.h>

#include "engine/base/board.h"

/* Do not move one after warm_request_init(). */
struct warm_request {
    struct msghdr message;
    struct iovec piece;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

/* Returns where the descriptor goes. */
static inline void *warm_request_init(struct warm_request *request)
{
    *request = (struct warm_request){.message = {.msg_iov = &request->piece,
                                                 .msg_iovlen = 1,
                                                 .msg_control = request->control,
                                                 .msg_controllen = sizeof(request->control)},
                                     .piece = {&request->byte, 1}};
    struct cmsghdr *header = (struct cmsghdr *)request->control;
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    return CMSG_DATA(header);
}

/* Returns once for each run, in a new process, with that run's board in the place of `board`. */
void warm_serve(struct board *board);

#endif
