/* Shared buffers for messages that do not fit in a cell. The sender owns them and lends one with
 * each message. Nothing is sent back: a buffer is free once the FIFO has moved past its cell. */
#ifndef HANGAR_VADER_LOANS_H
#define HANGAR_VADER_LOANS_H

#include "engine/base/list.h"
#include "transports/vader/fifo.h"

enum {
    VADER_SIZE_CLASSES = 32
};

/* What one peer holds. */
struct vader_borrower {
    struct list node;
    const struct vader_fifo *fifo;
    struct list loans; /* Oldest first. */
    size_t bytes;
};

struct vader_lender {
    struct board *board;
    size_t limit_bytes;                    /* For each borrower, beyond its first buffer. */
    struct list borrowers;                 /* Those that hold something. */
    struct list spare[VADER_SIZE_CLASSES]; /* Of 2^n bytes; the last used is first. */
};

void vader_lender_init(struct vader_lender *lender, struct board *board, size_t limit_bytes);
void vader_lender_fini(struct vader_lender *lender);
void vader_borrower_init(struct vader_borrower *borrower, const struct vader_fifo *fifo);

/* Takes back what the borrower has finished with, and tells whether it may have `bytes` more. */
bool vader_may_lend(struct vader_lender *lender, struct vader_borrower *borrower, size_t bytes);

/* A buffer for the message at `position` in the borrower's FIFO. */
board_ref vader_lend(struct vader_lender *lender, struct vader_borrower *borrower, size_t bytes,
                     uint64_t position);

#endif
