#include "cli/job/faults.h"

#include <string.h>

#include "cli/support/report.h"
#include "engine/base/defect.h"
#include "replay/diagnosis/field.h"

/* ---- Planning. ---- */

static bool refuse_name(const char *what, const struct suggestion *nearest)
{
    return nearest->best != NULL ? report_refusal("there is no %s '%s'; did you mean %s?", what,
                                                  nearest->word, nearest->best)
                                 : report_refusal("there is no %s '%s'; `hangar info` lists them",
                                                  what, nearest->word);
}

static bool refuse_fault_name(const char *text)
{
    char name[FAULT_TEXT_BYTES];
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(text, ":"), text);
    struct suggestion nearest = {.word = name};
    for (size_t kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        suggestion_offer(&nearest, fault_types[kind].name);
    }
    return refuse_name("fault", &nearest);
}

static bool add_fault(struct plan *plan, const char *text)
{
    struct hangar_error error;
    struct fault fault;
    enum hangar_status status = fault_parse(text, plan->header->seed, &fault, &error);
    if (status != HANGAR_OK) {
        return status == HANGAR_ERR_NOT_FOUND ? refuse_fault_name(text)
                                              : report_refusal("%s", error.text);
    }
    int32_t ranks = (int32_t)plan->header->rank_count;
    if (fault.rank >= ranks || fault.peer >= ranks) {
        return report_refusal("the fault '%s' names a rank that a job of %d does not have", text,
                              ranks);
    }
    if (plan->fault_count == FAULT_MAX_COUNT) {
        return report_refusal("a job may have at most %d faults", FAULT_MAX_COUNT);
    }
    plan->faults[plan->fault_count++] = fault;
    return true;
}

static bool add_defect(struct plan *plan, const char *name)
{
    struct suggestion nearest = {.word = name};
    for (size_t defect = 0; defect < DEFECT_COUNT; defect++) {
        if (strcmp(defect_types[defect].name, name) == 0) {
            plan->defects |= (uint64_t)1 << defect;
            return true;
        }
        suggestion_offer(&nearest, defect_types[defect].name);
    }
    return refuse_name("defect", &nearest);
}

static bool add_all(struct plan *plan, const json_t *recorded, struct words given,
                    bool (*add)(struct plan *, const char *))
{
    bool good = true;
    for (size_t i = 0; good && i < json_array_size(recorded); i++) {
        good = add(plan, json_string_value(json_array_get(recorded, i)));
    }
    for (size_t i = 0; good && i < given.count; i++) {
        good = add(plan, given.items[i]);
    }
    return good;
}

/* A loose replay skips sleeps, so a fault that waited for a time waits for the use that it struck.
 */
static void time_by_ordinal(struct plan *plan)
{
    const json_t *strikes = json_object_get(plan->replay.trace->result, "faults");
    size_t recorded_count = json_array_size(plan->header->faults);
    struct fault timed[FAULT_MAX_COUNT];
    memcpy(timed, plan->faults, sizeof(timed));
    for (size_t i = 0; i < json_array_size(strikes); i++) {
        const json_t *strike = json_array_get(strikes, i);
        size_t index = (size_t)field_integer(strike, "index");
        if (index >= recorded_count || timed[index].at_ns == 0 || timed[index].kind == FAULT_KILL) {
            continue;
        }
        size_t slot = plan->faults[index].at_ns > 0 ? index : plan->fault_count;
        if (slot < FAULT_MAX_COUNT) {
            plan->fault_count += slot == plan->fault_count;
            plan->faults[slot] = timed[index];
            plan->faults[slot].at_ns = 0;
            plan->faults[slot].rank = (int32_t)field_integer(strike, "rank");
            plan->faults[slot].nth = (uint64_t)field_integer(strike, "nth");
        }
    }
}

