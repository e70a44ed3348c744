/* Attributes of communicators. A key lasts until MPI_Finalize, so that attributes can outlive its
 * handle without counting. Callbacks run with no lock held. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/mpi/comm.h"

struct mpi_keyval {
    struct object object;
    MPI_Comm_copy_attr_function *copy;
    MPI_Comm_delete_attr_function *delete;
    void *extra_state;
};

struct mpi_attribute {
    const struct mpi_keyval *key;
    void *value;
};

const struct object_class mpi_keyval_class = {
    .bytes = sizeof(struct mpi_keyval),
    .null_handle = MPI_KEYVAL_INVALID,
    .handle_bits = 0xa4000000,
    .error = MPI_ERR_KEYVAL,
    .plural = "attribute keys",
    .expected = "an attribute key that the program created",
};

/* ---- A communicator's list, oldest first. ---- */

/* Needs the handle lock. The count if there is no such attribute. */
static size_t index_of(const struct mpi_comm *comm, const struct mpi_keyval *key)
{
    size_t index = 0;
    while (index < comm->attribute_count && comm->attributes[index].key != key) {
        index++;
    }
    return index;
}

static bool look_up(struct mpi *mpi, const struct mpi_comm *comm, const struct mpi_keyval *key,
                    void **value)
{
    lock_acquire(&mpi->lock);
    size_t index = index_of(comm, key);
    bool found = index < comm->attribute_count;
    if (found) {
        *value = comm->attributes[index].value;
    }
    lock_release(&mpi->lock);
    return found;
}

static void append(struct mpi *mpi, struct mpi_comm *comm, struct mpi_attribute attribute)
{
    lock_acquire(&mpi->lock);
    comm->attributes = memory_resize(comm->attributes, comm->attribute_count + 1, sizeof attribute);
    comm->attributes[comm->attribute_count++] = attribute;
    lock_release(&mpi->lock);
}

static void take_out(struct mpi *mpi, struct mpi_comm *comm, const struct mpi_keyval *key)
{
    lock_acquire(&mpi->lock);
    size_t index = index_of(comm, key);
    if (index < comm->attribute_count) {
        memmove(&comm->attributes[index], &comm->attributes[index + 1],
                (--comm->attribute_count - index) * sizeof *comm->attributes);
    }
    lock_release(&mpi->lock);
}

/* An attribute whose callback fails stays. */
static bool delete_attribute(struct mpi_call *call, struct mpi_comm *comm,
                             const struct mpi_keyval *key)
{
    void *value;
    if (key->delete != NULL && look_up(call->mpi, comm, key, &value)) {
        mpi_callback_begin();
        int code = key->delete (comm->object.handle, key->object.handle, value, key->extra_state);
        if (!mpi_callback_end(call, "function for deleting an attribute", code, false)) {
            return false;
        }
    }
    take_out(call->mpi, comm, key);
    return true;
}

bool mpi_attributes_delete(struct mpi_call *call, struct mpi_comm *comm)
{
    bool deleted = true;
    while (deleted && comm->attribute_count > 0) {
        deleted = delete_attribute(call, comm, comm->attributes[comm->attribute_count - 1].key);
    }
    return deleted;
}

static bool copy_attribute(struct mpi_call *call, struct mpi_attribute attribute,
                           struct mpi_comm *to)
{
    const struct mpi_keyval *key = attribute.key;
    int wanted = false;
    mpi_callback_begin();
    int code = key->copy(call->comm_handle, key->object.handle, key->extra_state, attribute.value,
                         &attribute.value, &wanted);
    bool succeeded = mpi_callback_end(call, "function for copying an attribute", code, wanted);
    if (succeeded && wanted) {
        append(call->mpi, to, attribute);
    }
    return succeeded;
}

bool mpi_attributes_copy(struct mpi_call *call, struct mpi_comm *to)
{
    if (call->comm->attribute_count == 0) {
        return true;
    }
    lock_acquire(&call->mpi->lock);
    size_t count = call->comm->attribute_count;
    struct mpi_attribute *attributes =
        memory_copy(call->comm->attributes, count * sizeof *attributes);
    lock_release(&call->mpi->lock);
    bool copied = true;
    for (size_t i = 0; copied && i < count; i++) {
        copied = attributes[i].key->copy == NULL || copy_attribute(call, attributes[i], to);
    }
    free(attributes);
    return copied;
}

