/* Safe ways in and out of JSON that may come from a stranger. */
#ifndef HANGAR_DIAGNOSIS_FIELD_H
#define HANGAR_DIAGNOSIS_FIELD_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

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
