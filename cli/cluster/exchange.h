/* What Hangar needs of a PMIx launcher: who is where, and one exchange of keys. Those that return
 * false or NULL have said why. */
#ifndef HANGAR_CLI_CLUSTER_EXCHANGE_H
#define HANGAR_CLI_CLUSTER_EXCHANGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A launcher sets it in each process that it starts. */
#define EXCHANGE_RANK_VARIABLE "PMIX_RANK"

struct exchange_place {
    uint32_t rank, rank_count;
    uint32_t *neighbours; /* The ranks on this node, its own too. The caller frees them. */
    size_t neighbour_count;
    uint32_t leader; /* The lowest of those. */
};

enum exchange_reach {
    EXCHANGE_NODE,
    EXCHANGE_JOB
};

bool exchange_open(struct exchange_place *place);
bool exchange_put(enum exchange_reach reach, const char *key, const void *value, size_t bytes);

/* Returns when every process has put its keys. */
bool exchange_fence(void);

/* A copy for the caller to free. A value shorter than `least_bytes` is an error. */
void *exchange_get(uint32_t rank, const char *key, size_t least_bytes);

/* Ends the library's thread, after which the process may fork. */
void exchange_close(void);

#endif