int MPIR_Dup_fn(MPI_Comm comm, int keyval, void *extra_state, void *value, void *copy, int *flag)
{
    (void)comm;
    (void)keyval;
    (void)extra_state;
    *(void **)copy = value;
    *flag = true;
    return MPI_SUCCESS;
}

/* ---- The calls. ---- */

int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *copy_fn,
                            MPI_Comm_delete_attr_function *delete_fn, int *keyval,
                            void *extra_state)
{
    MPI_CALL(call, CALL_MPI_COMM_CREATE_KEYVAL);
    mpi_record(&call, copy_fn != NULL);
    mpi_record(&call, delete_fn != NULL);
    mpi_record_pointer(&call, keyval, true);
    if (mpi_begin(&call)) {
        struct mpi_keyval *key = mpi_object_create(&call, OBJECT_KEYVAL);
        key->copy = copy_fn;
        key->delete = delete_fn;
        key->extra_state = extra_state;
        *keyval = key->object.handle;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_create_keyval);
MPI_SYNONYM(MPI_Keyval_create, MPI_Comm_create_keyval);

int PMPI_Comm_free_keyval(int *keyval)
{
    MPI_CALL(call, CALL_MPI_COMM_FREE_KEYVAL);
    int handle = mpi_record_handle_at(&call, OBJECT_KEYVAL, keyval);
    if (mpi_begin(&call) && mpi_check_object(&call, OBJECT_KEYVAL, "keyval", handle) != NULL) {
        *keyval = MPI_KEYVAL_INVALID;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_free_keyval);
MPI_SYNONYM(MPI_Keyval_free, MPI_Comm_free_keyval);

/* NULL after an error. */
static const struct mpi_keyval *begin_on_key(struct mpi_call *call, MPI_Comm comm, int keyval)
{
    mpi_record_comm(call, comm);
    mpi_record_object(call, OBJECT_KEYVAL, keyval);
    return mpi_begin(call) ? mpi_check_object(call, OBJECT_KEYVAL, "keyval", keyval) : NULL;
}

int PMPI_Comm_set_attr(MPI_Comm comm, int keyval, void *value)
{
    MPI_CALL(call, CALL_MPI_COMM_SET_ATTR);
    const struct mpi_keyval *key = begin_on_key(&call, comm, keyval);
    if (key != NULL && delete_attribute(&call, call.comm, key)) {
        append(call.mpi, call.comm, (struct mpi_attribute){key, value});
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_set_attr);
MPI_SYNONYM(MPI_Attr_put, MPI_Comm_set_attr);

int PMPI_Comm_delete_attr(MPI_Comm comm, int keyval)
{
    MPI_CALL(call, CALL_MPI_COMM_DELETE_ATTR);
    const struct mpi_keyval *key = begin_on_key(&call, comm, keyval);
    if (key != NULL) {
        delete_attribute(&call, call.comm, key);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_delete_attr);
MPI_SYNONYM(MPI_Attr_delete, MPI_Comm_delete_attr);

/* Returns whether the key is a predefined one. */
static bool get_predefined(int keyval, void **value, int *flag)
{
    static const struct {
        int keyval, value;
    } predefined[] = {{MPI_TAG_UB, INT_MAX},
                      {MPI_HOST, MPI_PROC_NULL},
                      {MPI_IO, MPI_ANY_SOURCE},
                      {MPI_WTIME_IS_GLOBAL, false},
                      {MPI_LASTUSEDCODE, MPI_ERR_LASTCODE}};
    *flag = false;
    for (size_t i = 0; i < ARRAY_LENGTH(predefined); i++) {
        if (predefined[i].keyval == keyval) {
            *value = (void *)&predefined[i].value;
            *flag = true;
        }
    }
    return *flag || keyval == MPI_UNIVERSE_SIZE || keyval == MPI_APPNUM;
}

int PMPI_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag)
{
    MPI_CALL(call, CALL_MPI_COMM_GET_ATTR);
    mpi_record_comm(&call, comm);
    const struct mpi_keyval *key = mpi_record_object(&call, OBJECT_KEYVAL, keyval);
    mpi_record_pointer(&call, value, true);
    mpi_record_pointer(&call, flag, true);
    if (mpi_begin(&call) && !get_predefined(keyval, value, flag) &&
        mpi_check_object(&call, OBJECT_KEYVAL, "keyval", keyval) != NULL) {
        *flag = look_up(call.mpi, call.comm, key, value);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Comm_get_attr);
MPI_SYNONYM(MPI_Attr_get, MPI_Comm_get_attr);
