/* Growing strings that are safe to print, whoever wrote what goes into them. */
#ifndef HANGAR_DIAGNOSIS_TEXT_H
#define HANGAR_DIAGNOSIS_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeroes is empty. It always holds valid UTF-8 with no control character but the newlines
 * that text_break() adds; anything else becomes '?'. */
struct text {
    char *bytes;
    size_t length, capacity;
};

__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);
void text_break(struct text *text);

/* Adds "1 byte" or "2 bytes". */
void text_add_count(struct text *text, int64_t count, const char *noun);

/* Starts a sentence at `offset` with a capital. */
void text_capitalize(struct text *text, size_t offset);

const char *text_string(const struct text *text);
void text_clear(struct text *text);

/* Makes a JSON string of it and leaves it empty. */
json_t *text_take(struct text *text);

#endif
