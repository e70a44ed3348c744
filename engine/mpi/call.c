#include "engine/mpi/call.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/comm.h"
#include "engine/mpi/errors.h"

/* ---- Recording. ---- */

void mpi_open(struct mpi_call *call, enum call_kind kind, const void *return_address)
{
    call->kind = kind;
    call->return_address = return_address;
    call->mpi = mpi_current();
    call->error = MPI_SUCCESS;
    call->comm_handle = MPI_COMM_WORLD;
    call->last_handler = MPI_ERRHANDLER_NULL;
    call->comm = NULL;
    call->lacks_comm = false;
    call->reads_status = false;
    call->user_handler = NULL;
    call->holds = (struct mpi_holds){0};
    call->bottom = NULL;
    call->scratch[0] = call->scratch[1] = NULL;
    call->arguments = call->few_arguments;
    call->arguments[0] = gate_played_flags();
    call->argument_count = 1;
    call->argument_capacity = ARRAY_LENGTH(call->few_arguments);
    call->place_count = 0;
    call->pointer_count = 0;
    if (call->mpi == NULL) {
        gate_attach();
    }
}

SLOW_PATH static void grow_arguments(struct mpi_call *call)
{
    int64_t *old = call->arguments;
    call->argument_capacity *= 4;
    call->arguments = memory_resize(NULL, call->argument_capacity, sizeof *old);
    memcpy(call->arguments, old, call->argument_count * sizeof *old);
    if (old != call->few_arguments) {
        free(old);
    }
}

void mpi_record(struct mpi_call *call, int64_t value)
{
    if (call->argument_count == call->argument_capacity) {
        grow_arguments(call);
    }
    call->arguments[call->argument_count++] = value;
}

void mpi_record_buffer(struct mpi_call *call, const void *buffer)
{
    assert(call->place_count < CALL_MAX_PLACES);
    if (buffer == MPI_IN_PLACE) {
        call->arguments[0] |= CALL_IN_PLACE << call->place_count;
        buffer = NULL;
    } else if (call->place_count > 0 && buffer != NULL && buffer == call->places[0]) {
        call->arguments[0] |= CALL_SAME_BUFFERS;
    }
    call->places[call->place_count++] = buffer;
}

void mpi_record_pointer(struct mpi_call *call, const void *pointer, bool used)
{
    if (used && pointer == NULL) {
        call->arguments[0] |= CALL_NULL_POINTER << call->pointer_count;
    }
    call->pointer_count++;
}

int mpi_record_length(struct mpi_call *call, const void *elements, int length)
{
    mpi_record_pointer(call, elements, length > 0);
    int recorded = elements != NULL && length > 0 && gate_wants_arguments() ? length : 0;
    mpi_record(call, recorded);
    return recorded;
}

void mpi_record_array(struct mpi_call *call, const int *elements, int length)
{
    for (int i = 0, recorded = mpi_record_length(call, elements, length); i < recorded; i++) {
        mpi_record(call, elements[i]);
    }
}

void mpi_record_text(struct mpi_call *call, const char *text, int max_length)
{
    int length = text != NULL ? (int)strnlen(text, (size_t)max_length) : 1;
    for (int i = 0, recorded = mpi_record_length(call, text, length); i < recorded; i++) {
        mpi_record(call, (unsigned char)text[i]);
    }
}

void *mpi_record_object(struct mpi_call *call, enum object_kind kind, int handle)
{
    struct object *object = mpi_find(call->mpi, kind, handle);
    if (object != NULL) {
        mpi_record(call, object_age_of(kind, object->name));
    } else if (kind >= OBJECT_DATATYPE) {
        mpi_record(call, handle);
    } else if (handle == object_class_of(kind)->null_handle) {
        mpi_record(call, CALL_OBJECT_NULL);
    } else {
        mpi_record(call, -1 - (int64_t)(uint32_t)handle);
    }
    return object;
}

int mpi_record_handle_at(struct mpi_call *call, enum object_kind kind, const int *handle)
{
    int value = handle != NULL ? *handle : object_class_of(kind)->null_handle;
    mpi_record_object(call, kind, value);
    mpi_record_pointer(call, handle, true);
    return value;
}

