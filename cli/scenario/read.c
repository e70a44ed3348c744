/* Reading scenario.yaml. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/scenario/reader.h"
#include "cli/support/report.h"
#include "cli/support/text_file.h"
#include "cli/support/whole_file.h"
#include "engine/base/defect.h"
#include "engine/base/fault.h"
#include "engine/base/memory.h"

#define CASE_KEYS \
    "command", "arguments", "options", "hosts", "platform", "seed", "faults", "defects", \
        "sim_only", "expect"

/* ---- Values. ---- */

bool scenario_read_text(struct scenario_reader *reader, const yaml_node_t *node, const char *key,
                        const char **text)
{
    if (node == NULL) {
        return true;
    }
    const char *value = node_text(node);
    *text = text_trim(words_append_copy(&reader->scenario->texts, value, strlen(value)));
    return **text != '\0' || reader_reject(reader->yaml, node, key, "some text");
}

/* Follows {sim: ..., real: ...}. The value is NULL if this world has none. */
static bool get(struct scenario_reader *reader, const struct section *section, const char *key,
                const yaml_node_t **value)
{
    static const char *const worlds[] = {"sim", "real", NULL};
    *value = section != NULL ? section_get(section, key) : NULL;
    struct section choice = {reader->yaml, *value};
    if (*value == NULL || (*value)->type != YAML_MAPPING_NODE ||
        (section_get(&choice, "sim") == NULL && section_get(&choice, "real") == NULL)) {
        return true;
    }
    *value = section_get(&choice, reader->simulated ? "sim" : "real");
    return section_open(&choice, reader->yaml, choice.node, key, worlds);
}

/* A case has the scenario's value unless it gives its own. */
static bool inherit(struct scenario_reader *reader, const struct section *own, const char *key,
                    const yaml_node_t **value)
{
    return get(reader, own, key, value) &&
           (*value != NULL || get(reader, &reader->top, key, value));
}

/* A pasted line may have a prompt, and may be broken over lines with or without backslashes. */
static bool split_line(struct words *words, const char *text)
{
    char *line = memory_copy_text(text);
    for (char *c = line; *c != '\0'; c++) {
        bool prompt = c == line && c[0] == '$' && c[1] == ' ';
        bool continues = c[0] == '\\' && (c[1] == '\n' || c[1] == ' ');
        if (prompt || continues || *c == '\n') {
            *c = ' ';
        }
    }
    bool closed = words_append_quoted(words, line);
    free(line);
    return closed;
}

static bool read_words(struct scenario_reader *reader, const yaml_node_t *node, const char *key,
                       struct scenario_words *words)
{
    const yaml_node_t *item = NULL;
    words->line = node != NULL ? node_line(node) : 0;
    for (size_t i = 0; node != NULL && (item = reader_item(reader->yaml, node, i)); i++) {
        if (item->type != YAML_SCALAR_NODE) {
            return reader_reject(reader->yaml, item, key, "words, or {sim: ..., real: ...}");
        }
        if (!split_line(&words->words, node_text(item))) {
            return reader_fail(reader->yaml, item, "a quotation mark in %s is not closed", key);
        }
    }
    return true;
}

static bool is_shell_operator(const char *word)
{
    return strcmp(word, "<") == 0 || strspn(word + strspn(word, "0123456789"), ">|&") > 0;
}

/* What only a shell or another launcher understands would become the program's arguments. */
static bool read_command(struct scenario_reader *reader, const yaml_node_t *node,
                         struct scenario_words *command)
{
    bool good = read_words(reader, node, "command", command);
    for (size_t i = 0; good && i < command->words.count; i++) {
        const char *word = command->words.items[i];
        if (is_shell_operator(word)) {
            good = reader_fail(reader->yaml, node, "no shell reads command; leave out '%s'", word);
        } else if (i == 0 && list_has("srun,aprun,jsrun,ibrun", basename(word))) {
            good = reader_fail(reader->yaml, node, "command needs mpirun's line, not %s's", word);
        }
    }
    return good;
}

