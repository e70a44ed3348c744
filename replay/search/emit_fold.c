/* Finds loops in a list of statements. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/search/emit.h"

enum {
    LONGEST_BODY = 32,
    FEWEST_ROUNDS = 3,
    NUMBER_MARK = '\0',
    LONGEST_NUMBER = 10 /* Digits; so no sum below can overflow. */
};

char *emit_take(struct text *text)
{
    char *copy = memory_copy(text_string(text), text->length + 1);
    text_clear(text);
    return copy;
}

void emit_lines(struct text *out, const char *lines, size_t length)
{
    for (const char *end = NULL; (end = memchr(lines, '\n', length)) != NULL; lines = end + 1) {
        text_add(out, "%.*s", (int)(end - lines), lines);
        text_break(out);
        length -= (size_t)(end - lines) + 1;
    }
    text_add(out, "%.*s", (int)length, lines);
}

void emit_indented(struct text *out, const char *lines)
{
    while (*lines != '\0') {
        size_t length = strcspn(lines, "\n");
        text_add(out, "    %.*s", (int)length, lines);
        text_break(out);
        lines += length + (lines[length] != '\0');
    }
}

/* A statement is pieces of fixed text, each followed by a number that a loop may vary, or by the
 * end. Digits in names and comments, negative numbers and what an inner loop varies are fixed. */
struct piece {
    const char *text;
    size_t length;
    bool last;
    int64_t number;
};

static bool starts_number(const char *at)
{
    size_t digits = isdigit((unsigned char)*at) ? strspn(at, "0123456789") : 0;
    return digits > 0 && digits <= LONGEST_NUMBER && !isalnum((unsigned char)at[-1]) &&
           strchr("_@-", at[-1]) == NULL && strncmp(at + digits, " *", 2) != 0 &&
           strncmp(at + digits, "]){", 3) != 0;
}

static struct piece next_piece(const char **cursor)
{
    struct piece piece = {.text = *cursor};
    const char *at = *cursor;
    while (*at != '\0' && (at == *cursor || !starts_number(at))) {
        at += at[0] == '/' && at[1] == '*' ? strcspn(at, "\n") : 1;
    }
    char *rest = (char *)at;
    piece.length = (size_t)(at - piece.text);
    piece.last = *at == '\0';
    piece.number = piece.last ? 0 : strtoll(at, &rest, 10);
    *cursor = rest;
    return piece;
}

/* A statement, taken apart once, since it is compared with many others. */
struct parsed {
    char *shape; /* Its fixed text, with NUMBER_MARK for each number. */
    size_t shape_length;
    int64_t *numbers;
    size_t number_count;
};

static struct parsed parse(const char *statement)
{
    size_t length = strlen(statement);
    struct parsed parsed = {.shape = memory_alloc(length + 1),
                            .numbers = memory_resize(NULL, length / 2 + 1, sizeof(int64_t))};
    for (struct piece piece = {0}; !piece.last;) {
        piece = next_piece(&statement);
        memcpy(parsed.shape + parsed.shape_length, piece.text, piece.length);
        parsed.shape_length += piece.length;
        parsed.shape[parsed.shape_length++] = NUMBER_MARK;
        parsed.numbers[parsed.number_count++] = piece.number;
    }
    parsed.numbers = memory_resize(parsed.numbers, parsed.number_count, sizeof(int64_t));
    return parsed;
}

/* Whether `later` is what the first two rounds of a statement lead to in round `round`. The second
 * round is held to the first before any later one is. */
static bool continues(const struct parsed *first, const struct parsed *second,
                      const struct parsed *later, int64_t round)
{
    bool alike = first->shape_length == later->shape_length &&
                 memcmp(first->shape, later->shape, first->shape_length) == 0;
    for (size_t i = 0; alike && i < first->number_count; i++) {
        alike = later->numbers[i] ==
                first->numbers[i] + round * (second->numbers[i] - first->numbers[i]);
    }
    return alike;
}

static size_t count_rounds(const struct parsed *statements, size_t count, size_t body)
{
    size_t end = body;
    while (end < count && count >= FEWEST_ROUNDS * body &&
           continues(&statements[end % body], &statements[end % body + body], &statements[end],
                     (int64_t)(end / body))) {
        end++;
    }
    return end / body;
}

static void add_number(struct text *out, int64_t start, int64_t stride, char counter)
{
    if (start != 0 || stride == 0) {
        text_add(out, "%" PRId64 "%s", start, stride == 0 ? "" : stride > 0 ? " + " : " - ");
    }
    if (llabs(stride) > 1) {
        text_add(out, "%lld * ", llabs(stride));
    }
    if (stride != 0) {
        text_add(out, "%c", counter);
    }
}

static void add_varied(struct text *out, const char *first, const char *second, char counter)
{
    for (struct piece a = {0}; !a.last;) {
        a = next_piece(&first);
        struct piece b = next_piece(&second);
        emit_lines(out, a.text, a.length);
        if (!a.last) {
            add_number(out, a.number, b.number - a.number, counter);
        }
    }
}

static char *make_loop(char *const *statements, size_t body, size_t rounds, char counter)
{
    struct text loop = {0};
    text_add(&loop, "for (int %c = 0; %c < %zu; %c++) {", counter, counter, rounds, counter);
    text_break(&loop);
    for (size_t i = 0; i < body; i++) {
        struct text statement = {0};
        add_varied(&statement, statements[i], statements[i + body], counter);
        emit_indented(&loop, text_string(&statement));
        text_clear(&statement);
    }
    text_add(&loop, "}");
    for (size_t i = 0; i < body * rounds; i++) {
        free(statements[i]);
    }
    return emit_take(&loop);
}

static void fold_once(struct pointers *list, char counter)
{
    char **statements = (char **)list->items;
    struct parsed *parsed = memory_zeroed(list->count, sizeof(*parsed));
    for (size_t i = 0; i < list->count; i++) {
        parsed[i] = parse(statements[i]);
    }
    size_t count = 0;
    for (size_t at = 0; at < list->count;) {
        size_t body = 1, rounds = 1;
        for (size_t length = 1; length <= LONGEST_BODY; length++) {
            size_t found = count_rounds(parsed + at, list->count - at, length);
            if (found >= FEWEST_ROUNDS && (found - 1) * length > (rounds - 1) * body) {
                body = length;
                rounds = found;
            }
        }
        statements[count++] =
            rounds > 1 ? make_loop(statements + at, body, rounds, counter) : statements[at];
        at += body * rounds;
    }
    for (size_t i = 0; i < list->count; i++) {
        free(parsed[i].shape);
        free(parsed[i].numbers);
    }
    free(parsed);
    list->count = count;
}

void emit_fold(struct pointers *statements)
{
    size_t before = 0;
    for (const char *counter = "ijk"; *counter != '\0' && statements->count != before; counter++) {
        before = statements->count;
        fold_once(statements, *counter);
    }
}
