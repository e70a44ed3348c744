/* Lists of words. */
#ifndef HANGAR_CLI_WORDS_H
#define HANGAR_CLI_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct words {
    char **items;
    size_t count;
};

/* The list borrows the word. Free only `items`. */
void words_append(struct words *words, char *word);

/* These lists own their words, and go to words_free(). Splitting leaves out empty pieces. */
char *words_append_copy(struct words *words, const char *text, size_t length);
void words_append_split(struct words *words, const char *text, const char *separators);
void words_free(struct words *words);

/* Splits at blanks outside quotation marks, up to a word that begins with '#'. False if a quotation
 * is left open. */
bool words_append_quoted(struct words *words, const char *text);

bool words_hold(struct words words, const char *word);

/* Joins as many words as fit. */
void words_join(struct words words, const char *separator, char *text, size_t capacity);

/* Whether a comma-separated list holds the word. */
bool list_has(const char *list, const char *word);

/* What follows `prefix` in `text`, or NULL if it begins otherwise. */
const char *after_prefix(const char *text, const char *prefix);

/* What a misspelt word was meant to be, or NULL if nothing is close. `candidates` ends in NULL. */
const char *nearest_of(const char *word, const char *const *candidates);
const char *words_nearest(struct words words, const char *word);

/* "s", or "" for one. */
const char *plural(uint64_t count);

/* A whole decimal number within bounds. */
bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *value);

#endif
