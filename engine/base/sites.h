/* Code addresses, numbered for the whole job so that they mean the same in every process. */
#ifndef HANGAR_BASE_SITES_H
#define HANGAR_BASE_SITES_H

#include "engine/base/board.h"

enum {
    SITE_UNKNOWN = 0,
    SITE_LIMIT = 1 << 16, /* Of the sites in one table. */
    /* Added to a site that a played call brings from its trace's own table. */
    SITE_RECORDED = 1 << 30,
};

/* Room for the table; board_create() reserves it. */
size_t sites_bytes(void);

/* Real nodes share no table. Each has one at a place of its own, and gives out the numbers that
 * leave `own` when divided by `count`. */
struct sites_division {
    board_ref first;
    uint64_t stride_bytes;
    uint32_t own, count;
};

/* Call it before any rank starts. */
void sites_divide(struct board *board, struct sites_division division);

/* Visits what another node needs of this one's table to locate its sites. */
void sites_visit(const struct board *board,
                 void (*visit)(void *context, const void *part, size_t bytes), void *context);

/* Numbers an address inside an instruction. Safe in a signal handler. */
uint32_t site_intern(struct board *board, const void *address);

/* The highest number given out so far. */
uint32_t site_count(const struct board *board);

/* The file that holds a site, and its address as that file's ELF headers count it. */
bool site_locate(const struct board *board, uint32_t site, const char **path, uint64_t *address);

/* Numbers the calling thread's frames, from that of `return_address` outwards, or all of them if it
 * is NULL. Returns how many; 0, with `frames` untouched, if no frame returns there. */
uint32_t site_capture_frames(struct board *board, uint32_t frames[BOARD_STACK_FRAMES],
                             const void *return_address);

/* The calling thread's return addresses, innermost first, as far as the frame that holds `end`. */
size_t site_capture_returns(const void **addresses, size_t capacity, uintptr_t end);

/* Writes the calling thread's stack into `thread`. Safe in a signal handler. */
void site_capture_stack(struct board *board, struct board_thread *thread);

#endif
