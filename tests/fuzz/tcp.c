/* Bytes arrive on a tcp connection. The wire's reader is the real one; what it hands up goes to the
 * PML's parser. The job's secret is all zeroes, so that a fuzzer can get past it. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "tests/fuzz/fuzz.h"
#include "transports/tcp/wire_internal.h"

enum {
    WINDOW_BYTES = 64,
    WINDOW_KEY = 1,
    CACHE_BYTES = 256,
    LARGEST_PIECE_BYTES = 4096,
};

static struct board board = {.job = {.rank_count = FUZZ_RANKS}};
static const struct btl_context context = {.place = {&board, 0}};

static void hand_up(struct inbox_source *source, struct inbox_event *posted)
{
    (void)source;
    struct tcp_event *event = container_of(posted, struct tcp_event, event);
    assert(posted->peer > 0);
    if (posted->kind == TCP_EVENT_FRAME) {
        fuzz_pml_header(posted->peer, event->tag, event->data, event->bytes);
    }
    free(event);
}

void tcp_wire_answer(struct tcp_connection *connection, enum tcp_verdict verdict,
                     uint32_t link_count)
{
    (void)connection, (void)link_count;
    assert(verdict == TCP_MISDIALLED);
}

/* In pieces, as a network would deliver them. */
static bool feed(struct tcp_connection *connection, const uint8_t *bytes, size_t length,
                 size_t piece)
{
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    connection->fd = ends[0];
    bool open = true;
    for (size_t done = 0; open && done < length; done += piece) {
        assert(write(ends[1], bytes + done, min_size(piece, length - done)) > 0);
        for (int error = 0; open && error == 0;) {
            open = tcp_input_read(connection, &error);
        }
    }
    close(ends[0]);
    close(ends[1]);
    return open;
}

/* The first byte chooses who dialled, and the size of the pieces. */
static void converse(const struct tcp_hello *hello, const uint8_t *bytes, size_t length)
{
    static uint8_t exposed[WINDOW_BYTES];
    static uint8_t cache[TCP_CACHE_HEADROOM_BYTES + CACHE_BYTES];
    struct tcp_wire wire = {.context = &context,
                            .source = &(struct inbox_source){.handle = hand_up},
                            .max_frame_bytes = 1 << 17,
                            .cache = cache,
                            .cache_bytes = CACHE_BYTES,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    struct tcp_window window = {{.window = {.address = (uintptr_t)exposed}}, sizeof(exposed)};
    map_put(&wire.windows, WINDOW_KEY, &window);
    bool dialled_by_peer = hello != NULL || bytes[0] % 2 == 0;
    struct tcp_connection connection = {
        .wire = &wire, .peer = dialled_by_peer ? -1 : 1, .dialled_by_peer = dialled_by_peer};
    tcp_input_init(&connection);
    assert(hello == NULL ||
           feed(&connection, (const uint8_t *)hello, sizeof(*hello), LARGEST_PIECE_BYTES));
    feed(&connection, bytes + 1, length - 1,
         8 + (size_t)bytes[0] * (LARGEST_PIECE_BYTES / 256 - 1));
    free(connection.arriving);
    map_clear(&wire.windows);
}

void fuzz_handshake(const uint8_t *bytes, size_t length)
{
    if (length > 0) {
        converse(NULL, bytes, length);
    }
}

void fuzz_frames(const uint8_t *bytes, size_t length)
{
    struct world_place dialler = {&board, 1};
    struct tcp_hello hello =
        tcp_hello_make(&dialler, 0, (struct tcp_introduction){0, 1, 1}, TCP_DIALLING);
    if (length > 0) {
        converse(&hello, bytes, length);
    }
}
