/* Carries many sessions over the guest's one port. There is a switchboard at each end, and each
 * session has a line to both. */
#ifndef HANGAR_CLI_GUEST_SWITCHBOARD_H
#define HANGAR_CLI_GUEST_SWITCHBOARD_H

#include <event2/event.h>

#include "cli/guest/message.h"

/* Set the first three members and zero the rest. */
struct switchboard {
    struct event_base *events;
    /* Takes BOOT from a line, and READY and OPEN from the port. */
    void (*on_control)(struct switchboard *board, const struct message *message);
    void (*on_port_lost)(struct switchboard *board);

    struct bufferevent *port;
    struct line *lines;
};

/* These take over `fd`. */
void switchboard_attach_port(struct switchboard *board, int fd);
void switchboard_add_line(struct switchboard *board, uint32_t session, int fd);

/* Closes the port and every line. */
void switchboard_reset(struct switchboard *board);

void switchboard_tell_port(struct switchboard *board, uint32_t session, enum message_kind kind);
void switchboard_tell_lines(const struct switchboard *board, enum message_kind kind,
                            const char *text);

#endif
