/* On the host: runs a command in the shared guest if there is one, else in a guest of its own. */
#ifndef HANGAR_CLI_GUEST_CLIENT_H
#define HANGAR_CLI_GUEST_CLIENT_H

#include "cli/guest/relay.h"

struct errand {
    char *const *argv;
    /* If set, the command also has RELAY_RESULT and RELAY_TRACE, and this takes their bytes. */
    void (*collect)(void *context, enum relay_id id, const char *bytes, size_t length);
    void *context;
};

/* Whether the guest finds the same file at `path`. Reports it if not. */
bool client_can_see(const char *path);

/* Lends the command our standard streams, folder, environment and signals. Returns the status to
 * exit with, having reported any failure of its own. */
int client_run(const struct errand *errand);

#endif
