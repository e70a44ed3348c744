/* One rank's MPI, from MPI_Init to MPI_Finalize. */
#ifndef HANGAR_MPI_STATE_H
#define HANGAR_MPI_STATE_H

#include "engine/base/lock.h"
#include "engine/base/map.h"
#include "engine/base/spin.h"
#include "engine/mpi/mpi.h"
#include "engine/mpi/objects.h"

/* See shortcut.h. */
enum mpi_shortcuts {
    SHORTCUTS_NONE,
    SHORTCUTS_RECORDED, /* The gate is given their arguments. */
    SHORTCUTS_BARE      /* The gate only watches. */
};

struct mpi {
    struct engine *engine;
    struct pml *pml;
    int thread_level;
    uint32_t main_thread;
    enum mpi_shortcuts shortcuts;

    /* Guards changes to what follows, and the fields of objects that say so. Never held across a
     * call into the PML. */
    struct lock lock;
    struct object_table objects[OBJECT_KINDS];
    struct map reserved_contexts;
    struct map names; /* Those that the program gave, by handle. */

    struct spin allocations_guard;
    struct map allocations; /* By address. */

    /* Guards what follows. May be held across a call into the PML that does not wait. */
    struct lock background_lock;
    struct list background; /* Transfers that go on with no request. */
    bool buffer_attached;
    void *buffer;
    size_t buffer_bytes, buffered_bytes;
};

/* NULL before MPI_Init and after MPI_Finalize. */
extern ATOMIC(struct mpi *) mpi_running __attribute__((visibility("hidden")));

static inline struct mpi *mpi_current(void)
{
    return mpi_running;
}

bool mpi_is_finalized(void);

/* NULL for a handle that names nothing, and when `mpi` is NULL. */
static inline void *mpi_find(const struct mpi *mpi, enum object_kind kind, int handle)
{
    return mpi != NULL ? object_find(&mpi->objects[kind], handle) : NULL;
}

#endif
