#include "engine/mpi/info.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

struct info_entry {
    char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
};

/* The entries are in the order in which they were first set, and under the handle lock. */
struct mpi_info {
    struct object object;
    struct info_entry *entries;
    size_t count;
};

static void release_info(void *object)
{
    free(((struct mpi_info *)object)->entries);
}

const struct object_class mpi_info_class = {
    .bytes = sizeof(struct mpi_info),
    .release = release_info,
    .null_handle = MPI_INFO_NULL,
    .handle_bits = 0x9c000000,
    .error = MPI_ERR_INFO,
    .plural = "info objects",
    .expected = "an info object that has been created and not freed",
};

/* info->count if there is no such key. */
static size_t index_of(const struct mpi_info *info, const char *key)
{
    size_t index = 0;
    while (index < info->count && strcmp(info->entries[index].key, key) != 0) {
        index++;
    }
    return index;
}

bool mpi_check_hints(struct mpi_call *call, MPI_Info info)
{
    return info == MPI_INFO_NULL || mpi_check_object(call, OBJECT_INFO, "info", info) != NULL;
}

bool mpi_info_value(struct mpi *mpi, MPI_Info info, const char *key,
                    char value[MPI_MAX_INFO_VAL + 1])
{
    const struct mpi_info *found = mpi_find(mpi, OBJECT_INFO, info);
    if (found == NULL) {
        return false;
    }
    lock_acquire(&mpi->lock);
    size_t index = index_of(found, key);
    bool present = index < found->count;
    if (present) {
        memcpy(value, found->entries[index].value, MPI_MAX_INFO_VAL + 1);
    }
    lock_release(&mpi->lock);
    return present;
}

static void put(struct mpi *mpi, struct mpi_info *info, const char *key, const char *value)
{
    lock_acquire(&mpi->lock);
    size_t index = index_of(info, key);
    if (index == info->count) {
        info->entries = memory_resize(info->entries, ++info->count, sizeof *info->entries);
    }
    snprintf(info->entries[index].key, sizeof info->entries[index].key, "%s", key);
    snprintf(info->entries[index].value, sizeof info->entries[index].value, "%s", value);
    lock_release(&mpi->lock);
}

static bool take_out(struct mpi *mpi, struct mpi_info *info, const char *key)
{
    lock_acquire(&mpi->lock);
    size_t index = index_of(info, key);
    bool present = index < info->count;
    if (present) {
        memmove(&info->entries[index], &info->entries[index + 1],
                (--info->count - index) * sizeof *info->entries);
    }
    lock_release(&mpi->lock);
    return present;
}

/* ---- The calls. ---- */

static void record_key(struct mpi_call *call, MPI_Info info, const char *key)
{
    mpi_record_object(call, OBJECT_INFO, info);
    mpi_record_text(call, key, MPI_MAX_INFO_KEY + 1);
}

static bool check_text(struct mpi_call *call, int error, const char *name, const char *text,
                       long least, long most)
{
    return mpi_check_range(call, error, name, (long)strnlen(text, (size_t)most + 1), least, most);
}

/* Each gives NULL after an error. */
static struct mpi_info *begin_on_info(struct mpi_call *call, MPI_Info info)
{
    return mpi_begin(call) ? mpi_check_object(call, OBJECT_INFO, "info", info) : NULL;
}

static struct mpi_info *begin_on_key(struct mpi_call *call, MPI_Info info, const char *key)
{
    struct mpi_info *found = begin_on_info(call, info);
    return found != NULL &&
                   check_text(call, MPI_ERR_INFO_KEY, "the length of key", key, 1, MPI_MAX_INFO_KEY)
               ? found
               : NULL;
}

