#include "replay/diagnosis/field.h"

#include <string.h>

#include "replay/diagnosis/text.h"

void field_set_bytes(json_t *object, const char *key, const char *value, size_t capacity)
{
    if (value != NULL && value[0] != '\0') {
        struct text text = {0};
        text_add(&text, "%.*s", (int)strnlen(value, capacity), value);
        json_object_set_new(object, key, text_take(&text));
    }
}

void field_set_string(json_t *object, const char *key, const char *value)
{
    field_set_bytes(object, key, value, value != NULL ? strlen(value) : 0);
}

void field_set_integer(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void field_set_flag(json_t *object, const char *key, bool value)
{
    if (value) {
        json_object_set_new(object, key, json_true());
    }
}

void field_append(json_t *object, const char *key, json_t *item)
{
    if (!field_has(object, key)) {
        json_object_set_new(object, key, json_array());
    }
    json_array_append_new(json_object_get(object, key), item);
}

const char *field_string(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value != NULL ? value : "";
}

int64_t field_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool field_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool field_has(const json_t *object, const char *key)
{
    return json_object_get(object, key) != NULL;
}

bool field_is(const json_t *object, const char *key, const char *value)
{
    return strcmp(field_string(object, key), value) == 0;
}
