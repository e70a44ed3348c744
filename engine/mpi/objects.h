/* The tables behind MPI's handles. Look-ups take no lock: an object never
 * moves, and its memory is only ever reused for another of its kind. */
#ifndef HANGAR_MPI_OBJECTS_H
#define HANGAR_MPI_OBJECTS_H

#include <stddef.h>
#include <stdint.h>

#include "engine/base/shared.h"

enum object_kind {
    OBJECT_COMM,
    OBJECT_GROUP,
    OBJECT_REQUEST,
    OBJECT_MESSAGE,
    OBJECT_MEMORY,   /* From MPI_Alloc_mem. The program never sees its handle. */
    OBJECT_DATATYPE, /* From here on, predefined handles are recorded as their values. */
    OBJECT_OP,
    OBJECT_ERRHANDLER,
    OBJECT_INFO,
    OBJECT_KEYVAL,
    OBJECT_KINDS
};

enum {
    OBJECT_INDEX_BITS = 22,
    OBJECT_LIMIT = 1 << OBJECT_INDEX_BITS
};

/* The first member of every object. */
struct object {
    ATOMIC(int) handle; /* 0 while free. */
    uint32_t index;
    int64_t name; /* See enum call_object. */
    struct object *next_free;
};

/* What each kind's module says about its objects. */
struct object_class {
    size_t bytes;
    void (*release)(void *object); /* Frees what it owns. May be NULL. */
    int null_handle;
    uint32_t handle_bits;
    int error; /* The class of error for a handle that names none. */
    const char *plural;
    const char *expected; /* What such a handle should have been. */
};

extern const struct object_class mpi_comm_class, mpi_group_class, mpi_request_class,
    mpi_message_class, mpi_memory_class, mpi_datatype_class, mpi_op_class, mpi_errhandler_class,
    mpi_info_class, mpi_keyval_class;

const struct object_class *object_class_of(enum object_kind kind);

/* Changes need the rank's handle lock. */
struct object_table {
    enum object_kind kind;
    size_t item_bytes;
    ATOMIC(uint32_t) count;
    uint32_t generation; /* Goes into new handles, so that a stale one is seldom valid. */
    struct object *first_free;
    char *chunks[OBJECT_INDEX_BITS]; /* Each is twice as long as the one before. */
};

void object_table_init(struct object_table *table, enum object_kind kind);

/* Releases each live object, and frees the table. */
void object_table_clear(struct object_table *table);

/* A zeroed object, named after the calling thread. Ends the job if the table is full. */
void *object_create(struct object_table *table);

/* These come first, in the order of their handles. */
void *object_create_predefined(struct object_table *table, int handle, int64_t name);

/* Releases it first. */
void object_destroy(struct object_table *table, struct object *object);

/* NULL for a handle that names nothing. */
void *object_find(const struct object_table *table, int handle);

/* Gives each live object, then NULL. Start with *cursor at 0. */
void *object_next(const struct object_table *table, uint32_t *cursor);

/* Turns the name of one of the calling thread's requests or messages into its age, and back. Other
 * names are returned as they are. */
int64_t object_age_of(enum object_kind kind, int64_t name);
int64_t object_name_at_age(enum object_kind kind, int64_t age);

/* For the player. `observer` hears of each creation, and of each destruction, with a handle of 0.
 * It runs under the handle lock. */
typedef void object_observer(enum object_kind kind, int64_t name, int handle);
void objects_observe(object_observer *observer);

#endif
