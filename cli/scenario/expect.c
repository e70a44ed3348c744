/* Reading an expectation. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/scenario/reader.h"
#include "engine/base/memory.h"

enum {
    MOST_SEEDS = 100000
};

const char *const text_source_keys[TEXT_SOURCE_COUNT] = {[TEXT_CAUSE] = "cause",
                                                         [TEXT_FINDING] = "finding",
                                                         [TEXT_WAIT] = "wait",
                                                         [TEXT_OUTPUT] = "output"};

static bool read_texts(const struct section *section, const char *key, struct words *texts)
{
    const yaml_node_t *list = section_get(section, key);
    const yaml_node_t *item = NULL;
    for (size_t i = 0; list != NULL && (item = reader_item(section->reader, list, i)); i++) {
        const char *text = node_text(item);
        if (text[strspn(text, " \t\n")] == '\0') {
            return reader_reject(section->reader, item, key, "text, in quotes if it holds ': '");
        }
        words_append_copy(texts, text, strlen(text));
    }
    return true;
}

static bool read_bound(const struct section *section, const char *key, double *bound)
{
    const yaml_node_t *node = section_get(section, key);
    if (node == NULL) {
        return true;
    }
    char *rest = NULL;
    *bound = strtod(node_text(node), &rest);
    return (rest != node_text(node) && *rest == '\0' && isfinite(*bound)) ||
           reader_reject(section->reader, node, key, "a number such as 10 or 0.5");
}

static bool read_number(struct scenario_reader *reader, const yaml_node_t *node,
                        struct expected_number *number)
{
    static const char *const keys[] = {"result", "after", "at_least", "at_most", "times", NULL};
    struct section section;
    *number = (struct expected_number){.least = -INFINITY, .most = INFINITY};
    number->line = node_line(node);
    if (!section_open(&section, reader->yaml, node, "a number", keys) ||
        !scenario_read_text(reader, section_get(&section, "result"), "result", &number->field) ||
        !scenario_read_text(reader, section_get(&section, "after"), "after", &number->after) ||
        !scenario_read_text(reader, section_get(&section, "times"), "times", &number->times) ||
        !read_bound(&section, "at_least", &number->least) ||
        !read_bound(&section, "at_most", &number->most)) {
        return false;
    }
    if ((number->field == NULL) == (number->after == NULL)) {
        return reader_fail(reader->yaml, node, "a number needs either result or after");
    }
    return isfinite(number->least) || isfinite(number->most) ||
           reader_fail(reader->yaml, node, "a number needs at_least or at_most");
}

static bool read_numbers(struct scenario_reader *reader, const yaml_node_t *list,
                         struct expectation *expected)
{
    const yaml_node_t *item = NULL;
    for (size_t i = 0; list != NULL && (item = reader_item(reader->yaml, list, i)); i++) {
        expected->numbers = memory_resize(expected->numbers, i + 1, sizeof(*expected->numbers));
        if (!read_number(reader, item, &expected->numbers[expected->number_count++])) {
            return false;
        }
    }
    return true;
}

static bool read_seeds(const struct section *section, struct expectation *expected)
{
    expected->any_seed = section_get(section, "some_seeds") != NULL;
    if (expected->any_seed && section_get(section, "all_seeds") != NULL) {
        return reader_fail(section->reader, section->node,
                           "some_seeds and all_seeds exclude each other");
    }
    return section_count(section, expected->any_seed ? "some_seeds" : "all_seeds", MOST_SEEDS,
                         &expected->seed_count);
}

static bool read_outcome(const struct section *section, struct expectation *expected)
{
    static const char *const outcomes[] = {"ok", "hang", "finding", "crash", "error", NULL};
    const yaml_node_t *node = section_get(section, "outcome");
    size_t index = 0;
    if (node == NULL) {
        return reader_fail(section->reader, section->node, "an expectation needs an outcome");
    }
    bool known = reader_choose(section->reader, node, "outcome", outcomes, &index);
    expected->outcome = outcomes[index];
    return known;
}

bool scenario_read_expectation(struct scenario_reader *reader, const yaml_node_t *node,
                               struct expectation *expected)
{
    static const char *const keys[] = {"outcome", "kind",    "cause",      "finding",   "wait",
                                       "output",  "numbers", "some_seeds", "all_seeds", NULL};
    if (node == NULL) {
        expected->outcome = "ok";
        return true;
    }
    struct section section;
    bool good = section_open(&section, reader->yaml, node, "an expectation", keys) &&
                read_outcome(&section, expected) && read_seeds(&section, expected) &&
                scenario_read_text(reader, section_get(&section, "kind"), "kind", &expected->kind);
    for (size_t i = 0; good && i < TEXT_SOURCE_COUNT; i++) {
        good = read_texts(&section, text_source_keys[i], &expected->texts[i]);
    }
    return good && read_numbers(reader, section_get(&section, "numbers"), expected);
}
