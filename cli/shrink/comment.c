#include "cli/shrink/comment.h"

#include <inttypes.h>
#include <string.h>

#include "replay/diagnosis/field.h"
#include "replay/diagnosis/text.h"

/* Quoted, so that what a trace holds is one word to the shell that it is pasted into. */
static void add_word(struct text *line, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=_";
    bool quoted = word[0] == '\0' || word[strspn(word, plain)] != '\0';
    text_add(line, quoted ? " '" : " ");
    for (; *word != '\0'; word++) {
        text_add(line, "%c", *word == '\'' ? '_' : *word);
    }
    text_add(line, "%s", quoted ? "'" : "");
}

static void add_parameters(struct text *line, const json_t *header)
{
    const json_t *recorded = json_object_get(header, "parameters");
    const struct param *param = NULL;
    for (size_t i = 0; (param = param_at(i)) != NULL; i++) {
        char usual[PARAM_TEXT_BYTES];
        draft_default(param, usual);
        if (!param->local && field_has(recorded, param->name) &&
            !field_is(recorded, param->name, usual)) {
            text_add(line, " --mca %s", param->name);
            add_word(line, field_string(recorded, param->name));
        }
    }
}

static void add_hosts(struct text *line, const json_t *header)
{
    const json_t *hosts = json_object_get(header, "hosts");
    const json_t *placement = json_object_get(header, "placement");
    for (size_t rank = 0; json_array_size(hosts) > 1 && rank < json_array_size(placement); rank++) {
        size_t host = (size_t)json_integer_value(json_array_get(placement, rank));
        text_add(line, "%s%s", rank == 0 ? " --host " : ",",
                 json_string_value(json_array_get(hosts, host)));
    }
}

static void add_each(struct text *line, const char *option, const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        text_add(line, " %s", option);
        add_word(line, json_string_value(json_array_get(values, i)));
    }
}

/* A seed gives the program another schedule than it gave the player, so one has to be found. */
static void add_command(json_t *paragraphs, bool searches, const json_t *header,
                        const char *source_path)
{
    struct text line = {0};
    text_add(&line, " hangar-mpicc -pthread");
    add_word(&line, basename(source_path));
    text_add(&line, " -o repro && hangar %s", searches ? "explore" : "run");
    if (field_string(header, "platform")[0] != '\0') {
        text_add(&line, " --platform");
        add_word(&line, field_string(header, "platform"));
    }
    text_add(&line, "%s", field_flag(header, "checked") ? " --checked" : "");
    add_each(&line, "--fault", json_object_get(header, "faults"));
    add_each(&line, "--defect", json_object_get(header, "defects"));
    text_add(&line, " -np %" PRId64, field_integer(header, "ranks"));
    add_hosts(&line, header);
    add_parameters(&line, header);
    text_add(&line, " ./repro");
    json_array_append_new(paragraphs, text_take(&line));
}

static void add_conditions(json_t *paragraphs, const struct shrinking *search,
                           const struct draft *draft, const json_t *header, const char *trace_path)
{
    static const char *const notes[][2] = {
        {"faults", "The failure also needs a fault, which Hangar injects with --fault."},
        {"defects", "The failure also needs a defect, which Hangar puts back with --defect."}};
    for (size_t i = 0; i < 2; i++) {
        if (json_array_size(json_object_get(header, notes[i][0])) > 0) {
            json_array_append_new(paragraphs, json_string(notes[i][1]));
        }
    }
    struct text note = {0};
    if (search->needs_schedule || draft->wildcard_count > 0) {
        text_add(&note,
                 "The failure also needs a schedule, which `hangar explore` searches for. The "
                 "trace %s holds one.",
                 basename(trace_path));
        json_array_append_new(paragraphs, text_take(&note));
    }
    if (search->incomplete) {
        text_add(&note, "The trace passes with --fixed, but this program does not: the recording "
                        "hung before the calls that would match its last ones. Add those to make "
                        "it a regression test.");
        json_array_append_new(paragraphs, text_take(&note));
    }
    if (draft->has_rendezvous) {
        text_add(&note, "The original also needs a schedule. In its place, a barrier holds the "
                        "threads until each has come to its last call.");
        json_array_append_new(paragraphs, text_take(&note));
    }
    if (draft->pinned_count > 0) {
        text_add(&note, "The original also needs a schedule. In its place, what a wildcard "
                        "matched is spelt out in ");
        text_add_count(&note, (int64_t)draft->pinned_count, "call");
        text_add(&note, ".");
        json_array_append_new(paragraphs, text_take(&note));
    }
}

json_t *shrink_comment(const struct shrinking *search, const struct draft *draft,
                       const char *source_path, const char *trace_path)
{
    json_t *header = draft_header(draft, search->seed), *paragraphs = json_array();
    struct text text = {0};
    text_add(&text, "%s: %s", field_string(search->result, "kind"),
             field_string(search->result, "cause"));
    json_array_append_new(paragraphs, text_take(&text));
    json_array_append_new(
        paragraphs, json_string("Written by `hangar shrink`. Files and lines are those of the "
                                "original program. To run it:"));
    add_command(paragraphs, search->needs_schedule || draft->wildcard_count > 0, header,
                source_path);
    add_conditions(paragraphs, search, draft, header, trace_path);
    json_decref(header);
    return paragraphs;
}
