/* The one result type. Transports translate errno and library codes into it. */
#ifndef HANGAR_BASE_STATUS_H
#define HANGAR_BASE_STATUS_H

enum hangar_status {
    HANGAR_OK,
    HANGAR_PENDING, /* Accepted; a completion follows. */
    HANGAR_AGAIN,   /* No room now; the caller keeps what it passed. */
    HANGAR_ERR_INVALID,
    HANGAR_ERR_EXISTS,
    HANGAR_ERR_NOT_FOUND,
    HANGAR_ERR_TRUNCATED,
    HANGAR_ERR_UNREACHABLE,
    HANGAR_ERR_PROTOCOL,
    HANGAR_ERR_SYSTEM,
    HANGAR_ERR_JOB_ENDED, /* Another rank aborted or died. */
};

/* Why something failed, in a user's terms. The function that finds the failure writes it. */
struct hangar_error {
    char text[512];
};

/* Returns `status`, so that a failure is described and returned in one statement. */
__attribute__((format(printf, 3, 4))) enum hangar_status
hangar_error_set(struct hangar_error *error, enum hangar_status status, const char *format, ...);

#endif
