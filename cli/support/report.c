#include "cli/support/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/memory.h"

enum {
    LONGEST_WORD = 63
};

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[2048];
    vsnprintf(line, sizeof(line), format, arguments);
    for (unsigned char *c = (unsigned char *)line; *c != '\0'; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) { /* The C1 controls, in UTF-8. */
            c[0] = c[1] = '?';
        } else if (*c < ' ' || *c == 0x7f) {
            *c = '?';
        }
    }
    fprintf(stderr, "hangar: %s\n", line);
}

void report_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

bool report_refusal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    return false;
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static unsigned edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD);
    size_t columns = strnlen(b, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0) {
                least = min_size(cost[i - 1][j], cost[i][j - 1]) + 1;
                least = min_size(least, cost[i - 1][j - 1] + (size_t)(a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                least = min_size(least, cost[i - 2][j - 2] + (size_t)1);
            }
            cost[i][j] = (unsigned char)least;
        }
    }
    return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->word);
    unsigned distance = edit_distance(suggestion->word, candidate);
    bool close = distance <= min_size((length + 1) / 3, 3) ||
                 (length >= 3 && strncmp(candidate, suggestion->word, length) == 0);
    if (close && (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
