/* A command for the guest, with what it would inherit from its parent on the host. */
#ifndef HANGAR_CLI_GUEST_REQUEST_H
#define HANGAR_CLI_GUEST_REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

enum {
    REQUEST_LIMIT_COUNT = 3,
    REQUEST_MAX_GROUPS = 256
};

struct request_traits {
    uint32_t relay_count, argument_count;
    bool output_is_terminal;
    bool error_joins_output; /* They are one file, so their order matters. */
    uid_t user;
    gid_t group, groups[REQUEST_MAX_GROUPS];
    uint32_t group_count;
    mode_t umask;
    struct rlimit limits[REQUEST_LIMIT_COUNT];
};

struct request {
    struct request_traits traits;
    char *folder;
    char **argv, **environment;
};

/* Describes this process. A failure to send shows when the line is next read. */
void request_send(int line, char *const *argv, const char *folder, uint32_t relay_count);

/* The request lasts as long as the process. */
bool request_receive(int line, struct request *request);

/* Takes on the user, limits and mask. Needs root. */
bool request_assume_identity(const struct request *request);

#endif
