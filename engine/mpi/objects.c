#include "engine/mpi/objects.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/base/races.h"
#include "engine/mpi/mpi.h"

enum {
    FIRST_CHUNK_BITS = 2,
    GENERATIONS = 16
};

static _Thread_local uint64_t made_by_thread[OBJECT_KINDS];
static object_observer *observe;

const struct object_class *object_class_of(enum object_kind kind)
{
    static const struct object_class *const classes[OBJECT_KINDS] = {
        [OBJECT_COMM] = &mpi_comm_class,       [OBJECT_GROUP] = &mpi_group_class,
        [OBJECT_REQUEST] = &mpi_request_class, [OBJECT_MESSAGE] = &mpi_message_class,
        [OBJECT_MEMORY] = &mpi_memory_class,   [OBJECT_DATATYPE] = &mpi_datatype_class,
        [OBJECT_OP] = &mpi_op_class,           [OBJECT_ERRHANDLER] = &mpi_errhandler_class,
        [OBJECT_INFO] = &mpi_info_class,       [OBJECT_KEYVAL] = &mpi_keyval_class,
    };
    return classes[kind];
}

void objects_observe(object_observer *observer)
{
    observe = observer;
}

void object_table_init(struct object_table *table, enum object_kind kind)
{
    *table = (struct object_table){.kind = kind, .item_bytes = object_class_of(kind)->bytes};
}

static uint32_t chunk_length(int chunk)
{
    return (uint32_t)1 << (chunk + FIRST_CHUNK_BITS);
}

static int chunk_of(uint32_t index)
{
    return 31 - __builtin_clz(index + chunk_length(0)) - FIRST_CHUNK_BITS;
}

static struct object *object_at(const struct object_table *table, uint32_t index)
{
    int chunk = chunk_of(index);
    size_t position = index + chunk_length(0) - chunk_length(chunk);
    return (struct object *)(table->chunks[chunk] + position * table->item_bytes);
}

static void release(const struct object_table *table, struct object *object)
{
    if (object_class_of(table->kind)->release != NULL) {
        object_class_of(table->kind)->release(object);
    }
}

void object_table_clear(struct object_table *table)
{
    for (uint32_t index = 0; index < table->count; index++) {
        if (object_at(table, index)->handle != 0) {
            release(table, object_at(table, index));
        }
    }
    for (size_t chunk = 0; chunk < ARRAY_LENGTH(table->chunks); chunk++) {
        free(table->chunks[chunk]);
    }
}

static struct object *grow(struct object_table *table)
{
    uint32_t index = table->count;
    if (index == OBJECT_LIMIT) {
        gate_fail(
            FAILURE_MPI_ERROR, MPI_ERR_INTERN,
            "this rank already has %d %s, which is the most; free those that it has done with",
            OBJECT_LIMIT, object_class_of(table->kind)->plural);
    }
    int chunk = chunk_of(index);
    if (table->chunks[chunk] == NULL) {
        table->chunks[chunk] = memory_zeroed(chunk_length(chunk), table->item_bytes);
    }
    struct object *object = object_at(table, index);
    object->index = index;
    table->count = index + 1;
    return object;
}

void *object_create(struct object_table *table)
{
    struct object *object = table->first_free != NULL ? table->first_free : grow(table);
    table->first_free = object->next_free;
    memset(object + 1, 0, table->item_bytes - sizeof *object);
    object->name = call_object_name(gate_thread_record()->id, made_by_thread[table->kind]++);
    table->generation = (table->generation + 1) % GENERATIONS;
    uint32_t handle = object_class_of(table->kind)->handle_bits |
                      table->generation << OBJECT_INDEX_BITS | object->index;
    atomic_store_explicit(&object->handle, (int)handle, memory_order_release);
    races_note(RACE_ON_RETURN, (const void *)&object->handle); /* Only then can it be passed on. */
    if (observe != NULL) {
        observe(table->kind, object->name, (int)handle);
    }
    return object;
}

void *object_create_predefined(struct object_table *table, int handle, int64_t name)
{
    struct object *object = grow(table);
    assert(object->index == (uint32_t)handle % OBJECT_LIMIT);
    object->name = name;
    object->handle = handle;
    return object;
}

void object_destroy(struct object_table *table, struct object *object)
{
    races_note(RACE_RETURNED, &object->name); /* A program frees what it has done with. */
    if (observe != NULL) {
        observe(table->kind, object->name, 0);
    }
    release(table, object);
    atomic_store_explicit(&object->handle, 0, memory_order_release);
    object->next_free = table->first_free;
    table->first_free = object;
}

void *object_find(const struct object_table *table, int handle)
{
    uint32_t index = (uint32_t)handle % OBJECT_LIMIT;
    if (handle == 0 || index >= table->count) {
        return NULL;
    }
    struct object *object = object_at(table, index);
    if (table->kind == OBJECT_REQUEST) { /* MPI lets only one call at a time have it. */
        races_note(RACE_ON_RETURN, (const void *)&object->handle);
    }
    races_note(RACE_ON_RETURN, &object->name);
    return object->handle == handle ? object : NULL;
}

void *object_next(const struct object_table *table, uint32_t *cursor)
{
    while (*cursor < table->count) {
        struct object *object = object_at(table, (*cursor)++);
        if (object->handle != 0) {
            return object;
        }
    }
    return NULL;
}

static bool goes_by_age(enum object_kind kind)
{
    return kind == OBJECT_REQUEST || kind == OBJECT_MESSAGE;
}

int64_t object_age_of(enum object_kind kind, int64_t name)
{
    if (!goes_by_age(kind) || name <= 0 || call_object_thread(name) != gate_thread_record()->id) {
        return name;
    }
    return (int64_t)(made_by_thread[kind] - call_object_ordinal(name));
}

int64_t object_name_at_age(enum object_kind kind, int64_t age)
{
    uint64_t made = made_by_thread[kind];
    if (!goes_by_age(kind) || age <= 0 || (uint64_t)age > made) {
        return age;
    }
    return call_object_name(gate_thread_record()->id, made - (uint64_t)age);
}
