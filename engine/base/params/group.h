/* How a component lists its parameters. */
#ifndef HANGAR_PARAMS_GROUP_H
#define HANGAR_PARAMS_GROUP_H

#include "engine/base/memory.h"
#include "engine/base/params.h"

struct param_group {
    const struct param *table;
    size_t count;
    /* Checks the values against each other and derives what follows. May be NULL. */
    enum hangar_status (*resolve)(struct params *params, struct hangar_error *error);
};

/* NULL-terminated. */
extern const struct param_group *const param_groups[];

/* Where one comma-separated list first has an item that the other lacks, or NULL. */
const char *params_list_stranger(const char *list, const char *allowed);

/* The part of `resolve` that is the same for every BTL. */
void params_resolve_limits(struct btl_limits *limits);

#define FIELD(member) offsetof(struct params, member)
#define INTEGER(name, member, value, least, most, meaning) \
    { \
        name, PARAM_INTEGER, FIELD(member), #value, meaning, least, most, NULL, false \
    }
#define BOOLEAN(name, member, value, meaning) \
    { \
        name, PARAM_BOOLEAN, FIELD(member), #value, meaning, 0, 0, NULL, false \
    }

#define ENUMERATION(name, member, value, names, meaning) \
    { \
        name, PARAM_ENUMERATION, FIELD(member), value, meaning, 0, 0, names, false \
    }

#define FREE_LIST(prefix, member, initial_items, max_items, step) \
    INTEGER(prefix "_free_list_num", member.initial, initial_items, 0, 1 << 20, \
            "Items that each free list starts with"), \
        INTEGER(prefix "_free_list_max", member.max, max_items, -1, INT32_MAX, \
                "Most items in each free list; -1 or 0 is unlimited"), \
        INTEGER(prefix "_free_list_inc", member.increment, step, 1, 1 << 20, \
                "Items by which a free list grows")

#define SEND_LIMITS(prefix, member, eager, rndv_eager, max_send) \
    INTEGER(prefix "_eager_limit", member.eager_limit, eager, PARAM_HEADER_ALLOWANCE, 1 << 30, \
            "Largest message, with a 56-byte header, that is sent without waiting for a receive"), \
        INTEGER(prefix "_rndv_eager_limit", member.rndv_eager_limit, rndv_eager, 0, 1 << 30, \
                "Most data that goes with a rendezvous header"), \
        INTEGER(prefix "_max_send_size", member.max_send_size, max_send, PARAM_HEADER_ALLOWANCE, \
                1 << 30, "Largest fragment of a long message, with its header")

#define RDMA_LIMITS(prefix, member, send_length, frag_size, min_size) \
    INTEGER(prefix "_rdma_pipeline_send_length", member.rdma_pipeline_send_length, send_length, 0, \
            UINT32_MAX, "Bytes at the end of a pipelined message that go by copy"), \
        INTEGER(prefix "_rdma_pipeline_frag_size", member.rdma_pipeline_frag_size, frag_size, 1, \
                UINT32_MAX, "Most bytes in one RDMA operation of the pipeline"), \
        INTEGER(prefix "_min_rdma_pipeline_size", member.min_rdma_pipeline_size, min_size, 0, \
                INT64_MAX, "Longer messages may use the RDMA pipeline")

#define RANKING(prefix, member, exclusive, latency, bandwidth, capabilities) \
    INTEGER(prefix "_exclusivity", member.exclusivity, exclusive, 0, INT32_MAX, \
            "Of the transports that reach a peer, the highest is used"), \
        INTEGER(prefix "_latency", member.latency_us, latency, 0, INT32_MAX, \
                "Microseconds; among equals, the lowest carries first fragments"), \
        INTEGER(prefix "_bandwidth", member.bandwidth_mbps, bandwidth, 0, INT32_MAX, \
                "Mbit/s; among equals, its share of long messages"), \
        INTEGER(prefix "_flags", member.flags, capabilities, 1, INT32_MAX, \
                "Capabilities to use: send 1, put 2, get 4, in-place send 8")

#endif
