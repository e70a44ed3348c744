#include "tests/btl/rig.h"

#include "engine/mpi/state.h"
#include "engine/pml/internal.h"
#include "engine/runtime/client.h"

struct sleeper {
    struct waiter waiter;
    struct list node;
};

static struct pml *pml;
static struct list sleepers; /* Guarded by the PML's lock. */

static void enter(void)
{
    gate_call_begin(CALL_MPI_WAIT, __builtin_return_address(0), NULL, 0, NULL, 0);
}

static void lock(void)
{
    lock_acquire(&pml->lock);
}

static void unlock(void)
{
    lock_release(&pml->lock);
}

static bool locked(void)
{
    return lock_held(&pml->lock);
}

static void poll_once(void)
{
    inbox_poll(pml->context->inbox);
}

static void fence(bool progress)
{
    if (runtime_fence(pml->context->runtime, progress ? pml->context->inbox : NULL) != HANGAR_OK) {
        gate_stop();
    }
}

/* As a wildcard receive, so that the watcher ends a job whose transport has lost something. */
static void describe(struct waiter *waiter, struct wait *wait)
{
    (void)waiter;
    const struct board *board = pml->context->place.board;
    wait->kind = WAIT_OPERATIONS;
    wait->operation_count = 1;
    wait->operations[0] = (struct wait_operation){
        .direction = WAIT_RECEIVE, .peer = WAIT_ANY, .comm_peer = WAIT_ANY, .tag = WAIT_ANY};
    board_for_each (const struct board_comm, comm, board, pml->record->comms) {
        if (comm->size == board->job.rank_count) {
            wait->operations[0].comm = board_ref_of(board, comm);
        }
    }
}

static void wait_for_wake(void)
{
    struct sleeper sleeper;
    waiter_init(&sleeper.waiter, describe);
    list_push_back(&sleepers, &sleeper.node);
    unlock();
    inbox_wait(pml->context->inbox, &sleeper.waiter);
    lock();
}

static void wake(void)
{
    struct list *node = NULL;
    while ((node = list_pop_front(&sleepers)) != NULL) {
        waiter_signal(&container_of(node, struct sleeper, node)->waiter);
    }
}

const struct btl_rig *hangar_btl_rig(struct btl_receiver receiver)
{
    static struct btl_rig rig = {NULL,   NULL,      enter, gate_call_end, lock, unlock,
                                 locked, poll_once, fence, wait_for_wake, wake};
    pml = mpi_current()->pml;
    list_init(&sleepers);
    *pml->context->receiver = receiver;
    rig.context = pml->context;
    rig.bml = pml->bml;
    return &rig;
}
