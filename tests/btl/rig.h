/* The contract suite's way into the library, whose own symbols are hidden. */
#ifndef HANGAR_TESTS_BTL_RIG_H
#define HANGAR_TESTS_BTL_RIG_H

#include "engine/bml/bml.h"

struct btl_rig {
    const struct btl_context *context;
    const struct bml *bml;

    /* Brackets the rest, as an MPI call would. Pairs may nest. */
    void (*enter)(void);
    void (*leave)(void);

    /* The PML's lock. */
    void (*lock)(void);
    void (*unlock)(void);
    bool (*locked)(void);

    void (*poll)(void);
    void (*fence)(bool progress);

    /* Both need the lock. `wait` gives it up and makes progress until somebody calls `wake`. */
    void (*wait)(void);
    void (*wake)(void);
};

/* Call it straight after MPI_Init. Until MPI_Finalize, `receiver` takes the place of the PML. */
__attribute__((visibility("default"))) const struct btl_rig *
hangar_btl_rig(struct btl_receiver receiver);

#endif
