#include "cli/trace_input.h"

#include <string.h>
#include <yaml.h>

#include "cli/scenario/scenario.h"
#include "cli/support/report.h"
#include "replay/diagnosis/text.h"
#include "sim/net/spec/spec.h"

enum {
    MOST_PLATFORM_BYTES = 16 << 20,
    DEEPEST_PLATFORM = 16
};

static int depth_change(yaml_token_type_t type)
{
    switch (type) {
    case YAML_FLOW_MAPPING_START_TOKEN:
    case YAML_FLOW_SEQUENCE_START_TOKEN:
    case YAML_BLOCK_MAPPING_START_TOKEN:
    case YAML_BLOCK_SEQUENCE_START_TOKEN:
        return 1;
    case YAML_FLOW_MAPPING_END_TOKEN:
    case YAML_FLOW_SEQUENCE_END_TOKEN:
    case YAML_BLOCK_END_TOKEN:
        return -1;
    default:
        return 0;
    }
}

/* What Hangar never records, and libyaml would spend hours or gigabytes on; or NULL. A mistake of
 * syntax is left for the platform's reader to name. */
static const char *platform_excess(const char *text)
{
    if (strlen(text) > MOST_PLATFORM_BYTES) {
        return "is longer than 16 MiB";
    }
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    const char *excess = NULL;
    yaml_token_t token;
    for (int depth = 0;
         excess == NULL && yaml_parser_scan(&parser, &token) && token.type != YAML_STREAM_END_TOKEN;
         yaml_token_delete(&token)) {
        depth += depth + depth_change(token.type) >= 0 ? depth_change(token.type) : 0;
        if (depth > DEEPEST_PLATFORM) {
            excess = "is nested more than 16 deep";
        } else if (token.type == YAML_ANCHOR_TOKEN || token.type == YAML_TAG_DIRECTIVE_TOKEN) {
            excess = "has a YAML anchor or directive";
        }
    }
    yaml_parser_delete(&parser);
    return excess;
}

/* Names of files and functions go into other tools' formats, so they are made harmless at once. */
static void make_printable(json_t *json)
{
    if (json_is_string(json)) {
        struct text text = {0};
        text_add(&text, "%s", json_string_value(json));
        json_string_set(json, text_string(&text));
        text_clear(&text);
    }
    for (size_t i = 0; i < json_array_size(json); i++) {
        make_printable(json_array_get(json, i));
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (json, key, member) {
        make_printable(member);
    }
}

bool trace_input_open(struct trace *trace, const char *path)
{
    struct hangar_error error;
    if (trace_open(trace, path, &error) != HANGAR_OK) {
        return scenario_refuse_missing(path, error.text);
    }
    const char *platform = trace->header.platform;
    const char *excess =
        platform != NULL && spec_is_inline(platform) ? platform_excess(platform) : NULL;
    if (excess != NULL) {
        trace_close(trace);
        return report_refusal("%s is corrupt, or past the format's limits: its platform %s", path,
                              excess);
    }
    make_printable(trace->sites);
    return true;
}
