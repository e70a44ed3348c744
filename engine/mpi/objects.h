/* The tables behind communicator, group and request handles. Look-ups take no lock: an object never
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

/* Changes need the rank's handle lock. */
struct object_table {
    enum object_kind kind;
    size_t item_bytes;
    ATOMIC(uint32_t) count;
    uint32_t generation; /* Goes into new handles, so that a stale one is seldom valid. */
    struct object *first_free;
    char *chunks[OBJECT_INDEX_BITS]; /* Each is twice as long as the one before. */
};

void object_table_init(struct object_table *table, enum object_kind kind, size_t item_bytes);

/* Frees the table, after calling `release` for each live object. */
void object_table_clear(struct object_table *table, void (*release)(void *object));

/* A zeroed object, named after the calling thread. Ends the job if the table is full. */
void *object_create(struct object_table *table);

/* These come first, in the order of their handles. */
void *object_create_predefined(struct object_table *table, int handle, int64_t name);

void object_destroy(struct object_table *table, struct object *object);

/* NULL for a handle that names nothing. */
void *object_find(const struct object_table *table, int handle);

int object_null_handle(enum object_kind kind);

/* Turns the name of one of the calling thread's requests into its age, and back. Other names are
 * returned as they are. */
int64_t object_age_of_request(int64_t name);
int64_t object_request_of_age(int64_t age);

#endif
