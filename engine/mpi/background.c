/* A buffered send is copied to memory of our own. The attached buffer only sets how much of that
 * there may be, so the standard's sum of packed sizes and MPI_BSEND_OVERHEAD is always enough. */
#include "engine/mpi/background.h"

#include <limits.h>
#include <stdlib.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"

struct orphan {
    struct list node;
    struct pml_request *running;
    struct mpi_holds holds;
    size_t charged_bytes; /* To the attached buffer; 0 unless it is a buffered send. */
    char copy[];
};

static struct orphan *orphan_at(const struct list *node)
{
    return container_of(node, struct orphan, node);
}

static void free_orphan(struct orphan *orphan)
{
    list_remove(&orphan->node);
    mpi_holds_release(orphan->holds);
    free(orphan);
}

/* Needs the lock. Unless `thorough`, it stops at the oldest that is still running. */
static void sweep(struct mpi *mpi, bool thorough)
{
    list_for_each (node, &mpi->background) {
        struct orphan *orphan = orphan_at(node);
        if (pml_request_is_complete(orphan->running, NULL)) {
            pml_request_release(orphan->running, NULL);
            mpi->buffered_bytes -= orphan->charged_bytes;
            free_orphan(orphan);
        } else if (!thorough) {
            return;
        }
    }
}

static void add(struct mpi *mpi, struct orphan *orphan)
{
    lock_acquire(&mpi->background_lock);
    list_push_back(&mpi->background, &orphan->node);
    sweep(mpi, false);
    lock_release(&mpi->background_lock);
}

void mpi_background_adopt(struct mpi *mpi, struct pml_request *running, struct mpi_holds holds)
{
    struct orphan *orphan = memory_alloc(sizeof *orphan);
    *orphan = (struct orphan){.running = running, .holds = holds};
    add(mpi, orphan);
}

/* ---- Buffered sends. ---- */

/* A loose replay may drain the buffer later than the recorded run did, which is no fault of the
 * program's. */
static bool has_room(const struct mpi *mpi, size_t bytes)
{
    bool loose = gate_place()->board->job.forcing == JOB_LOOSE;
    return bytes + (loose ? 0 : mpi->buffered_bytes) <= mpi->buffer_bytes;
}

/* If there is no room, gives the room that there is. */
static bool charge(struct mpi *mpi, size_t bytes, size_t *free_bytes)
{
    lock_acquire(&mpi->background_lock);
    if (!has_room(mpi, bytes)) {
        sweep(mpi, true);
    }
    bool charged = has_room(mpi, bytes);
    *free_bytes = mpi->buffer_bytes - min_size(mpi->buffered_bytes, mpi->buffer_bytes);
    mpi->buffered_bytes += charged ? bytes : 0;
    lock_release(&mpi->background_lock);
    return charged;
}

static bool check_room(struct mpi_call *call, struct pml_comm *comm, size_t bytes)
{
    size_t free_bytes;
    if (charge(call->mpi, bytes, &free_bytes)) {
        return true;
    }
    pml_progress(comm);
    return charge(call->mpi, bytes, &free_bytes) ||
           mpi_fail(call, MPI_ERR_BUFFER,
                    "the message needs %zu bytes with MPI_BSEND_OVERHEAD, but only %zu of those "
                    "given to MPI_Buffer_attach are free",
                    bytes, free_bytes);
}

bool mpi_buffered_send(struct mpi_call *call, const struct mpi_transfer *send)
{
    size_t bytes = buffer_bytes(send->buffer);
    if (!check_room(call, send->comm, bytes + MPI_BSEND_OVERHEAD)) {
        return false;
    }
    struct orphan *orphan = memory_alloc(sizeof *orphan + bytes);
    *orphan = (struct orphan){.charged_bytes = bytes + MPI_BSEND_OVERHEAD};
    struct mpi_transfer copy = *send;
    copy.buffer = (struct coll_buffer){orphan->copy, bytes, &coll_byte};
    coll_copy(send->buffer, copy.buffer);
    struct pml_message message = mpi_transfer_message(&copy);
    orphan->running = pml_isend(&message, PML_STANDARD);
    add(call->mpi, orphan);
    return true;
}

/* Takes the oldest buffered send out of the list; NULL if there is none. */
static struct orphan *take_buffered(struct mpi *mpi)
{
    struct orphan *found = NULL;
    lock_acquire(&mpi->background_lock);
    list_for_each (node, &mpi->background) {
        if (orphan_at(node)->charged_bytes > 0) {
            found = orphan_at(node);
            mpi->buffered_bytes -= found->charged_bytes;
            list_remove(node);
            break;
        }
    }
    lock_release(&mpi->background_lock);
    return found;
}

static void drain(struct mpi *mpi)
{
    for (struct orphan *orphan; (orphan = take_buffered(mpi)) != NULL; free(orphan)) {
        pml_wait_all(&orphan->running, 1);
        pml_request_release(orphan->running, NULL);
    }
}

void mpi_background_let_go(struct mpi *mpi)
{
    if (!list_empty(&mpi->background)) {
        drain(mpi);
    }
    list_for_each (node, &mpi->background) {
        pml_request_release(orphan_at(node)->running, NULL);
    }
}

void mpi_background_fini(struct mpi *mpi)
{
    list_for_each (node, &mpi->background) {
        free_orphan(orphan_at(node));
    }
}

static bool attach(struct mpi *mpi, void *buffer, size_t bytes)
{
    lock_acquire(&mpi->background_lock);
    bool first = !mpi->buffer_attached;
    if (first) {
        mpi->buffer_attached = true;
        mpi->buffer = buffer;
        mpi->buffer_bytes = bytes;
    }
    lock_release(&mpi->background_lock);
    return first;
}

int PMPI_Buffer_attach(void *buffer, int size)
{
    MPI_CALL(call, CALL_MPI_BUFFER_ATTACH);
    mpi_record_buffer(&call, buffer);
    mpi_record(&call, size);
    if (mpi_begin(&call) && mpi_check_range(&call, MPI_ERR_ARG, "size", size, 0, INT_MAX) &&
        mpi_check_buffer(&call, "buffer", buffer, (size_t)size) &&
        !attach(call.mpi, buffer, (size_t)size)) {
        mpi_fail(&call, MPI_ERR_BUFFER,
                 "a buffer is attached already; call MPI_Buffer_detach first");
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Buffer_attach);

int PMPI_Buffer_detach(void *buffer_addr, int *size)
{
    MPI_CALL(call, CALL_MPI_BUFFER_DETACH);
    mpi_record_pointer(&call, buffer_addr, true);
    mpi_record_pointer(&call, size, true);
    if (mpi_begin(&call)) {
        struct mpi *mpi = call.mpi;
        drain(mpi);
        lock_acquire(&mpi->background_lock);
        *(void **)buffer_addr = mpi->buffer;
        *size = (int)mpi->buffer_bytes;
        mpi->buffer_attached = false;
        mpi->buffer = NULL;
        mpi->buffer_bytes = 0;
        lock_release(&mpi->background_lock);
    }
    return mpi_end(&call);
}
MPI_ALIAS(MPI_Buffer_detach);
