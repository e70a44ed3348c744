/* Recognises options, and hands each its values. */
#include "cli/options/parser.h"

#include <stdlib.h>
#include <string.h>

#include "cli/options/table.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

struct parser parser_of(struct options *options, enum command_id command, const char *command_name,
                        struct words words)
{
    return (struct parser){options,
                           command,
                           command_name,
                           words.items,
                           words.count > 0 ? words.items + words.count : words.items,
                           false};
}

/* Mail and web pages turn two dashes into an en dash or an em dash. */
static const char *without_dashes(const char *word)
{
    static const char *const dashes[] = {"--", "-", "\xe2\x80\x93", "\xe2\x80\x94"};
    for (size_t i = 0; i < ARRAY_LENGTH(dashes); i++) {
        if (after_prefix(word, dashes[i]) != NULL) {
            return after_prefix(word, dashes[i]);
        }
    }
    return word;
}

static const struct option *find_option(const char *spelling)
{
    const struct option *option = NULL;
    for (size_t row = 0; (option = option_at(row)) != NULL; row++) {
        for (size_t i = 0; i < OPTION_MOST_NAMES && option->names[i] != NULL; i++) {
            if (strcmp(without_dashes(option->names[i]), without_dashes(spelling)) == 0) {
                return option;
            }
        }
    }
    return NULL;
}

static bool refuse_unknown(const struct parser *parser, const char *spelling)
{
    struct suggestion nearest = {.word = without_dashes(spelling)};
    const struct option *option = NULL;
    for (size_t row = 0; (option = option_at(row)) != NULL; row++) {
        bool applies = option_applies(option, parser->command);
        for (size_t i = 0; applies && i < OPTION_MOST_NAMES && option->names[i] != NULL; i++) {
            suggestion_offer(&nearest, without_dashes(option->names[i]));
        }
    }
    if (nearest.best != NULL) {
        return report_refusal("unknown option %s; did you mean %s%s?", spelling,
                              strlen(nearest.best) > 2 ? "--" : "-", nearest.best);
    }
    return report_refusal("unknown option %s; `hangar %s --help` lists the options", spelling,
                          parser->command_name);
}

static size_t count_values(const struct option *option)
{
    return option->values == NULL ? 0 : 1 + (strchr(option->values, ' ') != NULL);
}

static bool take_values(struct parser *parser, const struct option *option, const char *spelling,
                        char *attached)
{
    struct options *options = parser->options;
    struct use use = {options, spelling, (char *)options + option->field, {attached}};
    for (size_t i = attached != NULL; i < count_values(option); i++) {
        if (parser->next == parser->end || after_prefix(*parser->next, "--") != NULL) {
            return report_refusal("%s must be followed by %s", spelling, option->values);
        }
        use.values[i] = *parser->next++;
    }
    return option->take(&use);
}

/* The command that repeats a run of a search is the search's own, without these words. */
static void note_search_words(const struct parser *parser, const struct option *option,
                              char **first)
{
    bool own = (option->commands & ~(COMMAND_CHECK | COMMAND_FORECAST)) == COMMAND_SEARCH ||
               list_has("--seed,--record,--json", option->names[0]);
    for (char **word = first; own && word < parser->next; word++) {
        words_append(&parser->options->search.own_words, *word);
    }
}

/* Where the value of a word begins, as in --jobs=2 or -j2; or NULL. Gives the length of its name.
 */
static char *find_attached_value(struct parser *parser, char *word, size_t *name_length)
{
    *name_length = strcspn(word, "=");
    if (word[*name_length] == '=') {
        return word + *name_length + 1;
    }
    size_t length = strcspn(word, "0123456789");
    const struct option *option =
        find_option(words_append_copy(&parser->options->copies, word, length));
    if (word[length] == '\0' || word[1] == '-' || option == NULL || option->values == NULL ||
        strcmp(option->values, "N") != 0) {
        return NULL;
    }
    *name_length = length;
    return word + length;
}

static bool parse_option(struct parser *parser)
{
    char **first = parser->next;
    char *word = *parser->next++;
    size_t length = 0;
    char *attached = find_attached_value(parser, word, &length);
    const char *spelling = words_append_copy(&parser->options->copies, word, length);
    const struct option *option = find_option(spelling);
    if (option == NULL) {
        return refuse_unknown(parser, spelling);
    }
    if (!option_applies(option, parser->command)) {
        return report_refusal("%s is not an option of `hangar %s`", spelling, parser->command_name);
    }
    if (attached != NULL && count_values(option) == 0) {
        return report_refusal("%s takes no value", spelling);
    }
    bool good = take_values(parser, option, spelling, attached);
    note_search_words(parser, option, first);
    return good;
}

bool parser_at(const struct parser *parser, const char *word)
{
    return parser->next < parser->end && strcmp(*parser->next, word) == 0;
}

static bool at_option(const struct parser *parser)
{
    const char *name = parser->next < parser->end ? without_dashes(*parser->next) : NULL;
    return name != NULL && name != *parser->next && name[0] != '\0';
}

bool parse_options(struct parser *parser)
{
    while (at_option(parser)) {
        if (!parse_option(parser)) {
            return false;
        }
    }
    return true;
}

bool parse_variable(struct parser *parser, const char *option, const char *variable)
{
    char *value = getenv(variable);
    return value == NULL || value[0] == '\0' ||
           take_values(parser, find_option(option), variable, value);
}
