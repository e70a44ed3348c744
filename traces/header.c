#include "traces/header.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "traces/format.h"

/* A command line need not be UTF-8, as JSON strings must; such a word is an array of bytes. */
static json_t *word_to_json(const char *word)
{
    json_t *json = json_string(word);
    if (json == NULL) {
        json = json_array();
        for (; *word != '\0'; word++) {
            json_array_append_new(json, json_integer((unsigned char)*word));
        }
    }
    return json;
}

static char *word_from_json(const json_t *json)
{
    if (!json_is_array(json)) {
        return json_is_string(json) ? memory_copy_text(json_string_value(json)) : NULL;
    }
    char *word = memory_zeroed(json_array_size(json) + 1, 1);
    for (size_t i = 0; i < json_array_size(json); i++) {
        word[i] = (char)json_integer_value(json_array_get(json, i));
    }
    return word;
}

static json_t *program_to_json(const struct trace_program *program)
{
    json_t *arguments = json_array();
    for (char **word = program->argv + 1; *word != NULL; word++) {
        json_array_append_new(arguments, word_to_json(*word));
    }
    return json_pack("{sIsoso}", "ranks", (json_int_t)program->rank_count, "name",
                     word_to_json(program->argv[0]), "arguments", arguments);
}

json_t *trace_header_to_json(const struct trace_header *header)
{
    json_t *hosts = json_array();
    for (uint32_t host = 0; host < header->host_count; host++) {
        json_array_append_new(hosts, json_string(header->hosts[host].name));
    }
    json_t *placement = json_array();
    for (uint32_t rank = 0; rank < header->rank_count; rank++) {
        json_array_append_new(placement, json_integer(header->placement[rank]));
    }
    json_t *programs = json_array();
    for (uint32_t i = 0; i < header->program_count; i++) {
        json_array_append_new(programs, program_to_json(&header->programs[i]));
    }
    return json_pack("{sIsssIsIsososososOsO*sO*so*}", "protocol_revision",
                     (json_int_t)header->protocol_revision, "world", header->world, "seed",
                     (json_int_t)header->seed, "ranks", (json_int_t)header->rank_count, "hosts",
                     hosts, "placement", placement, "programs", programs, "platform",
                     header->platform != NULL ? word_to_json(header->platform) : json_null(),
                     "parameters", header->parameters, "faults", header->faults, "defects",
                     header->defects, "checked", header->checked ? json_true() : NULL);
}

static bool read_count(const json_t *json, uint32_t least, uint32_t most, uint32_t *count)
{
    json_int_t value = json_integer_value(json);
    *count = (uint32_t)value;
    return json_is_integer(json) && value >= least && value <= most;
}

static bool read_name(const json_t *json, char *name, size_t capacity)
{
    const char *text = json_string_value(json);
    if (text == NULL || !trace_host_name_is_valid(text) || strlen(text) >= capacity) {
        return false;
    }
    memcpy(name, text, strlen(text) + 1);
    return true;
}

static bool read_hosts(struct trace_header *header, const json_t *hosts)
{
    size_t count = json_array_size(hosts);
    if (count == 0 || count > TRACE_MAX_RANKS) {
        return false;
    }
    header->host_count = (uint32_t)count;
    header->hosts = memory_zeroed(count, sizeof(*header->hosts));
    for (size_t i = 0; i < count; i++) {
        if (!read_name(json_array_get(hosts, i), header->hosts[i].name, JOB_HOST_NAME_BYTES)) {
            return false;
        }
    }
    return true;
}

static bool read_placement(struct trace_header *header, const json_t *placement)
{
    header->placement = memory_zeroed(header->rank_count, sizeof(*header->placement));
    for (uint32_t rank = 0; rank < header->rank_count; rank++) {
        if (!read_count(json_array_get(placement, rank), 0, header->host_count - 1,
                        &header->placement[rank])) {
            return false;
        }
    }
    return json_array_size(placement) == header->rank_count;
}