void mpi_record_comm(struct mpi_call *call, MPI_Comm comm)
{
    call->comm = mpi_record_object(call, OBJECT_COMM, comm);
    call->comm_handle = comm;
    call->lacks_comm = call->comm == NULL || call->comm->team.comm == NULL;
}

/* ---- Entering and leaving. ---- */

static void pass_gate(struct mpi_call *call)
{
    for (size_t i = 0; i < call->place_count; i++) {
        call->places[i] = call->places[i] != NULL ? call->places[i] : call->bottom;
    }
    gate_call_begin(call->kind, call->return_address, call->arguments, call->argument_count,
                    call->places, call->place_count);
}

static bool check_pointers(struct mpi_call *call)
{
    uint64_t null_pointers =
        (uint64_t)call->arguments[0] % CALL_UNRETURNED_SEND / CALL_NULL_POINTER;
    if (null_pointers == 0) {
        return true;
    }
    int length;
    const char *name =
        call_pointer_name(call->kind, (size_t)__builtin_ctzll(null_pointers), &length);
    bool status = strncmp(name, "status", strlen("status")) == 0 && !call->reads_status;
    return mpi_fail(call, MPI_ERR_ARG, "%.*s is a null pointer, but must point to memory%s", length,
                    name, status ? " or be MPI_STATUS_IGNORE" : "");
}

bool mpi_begin_any_time(struct mpi_call *call)
{
    pass_gate(call);
    return check_pointers(call);
}

bool mpi_begin(struct mpi_call *call)
{
    pass_gate(call);
    if (call->mpi == NULL) {
        return mpi_fail(call, MPI_ERR_OTHER, "%s was called %s", call_name(call->kind),
                        mpi_is_finalized() ? "after MPI_Finalize" : "before MPI_Init");
    }
    if (!check_pointers(call)) {
        return false;
    }
    if (call->lacks_comm && call->comm != NULL) {
        return mpi_fail(call, MPI_ERR_COMM,
                        "comm cannot be used until its MPI_Comm_idup has completed");
    }
    return !call->lacks_comm ||
           mpi_check_object(call, OBJECT_COMM, "comm", call->comm_handle) != NULL;
}

/* The program's handler runs last, so that its own calls simply follow this one in a trace. */
int mpi_end(struct mpi_call *call)
{
    gate_call_end();
    if (call->arguments != call->few_arguments) {
        free(call->arguments);
    }
    if (call->scratch[0] != NULL || call->scratch[1] != NULL) {
        free(call->scratch[0]);
        free(call->scratch[1]);
    }
    mpi_holds_release(call->holds);
    int error = call->error;
    if (call->user_handler != NULL) {
        call->user_handler(&call->user_handler_comm, &call->error);
    }
    return error;
}

void mpi_callback_begin(void)
{
    gate_call_end();
}

bool mpi_callback_end(struct mpi_call *call, const char *name, int code, int flag)
{
    const int64_t arguments[] = {0, code, flag != 0};
    gate_call_begin(CALL_MPI_CALLBACK_RETURN, call->return_address, arguments,
                    ARRAY_LENGTH(arguments), NULL, 0);
    gate_thread_record()->call = call->kind;
    return code == MPI_SUCCESS || mpi_fail(call, code, "the program's %s returned %d", name, code);
}

/* ---- Objects. ---- */

void *mpi_object_create(const struct mpi_call *call, enum object_kind kind)
{
    lock_acquire(&call->mpi->lock);
    void *object = object_create(&call->mpi->objects[kind]);
    lock_release(&call->mpi->lock);
    return object;
}

void mpi_object_destroy(const struct mpi_call *call, enum object_kind kind, int *handle)
{
    lock_acquire(&call->mpi->lock);
    free(map_remove(&call->mpi->names, (uint32_t)*handle));
    object_destroy(&call->mpi->objects[kind], mpi_find(call->mpi, kind, *handle));
    lock_release(&call->mpi->lock);
    *handle = object_class_of(kind)->null_handle;
}

/* ---- Errors. ---- */

