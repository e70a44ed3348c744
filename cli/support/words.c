#include "cli/support/words.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support/report.h"
#include "engine/base/memory.h"

void words_append(struct words *words, char *word)
{
    words->items = memory_resize((void *)words->items, words->count + 1, sizeof(char *));
    words->items[words->count++] = word;
}

char *words_append_copy(struct words *words, const char *text, size_t length)
{
    char *copy = memory_zeroed(length + 1, 1);
    memcpy(copy, text, length);
    words_append(words, copy);
    return copy;
}

void words_append_split(struct words *words, const char *text, const char *separators)
{
    while (*(text += strspn(text, separators)) != '\0') {
        size_t length = strcspn(text, separators);
        words_append_copy(words, text, length);
        text += length;
    }
}

/* Drops the quotation marks, in place. Returns the length that the word had, or 0 if one is open.
 */
static size_t unquote_word(char *text)
{
    char quote = '\0';
    char *to = text;
    const char *from = text;
    for (; *from != '\0' && (quote != '\0' || !isblank((unsigned char)*from)); from++) {
        if (*from == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*from == '"' || *from == '\'')) {
            quote = *from;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return quote == '\0' ? (size_t)(from - text) : 0;
}

bool words_append_quoted(struct words *words, const char *text)
{
    char *copy = memory_copy_text(text);
    size_t length = 1;
    for (char *next = copy; length > 0 && *(next += strspn(next, " \t")) != '\0' && *next != '#';) {
        length = unquote_word(next);
        words_append_copy(words, next, strlen(next));
        next += length + (text[next - copy + length] != '\0');
    }
    free(copy);
    return length > 0;
}

void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        free(words->items[i]);
    }
    free((void *)words->items);
    *words = (struct words){0};
}

bool words_hold(struct words words, const char *word)
{
    for (size_t i = 0; i < words.count; i++) {
        if (strcmp(words.items[i], word) == 0) {
            return true;
        }
    }
    return false;
}

void words_join(struct words words, const char *separator, char *text, size_t capacity)
{
    text[0] = '\0';
    for (size_t i = 0; i < words.count; i++) {
        size_t used = strlen(text);
        snprintf(text + used, capacity - used, "%s%s", i > 0 ? separator : "", words.items[i]);
    }
}

bool list_has(const char *list, const char *word)
{
    struct words items = {0};
    words_append_split(&items, list, ",");
    bool found = words_hold(items, word);
    words_free(&items);
    return found;
}

const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *value)
{
    char *rest = NULL;
    errno = 0;
    *value = strtoull(text, &rest, 10);
    return isdigit((unsigned char)text[0]) && *rest == '\0' && errno == 0 && *value >= least &&
           *value <= most;
}

const char *nearest_of(const char *word, const char *const *candidates)
{
    struct suggestion nearest = {.word = word};
    while (*candidates != NULL) {
        suggestion_offer(&nearest, *candidates++);
    }
    return nearest.best;
}

const char *words_nearest(struct words words, const char *word)
{
    struct suggestion nearest = {.word = word};
    for (size_t i = 0; i < words.count; i++) {
        suggestion_offer(&nearest, words.items[i]);
    }
    return nearest.best;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
