/* `hangar scenario`: a trace becomes a scenario that expects what was recorded. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/scenario/scenario.h"
#include "cli/support/report.h"
#include "cli/support/whole_file.h"
#include "cli/trace_input.h"
#include "replay/diagnosis/field.h"

static bool check_trace(const struct trace *trace, const char *path)
{
    if (trace->blocks.count == 0) {
        return report_refusal("%s holds no MPI call, so it cannot be played", path);
    }
    return (!field_is(trace->result, "outcome", "diverged") &&
            !field_is(trace->result, "kind", "bad-trace")) ||
           report_refusal("%s is of a replay that failed; use the trace that it played", path);
}

/* JSON's quoting is YAML's too, whatever a trace holds. */
static void write_field(FILE *out, const char *key, const json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    fprintf(out, "%s: %s\n", key, text != NULL ? text : "\"\"");
    free(text);
}

static void write_world(FILE *out, const struct trace *trace)
{
    const char *btl = field_string(trace->header.parameters, "btl");
    if (trace->header.platform != NULL && json_object_get(trace->result, "broken_links") != NULL) {
        fputs("sim_only: its broken links are part of a simulated platform\n", out);
    } else {
        fprintf(out, "world: %s\n", list_has(btl, "openib") ? "roce" : "host");
    }
}

/* A job that was stopped from outside is played to where it was, and runs out of calls there. */
static void write_expectations(FILE *out, const struct trace *trace)
{
    if (field_is(trace->result, "kind", "timeout") ||
        field_is(trace->result, "kind", "interrupted")) {
        fputs("expect:\n  outcome: ok\n", out);
    } else {
        write_field(out, "expect:\n  outcome", json_object_get(trace->result, "outcome"));
        write_field(out, "  kind", json_object_get(trace->result, "kind"));
    }
    if (json_array_size(trace->header.defects) > 0) {
        fputs("fixed:\n  outcome: ok\n", out);
    }
}

static bool write_file(const struct trace *trace, const char *path)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out == NULL) {
        abort();
    }
    fputs("# With no program, " SCENARIO_TRACE " is played.\nversion: 1\n", out);
    write_world(out, trace);
    write_expectations(out, trace);
    fclose(out);
    bool written = whole_file_write(path, text, length);
    free(text);
    return written;
}

static bool create(const struct trace *trace, const char *source, const char *folder)
{
    struct path file = path_in(folder, SCENARIO_FILE);
    struct path copy = path_in(folder, SCENARIO_TRACE);
    if (access(file.text, F_OK) == 0 || access(copy.text, F_OK) == 0) {
        return report_refusal("%s holds a scenario already; name another folder", folder);
    }
    bool created = check_trace(trace, source) && folder_make(folder) &&
                   whole_file_copy(source, copy.text) && write_file(trace, file.text);
    if (!created) {
        unlink(copy.text); /* Or it would be in the way of another try. */
    }
    return created;
}

int command_scenario(const struct options *options, json_t **result)
{
    struct words given = options->operands;
    struct trace trace;
    if (given.count != 2 || given.items[1][0] == '\0') {
        report_notice("`hangar scenario` needs a trace and the folder to make");
        return EXIT_BAD_INPUT;
    }
    if (!trace_input_open(&trace, given.items[0])) {
        return EXIT_BAD_INPUT;
    }
    bool created = create(&trace, given.items[0], given.items[1]);
    trace_close(&trace);
    if (!created) {
        return EXIT_BAD_INPUT;
    }
    report_notice("wrote %s; `hangar check %s` holds it to what was recorded",
                  path_in(given.items[1], SCENARIO_FILE).text, given.items[1]);
    *result = json_pack("{so*}", "folder", json_string(given.items[1]));
    return 0;
}
