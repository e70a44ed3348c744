/* Growing strings, and safe ways in and out of JSON that may come from a stranger. */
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

/* `value` need not end within `capacity`. An empty one is left out. */
void field_set_bytes(json_t *object, const char *key, const char *value, size_t capacity);
void field_set_string(json_t *object, const char *key, const char *value);
void field_set_integer(json_t *object, const char *key, int64_t value);
void field_set_flag(json_t *object, const char *key, bool value); /* Left out if false. */
void field_append(json_t *object, const char *key, json_t *item); /* Takes `item`. */

/* A field that is missing or of the wrong type reads as "", 0 or false. */
const char *field_string(const json_t *object, const char *key);
int64_t field_integer(const json_t *object, const char *key);
bool field_flag(const json_t *object, const char *key);
bool field_has(const json_t *object, const char *key);
bool field_is(const json_t *object, const char *key, const char *value);

#endif
