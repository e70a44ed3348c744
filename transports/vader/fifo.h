/* A rank's FIFO: a bounded ring that any rank of the node writes and only its owner reads, with no
 * lock. It lies on the board, which has no name and outlives every rank. A short message fits in
 * its cell, so that one cache line carries both the news and the data. */
#ifndef HANGAR_VADER_FIFO_H
#define HANGAR_VADER_FIFO_H

#include <assert.h>

#include "engine/base/board.h"

enum {
    VADER_LINE_BYTES = 64,
    VADER_INLINE_BYTES = 46
};

struct vader_cell {
    _Atomic(uint32_t) stamp; /* Its position plus one, once the rest is written. */
    uint32_t bytes;
    board_ref from; /* The sender's FIFO. */
    uint8_t tag;
    uint8_t data[VADER_INLINE_BYTES]; /* Or the board_ref of a buffer that the sender lends. */
};

static_assert(sizeof(struct vader_cell) == VADER_LINE_BYTES, "a cell is one cache line");

/* A sender's request to be woken when the owner has taken something out. */
struct vader_petition {
    board_ref next;
    board_ref from;
    _Atomic(bool) is_filed;
};

/* Each group has a cache line to itself, because different ranks write them. */
struct vader_fifo {
    int32_t rank, process;
    uint64_t doorbell;
    uint64_t cell_count;                                 /* A power of two. */
    _Atomic(bool) is_closed;                             /* Nothing will be taken out any more. */
    _Alignas(VADER_LINE_BYTES) _Atomic(bool) wants_ring; /* Whoever clears it must ring. */
    _Alignas(VADER_LINE_BYTES) _Atomic(uint64_t) claimed;
    _Alignas(VADER_LINE_BYTES) _Atomic(uint64_t) taken;
    _Atomic(board_ref) petitions;
    _Alignas(VADER_LINE_BYTES) struct vader_cell cells[];
};

struct vader_fifo *vader_fifo_create(struct board *board, uint64_t cell_count);

/* ---- For senders. ---- */

/* The next cell and its position, or NULL if the FIFO is full. `known_taken` is the sender's last
 * reading of `taken`, which spares it most readings. */
static inline struct vader_cell *vader_fifo_claim(struct vader_fifo *fifo, uint64_t *known_taken,
                                                  uint64_t *position)
{
    *position = atomic_load_explicit(&fifo->claimed, memory_order_relaxed);
    do {
        if (*position >= *known_taken + fifo->cell_count) {
            *known_taken = fifo->taken;
        }
        if (*position >= *known_taken + fifo->cell_count) {
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&fifo->claimed, position, *position + 1));
    return &fifo->cells[*position & (fifo->cell_count - 1)];
}

/* An exchange would wait for the cell's other stores, and let the owner take the line back between
 * them and the stamp. */
static inline void vader_cell_publish(struct vader_cell *cell, uint64_t position)
{
    atomic_store_explicit(&cell->stamp, (uint32_t)position + 1, memory_order_release);
    atomic_thread_fence(memory_order_seq_cst);
}

/* False if it was filed already. Otherwise look for room once more, as it may have come first. */
bool vader_fifo_petition(struct board *board, struct vader_fifo *fifo,
                         struct vader_petition *petition);

/* After giving the owner something to do: true if the caller must ring its doorbell. */
static inline bool vader_fifo_needs_ring(struct vader_fifo *fifo)
{
    return fifo->wants_ring && atomic_exchange(&fifo->wants_ring, false);
}

/* ---- For the owner. ---- */

/* The oldest cell, or NULL. It and its buffer stay valid until `taken` is raised. */
static inline const struct vader_cell *vader_fifo_peek(const struct vader_fifo *fifo)
{
    uint64_t position = atomic_load_explicit(&fifo->taken, memory_order_relaxed);
    const struct vader_cell *cell = &fifo->cells[position & (fifo->cell_count - 1)];
    return cell->stamp == (uint32_t)position + 1 ? cell : NULL;
}

/* Takes the first of a list of petitions, and returns the FIFO of the rank that filed it. */
board_ref vader_petition_grant(struct board *board, board_ref *list);

#endif