static bool read_program(struct trace_program *program, const json_t *json)
{
    const json_t *arguments = json_object_get(json, "arguments");
    size_t count = json_array_size(arguments);
    program->argv = memory_zeroed(count + 2, sizeof(char *));
    for (size_t i = 0; i <= count; i++) {
        program->argv[i] = word_from_json(i == 0 ? json_object_get(json, "name")
                                                 : json_array_get(arguments, i - 1));
        if (program->argv[i] == NULL) {
            return false;
        }
    }
    return read_count(json_object_get(json, "ranks"), 1, TRACE_MAX_RANKS, &program->rank_count);
}

static bool read_programs(struct trace_header *header, const json_t *programs)
{
    size_t count = json_array_size(programs);
    if (count == 0 || count > header->rank_count) {
        return false;
    }
    header->programs = memory_zeroed(count, sizeof(*header->programs));
    header->program_count = (uint32_t)count;
    uint64_t ranks = 0;
    for (size_t i = 0; i < count; i++) {
        if (!read_program(&header->programs[i], json_array_get(programs, i))) {
            return false;
        }
        ranks += header->programs[i].rank_count;
    }
    return ranks == header->rank_count;
}

static bool read_parameters(struct trace_header *header, json_t *parameters)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (parameters, name, value) {
        if (!json_is_string(value)) {
            return false;
        }
    }
    header->parameters = json_incref(parameters);
    return json_is_object(parameters) && json_object_size(parameters) <= TRACE_MAX_PARAMETERS;
}

static bool read_texts(json_t **texts, json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (!json_is_string(json_array_get(json, i))) {
            return false;
        }
    }
    *texts = json_incref(json);
    return json == NULL || json_is_array(json);
}

const char *trace_header_from_json(struct trace_header *header, const json_t *json)
{
    *header = (struct trace_header){.platform = word_from_json(json_object_get(json, "platform"))};
    const json_t *seed = json_object_get(json, "seed");
    if (!json_is_integer(seed) || json_integer_value(seed) < 0) {
        return "seed";
    }
    header->seed = (uint64_t)json_integer_value(seed);
    if (!read_count(json_object_get(json, "protocol_revision"), 0, UINT32_MAX,
                    &header->protocol_revision)) {
        return "protocol_revision";
    }
    if (!read_name(json_object_get(json, "world"), header->world, sizeof(header->world))) {
        return "world";
    }
    if (!read_count(json_object_get(json, "ranks"), 1, TRACE_MAX_RANKS, &header->rank_count)) {
        return "ranks";
    }
    if (!read_hosts(header, json_object_get(json, "hosts"))) {
        return "hosts";
    }
    if (!read_placement(header, json_object_get(json, "placement"))) {
        return "placement";
    }
    if (!read_programs(header, json_object_get(json, "programs"))) {
        return "programs";
    }
    if (!read_texts(&header->faults, json_object_get(json, "faults"))) {
        return "faults";
    }
    if (!read_texts(&header->defects, json_object_get(json, "defects"))) {
        return "defects";
    }
    const json_t *checked = json_object_get(json, "checked");
    if (checked != NULL && !json_is_boolean(checked)) {
        return "checked";
    }
    header->checked = json_is_true(checked);
    return read_parameters(header, json_object_get(json, "parameters")) ? NULL : "parameters";
}

static void free_words(char **words)
{
    for (char **word = words; word != NULL && *word != NULL; word++) {
        free(*word);
    }
    free((void *)words);
}

void trace_header_free(struct trace_header *header)
{
    for (uint32_t i = 0; i < header->program_count; i++) {
        free_words(header->programs[i].argv);
    }
    free(header->programs);
    free(header->hosts);
    free(header->placement);
    free(header->platform);
    json_decref(header->parameters);
    json_decref(header->faults);
    json_decref(header->defects);
    *header = (struct trace_header){0};
}

void trace_program_set_command(struct trace_program *program, const char *name,
                               char *const *arguments, size_t count)
{
    char **argv = memory_zeroed(count + 2, sizeof(char *));
    argv[0] = memory_copy_text(name);
    for (size_t i = 0; i < count; i++) {
        argv[i + 1] = memory_copy_text(arguments[i]);
    }
    free_words(program->argv);
    program->argv = argv;
}

bool trace_host_name_is_valid(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) ||
           (name[length] != '\0' && strchr(".-_:", name[length]) != NULL)) {
        length++;
    }
    return length > 0 && length < JOB_HOST_NAME_BYTES && name[length] == '\0';
}
