/* Writes a draft as a trace. */
#include <stdlib.h>

#include "engine/base/fault.h"
#include "engine/base/memory.h"
#include "replay/diagnosis/field.h"
#include "replay/search/shrink_draft.h"
#include "traces/records.h"
#include "traces/writer.h"

enum {
    BLOCK_BYTES = 1 << 20
};

/* False if the rank is gone. */
static bool renumber_rank(const struct draft *draft, int32_t *rank)
{
    if (*rank < 0 || (uint32_t)*rank >= draft->script->rank_count) {
        return true;
    }
    *rank = (int32_t)draft->new_ranks[*rank];
    return *rank >= 0;
}

/* NULL if it names a rank that is gone. */
static json_t *adapt_fault(const struct draft *draft, size_t index, uint64_t seed)
{
    json_t *recorded = json_array_get(draft->script->trace->header.faults, index);
    struct fault fault;
    struct hangar_error error;
    if (fault_parse(json_string_value(recorded), seed, &fault, &error) != HANGAR_OK) {
        return json_incref(recorded); /* The launcher says what is wrong with it. */
    }
    if (!renumber_rank(draft, &fault.rank) || !renumber_rank(draft, &fault.peer)) {
        return NULL;
    }
    if (!draft->selection->kept[ASPECT_TIMINGS][index]) {
        fault.at_ns = 0;
        fault.nth = 1 + seed % DRAFT_EARLY_USES;
    }
    if (!draft->selection->kept[ASPECT_CHANCES][index]) {
        fault.probability = 1;
        fault.times = 1;
    }
    char text[FAULT_TEXT_BYTES];
    fault_format(&fault, text);
    return json_string(text);
}

static void filter_faults_and_defects(const struct draft *draft, json_t *header, uint64_t seed)
{
    const struct selection *selection = draft->selection;
    json_t *faults = json_array(), *defects = json_array();
    for (size_t i = 0; i < selection->counts[ASPECT_FAULTS]; i++) {
        if (selection->kept[ASPECT_FAULTS][i]) {
            json_array_append_new(faults, adapt_fault(draft, i, seed));
        }
    }
    for (size_t i = 0; i < selection->counts[ASPECT_DEFECTS]; i++) {
        if (selection->kept[ASPECT_DEFECTS][i]) {
            json_array_append(defects, json_array_get(draft->script->trace->header.defects, i));
        }
    }
    json_object_set_new(header, "faults", faults);
    json_object_set_new(header, "defects", defects);
}

void draft_default(const struct param *param, char text[PARAM_TEXT_BYTES])
{
    static struct params defaults;
    static bool known;
    if (!known) {
        params_init(&defaults);
        params_resolve(&defaults, &(struct hangar_error){0});
        known = true;
    }
    params_format(&defaults, param, text);
}

static void filter_parameters(const struct draft *draft, json_t *header)
{
    json_t *parameters = json_deep_copy(draft->script->trace->header.parameters);
    for (size_t i = 0; i < draft->selection->counts[ASPECT_PARAMETERS]; i++) {
        const struct param *param = param_at(i);
        if (!draft->selection->kept[ASPECT_PARAMETERS][i] && field_has(parameters, param->name)) {
            char text[PARAM_TEXT_BYTES];
            draft_default(param, text);
            json_object_set_new(parameters, param->name, json_string(text));
        }
    }
    json_object_set_new(header, "parameters", parameters);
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
    filter_parameters(draft, header);
    filter_faults_and_defects(draft, header, seed);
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
