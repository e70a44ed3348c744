/* Communicators, as the PML sees them. */
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/pml/internal.h"

/* The board frees nothing, so a program that makes and frees communicators reuses their records. */
struct spare_record {
    struct list node;
    struct board_comm *record;
};

static struct board_comm *take_record(struct pml *pml)
{
    struct list *node = list_pop_front(&pml->spare_records);
    if (node != NULL) {
        struct spare_record *spare = container_of(node, struct spare_record, node);
        struct board_comm *record = spare->record;
        free(spare);
        return record;
    }
    struct board *board = pml->context->place.board;
    struct board_comm *record = board_at(board, board_alloc(board, sizeof(*record)));
    board_push(board, &pml->record->comms, record);
    return record;
}

/* Communicators that share a context share no member, so the first one tells them apart. */
static void publish(struct pml_comm *comm, const char *name)
{
    struct board_comm *record = take_record(comm->pml);
    const struct board_thread *thread = gate_thread_record();
    record->context = comm->context;
    record->size = (uint32_t)comm->size;
    record->site = strncmp(name, "MPI_COMM_", strlen("MPI_COMM_")) == 0 ? 0 : thread->site;
    note_text(record->name, sizeof(record->name), name);
    record->key =
        hash_mix(hash_mix(comm->context, (uint64_t)comm->size), (uint64_t)pml_world_rank(comm, 0)) |
        1;
    comm->record = record;
}

struct pml_comm *pml_comm_open(struct pml *pml, uint16_t context, int32_t rank, int32_t size,
                               const int32_t *world_ranks, const char *name)
{
    struct pml_comm *comm = memory_zeroed(1, sizeof(*comm));
    comm->pml = pml;
    comm->context = context;
    comm->rank = rank;
    comm->size = size;
    comm->references = 1;
    comm->last_any_source = size - 1;
    if (world_ranks != NULL) {
        comm->world_ranks = memory_copy(world_ranks, (size_t)size * sizeof(*world_ranks));
    }
    list_init(&comm->waiting_peers);
    list_init(&comm->probers);

    lock_acquire(&pml->lock);
    assert(map_get(&pml->comms, context) == NULL);
    comm->admissions = ++pml->last_admission;
    publish(comm, name);
    map_put(&pml->comms, context, comm);
    pml_match_early_arrivals(comm);
    pml_unlock(pml);
    return comm;
}

static void free_comm(struct pml_comm *comm)
{
    pml_audit_comm(comm);
    struct pml_peer *peer = NULL;
    for (size_t cursor = 0; (peer = map_next(&comm->peers, &cursor)) != NULL;) {
        comm->pml->unexpected_count -= list_length(&peer->unexpected);
        pml_arrivals_free(comm->pml, &peer->unexpected);
        pml_arrivals_free(comm->pml, &peer->out_of_order);
        list_remove(&peer->stalled_node);
        free(peer);
    }
    map_clear(&comm->peers);
    map_clear(&comm->posted);
    map_clear(&comm->unexpected);
    free(comm->world_ranks);
    free(comm);
}

SLOW_PATH static void retire(struct pml_comm *comm)
{
    struct pml *pml = comm->pml;
    struct spare_record *spare = memory_alloc(sizeof(*spare));
    spare->record = comm->record;
    spare->record->key = 0;
    list_push_back(&pml->spare_records, &spare->node);
    map_remove(&pml->comms, comm->context);
    pml->latest_comm = NULL;
    free_comm(comm);
}

void pml_comm_release(struct pml_comm *comm)
{
    if (--comm->references == 0) {
        retire(comm);
    }
}

void pml_comm_close(struct pml_comm *comm)
{
    struct pml *pml = comm->pml;
    lock_acquire(&pml->lock);
    pml_comm_release(comm);
    pml_unlock(pml);
}

void pml_comm_hold(struct pml_comm *comm)
{
    lock_acquire(&comm->pml->lock);
    comm->references++;
    pml_unlock(comm->pml);
}

void pml_comm_annotate(struct pml_comm *comm, uint32_t site, int32_t second_group)
{
    comm->record->site = site;
    comm->second_group = second_group;
}

void pml_comms_destroy(struct pml *pml)
{
    struct pml_comm *comm = NULL;
    for (size_t cursor = 0; (comm = map_next(&pml->comms, &cursor)) != NULL;) {
        free_comm(comm);
    }
    map_clear(&pml->comms);
    struct list *node = NULL;
    while ((node = list_pop_front(&pml->spare_records)) != NULL) {
        free(container_of(node, struct spare_record, node));
    }
}

bool pml_context_in_use(struct pml *pml, uint16_t context)
{
    lock_acquire(&pml->lock);
    bool in_use = map_get(&pml->comms, context) != NULL;
    pml_unlock(pml);
    return in_use;
}

int32_t pml_world_rank(const struct pml_comm *comm, int32_t rank)
{
    return comm->world_ranks == NULL || rank == PML_ANY ? rank : comm->world_ranks[rank];
}

struct pml_peer *pml_look_up_peer(struct pml_comm *comm, int32_t rank)
{
    struct pml_peer *peer = map_get(&comm->peers, (uint64_t)rank);
    if (peer == NULL) {
        peer = memory_zeroed(1, sizeof(*peer));
        peer->comm = comm;
        peer->rank = rank;
        list_init(&peer->out_of_order);
        list_init(&peer->unexpected);
        list_init(&peer->waiting_node);
        list_init(&peer->stalled_node);
        map_put(&comm->peers, (uint64_t)rank, peer);
    }
    comm->latest_peer = peer;
    return peer;
}

struct bml_peer *pml_routes(struct pml_peer *peer)
{
    if (peer->routes == NULL) {
        peer->routes = bml_peer(peer->comm->pml->bml, pml_world_rank(peer->comm, peer->rank));
    }
    return peer->routes;
}
