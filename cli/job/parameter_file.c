#include "cli/job/parameter_file.h"

#include <ctype.h>
#include <string.h>

#include "cli/support/report.h"
#include "cli/support/text_file.h"
#include "traces/format.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct reader {
    struct assignments *all;
    enum layer layer;
    bool in_block;
    struct text_line block_start;
};

/* A comment begins a line or follows a blank. */
static void blank_comments(struct reader *reader, struct text_line *line)
{
    for (char *c = line->text; *c != '\0'; c++) {
        bool may_begin = !reader->in_block && (c == line->text || isblank((unsigned char)c[-1]));
        if (may_begin && (*c == '#' || after_prefix(c, "//") != NULL)) {
            *c = '\0';
            return;
        }
        if ((may_begin && after_prefix(c, "/*") != NULL) ||
            (reader->in_block && after_prefix(c, "*/") != NULL)) {
            reader->in_block = !reader->in_block;
            reader->block_start = *line;
            *c++ = ' ';
            *c = ' ';
        } else if (reader->in_block) {
            *c = ' ';
        }
    }
}

static bool add(const struct reader *reader, const char *place, const char *name, const char *value)
{
    assignments_add(reader->all, reader->layer, place, name, value);
    return reader->all->count <= TRACE_MAX_PARAMETERS ||
           report_refusal("%s: more than %d different parameters", place, TRACE_MAX_PARAMETERS);
}

static bool take_equation(const struct reader *reader, const char *place, char *text)
{
    size_t length = strspn(text, NAME_CHARACTERS);
    const char *equals = text + length + strspn(text + length, " \t");
    if (length == 0 || *equals != '=') {
        return report_refusal("%s: expected `name = value`, not '%s'", place, text);
    }
    text[length] = '\0';
    const char *bare = after_prefix(text, "OMPI_MCA_");
    return add(reader, place, bare != NULL ? bare : text, equals + 1);
}

/* Returns the number of words that the first flag takes up, or 0 if it is none of ours. */
static size_t take_flag(const struct reader *reader, const char *place, char **words, size_t count)
{
    if (count >= 3 && list_has("-mca,--mca", words[0])) {
        return add(reader, place, words[1], words[2]) ? 3 : 0;
    }
    if (count < 2 || !list_has("-x,--x", words[0]) || strcspn(words[1], "=") == 0) {
        return 0;
    }
    words_append_copy(&reader->all->exports, words[1], strlen(words[1]));
    bool sets_parameter = after_prefix(words[1], "OMPI_MCA_") != NULL && strchr(words[1], '=');
    return !sets_parameter || take_equation(reader, place, words[1]) ? 2 : 0;
}

static bool take_flags(const struct reader *reader, const char *place, const char *text)
{
    struct words words = {0};
    bool good = words_append_quoted(&words, text) ||
                report_refusal("%s: a quotation mark is not closed", place);
    for (size_t i = 0; good && i < words.count;) {
        size_t used = take_flag(reader, place, words.items + i, words.count - i);
        good = used > 0 || report_refusal("%s: expected `--mca NAME VALUE` or `-x NAME` at '%s'",
                                          place, words.items[i]);
        i += used;
    }
    words_free(&words);
    return good;
}

static bool take_line(struct text_line *line, void *reader)
{
    blank_comments(reader, line);
    char *text = text_trim(line->text);
    if (text[0] == '-') {
        return take_flags(reader, line->place, text);
    }
    return text[0] == '\0' || take_equation(reader, line->place, text);
}

bool parameter_file_read(struct assignments *all, enum layer layer, const char *path)
{
    struct reader reader = {.all = all, .layer = layer};
    return text_file_read(path, "parameter file", take_line, &reader) &&
           (!reader.in_block ||
            report_refusal("%s: this comment is never closed", reader.block_start.place));
}
