/* The process that keeps a guest. It boots one when a client first asks, and again if that one
 * dies. Its socket has an abstract name, which leaves no file, and serves only its own user. */
#ifndef HANGAR_CLI_GUEST_SERVER_H
#define HANGAR_CLI_GUEST_SERVER_H

#include <stdbool.h>
#include <sys/types.h>

#define SERVER_VARIABLE "HANGAR_GUEST"

struct server_handle {
    char address[32];
    pid_t pid; /* 0 if it is not our child. */
};

/* The server ends with this process, even after an exec. One that is `detached` is no child of
 * it, and cannot be stopped sooner. These report their failures. */
bool server_start(struct server_handle *handle, bool detached);
int server_connect(const char *address);

/* The address in the environment, or NULL. */
const char *server_shared_address(void);

/* Returns when the guest has gone. */
void server_stop(const struct server_handle *handle);

#endif
