/* Typed values from the nodes of a document. */
#include <stdarg.h>
#include <string.h>

#include "engine/base/memory.h"
#include "sim/net/spec/reader.h"
#include "sim/net/spec/units.h"

#define MAX_SENTENCE_BYTES 500
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

bool spec_fail(const struct spec *spec, struct hangar_error *error, size_t line, const char *format,
               ...)
{
    char cause[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    hangar_error_set(error, HANGAR_ERR_INVALID, "%s:%zu: %s", spec->label, line, cause);
    return false;
}

const char *node_text(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

bool key_is_ignored(const char *key)
{
    return strncmp(key, "x-", 2) == 0;
}

const yaml_node_t *reader_item(struct reader *reader, const yaml_node_t *node, size_t index)
{
    if (node->type != YAML_SEQUENCE_NODE) {
        return index == 0 ? node : NULL;
    }
    const yaml_node_item_t *items = node->data.sequence.items.start;
    return index < (size_t)(node->data.sequence.items.top - items)
               ? yaml_document_get_node(&reader->document, items[index])
               : NULL;
}

bool reader_reject(struct reader *reader, const yaml_node_t *node, const char *what,
                   const char *wanted)
{
    if (node_text(node)[0] != '\0') {
        return reader_fail(reader, node, "%s needs %s, not '%.80s'", what, wanted, node_text(node));
    }
    return reader_fail(reader, node, "%s needs %s, %s", what, wanted,
                       node->type == YAML_SCALAR_NODE     ? "but has no value"
                       : node->type == YAML_SEQUENCE_NODE ? "not this list"
                                                          : "not a mapping");
}

static bool reject_unknown(struct reader *reader, const yaml_node_t *node, const char *what,
                           const char *const *names)
{
    const char *word = node_text(node);
    if (reader->version > SPEC_VERSION) {
        return reader_fail(reader, node,
                           "unknown %s '%.80s': the file is of version %u and this Hangar knows "
                           "version %d, so it needs a newer Hangar",
                           what, word, reader->version, SPEC_VERSION);
    }
    const char *meant = reader->suggest != NULL ? reader->suggest(word, names) : NULL;
    if (meant != NULL) {
        return reader_fail(reader, node, "unknown %s '%.80s'; did you mean %s?", what, word, meant);
    }
    char list[sizeof reader->error->text] = "";
    for (const char *const *name = names; *name != NULL; name++) {
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used > 0 ? ", " : "", *name);
    }
    return reader_fail(reader, node, "unknown %s '%.80s'; here there is %s", what, word, list);
}

bool reader_choose(struct reader *reader, const yaml_node_t *node, const char *what,
                   const char *const *names, size_t *index)
{
    for (*index = 0; names[*index] != NULL; ++*index) {
        if (strcmp(names[*index], node_text(node)) == 0) {
            return true;
        }
    }
    return node_text(node)[0] == '\0' ? reader_reject(reader, node, what, "a name")
                                      : reject_unknown(reader, node, what, names);
}

bool reader_name(struct reader *reader, const yaml_node_t *node, const char *what, char *name,
                 size_t capacity)
{
    const char *text = node_text(node);
    size_t length = strlen(text);
    if (length == 0 || length >= capacity || strspn(text, NAME_CHARACTERS) != length) {
        char wanted[64];
        snprintf(wanted, sizeof wanted, "a name of up to %zu letters, digits and .-_",
                 capacity - 1);
        return reader_reject(reader, node, what, wanted);
    }
    memcpy(name, text, length + 1);
    return true;
}

bool section_next(const struct section *section, size_t *cursor, const yaml_node_t **key,
                  const yaml_node_t **value)
{
    yaml_document_t *document = &section->reader->document;
    const yaml_node_pair_t *pairs = section->node->data.mapping.pairs.start;
    while (*cursor < (size_t)(section->node->data.mapping.pairs.top - pairs)) {
        const yaml_node_pair_t *pair = &pairs[(*cursor)++];
        *key = yaml_document_get_node(document, pair->key);
        *value = yaml_document_get_node(document, pair->value);
        if (!key_is_ignored(node_text(*key))) {
            return true;
        }
    }
    return false;
}

/* The place just past the first entry with this key, or 0. */
static size_t find(const struct section *section, const char *name, const yaml_node_t **value)
{
    const yaml_node_t *key = NULL;
    for (size_t cursor = 0; section_next(section, &cursor, &key, value);) {
        if (strcmp(node_text(key), name) == 0) {
            return cursor;
        }
    }
    return 0;
}

const yaml_node_t *section_get(const struct section *section, const char *key)
{
    const yaml_node_t *value = NULL;
    return find(section, key, &value) != 0 ? value : NULL;
}

bool section_open(struct section *section, struct reader *reader, const yaml_node_t *node,
                  const char *what, const char *const *keys)
{
    *section = (struct section){reader, node};
    if (node->type != YAML_MAPPING_NODE) {
        return reader_reject(reader, node, what, "lines of the form 'key: value'");
    }
    const yaml_node_t *key = NULL;
    const yaml_node_t *value = NULL;
    for (size_t cursor = 0, index = 0; section_next(section, &cursor, &key, &value);) {
        if (keys != NULL && !reader_choose(reader, key, "key", keys, &index)) {
            return false;
        }
        if (find(section, node_text(key), &value) != cursor) {
            return reader_fail(reader, key, "%.80s is given twice", node_text(key));
        }
    }
    return true;
}

bool section_count(const struct section *section, const char *key, uint32_t most, uint32_t *count)
{
    const yaml_node_t *node = section_get(section, key);
    const char *text = node != NULL ? node_text(node) : NULL;
    if (node == NULL || (units_take_count(&text, 1, most, count) && *text == '\0')) {
        return true;
    }
    char wanted[64];
    snprintf(wanted, sizeof wanted, "a whole number from 1 to %u", most);
    return reader_reject(section->reader, node, key, wanted);
}

bool section_time(const struct section *section, const char *key, uint64_t *ns)
{
    const yaml_node_t *node = section_get(section, key);
    return node == NULL || units_parse_time(node_text(node), ns) ||
           reader_reject(section->reader, node, key,
                         "a time of up to an hour with its unit, such as 600ns, 2us or 1.5ms");
}

bool section_rate(const struct section *section, const char *key, double *bytes_per_ns)
{
    const yaml_node_t *node = section_get(section, key);
    return node == NULL || units_parse_rate(node_text(node), bytes_per_ns) ||
           reader_reject(
               section->reader, node, key,
               "a rate above 0 with its unit, such as 100Gbps (bits) or 12.5 GB/s (bytes)");
}

bool section_size(const struct section *section, const char *key, uint64_t *bytes)
{
    const yaml_node_t *node = section_get(section, key);
    return node == NULL || units_parse_size(node_text(node), bytes) ||
           reader_reject(section->reader, node, key,
                         "a size in bytes, such as 3000, 32kB or 1 MiB");
}

/* It may come in a stranger's trace, and goes to the terminal. */
bool section_sentence(const struct section *section, const char *key, char **copy)
{
    const yaml_node_t *node = section_get(section, key);
    if (node == NULL) {
        return true;
    }
    const char *text = node_text(node);
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~') {
        length++;
    }
    if (length == 0 || length > MAX_SENTENCE_BYTES || length != node->data.scalar.length) {
        return reader_fail(section->reader, node,
                           "%s needs one line of up to %d printable ASCII characters", key,
                           MAX_SENTENCE_BYTES);
    }
    *copy = memory_copy(text, length + 1);
    return true;
}
