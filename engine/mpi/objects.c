#include "engine/mpi/objects.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/mpi.h"

enum {
    FIRST_CHUNK_BITS = 2,
    GENERATIONS = 16
};

static const struct {
    int null_handle;
    uint32_t handle_bits;
    char plural[16];
} kinds[OBJECT_KINDS] = {
    [OBJECT_COMM] = {MPI_COMM_NULL, 0x84000000, "communicators"},
    [OBJECT_GROUP] = {MPI_GROUP_NULL, 0x88000000, "groups"},
    [OBJECT_REQUEST] = {MPI_REQUEST_NULL, 0xac000000, "requests"},
};

static _Thread_local uint64_t made_by_thread[OBJECT_KINDS];

void object_table_init(struct object_table *table, enum object_kind kind, size_t item_bytes)
{
    *table = (struct object_table){.kind = kind, .item_bytes = item_bytes};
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

void object_table_clear(struct object_table *table, void (*release)(void *object))
{
    for (uint32_t index = 0; index < table->count; index++) {
        if (object_at(table, index)->handle != 0) {
            release(object_at(table, index));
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
            OBJECT_LIMIT, kinds[table->kind].plural);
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
    uint32_t handle =
        kinds[table->kind].handle_bits | table->generation << OBJECT_INDEX_BITS | object->index;
    atomic_store_explicit(&object->handle, (int)handle, memory_order_release);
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
    return object->handle == handle ? object : NULL;
}

int object_null_handle(enum object_kind kind)
{
    return kinds[kind].null_handle;
}

int64_t object_age_of_request(int64_t name)
{
    if (name <= 0 || call_object_thread(name) != gate_thread_record()->id) {
        return name;
    }
    return (int64_t)(made_by_thread[OBJECT_REQUEST] - call_object_ordinal(name));
}

int64_t object_request_of_age(int64_t age)
{
    uint64_t made = made_by_thread[OBJECT_REQUEST];
    if (age <= 0 || (uint64_t)age > made) {
        return age;
    }
    return call_object_name(gate_thread_record()->id, made - (uint64_t)age);
}
