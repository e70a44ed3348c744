/* Words for the entries of a result. No field is trusted to be there or to make sense. */
#ifndef HANGAR_DIAGNOSIS_PHRASE_H
#define HANGAR_DIAGNOSIS_PHRASE_H

#include "replay/diagnosis/text.h"

enum peer_rule {
    PEER_ABSOLUTE, /* "rank 3" */
    PEER_SHIFTED,  /* "rank+1", round the ring. */
    PEER_PAIRED,   /* "rank^1" */
    PEER_RULE_COUNT
};

/* What may be left out so that more entries read alike. */
enum vagueness {
    VAGUE_NOTHING,
    VAGUE_NUMBERS, /* Tags, sizes and counts. */
    VAGUE_PEERS,   /* Peers too. */
};

/* All zeroes is exact and brief. */
struct style {
    int64_t rank, rank_count;
    enum peer_rule rule;
    enum vagueness vagueness;
    size_t operation_limit, frame_limit;
    bool full; /* Whole paths, a line for each frame, and what is merely of interest. */
};

/* Adds an entry's words, without its own rank. May add nothing. */
typedef void phrase_fn(struct text *text, const json_t *entry, const struct style *style);

/* "ring.c:12", or "ring+0x1189". */
phrase_fn phrase_place;
bool phrase_has_place(const json_t *frame);
/* Adds nothing, not even `words`, if the frame has no place. */
void phrase_place_after(struct text *text, const char *words, const json_t *frame);

/* "main (ring.c:12)" */
phrase_fn phrase_frame;

/* An entry's peer, and the number at `key` with its noun, as exactly as the style wants. */
phrase_fn phrase_peer;
void phrase_count(struct text *text, const json_t *entry, const char *key, const char *noun,
                  const struct style *style);

/* "MPI_Send at ring.c:12" */
phrase_fn phrase_call;

/* "a mutex" for a lock of the program, which has no name, or "the PML lock". */
phrase_fn phrase_lock;
/* " (taken at tcp.c:40, wanted at tcp.c:72)", for a wait on a lock of the engine. */
phrase_fn phrase_lock_sites;

/* The lines of an entry's stack. */
phrase_fn phrase_stack;

/* One for each list in a result. */
phrase_fn phrase_wait, phrase_near_miss, phrase_message, phrase_undeliverable, phrase_broken_link,
    phrase_pool, phrase_queue, phrase_shortage, phrase_finding, phrase_growth;

/* "rank 0", "ranks 0 and 1", "ranks 0-5, 8" or "ranks 0, 2, ..., 62", from ascending ranks. Past
 * `run_limit` such runs the rest is only counted. */
void phrase_ranks(struct text *text, const json_t *ranks, size_t run_limit);

#endif