int PMPI_Info_create(MPI_Info *info)
{
    MPI_CALL(call, CALL_MPI_INFO_CREATE);
    mpi_record_pointer(&call, info, true);
    if (mpi_begin(&call)) {
        *info = ((struct object *)mpi_object_create(&call, OBJECT_INFO))->handle;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_create);

int PMPI_Info_free(MPI_Info *info)
{
    MPI_CALL(call, CALL_MPI_INFO_FREE);
    if (begin_on_info(&call, mpi_record_handle_at(&call, OBJECT_INFO, info)) != NULL) {
        mpi_object_destroy(&call, OBJECT_INFO, info);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_free);

int PMPI_Info_dup(MPI_Info info, MPI_Info *newinfo)
{
    MPI_CALL(call, CALL_MPI_INFO_DUP);
    mpi_record_object(&call, OBJECT_INFO, info);
    mpi_record_pointer(&call, newinfo, true);
    const struct mpi_info *found = begin_on_info(&call, info);
    if (found != NULL) {
        struct mpi_info *copy = mpi_object_create(&call, OBJECT_INFO);
        lock_acquire(&call.mpi->lock);
        copy->count = found->count;
        copy->entries = found->count > 0
                            ? memory_copy(found->entries, found->count * sizeof *found->entries)
                            : NULL;
        lock_release(&call.mpi->lock);
        *newinfo = copy->object.handle;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_dup);

int PMPI_Info_set(MPI_Info info, const char *key, const char *value)
{
    MPI_CALL(call, CALL_MPI_INFO_SET);
    record_key(&call, info, key);
    mpi_record_text(&call, value, MPI_MAX_INFO_VAL + 1);
    struct mpi_info *found = begin_on_key(&call, info, key);
    if (found != NULL &&
        check_text(&call, MPI_ERR_INFO_VALUE, "the length of value", value, 0, MPI_MAX_INFO_VAL)) {
        put(call.mpi, found, key, value);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_set);

int PMPI_Info_delete(MPI_Info info, const char *key)
{
    MPI_CALL(call, CALL_MPI_INFO_DELETE);
    record_key(&call, info, key);
    struct mpi_info *found = begin_on_key(&call, info, key);
    if (found != NULL && !take_out(call.mpi, found, key)) {
        mpi_fail(&call, MPI_ERR_INFO_NOKEY, "info has no key '%s'", key);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_delete);

int PMPI_Info_get(MPI_Info info, const char *key, int valuelen, char *value, int *flag)
{
    MPI_CALL(call, CALL_MPI_INFO_GET);
    record_key(&call, info, key);
    mpi_record(&call, valuelen);
    mpi_record_pointer(&call, value, true);
    mpi_record_pointer(&call, flag, true);
    char whole[MPI_MAX_INFO_VAL + 1];
    if (begin_on_key(&call, info, key) != NULL &&
        mpi_check_range(&call, MPI_ERR_ARG, "valuelen", valuelen, 0, INT_MAX)) {
        *flag = mpi_info_value(call.mpi, info, key, whole);
        if (*flag) {
            size_t length = strnlen(whole, min_size((size_t)valuelen, MPI_MAX_INFO_VAL));
            memcpy(value, whole, length);
            value[length] = '\0';
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_get);

int PMPI_Info_get_valuelen(MPI_Info info, const char *key, int *valuelen, int *flag)
{
    MPI_CALL(call, CALL_MPI_INFO_GET_VALUELEN);
    record_key(&call, info, key);
    mpi_record_pointer(&call, valuelen, true);
    mpi_record_pointer(&call, flag, true);
    char value[MPI_MAX_INFO_VAL + 1];
    if (begin_on_key(&call, info, key) != NULL) {
        *flag = mpi_info_value(call.mpi, info, key, value);
        if (*flag) {
            *valuelen = (int)strlen(value);
        }
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_get_valuelen);

int PMPI_Info_get_nkeys(MPI_Info info, int *nkeys)
{
    MPI_CALL(call, CALL_MPI_INFO_GET_NKEYS);
    mpi_record_object(&call, OBJECT_INFO, info);
    mpi_record_pointer(&call, nkeys, true);
    const struct mpi_info *found = begin_on_info(&call, info);
    if (found != NULL) {
        lock_acquire(&call.mpi->lock);
        *nkeys = (int)found->count;
        lock_release(&call.mpi->lock);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_get_nkeys);

int PMPI_Info_get_nthkey(MPI_Info info, int n, char *key)
{
    MPI_CALL(call, CALL_MPI_INFO_GET_NTHKEY);
    mpi_record_object(&call, OBJECT_INFO, info);
    mpi_record(&call, n);
    mpi_record_pointer(&call, key, true);
    const struct mpi_info *found = begin_on_info(&call, info);
    if (found != NULL) {
        lock_acquire(&call.mpi->lock);
        size_t count = found->count;
        if ((size_t)n < count) {
            memcpy(key, found->entries[n].key, strlen(found->entries[n].key) + 1);
        }
        lock_release(&call.mpi->lock);
        mpi_check_range(&call, MPI_ERR_ARG, "n", n, 0, (long)count - 1);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Info_get_nthkey);
