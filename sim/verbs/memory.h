/* Protection domains and memory regions, and copying through their keys. */
#ifndef HANGAR_SIM_VERBS_MEMORY_H
#define HANGAR_SIM_VERBS_MEMORY_H

#include "sim/verbs/device.h"

#define SIM_RECENT_REGIONS 4

/* What the data path needs of a memory region. */
struct sim_region {
    uint32_t key, access;
    uint64_t iova; /* The address by which work requests know its first byte. */
    uint64_t bytes;
    char *start;
};

struct sim_pd {
    struct ibv_pd verbs;
    const struct sim_process *process;
    const struct sim_image *image;                /* That process's. */
    struct sim_region recent[SIM_RECENT_REGIONS]; /* Copies, by number. No region has the key 0. */
    struct sim_object object;
};

static inline struct sim_pd *sim_pd_of(const struct ibv_pd *pd)
{
    return container_of(pd, struct sim_pd, verbs);
}

struct ibv_pd *sim_pd_create(struct ibv_context *context);

/* A scatter or gather list. A remote address with its key is a list of one. */
struct sim_pieces {
    const struct ibv_sge *each;
    uint32_t count;
};

uint64_t sim_pieces_bytes(struct sim_pieces pieces);

bool sim_memory_has_keys(const struct ibv_pd *pd, struct sim_pieces pieces);

/* Whether a region of `pd` has the key, covers the piece and grants all of `access`. */
bool sim_memory_allows(const struct ibv_pd *pd, const struct ibv_sge *piece, unsigned access);

/* These work on the memory of the domain's process, whichever process is in place. They stop with
 * false at a piece that is not allowed, and scattering also where the list is too short. */
bool sim_memory_gather(const struct ibv_pd *pd, struct sim_pieces pieces, unsigned access,
                       void *to);
bool sim_memory_scatter(const struct ibv_pd *pd, struct sim_pieces pieces, unsigned access,
                        const void *from, size_t bytes);

#endif
