/* The point-to-point layer, modelled on Open MPI's ob1. Every function may be called from any
 * thread that the thread level allows. Arguments have been checked, and no rank is MPI_PROC_NULL.
 * A shortage never reaches the caller: the work is queued. */
#ifndef HANGAR_PML_PML_H
#define HANGAR_PML_PML_H

#include "engine/base/list.h"
#include "engine/base/shared.h"
#include "engine/base/status.h"
#include "engine/base/wait.h"

struct pml;
struct pml_comm;
struct pml_request;

/* Tags below PML_ANY belong to collectives, and PML_ANY never matches them. */
enum {
    PML_ANY = WAIT_ANY
};

/* ---- Communicators. ---- */

/* `world_ranks` is copied; NULL stands for 0 to size - 1. `context` is the same on all members and
 * is not in use on any of them. Headers that arrived for it before now are matched. */
struct pml_comm *pml_comm_open(struct pml *pml, uint16_t context, int32_t rank, int32_t size,
                               const int32_t *world_ranks, const char *name);

/* Requests that use the communicator keep it, and its context, until they are released. */
void pml_comm_close(struct pml_comm *comm);
void pml_comm_hold(struct pml_comm *comm); /* It then takes one more pml_comm_close(). */
bool pml_context_in_use(struct pml *pml, uint16_t context);

/* For reports: where the communicator was created, and the rank at which the second group of an
 * inter-communicator starts, or 0. Call it before the communicator is used. */
void pml_comm_annotate(struct pml_comm *comm, uint32_t site, int32_t second_group);

/* ---- Messages. ---- */

/* Copies between a buffer with gaps and its packed form. `offset` counts packed bytes. */
struct pml_layout {
    void (*pack)(const struct pml_layout *layout, const void *base, size_t offset, void *packed,
                 size_t bytes);
    void (*unpack)(const struct pml_layout *layout, void *base, size_t offset, const void *packed,
                   size_t bytes);
};

struct pml_message {
    struct pml_comm *comm;
    void *base;
    size_t bytes;                    /* Packed. */
    const struct pml_layout *layout; /* NULL when contiguous. Must outlive the request. */
    int32_t peer, tag;               /* A receive may give PML_ANY for either. */
};

struct pml_status {
    int32_t source, tag;
    size_t bytes;             /* Stored; for a probe, the whole message. */
    size_t sent_bytes;        /* More than `bytes` when truncated. */
    enum hangar_status error; /* HANGAR_OK or HANGAR_ERR_TRUNCATED. */
};

enum pml_send_mode {
    PML_STANDARD,
    PML_SYNCHRONOUS
};

struct pml_request *pml_isend(const struct pml_message *message, enum pml_send_mode mode);
struct pml_request *pml_irecv(const struct pml_message *message);

/* A whole standard send, or a whole receive with no wildcard, if it needs no request; otherwise
 * false, and nothing has happened. They leave no log, so they are only for a job that the gate only
 * watches. */
bool pml_send_directly(const struct pml_message *message);
bool pml_recv_directly(const struct pml_message *message, struct pml_status *status);

/* If the send or receive can still be taken back, sets *cancelled and then completes it. For a send
 * that waits to be matched, this waits for the receiver to make progress. */
void pml_cancel(struct pml_request *request, bool *cancelled);

/* ---- Completion. Entries may be NULL, but for the `any` forms not all of them. ---- */

void pml_wait_all(struct pml_request *const *requests, size_t count);
size_t pml_wait_any(struct pml_request *const *requests, size_t count);
bool pml_test_any(struct pml_request *const *requests, size_t count, size_t *index);

bool pml_test_all(struct pml_request *const *requests, size_t count);

/* Lists those that are complete, and returns how many they are. With `wait`, at least one. */
size_t pml_complete_some(struct pml_request *const *requests, size_t count, bool wait,
                         int *indices);

/* These two are the engine's own business: the gate records no outcome. The first makes no
 * progress. */
bool pml_request_is_complete(struct pml_request *request, struct pml_status *status);
void pml_progress(struct pml_comm *comm);

/* Gives up a request; one that is still running goes on by itself. `status` may be NULL, and is
 * meaningful only after a wait or test has seen the request complete. */
void pml_request_release(struct pml_request *request, struct pml_status *status);

/* Waits for a request, and releases it. */
void pml_finish(struct pml_request *request, struct pml_status *status);

/* Makes a finding of a request that `thread` started and the program never completed. */
void pml_report_unfinished(const struct pml_request *request, uint32_t thread);

/* A message that a matched probe has taken, so that no receive can match it. */
struct pml_arrival;

/* With `taken` NULL, these are plain probes. */
void pml_mprobe(struct pml_comm *comm, int32_t source, int32_t tag, struct pml_status *status,
                struct pml_arrival **taken);
bool pml_improbe(struct pml_comm *comm, int32_t source, int32_t tag, struct pml_status *status,
                 struct pml_arrival **taken);
struct pml_request *pml_irecv_taken(const struct pml_message *message, struct pml_arrival *taken);

/* ---- Batches: one request that runs as rounds of sends and receives. ---- */

/* Adds the next round's messages and returns true, or returns false when there is no more to do.
 * It runs first in pml_batch_start() and then each time a round completes, on whichever thread
 * sees that, with no lock held. It must not wait. */
typedef bool pml_batch_advance(struct pml_request *batch, void *argument);

/* `background` marks a non-blocking collective. A part that is truncated gives its status to the
 * batch. */
struct pml_request *pml_batch_start(struct pml_comm *comm, pml_batch_advance *advance,
                                    void *argument, bool background);
void pml_batch_send(struct pml_request *batch, const struct pml_message *message);
void pml_batch_recv(struct pml_request *batch, const struct pml_message *message);

/* A request with no messages, which the program completes: MPI's generalised request. */
struct pml_request *pml_generalised_start(struct pml_comm *comm);
void pml_generalised_complete(struct pml_request *request);

#endif
