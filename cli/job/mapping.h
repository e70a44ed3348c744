/* mpirun's policies for spreading ranks over hosts. */
#ifndef HANGAR_CLI_MAPPING_H
#define HANGAR_CLI_MAPPING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mapping_policy {
    MAP_FILL,     /* Each host's slots in turn. */
    MAP_BY_NODE,  /* One rank to each host, round and round. */
    MAP_SPAN,     /* As many on each host as that gives, but with consecutive numbers. */
    MAP_PER_NODE, /* `per_object` ranks on each host, whatever its slots. */
    MAP_PER_CORE, /* `per_object` ranks for each slot. */
};

enum mapping_ranking {
    RANK_AS_MAPPED,
    RANK_BY_SLOT,
    RANK_BY_NODE
};

/* Zero is mpirun's default, except that it allows more ranks than slots. */
struct mapping {
    enum mapping_policy policy;
    enum mapping_ranking ranking;
    uint32_t per_object;     /* 0 with the other policies. */
    uint32_t cores_per_rank; /* 0 counts as 1. */
    bool within_slots;
    bool counts_sockets; /* `per_object` is for a part of a node, of which a host has one. */
};

/* One host's share of one program. */
struct mapping_share {
    uint32_t room;  /* Ranks that it is meant to take. */
    uint32_t limit; /* Ranks that it can be made to take. */
    uint32_t ranks;
};

/* Read the values of --map-by and --rank-by; `flag` is for messages. They say what is wrong, if
 * anything. */
bool mapping_parse(struct mapping *mapping, const char *flag, const char *text);
bool mapping_parse_ranking(struct mapping *mapping, const char *flag, const char *text);

/* Gives each of `rank_count` ranks the index of its share. The limits must suffice. */
void mapping_assign(const struct mapping *mapping, struct mapping_share *shares, size_t share_count,
                    uint32_t *assigned, uint32_t rank_count);

#endif