static void write_header(const struct plan *plan)
{
    struct trace_header *header = plan->header;
    json_decref(header->faults);
    json_decref(header->defects);
    header->faults = json_array();
    header->defects = json_array();
    for (uint32_t i = 0; i < plan->fault_count; i++) {
        char text[FAULT_TEXT_BYTES];
        fault_format(&plan->faults[i], text);
        json_array_append_new(header->faults, json_string(text));
    }
    for (size_t defect = 0; defect < DEFECT_COUNT; defect++) {
        if ((plan->defects >> defect & 1) != 0) {
            json_array_append_new(header->defects, json_string(defect_types[defect].name));
        }
    }
}

bool faults_plan(struct plan *plan, const struct options *options)
{
    const struct trace_header *header = plan->header;
    if (options->faults.count > 0 && plan->replay.forcing == JOB_EXACT) {
        return report_refusal("an exact replay has only the recorded faults; add --loose");
    }
    if (!add_all(plan, header->faults, options->faults, add_fault) ||
        !add_all(plan, header->defects, options->defects, add_defect)) {
        return false;
    }
    if (plan->replay.forcing == JOB_LOOSE) {
        time_by_ordinal(plan);
    }
    plan->defects = options->fixed ? 0 : plan->defects;
    write_header(plan);
    return true;
}

/* ---- Results. ---- */

static void describe_fault(const struct board *board, uint32_t index, json_t *result)
{
    char text[FAULT_TEXT_BYTES];
    fault_format(&board->job.faults[index], text);
    size_t struck = 0;
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        const struct board_fault_tally *tallies =
            board_at(board, board_rank(board, rank)->fault_tallies);
        if (tallies == NULL || tallies[index].strikes == 0) {
            continue;
        }
        field_append(result, "faults",
                     json_pack("{sssisisIsI}", "fault", text, "index", (int)index, "rank",
                               (int)rank, "nth", (json_int_t)tallies[index].first_struck, "times",
                               (json_int_t)tallies[index].strikes));
        struck++;
    }
    if (struck > 0) {
        field_append(result, "hints",
                     json_sprintf("Injected: %s, which struck %zu rank%s.", text, struck,
                                  struck > 1 ? "s" : ""));
    }
}

void faults_describe(const struct board *board, json_t *result)
{
    for (uint32_t index = 0; index < board->job.fault_count; index++) {
        describe_fault(board, index, result);
    }
}

void faults_notice_unused(const struct plan *plan, const json_t *result)
{
    const json_t *strikes = json_object_get(result, "faults");
    for (uint32_t index = 0; index < plan->fault_count && plan->replay.trace == NULL; index++) {
        bool struck = false;
        for (size_t i = 0; i < json_array_size(strikes); i++) {
            struck |= field_integer(json_array_get(strikes, i), "index") == index;
        }
        if (!struck) {
            report_notice("the fault %s never struck; it acts on %s",
                          json_string_value(json_array_get(plan->header->faults, index)),
                          fault_types[plan->faults[index].kind].use);
        }
    }
}

/* ---- Lists. ---- */

json_t *faults_list(void)
{
    json_t *list = json_array();
    puts("Faults (--fault KIND:KEY=VALUE,... with rank, peer, nth, times, at, for, p, seed)");
    for (size_t kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        const struct fault_type *type = &fault_types[kind];
        printf("  %-14s %s%s\n  %-14s Acts on %s\n", type->name, type->meaning,
               type->fatal ? " (fatal)" : "", "", type->use);
        json_array_append_new(list,
                              json_pack("{sssssssb}", "name", type->name, "meaning", type->meaning,
                                        "acts_on", type->use, "fatal", type->fatal));
    }
    return list;
}

json_t *defects_list(void)
{
    json_t *list = json_array();
    puts("Defects (--defect NAME)");
    for (size_t defect = 0; defect < DEFECT_COUNT; defect++) {
        const struct defect_type *type = &defect_types[defect];
        printf("  %-24s %s\n", type->name, type->meaning);
        json_array_append_new(list,
                              json_pack("{ssss}", "name", type->name, "meaning", type->meaning));
    }
    return list;
}
