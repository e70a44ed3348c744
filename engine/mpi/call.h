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

/* Derived datatypes that must outlast an operation, although the program may free their handles. */
struct mpi_holds {
    struct mpi_datatype **types;
    size_t count;
};

void mpi_holds_release(struct mpi_holds holds);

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
    bool lacks_comm, reads_status;
    MPI_Comm_errhandler_function *user_handler; /* Due at the end, for `user_handler_comm`. */
    MPI_Comm user_handler_comm;

    struct mpi_holds holds; /* Released at the end, unless a request takes them over. */
    const void *bottom;     /* Where a datatype of absolute addresses starts. */
    void *scratch[2];       /* Freed at the end. */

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

/* Gives PMPI_x an older name, with the same parameters. It is recorded as MPI_x. */
#define MPI_SYNONYM(synonym, name) \
    extern __typeof__(P##name) P##synonym __attribute__((alias("P" #name))); \
    extern __typeof__(P##name) synonym __attribute__((weak, alias("P" #name)))

void mpi_open(struct mpi_call *call, enum call_kind kind, const void *return_address);

void mpi_record(struct mpi_call *call, int64_t value);
void mpi_record_buffer(struct mpi_call *call, const void *buffer);

/* A pointer parameter that must not be NULL if it is `used`. */
void mpi_record_pointer(struct mpi_call *call, const void *pointer, bool used);

/* Also counts as the next pointer. `length` is 0 for an array that is not used. */
void mpi_record_array(struct mpi_call *call, const int *elements, int length);

void mpi_record_text(struct mpi_call *call, const char *text, int max_length);

/* Starts such an array. Returns how many elements the caller must then record. */
int mpi_record_length(struct mpi_call *call, const void *elements, int length);

/* Returns the object, or NULL. */
void *mpi_record_object(struct mpi_call *call, enum object_kind kind, int handle);
void mpi_record_comm(struct mpi_call *call, MPI_Comm comm);

/* The handle of an object that the call may free, which is also its next pointer. */
int mpi_record_handle_at(struct mpi_call *call, enum object_kind kind, const int *handle);

/* Passes the gate. Checks that MPI is running, and the recorded communicator and pointers. */
bool mpi_begin(struct mpi_call *call);

/* For calls that are allowed before MPI_Init and after MPI_Finalize. */
bool mpi_begin_any_time(struct mpi_call *call);

int mpi_end(struct mpi_call *call);

/* Bracket a callback of the program's, whose own calls are recorded like any others. The second
 * records what it returned, and raises that if it is an error. */
void mpi_callback_begin(void);
bool mpi_callback_end(struct mpi_call *call, const char *name, int code, int flag);

/* All that a function which we lack does. */
int mpi_unsupported(const char *name, const void *return_address);

/* ---- Objects. These take the handle lock. ---- */

void *mpi_object_create(const struct mpi_call *call, enum object_kind kind);

/* Also sets *handle to the null handle. */
void mpi_object_destroy(const struct mpi_call *call, enum object_kind kind, int *handle);

/* ---- Errors. ---- */

/* Raises an error of class `error`: ends the job, or returns false under any other handler. */
__attribute__((format(printf, 3, 4))) bool mpi_fail(struct mpi_call *call, int error,
                                                    const char *format, ...);

/* Such as "MPI_INT"; NULL unless the handle is a predefined one. */
const char *mpi_handle_name(int handle);

/* `name` is the parameter's; `expected` is such as "a datatype". Always false. */
bool mpi_fail_handle(struct mpi_call *call, int error, const char *name, int handle,
                     const char *expected);

/* The object, or NULL after an error. */
void *mpi_check_object(struct mpi_call *call, enum object_kind kind, const char *name, int handle);

bool mpi_check_range(struct mpi_call *call, int error, const char *name, long value, long least,
                     long most);
bool mpi_check_count(struct mpi_call *call, const char *name, int count);
bool mpi_check_tag(struct mpi_call *call, const char *name, int tag);

/* A buffer that may not be MPI_IN_PLACE, and may be NULL only when empty or as MPI_BOTTOM. */
bool mpi_check_buffer(struct mpi_call *call, const char *name, const void *buffer, size_t count);

#endif
