/* Bytes arrive on a tcp connection. The wire's reader is the real one; what it hands up goes to the
 * PML's parser. The job's secret is all zeroes, so that a fuzzer can get past it. */
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "engine/pml/headers.h"
#include "tests/fuzz/fuzz.h"
#include "transports/tcp/wire_internal.h"

enum {
    RANKS = 4,
    WINDOW_BYTES = 64,
    WINDOW_KEY = 1,
    PIPE_BYTES = 4096,
};

static struct board board = {.job = {.rank_count = RANKS}};
static const struct btl_context context = {.place = {&board, 0}};

void *inbox_event_alloc(size_t bytes)
{
    return memory_alloc(bytes);
}

void inbox_post(struct inbox *inbox, struct inbox_event *posted)
{
    (void)inbox;
    struct tcp_event *event = container_of(posted, struct tcp_event, event);
    assert(posted->peer > 0 && posted->peer < RANKS);
    union pml_header header;
    if (posted->kind == TCP_EVENT_FRAME &&
        pml_header_parse(event->tag, event->data, event->bytes, &header)) {
        int64_t fields[FACT_MAX_FIELDS];
        pml_header_fact(&header, posted->peer, event->bytes - pml_header_bytes(header.type),
                        fields);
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
    assert(pipe2(ends, O_NONBLOCK) == 0);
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
    static uint8_t cache[256];
    struct tcp_wire wire = {.context = &context,
                            .max_frame_bytes = 1 << 17,
                            .cache = cache,
                            .cache_bytes = sizeof(cache),
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    struct tcp_window window = {{.window = {.address = (uintptr_t)exposed}}, sizeof(exposed)};
    map_put(&wire.windows, WINDOW_KEY, &window);
    bool dialled_by_peer = hello != NULL || bytes[0] % 2 == 0;
    struct tcp_connection connection = {
        .wire = &wire, .peer = dialled_by_peer ? -1 : 1, .dialled_by_peer = dialled_by_peer};
    tcp_input_init(&connection);
    assert(hello == NULL || feed(&connection, (const uint8_t *)hello, sizeof(*hello), PIPE_BYTES));
    feed(&connection, bytes + 1, length - 1, 8 + (size_t)bytes[0] * (PIPE_BYTES / 256 - 1));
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
