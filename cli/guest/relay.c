#include "cli/guest/relay.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"

struct pollfd relay_interest(const struct relay *relay)
{
    if (relay->source) {
        return (struct pollfd){relay->awaiting_more ? -1 : relay->fd, POLLIN, 0};
    }
    return (struct pollfd){relay->done_bytes < relay->held_bytes ? relay->fd : -1, POLLOUT, 0};
}

static void end(struct relay *relay)
{
    if (relay->fd >= 0) {
        close(relay->fd);
        relay->fd = -1;
    }
}

static bool must_retry(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static void advance_source(struct relay *relay)
{
    ssize_t got = read(relay->fd, relay->held, sizeof(relay->held));
    if (must_retry(got)) {
        return;
    }
    size_t length = got > 0 ? (size_t)got : 0;
    message_send(relay->line, MESSAGE_DATA, relay->id, relay->held, length);
    relay->passed_bytes += length;
    relay->awaiting_more = got > 0;
    if (got <= 0) {
        end(relay);
    }
}

/* The user's descriptors must stay blocking, and a writable pipe has room for only PIPE_BUF. */
static void advance_sink(struct relay *relay)
{
    ssize_t wrote = write(relay->fd, relay->held + relay->done_bytes,
                          min_size(relay->held_bytes - relay->done_bytes, PIPE_BUF));
    if (must_retry(wrote)) {
        return;
    }
    if (wrote < 0) {
        relay->failure = errno;
        end(relay);
        message_send(relay->line, MESSAGE_UNWANTED, relay->id, NULL, 0);
        return;
    }
    relay->passed_bytes += (size_t)wrote;
    relay->done_bytes += (size_t)wrote;
    if (relay->done_bytes == relay->held_bytes) {
        message_send(relay->line, MESSAGE_MORE, relay->id, NULL, 0);
    }
}

void relay_advance(struct relay *relay)
{
    if (relay->source) {
        advance_source(relay);
    } else {
        advance_sink(relay);
    }
}

void relays_take(struct relay *relays, const struct message *message)
{
    const struct message_header *header = &message->header;
    if (header->number >= RELAY_COUNT) {
        return;
    }
    struct relay *relay = &relays[header->number];
    if (header->kind == MESSAGE_MORE) {
        relay->awaiting_more = false;
    } else if (header->kind == MESSAGE_DATA && header->length_bytes > 0) {
        memcpy(relay->held, message->bytes, header->length_bytes);
        relay->held_bytes = header->length_bytes;
        relay->done_bytes = 0;
    } else if (header->kind == MESSAGE_DATA || header->kind == MESSAGE_UNWANTED) {
        end(relay);
    }
}
