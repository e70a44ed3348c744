/* The happens-before checker of one rank.
 *
 * Clocks move as threads synchronise, but accesses are not judged as they are made: real threads
 * would then meet in another order each time, and find another pair first. A thread only lists its
 * accesses, in segments that each have one clock. When it takes a turn at the gate, its segments
 * and all that came before them are judged. A replay repeats the turns, and so the verdict. */
#ifndef HANGAR_RACES_CHECKER_H
#define HANGAR_RACES_CHECKER_H

#include "replay/races/blocks.h"

struct checked_thread;

/* In between, the calling thread is not observed. They nest. */
void checker_pause(void);
void checker_resume(void);
bool checker_is_paused(void);

/* Brackets what uses the functions below, and any change to the blocks. */
void checker_lock(void);
void checker_unlock(void);

/* The calling thread, with the guard held. NULL, without it, if the gate does not know the thread,
 * if it is paused, as it is inside the checker, or if checking is over. */
struct checked_thread *checker_enter(void);

void checker_release(struct checked_thread *self, struct vector *object);
void checker_acquire(struct checked_thread *self, const struct vector *object);

/* Judges all that came before this point. The first race is published, and ends the checking. */
void checker_settle(struct checked_thread *self);

/* Frees what only a running thread needs. */
void checker_end_thread(struct checked_thread *self);

/* Lists an access by the calling thread, which must not hold the guard. False if it is not to be
 * judged. A block whose free is listed belongs to the checker. */
bool checker_list(struct block *block, const void *address, size_t bytes, enum access_kind kind,
                  const void *return_address);

#endif