static bool check_fault(struct scenario_reader *reader, const yaml_node_t *node)
{
    struct fault fault;
    struct hangar_error error;
    enum hangar_status status = fault_parse(node_text(node), 0, &fault, &error);
    bool is_a_key = status == HANGAR_ERR_NOT_FOUND && strchr(node_text(node), ':') == NULL &&
                    strchr(node_text(node), '=') != NULL;
    return status == HANGAR_OK ||
           reader_fail(reader->yaml, node, "%s%s", error.text,
                       is_a_key ? "; in [...], quote a fault that has commas" : "");
}

static bool check_defect(struct scenario_reader *reader, const yaml_node_t *node)
{
    const char *names[DEFECT_COUNT + 1] = {0};
    size_t index = 0;
    for (size_t i = 0; i < DEFECT_COUNT; i++) {
        names[i] = defect_types[i].name;
    }
    return reader_choose(reader->yaml, node, "defect", names, &index);
}

static bool check_each(struct scenario_reader *reader, const struct section *own, const char *key,
                       bool (*check)(struct scenario_reader *, const yaml_node_t *))
{
    const yaml_node_t *list = NULL;
    const yaml_node_t *item = NULL;
    bool good = inherit(reader, own, key, &list);
    for (size_t i = 0; good && list != NULL && (item = reader_item(reader->yaml, list, i)); i++) {
        good = check(reader, item);
    }
    return good;
}

/* ---- Cases. ---- */

/* Each item of the key becomes the value of one `option`. */
static bool read_as_option(struct scenario_reader *reader, const struct section *own,
                           const char *key, const char *option, struct words *words)
{
    const yaml_node_t *list = NULL;
    const yaml_node_t *item = NULL;
    bool good = inherit(reader, own, key, &list);
    for (size_t i = 0; good && list != NULL && (item = reader_item(reader->yaml, list, i)); i++) {
        const char *text = "";
        good = scenario_read_text(reader, item, key, &text);
        words_append_copy(words, option, strlen(option));
        words_append_copy(words, text, strlen(text));
    }
    return good;
}

static bool read_seed(struct scenario_reader *reader, const struct section *own, uint64_t *seed)
{
    const yaml_node_t *node = NULL;
    return inherit(reader, own, "seed", &node) &&
           (node == NULL || parse_count(node_text(node), 0, INT64_MAX, seed) ||
            reader_reject(reader->yaml, node, "seed", "a whole number"));
}

static bool read_keys(struct scenario_reader *reader, const struct section *own,
                      struct scenario_case *variant)
{
    struct words *words = &variant->layers[LAYER_OF_KEYS].words;
    variant->layers[LAYER_OF_KEYS].line = node_line(own != NULL ? own->node : reader->top.node);
    return read_seed(reader, own, &variant->seed) &&
           read_as_option(reader, own, "seed", "--seed", words) &&
           read_as_option(reader, own, "hosts", "--host", words) &&
           read_as_option(reader, own, "faults", "--fault", words) &&
           read_as_option(reader, own, "defects", "--defect", words) &&
           check_each(reader, own, "faults", check_fault) &&
           check_each(reader, own, "defects", check_defect) &&
           (!reader->simulated || read_as_option(reader, own, "platform", "--platform", words));
}

static bool check_played(struct scenario_reader *reader, const struct section *section)
{
    static const char *const recorded[] = {"command", "arguments", "hosts"};
    for (size_t i = 0; reader->scenario->program == NULL && i < ARRAY_LENGTH(recorded); i++) {
        const yaml_node_t *node = section_get(section, recorded[i]);
        if (node != NULL) {
            return reader_fail(reader->yaml, node,
                               "%s needs a program; without one " SCENARIO_TRACE " is played",
                               recorded[i]);
        }
    }
    return true;
}

/* `own` is the case's section, or NULL for one that has only the scenario's keys. */
static bool read_job(struct scenario_reader *reader, const struct section *own,
                     struct scenario_case *variant)
{
    const yaml_node_t *node = NULL;
    variant->sim_only = reader->scenario->sim_only;
    return check_played(reader, own != NULL ? own : &reader->top) &&
           inherit(reader, own, "command", &node) &&
           read_command(reader, node, &variant->command) &&
           inherit(reader, own, "arguments", &node) &&
           read_words(reader, node, "arguments", &variant->arguments) &&
           get(reader, &reader->top, "options", &node) &&
           read_words(reader, node, "options", &variant->layers[LAYER_OF_SCENARIO]) &&
           get(reader, own, "options", &node) &&
           read_words(reader, node, "options", &variant->layers[LAYER_OF_CASE]) &&
           get(reader, own, "sim_only", &node) &&
           scenario_read_text(reader, node, "sim_only", &variant->sim_only) &&
           read_keys(reader, own, variant);
}