/* Also notes the communicator that the handler is to be given. */
static MPI_Errhandler handler_of(struct mpi_call *call)
{
    if (call->mpi == NULL) {
        return MPI_ERRORS_ARE_FATAL;
    }
    lock_acquire(&call->mpi->lock);
    const struct mpi_comm *comm = mpi_find(call->mpi, OBJECT_COMM, call->comm_handle);
    if (comm == NULL && call->last_handler == MPI_ERRHANDLER_NULL) {
        comm = mpi_find(call->mpi, OBJECT_COMM, MPI_COMM_WORLD);
    }
    MPI_Errhandler handler = comm != NULL ? comm->handler : call->last_handler;
    call->user_handler_comm = comm != NULL ? comm->object.handle : MPI_COMM_NULL;
    lock_release(&call->mpi->lock);
    return handler;
}

bool mpi_fail(struct mpi_call *call, int error, const char *format, ...)
{
    call->error = error;
    MPI_Errhandler handler = handler_of(call);
    call->user_handler = mpi_errhandler_function(call->mpi, handler);
    if (handler == MPI_ERRORS_RETURN || call->user_handler != NULL) {
        return false;
    }
    char text[BOARD_TEXT_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    gate_fail(FAILURE_MPI_ERROR, (uint8_t)error != 0 ? (uint8_t)error : MPI_ERR_UNKNOWN, "%s (%s)",
              text, mpi_error_name(error));
}

const char *mpi_handle_name(int handle)
{
    switch (handle) {
    case MPI_COMM_NULL:
        return "MPI_COMM_NULL";
    case MPI_COMM_WORLD:
        return "MPI_COMM_WORLD";
    case MPI_COMM_SELF:
        return "MPI_COMM_SELF";
    case MPI_GROUP_NULL:
        return "MPI_GROUP_NULL";
    case MPI_REQUEST_NULL:
        return "MPI_REQUEST_NULL";
    default:
        return call_constant_name(handle);
    }
}

bool mpi_fail_handle(struct mpi_call *call, int error, const char *name, int handle,
                     const char *expected)
{
    if (mpi_handle_name(handle) != NULL) {
        return mpi_fail(call, error, "%s is %s, but must be %s", name, mpi_handle_name(handle),
                        expected);
    }
    return mpi_fail(call, error, "%s is 0x%x, but must be %s", name, (unsigned)handle, expected);
}

void *mpi_check_object(struct mpi_call *call, enum object_kind kind, const char *name, int handle)
{
    void *object = mpi_find(call->mpi, kind, handle);
    if (object == NULL) {
        const struct object_class *class = object_class_of(kind);
        mpi_fail_handle(call, class->error, name, handle, class->expected);
    }
    return object;
}

bool mpi_check_range(struct mpi_call *call, int error, const char *name, long value, long least,
                     long most)
{
    if (value < least && most >= INT32_MAX) {
        return mpi_fail(call, error, "%s is %ld, but must be %ld or more", name, value, least);
    }
    return (value >= least && value <= most) ||
           mpi_fail(call, error, "%s is %ld, but must be from %ld to %ld", name, value, least,
                    most);
}

bool mpi_check_count(struct mpi_call *call, const char *name, int count)
{
    return count >= 0 || mpi_check_range(call, MPI_ERR_COUNT, name, count, 0, INT32_MAX);
}

bool mpi_check_tag(struct mpi_call *call, const char *name, int tag)
{
    return tag >= 0 || mpi_fail(call, MPI_ERR_TAG, "%s is %d, but must be 0 or more", name, tag);
}

bool mpi_check_buffer(struct mpi_call *call, const char *name, const void *buffer, size_t count)
{
    if (buffer == MPI_IN_PLACE) {
        return mpi_fail(call, MPI_ERR_BUFFER, "%s is MPI_IN_PLACE, but must be a buffer here",
                        name);
    }
    return buffer != NULL || count == 0 || call->bottom != NULL ||
           mpi_fail(call, MPI_ERR_BUFFER, "%s is a null pointer, but must hold %zu element%s", name,
                    count, count == 1 ? "" : "s");
}
