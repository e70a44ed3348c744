/* Writes a draft as a trace. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/text.h"
#include "replay/search/shrink_draft.h"
#include "traces/records.h"
#include "traces/writer.h"

enum {
    BLOCK_BYTES = 1 << 20
};

static int64_t new_rank(const struct draft *draft, uint64_t rank)
{
    return rank < draft->script->rank_count ? draft->new_ranks[rank] : -1;
}

/* Gives the fault with its ranks renumbered, or NULL if one of them is gone. */
static json_t *renumber_fault(const struct draft *draft, const char *fault)
{
    struct text text = {0};
    bool meaningful = true;
    while (*fault != '\0') {
        char *rest = NULL;
        bool names_rank = strncmp(fault, "rank=", 5) == 0 || strncmp(fault, "peer=", 5) == 0;
        uint64_t rank = names_rank ? strtoull(fault + 5, &rest, 10) : 0;
        if (names_rank && rest != fault + 5) {
            meaningful = meaningful && new_rank(draft, rank) >= 0;
            text_add(&text, "%.5s%" PRId64, fault, new_rank(draft, rank));
            fault = rest;
        }
        size_t length = strcspn(fault, ":,");
        length += fault[length] != '\0';
        text_add(&text, "%.*s", (int)length, fault);
        fault += length;
    }
    json_t *renumbered = meaningful ? text_take(&text) : NULL;
    text_clear(&text);
    return renumbered;
}

static void filter_strings(const struct draft *draft, json_t *header, enum aspect aspect)
{
    const char *key = aspect == ASPECT_FAULTS ? "faults" : "defects";
    const json_t *all = json_object_get(header, key);
    json_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *item = json_array_get(all, i);
        if (draft->selection->kept[aspect][i] && json_is_string(item)) {
            json_array_append_new(kept, aspect == ASPECT_FAULTS
                                            ? renumber_fault(draft, json_string_value(item))
                                            : json_incref(item));
        }
    }
    json_object_set_new(header, key, kept);
}

static void filter_hosts(const struct draft *draft, json_t *header)
{
    const struct trace_header *old = &draft->script->trace->header;
    size_t *numbers = memory_zeroed(old->host_count, sizeof(*numbers)); /* From 1. */
    json_t *hosts = json_array(), *placement = json_array();
    for (uint32_t rank = 0; rank < old->rank_count; rank++) {
        uint32_t host = old->placement[rank];
        if (draft->new_ranks[rank] < 0) {
            continue;
        }
        if (numbers[host] == 0) {
            json_array_append_new(hosts, json_string(old->hosts[host].name));
            numbers[host] = json_array_size(hosts);
        }
        json_array_append_new(placement, json_integer((json_int_t)numbers[host] - 1));
    }
    json_object_set_new(header, "hosts", hosts);
    json_object_set_new(header, "placement", placement);
    free(numbers);
}

static void filter_programs(const struct draft *draft, json_t *header)
{
    json_t *programs = json_object_get(header, "programs");
    uint32_t end = draft->script->rank_count;
    for (size_t i = json_array_size(programs); i-- > 0;) {
        int64_t left = 0;
        for (uint32_t count = draft->script->trace->header.programs[i].rank_count; count > 0;
             count--) {
            left += draft->new_ranks[--end] >= 0;
        }
        field_set_integer(json_array_get(programs, i), "ranks", left);
        if (left == 0) {
            json_array_remove(programs, i);
        }
    }
}

json_t *draft_header(const struct draft *draft, uint64_t seed)
{
    json_t *header = trace_header_to_json(&draft->script->trace->header);
    field_set_integer(header, "ranks", draft->rank_count);
    field_set_integer(header, "seed", (int64_t)seed);
    filter_hosts(draft, header);
    filter_programs(draft, header);
    filter_strings(draft, header, ASPECT_FAULTS);
    filter_strings(draft, header, ASPECT_DEFECTS);
    return header;
}

/* A site says which of its stacks each stopped thread had, by "RANK.THREAD". */
static json_t *renumber_threads(const struct draft *draft, const json_t *old)
{
    json_t *threads = json_object();
    for (size_t i = 0; i < draft->threads.count; i++) {
        const struct draft_thread *thread = draft->threads.items[i];
        char from[32], to[32];
        snprintf(from, sizeof(from), "%u.%u", thread->origin->rank, thread->origin->id);
        snprintf(to, sizeof(to), "%u.%u", thread->rank, thread->id);
        json_object_set(threads, to, json_object_get(old, from));
    }
    return threads;
}

static json_t *renumber_sites(const struct draft *draft)
{
    json_t *sites = json_deep_copy(draft->script->trace->sites);
    for (size_t i = 0; i < json_array_size(sites); i++) {
        json_t *site = json_array_get(sites, i);
        if (field_has(site, "threads")) {
            json_object_set_new(site, "threads",
                                renumber_threads(draft, json_object_get(site, "threads")));
        }
    }
    return sites;
}

static void write_thread(struct trace_writer *writer, const struct draft_thread *thread)
{
    size_t room = 0, length = 0;
    for (size_t i = 0; i < thread->calls.count; i++) {
        const struct draft_call *call = thread->calls.items[i];
        room += call_body_max_bytes(&call->call) + CALL_TAIL_MAX_BYTES;
    }
    uint8_t *bytes = memory_alloc(room + 1);
    for (size_t i = 0; i < thread->calls.count; i++) {
        const struct draft_call *call = thread->calls.items[i];
        length += call_write_body(&call->call, bytes + length);
        length += call_write_gap(call->call.gap_ns, bytes + length);
    }
    for (size_t done = 0; done < length; done += BLOCK_BYTES) {
        trace_writer_add_block(writer, thread->rank, thread->id, STREAM_CALLS, bytes + done,
                               min_size(length - done, BLOCK_BYTES));
    }
    free(bytes);
}

static struct trace_writer *open_writer(const struct draft *draft, uint64_t seed, const char *path,
                                        struct hangar_error *error)
{
    struct trace_header header;
    struct trace_writer *writer = NULL;
    json_t *json = draft_header(draft, seed);
    const char *wrong = trace_header_from_json(&header, json);
    if (wrong != NULL) {
        hangar_error_set(error, HANGAR_ERR_INVALID, "a smaller job has no valid '%s'", wrong);
    } else {
        writer = trace_writer_open(path, &header, error);
    }
    trace_header_free(&header);
    json_decref(json);
    return writer;
}

bool draft_write(const struct draft *draft, uint64_t seed, const char *path,
                 struct hangar_error *error)
{
    struct trace_writer *writer = open_writer(draft, seed, path, error);
    if (writer == NULL) {
        return false;
    }
    for (size_t i = 0; i < draft->threads.count; i++) {
        write_thread(writer, draft->threads.items[i]);
    }
    json_t *sites = renumber_sites(draft), *result = json_object();
    enum hangar_status status = trace_writer_finish(writer, sites, result, error);
    json_decref(sites);
    json_decref(result);
    return status == HANGAR_OK;
}
