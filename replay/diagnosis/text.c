#include "replay/diagnosis/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

static void append(struct text *text, const char *bytes, size_t length)
{
    if (text->bytes == NULL || text->length + length >= text->capacity) {
        text->capacity = 2 * (text->length + length) + 64;
        text->bytes = memory_resize(text->bytes, text->capacity, 1);
    }
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

static bool is_printable(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool is_none = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    return !control && !reorders && !is_none && code <= 0x10ffff;
}

/* The length of the printable character that a string starts with, or 0. */
static size_t printable_length(const unsigned char *bytes)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80) {
        return is_printable(bytes[0]);
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return 0;
    }
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code >= least[length] && is_printable(code) ? length : 0;
}

static void append_printable(struct text *text, const char *next)
{
    while (*next != '\0') {
        size_t length = 0;
        for (size_t more = 0;
             (more = printable_length((const unsigned char *)next + length)) > 0;) {
            length += more;
        }
        append(text, length > 0 ? next : "?", max_size(length, 1));
        next += max_size(length, 1);
    }
}

void text_add(struct text *text, const char *format, ...)
{
    char brief[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(brief, sizeof(brief), format, arguments);
    va_end(arguments);
    if (length < (int)sizeof(brief)) {
        append_printable(text, length > 0 ? brief : "");
        return;
    }
    char *whole = memory_alloc((size_t)length + 1);
    va_start(arguments, format);
    vsnprintf(whole, (size_t)length + 1, format, arguments);
    va_end(arguments);
    append_printable(text, whole);
    free(whole);
}

void text_break(struct text *text)
{
    append(text, "\n", 1);
}

void text_add_count(struct text *text, int64_t count, const char *noun)
{
    text_add(text, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

void text_capitalize(struct text *text, size_t offset)
{
    if (offset < text->length && text->bytes[offset] >= 'a' && text->bytes[offset] <= 'z') {
        text->bytes[offset] += 'A' - 'a';
    }
}

const char *text_string(const struct text *text)
{
    return text->bytes != NULL ? text->bytes : "";
}

void text_clear(struct text *text)
{
    free(text->bytes);
    *text = (struct text){0};
}

json_t *text_take(struct text *text)
{
    json_t *string = json_string(text_string(text));
    text_clear(text);
    return string;
}
