/* One end of a descriptor's bytes on their way between host and guest. The source sends a message
 * and waits for MORE, so a reader that stalls holds up its own stream and nothing else. */
#ifndef HANGAR_CLI_GUEST_RELAY_H
#define HANGAR_CLI_GUEST_RELAY_H

#include <poll.h>

#include "cli/guest/message.h"

/* Each is also the number of the command's descriptor. */
enum relay_id {
    RELAY_INPUT,
    RELAY_OUTPUT,
    RELAY_ERROR,
    RELAY_RESULT,
    RELAY_TRACE,
    RELAY_COUNT,
};

struct relay {
    enum relay_id id;
    int line;
    int fd; /* The stream's own; -1 once it has ended. */
    bool source, awaiting_more;
    int failure;                   /* The errno of a write that failed. */
    uint64_t passed_bytes;         /* Read from `fd` or written to it, in all. */
    size_t held_bytes, done_bytes; /* Of a sink's `held`. */
    char held[MESSAGE_MAX_BYTES];
};

/* What to wait for. Call relay_advance when it comes. */
struct pollfd relay_interest(const struct relay *relay);
void relay_advance(struct relay *relay);

/* Takes DATA, MORE or UNWANTED for one of RELAY_COUNT streams, and ignores other messages. */
void relays_take(struct relay *relays, const struct message *message);

#endif
