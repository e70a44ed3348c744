#include "cli/job/rank_states.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"

/* The first wait of each rank, or NULL. */
static const json_t **index_waits(const json_t *result, uint32_t rank_count)
{
    const json_t **by_rank = memory_zeroed(rank_count, sizeof(json_t *));
    const json_t *waits = json_object_get(result, "waits");
    for (size_t i = json_array_size(waits); i-- > 0;) {
        const json_t *wait = json_array_get(waits, i);
        json_int_t rank = field_integer(wait, "rank");
        if (rank >= 0 && rank < rank_count) {
            by_rank[rank] = wait;
        }
    }
    return by_rank;
}

/* A timeout lists every thread that is left; a deadlock, only those that are part of it. */
void rank_states_print(const struct trace_header *header, const json_t *result)
{
    const char *unlisted = field_is(result, "kind", "timeout") ? "exited with 0" : "not stuck";
    const json_t **waits = index_waits(result, header->rank_count);
    fprintf(stderr, "hangar: the ranks' states when the job was stopped:\n");
    for (uint32_t rank = 0; rank < header->rank_count; rank++) {
        const char *call = field_string(waits[rank], "call");
        bool inside = call[0] != '\0';
        fprintf(stderr, "  rank %u on %s: %s%s\n", rank,
                header->hosts[header->placement[rank]].name,
                waits[rank] == NULL ? unlisted
                : inside            ? "running, in "
                                    : "running",
                inside ? call : "");
    }
    free((void *)waits);
}
