/* Keeps, on the head's board, a copy of what the ranks of another node have on theirs.
 *
 * Every node's board begins as the head laid it out, and each node then allocates from a share of
 * its own. So a record has the same place on both boards, and references need no translation. A
 * pass compares the records with what was last sent, and sends the bits that differ; a field that
 * the other end writes is therefore left alone. Messages in vader's FIFOs never cross. */
#ifndef HANGAR_CLI_CLUSTER_MIRROR_H
#define HANGAR_CLI_CLUSTER_MIRROR_H

#include "cli/cluster/tie.h"
#include "engine/base/board.h"

struct mirror {
    struct board *board;
    uint64_t mapped_bytes;
    struct board *sent; /* Each word as this end last sent it. */
    struct evbuffer *changes;
};

/* False, with errno set, on failure. */
bool mirror_init(struct mirror *mirror, struct board *board);
void mirror_fini(struct mirror *mirror);

/* Whether what the head has laid out leaves room for every node's share. */
bool mirror_has_room(const struct board *board);

/* In the head: sends what it has laid out. */
void mirror_send_layout(const struct board *board, struct tie *tie);

/* Confines the allocations of a board like the head's to the share of `host`. */
void mirror_claim_share(struct board *board, uint32_t host);

/* In a relay: sends what has changed of these ranks. The `last` pass, when they have all ended,
 * adds what only the diagnosis reads. */
void mirror_send_ranks(struct mirror *mirror, struct tie *tie, const uint32_t *ranks, size_t count,
                       bool last);

/* In the head: sends how far it has drained their rings, and which threads it found stuck. */
void mirror_send_verdicts(struct mirror *mirror, struct tie *tie, const uint32_t *ranks,
                          size_t count);

/* Takes TIE_BYTES, TIE_WORDS or TIE_DUES. False for any other, or one that misses the board. */
bool mirror_apply(const struct mirror *mirror, const struct tie_message *message);

#endif
