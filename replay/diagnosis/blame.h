/* Follows each waiting thread to what holds it up, and picks the end that holds up the most. */
#ifndef HANGAR_DIAGNOSIS_BLAME_H
#define HANGAR_DIAGNOSIS_BLAME_H

#include "replay/diagnosis/scene.h"

enum blame_kind {
    BLAME_NOTHING,
    BLAME_CYCLE,  /* From `root`, `next` leads back to it. */
    BLAME_THREAD, /* Thread `root` waits for something that is nobody's to give. */
    BLAME_RANK,   /* `rank` is not waiting: it is finalizing, gone or busy. */
};

/* Nodes are the snapshot's threads, then its ranks. */
struct blame {
    enum blame_kind kind;
    size_t root;
    uint32_t rank;
    size_t *next;  /* A node's own number if it waits on no other. */
    size_t *roots; /* Where each node's path ends. */
};

void blame_find(struct blame *blame, const struct scene *scene, bool ranks_only);
void blame_fini(struct blame *blame);

/* The thread of `waits` that best shows what a rank is doing, or NULL. */
const struct seen_thread *blame_spokesman(const struct scene *scene, uint32_t rank);

#endif