static struct scenario_case *add_case(struct scenario *scenario, const char *name)
{
    scenario->cases =
        memory_resize(scenario->cases, scenario->case_count + 1, sizeof(*scenario->cases));
    struct scenario_case *variant = &scenario->cases[scenario->case_count++];
    *variant = (struct scenario_case){0};
    snprintf(variant->name, sizeof(variant->name), "%s", name);
    return variant;
}

static bool read_reported(struct scenario_reader *reader)
{
    const yaml_node_t *node = NULL;
    struct scenario_case *variant = add_case(reader->scenario, CASE_REPORTED);
    return read_job(reader, NULL, variant) && get(reader, &reader->top, "expect", &node) &&
           (node != NULL || reader_fail(reader->yaml, reader->top.node,
                                        "a scenario needs expect, such as {outcome: hang}")) &&
           scenario_read_expectation(reader, node, &variant->expected);
}

static bool read_fixed(struct scenario_reader *reader)
{
    const struct scenario *scenario = reader->scenario;
    bool has_defects = words_hold(scenario->cases[0].layers[LAYER_OF_KEYS].words, "--defect");
    const yaml_node_t *node = NULL;
    if (!get(reader, &reader->top, "fixed", &node)) {
        return false;
    }
    if (!has_defects && node == NULL) {
        return true;
    }
    if (!has_defects && scenario->program != NULL) {
        return reader_fail(reader->yaml, node, "fixed needs defects; a workaround goes in cases");
    }
    struct scenario_case *variant = add_case(reader->scenario, CASE_FIXED);
    return read_job(reader, NULL, variant) &&
           split_line(&variant->layers[LAYER_OF_CASE].words, "--fixed") &&
           scenario_read_expectation(reader, node, &variant->expected);
}

static bool read_case(struct scenario_reader *reader, const yaml_node_t *key,
                      const yaml_node_t *value)
{
    static const char *const keys[] = {CASE_KEYS, NULL};
    char name[SCENARIO_NAME_BYTES];
    if (!reader_name(reader->yaml, key, "a case", name, sizeof(name))) {
        return false;
    }
    if (list_has(CASE_REPORTED "," CASE_FIXED "," CASE_TRACE, name)) {
        return reader_fail(reader->yaml, key, "the name %s is taken; give the case another", name);
    }
    struct section own;
    const yaml_node_t *node = NULL;
    struct scenario_case *variant = add_case(reader->scenario, name);
    return section_open(&own, reader->yaml, value, "a case", keys) &&
           read_job(reader, &own, variant) && get(reader, &own, "expect", &node) &&
           scenario_read_expectation(reader, node, &variant->expected);
}

static bool read_cases(struct scenario_reader *reader)
{
    const yaml_node_t *node = section_get(&reader->top, "cases");
    const yaml_node_t *key = NULL;
    const yaml_node_t *value = NULL;
    struct section cases;
    bool good = node == NULL || section_open(&cases, reader->yaml, node, "cases", NULL);
    for (size_t cursor = 0; good && node != NULL && section_next(&cases, &cursor, &key, &value);) {
        good = read_case(reader, key, value);
    }
    return good;
}

static bool check_comparisons(struct scenario_reader *reader, const struct scenario_case *variant)
{
    for (size_t i = 0; i < variant->expected.number_count; i++) {
        const struct expected_number *number = &variant->expected.numbers[i];
        const struct scenario_case *other =
            number->times != NULL ? scenario_case_named(reader->scenario, number->times) : NULL;
        if (number->times != NULL && (other == NULL || other == variant)) {
            return spec_fail(reader->yaml->spec, reader->yaml->error, number->line,
                             "times needs the name of another case, not '%s'", number->times);
        }
        if (other != NULL && other->sim_only != NULL && variant->sim_only == NULL &&
            !reader->simulated) {
            return spec_fail(reader->yaml->spec, reader->yaml->error, number->line,
                             "the case %s runs only in sim, and this one does not", other->name);
        }
    }
    return true;
}

