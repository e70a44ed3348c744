/* The frame of every MPI function:
 *
 *     MPI_CALL(call, CALL_MPI_...);
 *     mpi_record_...(&call, ...);          each argument, in the order of engine/base/calls.c
 *     if (mpi_begin(&call) && mpi_check_...(&call, ...)) { the work }
 *     return mpi_end(&call);
 *
 * Recording comes before any check, so that an erroneous call replays to the same error. Whatever
 * returns false here has raised an error, which mpi_end() returns. */
#ifndef HANGAR_MPI_CALL_H
#define HANGAR_MPI_CALL_H

#include "engine/base/calls.h"
#include "engine/mpi/state.h"

struct mpi_comm;

struct mpi_call {
    enum call_kind kind;
    const void *return_address;
    struct mpi *mpi;
    int error;

    /* An error goes to this communicator's handler; if it is gone, to `last_handler`, or without
     * one to that of MPI_COMM_WORLD. */
    MPI_Comm comm_handle;
    MPI_Errhandler last_handler;
    struct mpi_comm *comm; /* From mpi_record_comm(). */
    bool lacks_comm;

    int64_t *arguments;
    size_t argument_count, argument_capacity;
    const void *places[CALL_MAX_PLACES];
    size_t place_count, pointer_count;
    int64_t few_arguments[16];
};

#define MPI_CALL(call, kind) \
    struct mpi_call call; \
    mpi_open(&call, kind, __builtin_return_address(0))

/* Gives PMPI_x its name MPI_x, which a profiling library may replace. */
#define MPI_ALIAS(name) extern __typeof__(P##name) name __attribute__((weak, alias("P" #name)))

void mpi_open(struct mpi_call *call, enum call_kind kind, const void *return_address);

void mpi_record(struct mpi_call *call, int64_t value);
void mpi_record_buffer(struct mpi_call *call, const void *buffer);

/* A pointer parameter that must not be NULL if it is `used`. */
void mpi_record_pointer(struct mpi_call *call, const void *pointer, bool used);

/* Also counts as the next pointer. `length` is 0 for an array that is not used. */
void mpi_record_array(struct mpi_call *call, const int *elements, int length);

/* Returns the object, or NULL. */
void *mpi_record_object(struct mpi_call *call, enum object_kind kind, int handle);
void mpi_record_comm(struct mpi_call *call, MPI_Comm comm);

/* Passes the gate. Checks that MPI is running, and the recorded communicator and pointers. */
bool mpi_begin(struct mpi_call *call);

/* For calls that are allowed before MPI_Init and after MPI_Finalize. */
bool mpi_begin_any_time(struct mpi_call *call);

int mpi_end(struct mpi_call *call);

/* Raises an error of class `error`: ends the job, or returns false under MPI_ERRORS_RETURN. */
__attribute__((format(printf, 3, 4))) bool mpi_fail(struct mpi_call *call, int error,
                                                    const char *format, ...);

/* `name` is the parameter's; `expected` is such as "a datatype". Always false. */
bool mpi_fail_handle(struct mpi_call *call, int error, const char *name, int handle,
                     const char *expected);

bool mpi_check_count(struct mpi_call *call, const char *name, int count);
bool mpi_check_tag(struct mpi_call *call, const char *name, int tag);

/* A buffer that may not be MPI_IN_PLACE, and may be NULL only when empty. */
bool mpi_check_buffer(struct mpi_call *call, const char *name, const void *buffer, size_t count);

#endif
