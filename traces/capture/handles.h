/* From the library's handles and constants to a trace's names. As in recorder.h, a NULL recorder
 * makes each function do nothing. */
#ifndef HANGAR_CAPTURE_HANDLES_H
#define HANGAR_CAPTURE_HANDLES_H

#include <mpi.h>

#include "traces/capture/recorder.h"

/* A handle is an integer in one MPI and a pointer in the other. */
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

struct handle {
    struct handle *next; /* Round a ring: requests that are born complete share one key. */
    uint64_t key;
    int64_t name;      /* 0 for a request that a replay does without. */
    int64_t bytes;     /* Of a datatype. */
    int rank, size;    /* Of a communicator. */
    int first, stride; /* Its members in MPI_COMM_WORLD. The stride is 0 if they have none. */
    struct capture_envelope envelope; /* Of a request. */
    int dimensions;                   /* Of a Cartesian one. */
    int64_t wildcard; /* Of a request: its thread and ordinal among wildcard receives, or 0. */
    int tag;          /* Of a receive, as it is recorded. */
    bool persistent, inactive, has_wildcard;
    bool any_source, open; /* Open: an ENTRY_OPEN awaits its ENTRY_CLOSED. */
    uint32_t last_thread;  /* To use a request, or to begin a collective on a communicator. */
    uint64_t users;        /* The order_bit() of each thread that has named it. */
    unsigned foreign_ops;  /* Of a datatype: the predefined ones that only some libraries allow. */
    bool buffered;         /* A replay completes it as soon as it has started. */
};

void handles_init(void);

/* The name of the next object of that kind. `recorder` is not NULL. */
int64_t handles_next_name(struct recorder *recorder, enum handle_kind kind);

/* How an argument names a request or a message: by its age, if it is the thread's own. */
int64_t handles_recorded_name(const struct recorder *recorder, enum handle_kind kind, int64_t name);

/* Copies `handle` into the table. Only a request joins others of its key; the rest replace them. */
void handles_define(enum handle_kind kind, struct handle handle);

/* Takes out the oldest of that key, or gives NULL. The caller frees it or puts it back. */
struct handle *handles_take(enum handle_kind kind, uint64_t key);
void handles_put_back(enum handle_kind kind, struct handle *handle);

/* Records the call that frees an object, if the object has a name. */
void handles_add_freed(struct recorder *recorder, enum handle_kind kind, uint64_t key);

/* Each adds an argument. For a communicator that is not known, the size is 0. */
struct handle handles_add_comm(struct recorder *recorder, MPI_Comm comm);
struct handle handles_add_team(struct recorder *recorder, MPI_Comm comm); /* For a collective. */
void handles_add_op(struct recorder *recorder, MPI_Op op, MPI_Datatype datatype);
void handles_add_peer(struct recorder *recorder, int peer, int tag);
void handles_note_envelope(struct recorder *recorder, const struct handle *comm, int peer, int tag,
                           bool sends);
void handles_add_buffer(struct recorder *recorder, const void *buffer);
void handles_add_no_buffer(struct recorder *recorder);

/* Returns the datatype's size. A derived one is recorded as a stand-in of the same size, which is
 * contiguous only if it is, and has elements of the same size if its own are all alike. */
int64_t handles_add_datatype(struct recorder *recorder, MPI_Datatype datatype);

/* Notes the request that the current call has made, if `code` is success, and leaves the call. */
int handles_leave_with_request(struct recorder *recorder, int code, const MPI_Request *request,
                               struct handle details);

/* In a replay a buffered send is complete from the start, whenever the library's was. So it is
 * waited for at once, and the program's own waits and tests leave it out. */
void handles_settle_buffered(struct recorder *recorder, struct handle *request);

/* Describes the request of a receive. */
struct handle handles_describe_receive(int source, int tag, bool persistent);

/* A request has started, or is over. Its match is known only if it completes. */
void handles_start_request(struct recorder *recorder, struct handle *request);
void handles_end_request(struct recorder *recorder, struct handle *request);

/* Names the next wildcard receive, and records what one matched. */
int64_t handles_next_wildcard(struct recorder *recorder);
void handles_matched(struct recorder *recorder, int64_t wildcard, const MPI_Status *status);

#endif
