#include "cli/cluster/exchange.h"

#include <dlfcn.h>
#include <pmix.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support/report.h"
#include "cli/support/words.h"
#include "engine/base/memory.h"

#define PMIX_LIBRARY "libpmix.so.2"

/* Only calls that every version since 2 has. */
static struct {
    __typeof__(PMIx_Init) *init;
    __typeof__(PMIx_Put) *put;
    __typeof__(PMIx_Commit) *commit;
    __typeof__(PMIx_Fence) *fence;
    __typeof__(PMIx_Get) *get;
    __typeof__(PMIx_Finalize) *finalize;
    __typeof__(PMIx_Error_string) *error_string;
} pmix;

static pmix_proc_t self;

static bool load_library(void)
{
    const struct {
        const char *name;
        void *slot;
    } calls[] = {{"PMIx_Init", &pmix.init},
                 {"PMIx_Put", &pmix.put},
                 {"PMIx_Commit", &pmix.commit},
                 {"PMIx_Fence", &pmix.fence},
                 {"PMIx_Get", &pmix.get},
                 {"PMIx_Finalize", &pmix.finalize},
                 {"PMIx_Error_string", &pmix.error_string}};
    void *library = dlopen(PMIX_LIBRARY, RTLD_NOW | RTLD_GLOBAL); /* Its plug-ins call it. */
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        void *call = library != NULL ? dlsym(library, calls[i].name) : NULL;
        if (call == NULL) {
            return report_refusal("a PMIx launcher started this process, but %s", dlerror());
        }
        memcpy(calls[i].slot, (const void *)&call, sizeof(call));
    }
    return true;
}

static bool succeeded(pmix_status_t status, const char *action, const char *object)
{
    return status == PMIX_SUCCESS ||
           report_refusal("PMIx cannot %s %s: %s", action, object, pmix.error_string(status));
}

static void free_value(pmix_value_t *value)
{
    if (value != NULL && value->type == PMIX_STRING) {
        free(value->data.string);
    } else if (value != NULL && value->type == PMIX_BYTE_OBJECT) {
        free(value->data.bo.bytes);
    }
    free(value);
}

static pmix_value_t *get_value(pmix_rank_t rank, const char *key, pmix_data_type_t type)
{
    pmix_proc_t owner = self;
    owner.rank = rank;
    pmix_value_t *value = NULL;
    if (succeeded(pmix.get(&owner, key, NULL, 0, &value), "get", key) &&
        succeeded(value->type == type ? PMIX_SUCCESS : PMIX_ERR_TYPE_MISMATCH, "get", key)) {
        return value;
    }
    free_value(value);
    return NULL;
}

static void list_neighbours(struct exchange_place *place, const char *list)
{
    struct words ranks = {0};
    words_append_split(&ranks, list, ",");
    place->neighbours = memory_zeroed(ranks.count, sizeof(*place->neighbours));
    for (size_t i = 0; i < ranks.count; i++) {
        uint32_t rank = (uint32_t)strtoul(ranks.items[i], NULL, 10);
        place->neighbours[place->neighbour_count++] = rank;
        place->leader = (uint32_t)min_size(place->leader, rank);
    }
    words_free(&ranks);
}

bool exchange_open(struct exchange_place *place)
{
    if (!load_library() || !succeeded(pmix.init(&self, NULL, 0), "reach", "the launcher")) {
        return false;
    }
    pmix_value_t *size = get_value(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32);
    pmix_value_t *peers = get_value(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, PMIX_STRING);
    bool known = size != NULL && peers != NULL;
    if (known) {
        *place = (struct exchange_place){self.rank, size->data.uint32, .leader = self.rank};
        list_neighbours(place, peers->data.string);
    } else {
        exchange_close();
    }
    free_value(peers);
    free_value(size);
    return known;
}

bool exchange_put(enum exchange_reach reach, const char *key, const void *value, size_t bytes)
{
    pmix_value_t object = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)value, bytes}};
    pmix_scope_t scope = reach == EXCHANGE_NODE ? PMIX_LOCAL : PMIX_GLOBAL;
    return succeeded(pmix.put(scope, key, &object), "put", key);
}

bool exchange_fence(void)
{
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, {.flag = true}}};
    return succeeded(pmix.commit(), "commit", "the keys") &&
           succeeded(pmix.fence(NULL, 0, &collect, 1), "gather", "the job's processes");
}

void *exchange_get(uint32_t rank, const char *key, size_t least_bytes)
{
    pmix_value_t *value = get_value(rank, key, PMIX_BYTE_OBJECT);
    void *copy = NULL;
    if (value != NULL && value->data.bo.size >= least_bytes) {
        copy = memory_copy(value->data.bo.bytes, value->data.bo.size);
    } else {
        report_notice("process %u of the job does not run this version of `hangar run`", rank);
    }
    free_value(value);
    return copy;
}

void exchange_close(void)
{
    pmix.finalize(NULL, 0);
}
