#include "cli/support/report.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/diagnosis/text.h"

enum {
    LONGEST_WORD = 63
};

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    char line[2048];
    vsnprintf(line, sizeof(line), format, arguments);
    struct text text = {0};
    text_add(&text, "%s", line);
    fprintf(stderr, "hangar: %s\n", text_string(&text));
    text_clear(&text);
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

/* Insertions, deletions, replacements and swaps of neighbours. It stops counting above `most`. */
static unsigned edit_distance(const char *a, const char *b, size_t most)
{
    size_t rows = strnlen(a, LONGEST_WORD);
    size_t columns = strnlen(b, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    if (rows > columns + most || columns > rows + most) {
        return (unsigned)most + 1;
    }
    for (size_t i = 0; i <= rows; i++) {
        size_t least_in_row = SIZE_MAX;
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
            least_in_row = min_size(least_in_row, least);
        }
        if (least_in_row > most) {
            return (unsigned)least_in_row;
        }
    }
    return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t length = strnlen(suggestion->word, 2 * (size_t)LONGEST_WORD);
    size_t most = min_size((length + 1) / 3, 3);
    bool begins_it = length >= 3 && strncmp(candidate, suggestion->word, length) == 0;
    unsigned distance = edit_distance(suggestion->word, candidate, begins_it ? LONGEST_WORD : most);
    if ((begins_it || distance <= most) &&
        (suggestion->best == NULL || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
