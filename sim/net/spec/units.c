#include "sim/net/spec/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

#define NS_PER_SECOND 1e9
#define LONGEST_NS (3600 * NS_PER_SECOND)
#define LARGEST_BYTES 1e12
#define FASTEST_BITS_PER_SECOND 1e15

struct unit {
    const char *name;
    double factor;
};

/* Documents that figures are pasted from put no-break and thin spaces before a unit. */
static const char *skip_blanks(const char *text)
{
    static const char *const blanks[] = {" ", "\t", "\u00a0", "\u2009", "\u202f"};
    for (size_t i = 0; i < ARRAY_LENGTH(blanks);) {
        bool found = strncmp(text, blanks[i], strlen(blanks[i])) == 0;
        text += found ? strlen(blanks[i]) : 0;
        i = found ? 0 : i + 1;
    }
    return text;
}

/* A decimal number with no sign. */
static bool take_number(const char **text, double *number)
{
    char *rest = NULL;
    *number = strtod(*text, &rest);
    bool is_decimal = rest > *text && (isdigit((unsigned char)**text) || **text == '.') &&
                      (size_t)(rest - *text) <= strspn(*text, "0123456789.eE+-");
    *text = skip_blanks(rest);
    return is_decimal;
}

/* 0 for none. */
static double factor_of(const char *name, const struct unit *units, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, units[i].name) == 0) {
            return units[i].factor;
        }
    }
    return 0;
}

static double take_prefix(const char **text)
{
    static const char prefixes[] = "kmgt";
    const char *found = **text != '\0' ? strchr(prefixes, tolower((unsigned char)**text)) : NULL;
    if (found == NULL) {
        return 1;
    }
    bool is_binary = (*text)[1] == 'i';
    *text += 1 + is_binary;
    return pow(is_binary ? 1024 : 1000, (double)(found - prefixes + 1));
}

bool units_parse_rate(const char *text, double *bytes_per_ns)
{
    static const struct unit bits[] = {
        {"bps", 1},     {"b/s", 1},       {"b/sec", 1},    {"bit/s", 1},  {"bits/s", 1},
        {"bit", 1},     {"bit/sec", 1},   {"bits/sec", 1}, {"bE", 1},     {"Bps", 8},
        {"B/s", 8},     {"B/sec", 8},     {"Byte/s", 8},   {"byte/s", 8}, {"Bytes/s", 8},
        {"bytes/s", 8}, {"Bytes/sec", 8},
    };
    double bits_per_second = 0;
    if (!take_number(&text, &bits_per_second)) {
        return false;
    }
    bits_per_second *= take_prefix(&text);
    bits_per_second *= factor_of(text, bits, ARRAY_LENGTH(bits));
    *bytes_per_ns = bits_per_second / 8 / NS_PER_SECOND;
    return bits_per_second >= 1 && bits_per_second <= FASTEST_BITS_PER_SECOND;
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
    double number = 0;
    if (!take_number(&text, &number)) {
        return false;
    }
    number *= take_prefix(&text);
    bool is_valid = (*text == '\0' || strcmp(text, "B") == 0) && number <= LARGEST_BYTES;
    *bytes = is_valid ? (uint64_t)llround(number) : 0;
    return is_valid;
}

bool units_parse_time(const char *text, uint64_t *ns)
{
    static const struct unit nanoseconds[] = {
        {"ns", 1},        {"nsec", 1}, {"us", 1e3},   {"usec", 1e3}, {"\u00b5s", 1e3},
        {"\u03bcs", 1e3}, {"ms", 1e6}, {"msec", 1e6}, {"s", 1e9},    {"sec", 1e9},
    };
    double number = 0;
    if (!take_number(&text, &number)) {
        return false;
    }
    double factor = factor_of(text, nanoseconds, ARRAY_LENGTH(nanoseconds));
    bool is_valid = factor > 0 ? number * factor <= LONGEST_NS : number == 0 && *text == '\0';
    *ns = is_valid ? (uint64_t)llround(number * factor) : 0;
    return is_valid;
}

bool units_parse_ratio(const char *text, double *ratio)
{
    double divisor = 1;
    bool is_valid = take_number(&text, ratio);
    if (is_valid && *text == ':') {
        text = skip_blanks(text + 1);
        is_valid = take_number(&text, &divisor) && divisor > 0;
    }
    *ratio /= is_valid ? divisor : 1;
    return is_valid && *text == '\0' && isfinite(*ratio);
}

bool units_take_count(const char **text, uint32_t least, uint32_t most, uint32_t *count)
{
    *text = skip_blanks(*text);
    if (!isdigit((unsigned char)**text)) {
        return false;
    }
    char *rest = NULL;
    unsigned long long number = strtoull(*text, &rest, 10);
    *text = skip_blanks(rest);
    *count = (uint32_t)number;
    return number >= least && number <= most;
}
