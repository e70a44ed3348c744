/* Datatypes' handles, and the buffers that calls describe with them. */
#include "engine/mpi/datatype.h"

#include <stdlib.h>

#include "engine/base/memory.h"

/* No program's memory starts lower, so only a type that starts here or above suits MPI_BOTTOM. */
enum {
    LOWEST_ADDRESS = 4096
};

struct datatype_handle {
    struct object object;
    const struct mpi_datatype *type;
};

static void release_handle(void *object)
{
    mpi_typemap_release(((struct datatype_handle *)object)->type);
}

const struct object_class mpi_datatype_class = {
    .bytes = sizeof(struct datatype_handle),
    .release = release_handle,
    .null_handle = MPI_DATATYPE_NULL,
    .handle_bits = 0xcc000000,
    .error = MPI_ERR_TYPE,
    .plural = "datatypes",
    .expected = "a predefined datatype, or one that has been created and not freed",
};

const struct mpi_datatype *mpi_datatype_find(MPI_Datatype handle)
{
    const struct mpi_datatype *type = mpi_datatype_predefined(handle);
    const struct datatype_handle *derived =
        type == NULL ? mpi_find(mpi_current(), OBJECT_DATATYPE, handle) : NULL;
    return derived != NULL ? derived->type : type;
}

MPI_Datatype mpi_datatype_publish(const struct mpi_call *call, const struct mpi_datatype *type)
{
    if (type->predefined != 0) {
        return type->predefined;
    }
    struct datatype_handle *created = mpi_object_create(call, OBJECT_DATATYPE);
    created->type = type;
    return created->object.handle;
}

void mpi_holds_release(struct mpi_holds holds)
{
    if (holds.types == NULL) {
        return;
    }
    for (size_t i = 0; i < holds.count; i++) {
        mpi_typemap_release(holds.types[i]);
    }
    free(holds.types);
}

static void hold(struct mpi_holds *holds, const struct mpi_datatype *type)
{
    if (holds->count == 0 || holds->types[holds->count - 1] != type) {
        holds->types = memory_resize(holds->types, holds->count + 1, sizeof(void *));
        holds->types[holds->count++] = (struct mpi_datatype *)mpi_typemap_hold(type);
    }
}

/* ---- Arguments. ---- */

const struct mpi_data_names mpi_plain_names = {"buf", "count", "datatype"};
const struct mpi_data_names mpi_send_names = {"sendbuf", "sendcount", "sendtype"};
const struct mpi_data_names mpi_recv_names = {"recvbuf", "recvcount", "recvtype"};

void mpi_record_datatype(struct mpi_call *call, MPI_Datatype handle)
{
    const struct datatype_handle *derived = mpi_record_object(call, OBJECT_DATATYPE, handle);
    if (derived != NULL && derived->type->shape.true_lb >= LOWEST_ADDRESS) {
        call->bottom = (const void *)derived->type->shape.true_lb;
    }
}

void mpi_record_datatypes(struct mpi_call *call, const MPI_Datatype *handles, int length)
{
    size_t unread = call->argument_count + 1;
    bool wanted = mpi_record_length(call, handles, length) > 0;
    for (int i = 0; handles != NULL && i < length; i++) {
        mpi_record_datatype(call, handles[i]); /* Even if unwanted, for `bottom`. */
    }
    call->argument_count = wanted ? call->argument_count : unread;
}

const struct mpi_datatype *mpi_check_any_datatype(struct mpi_call *call, const char *name,
                                                  MPI_Datatype handle)
{
    const struct mpi_datatype *type = mpi_datatype_find(handle);
    if (type == NULL) {
        mpi_fail_handle(call, MPI_ERR_TYPE, name, handle, mpi_datatype_class.expected);
    }
    return type;
}

const struct mpi_datatype *mpi_check_datatype(struct mpi_call *call, const char *name,
                                              MPI_Datatype handle)
{
    const struct mpi_datatype *type = mpi_check_any_datatype(call, name, handle);
    if (type == NULL || type->predefined != 0) {
        return type;
    }
    if (!type->committed) {
        mpi_fail(call, MPI_ERR_TYPE, "%s has not been committed with MPI_Type_commit", name);
        return NULL;
    }
    hold(&call->holds, type);
    return type;
}

void mpi_record_data(struct mpi_call *call, struct mpi_data data)
{
    mpi_record_buffer(call, data.base);
    mpi_record(call, data.count);
    mpi_record_datatype(call, data.datatype);
}

bool mpi_check_typed_buffer(struct mpi_call *call, const char *name, const void *buffer,
                            size_t count, const struct coll_type *type)
{
    ptrdiff_t bytes;
    if (__builtin_mul_overflow(count, type->packed_bytes, &bytes)) {
        return mpi_fail(call, MPI_ERR_COUNT, "%s would hold more bytes than there are addresses",
                        name);
    }
    return mpi_check_buffer(call, name, buffer, bytes > 0 ? count : 0);
}

bool mpi_check_data(struct mpi_call *call, struct mpi_data data, struct coll_buffer *buffer)
{
    if (!mpi_check_count(call, data.names->count, data.count)) {
        return false;
    }
    const struct mpi_datatype *type = mpi_check_datatype(call, data.names->datatype, data.datatype);
    if (type == NULL) {
        return false;
    }
    *buffer = (struct coll_buffer){(void *)data.base, (size_t)data.count, &type->shape};
    return mpi_check_typed_buffer(call, data.names->buffer, data.base, buffer->count, buffer->type);
}

/* ---- The calls. ---- */

int PMPI_Type_commit(MPI_Datatype *datatype)
{
    MPI_CALL(call, CALL_MPI_TYPE_COMMIT);
    MPI_Datatype handle = mpi_record_handle_at(&call, OBJECT_DATATYPE, datatype);
    const struct mpi_datatype *type =
        mpi_begin(&call) ? mpi_check_any_datatype(&call, "datatype", handle) : NULL;
    if (type != NULL && type->predefined == 0) {
        ((struct mpi_datatype *)type)->committed = true;
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_commit);

int PMPI_Type_free(MPI_Datatype *datatype)
{
    MPI_CALL(call, CALL_MPI_TYPE_FREE);
    MPI_Datatype handle = mpi_record_handle_at(&call, OBJECT_DATATYPE, datatype);
    const struct mpi_datatype *type =
        mpi_begin(&call) ? mpi_check_any_datatype(&call, "datatype", handle) : NULL;
    if (type != NULL && type->predefined != 0) {
        mpi_fail_handle(&call, MPI_ERR_TYPE, "datatype", handle,
                        "a datatype that the program created");
    } else if (type != NULL) {
        mpi_object_destroy(&call, OBJECT_DATATYPE, datatype);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Type_free);
