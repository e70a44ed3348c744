/* What the recorder notes of the order between a rank's threads, whose locks it cannot see. */
#ifndef HANGAR_CAPTURE_ORDER_H
#define HANGAR_CAPTURE_ORDER_H

#include "traces/capture/recorder.h"

/* The thread is between calls, so another may be made to follow it up to here. */
void order_mark(const struct recorder *recorder);

/* Fills in where thread 0 creates the thread that has this head. */
void order_note_birth(struct capture_head *head);

/* In a replay, the current call begins after those of `thread` that have returned by now. */
void order_follow(struct recorder *recorder, uint32_t thread);

/* The same for each thread whose order_bit() is in `threads`. */
void order_follow_all(struct recorder *recorder, uint64_t threads);

static inline uint64_t order_bit(uint32_t thread)
{
    return UINT64_C(1) << (thread % 64);
}

#endif