/* ---- The whole. ---- */

static bool read_world(struct scenario_reader *reader)
{
    static const char *const worlds[] = {"host", "roce", NULL};
    const yaml_node_t *node = section_get(&reader->top, "world");
    size_t index = 0;
    if (node != NULL && reader->scenario->sim_only != NULL) {
        return reader_fail(reader->yaml, node, "world and sim_only exclude each other");
    }
    if (node != NULL && strcmp(node_text(node), "sim") == 0) {
        return reader_fail(reader->yaml, node, "world is host or roce; or say why in sim_only");
    }
    bool known = node == NULL || reader_choose(reader->yaml, node, "world", worlds, &index);
    reader->scenario->real_world = worlds[index];
    return known;
}

static bool read_program(struct scenario_reader *reader)
{
    struct scenario *scenario = reader->scenario;
    const yaml_node_t *node = section_get(&reader->top, "program");
    if (node == NULL) {
        return access(path_in(scenario->folder.text, SCENARIO_TRACE).text, F_OK) == 0 ||
               reader_fail(reader->yaml, reader->top.node,
                           "a scenario needs a program, or a " SCENARIO_TRACE " to play");
    }
    if (!scenario_read_text(reader, node, "program", &scenario->program)) {
        return false;
    }
    const char *suffix = strrchr(scenario->program, '.');
    if (scenario->program[0] == '-' || strchr(scenario->program, '/') != NULL || suffix == NULL ||
        !list_has(".c,.cc,.cpp,.cxx", suffix)) {
        return reader_reject(reader->yaml, node, "program", "a C or C++ file in this folder");
    }
    return access(path_in(scenario->folder.text, scenario->program).text, R_OK) == 0 ||
           reader_fail(reader->yaml, node, "cannot read %s: %s", scenario->program,
                       strerror(errno));
}

static bool read_root(struct scenario_reader *reader)
{
    static const char *const keys[] = {"version", "title", "report", "program", "world",
                                       CASE_KEYS, "fixed", "cases",  NULL};
    const yaml_node_t *root = yaml_document_get_root_node(&reader->yaml->document);
    struct scenario *scenario = reader->scenario;
    struct section *top = &reader->top;
    /* The version comes first, as it decides what is said of an unknown key. */
    bool good =
        section_open(top, reader->yaml, root, "a scenario", NULL) &&
        section_count(top, "version", UINT16_MAX, &reader->yaml->version) &&
        section_open(top, reader->yaml, root, "a scenario", keys) &&
        scenario_read_text(reader, section_get(top, "title"), "title", &scenario->title) &&
        scenario_read_text(reader, section_get(top, "report"), "report", &scenario->report) &&
        scenario_read_text(reader, section_get(top, "sim_only"), "sim_only", &scenario->sim_only) &&
        read_world(reader) && read_program(reader) && read_reported(reader) && read_fixed(reader) &&
        read_cases(reader);
    for (size_t i = 0; good && i < scenario->case_count; i++) {
        good = check_comparisons(reader, &scenario->cases[i]);
    }
    return good;
}

bool scenario_read(struct scenario *scenario, bool simulated)
{
    size_t length = 0;
    char *bytes = whole_file_read(scenario->file.text, &length);
    if (bytes == NULL) {
        return report_refusal("cannot read %s: %s", scenario->file.text, strerror(errno));
    }
    struct hangar_error error;
    struct spec labelled = {.label = scenario->file.text};
    struct reader yaml = {.spec = &labelled, .suggest = nearest_of, .error = &error};
    struct scenario_reader reader = {.yaml = &yaml, .scenario = scenario, .simulated = simulated};
    bool good = document_parse(&yaml, bytes, length) && read_root(&reader);
    yaml_document_delete(&yaml.document);
    free(bytes);
    return good || report_refusal("%s", error.text);
}
