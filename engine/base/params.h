/* MCA parameters, under Open MPI's names and with its defaults. The launcher resolves them once;
 * `struct params` is plain data, and every rank reads the same copy. */
#ifndef HANGAR_BASE_PARAMS_H
#define HANGAR_BASE_PARAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/status.h"

enum {
    PARAM_TEXT_BYTES = 256,
    PARAM_HEADER_ALLOWANCE = 56, /* ob1's largest header, which an eager limit includes. */
};

struct pool_limits {
    int64_t initial, max, increment; /* A max of -1 is unlimited. */
};

struct btl_limits {
    int64_t eager_limit, rndv_eager_limit, max_send_size;
    int64_t rdma_pipeline_send_length, rdma_pipeline_frag_size, min_rdma_pipeline_size;
    int64_t latency_us, bandwidth_mbps, exclusivity, flags;
    struct pool_limits free_list;
};

struct pml_params {
    struct pool_limits free_list;
    int64_t send_pipeline_depth, recv_pipeline_depth, unexpected_limit;
};

struct tcp_params {
    struct btl_limits limits;
    char if_include[PARAM_TEXT_BYTES], if_exclude[PARAM_TEXT_BYTES];
    int64_t sndbuf, rcvbuf, endpoint_cache, port_min_v4, port_range_v4;
    bool use_nagle;
};

struct params {
    char pml[PARAM_TEXT_BYTES], btl[PARAM_TEXT_BYTES];
    int64_t add_procs_cutoff;
    bool async_modex, collect_data, preconnect_all, yield_when_idle;
    struct pml_params ob1;
    struct btl_limits self;
    struct tcp_params tcp;
};

enum param_type {
    PARAM_INTEGER,
    PARAM_BOOLEAN,
    PARAM_TEXT,
    PARAM_COMPONENTS
};

struct param {
    const char *name;
    enum param_type type;
    size_t offset; /* In struct params. */
    const char *default_text;
    const char *meaning;
    int64_t min, max;       /* Of an integer. */
    const char *components; /* The names that a component list may hold, comma-separated. */
    bool local;             /* Describes the machine, so a replay does not take it from a trace. */
};

/* The parameters in a fixed order; NULL past the last. */
const struct param *param_at(size_t index);
const struct param *param_find(const char *name);

void params_init(struct params *params);
enum hangar_status params_set(struct params *params, const struct param *param, const char *text,
                              struct hangar_error *error);

/* After the last params_set(): checks the values against each other and derives what follows. */
enum hangar_status params_resolve(struct params *params, struct hangar_error *error);

/* Writes a value as params_set() reads it. */
void params_format(const struct params *params, const struct param *param,
                   char text[PARAM_TEXT_BYTES]);

/* Whether a component list, such as "self,tcp" or "^tcp", selects `name`. Empty selects all. */
bool params_selects(const char *list, const char *name);

#endif
