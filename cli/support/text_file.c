#include "cli/support/text_file.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support/report.h"
#include "engine/base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    LARGEST_FILE_BYTES = 32 << 20
};

/* A NUL follows the bytes. */
struct contents {
    char *bytes;
    size_t length;
};

char *text_trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        text[--length] = '\0';
    }
    return text + strspn(text, " \t\f\v");
}

/* Returns 0 or an errno value. The file may be a pipe, so its size is not asked. */
static int load(const char *path, struct contents *contents)
{
    contents->bytes = memory_zeroed(1, 1);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return errno;
    }
    for (size_t room = BUFSIZ; room <= LARGEST_FILE_BYTES && !feof(file) && !ferror(file);
         room *= 2) {
        contents->bytes = memory_resize(contents->bytes, room + 1, 1);
        contents->length +=
            fread(contents->bytes + contents->length, 1, room - contents->length, file);
        contents->bytes[contents->length] = '\0';
    }
    int failure = ferror(file) ? errno : feof(file) ? 0 : EFBIG;
    fclose(file);
    return failure;
}

/* Returns 0 or an errno value. */
static int decode_utf16(struct contents *contents)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        return errno;
    }
    size_t room = 2 * contents->length;
    char *decoded = memory_zeroed(room + 1, 1);
    char *from = contents->bytes;
    char *to = decoded;
    bool whole = iconv(converter, &from, &contents->length, &to, &room) != (size_t)-1;
    iconv_close(converter);
    free(contents->bytes);
    *contents = (struct contents){decoded, (size_t)(to - decoded)};
    return whole ? 0 : EILSEQ;
}

/* Text copied from a web page, or joined from several files, has these where they do not show. */
static void blank_out(char *text, const char *invisible)
{
    while ((text = strstr(text, invisible)) != NULL) {
        memset(text, ' ', strlen(invisible));
    }
}

static bool take_lines(struct contents contents, const char *path, text_line_fn *take,
                       void *argument)
{
    char *end = contents.bytes + contents.length;
    size_t number = 0;
    for (char *start = contents.bytes; start < end;) {
        struct text_line line;
        snprintf(line.place, sizeof(line.place), "%s:%zu", path, ++number);
        char *ending = start + strcspn(start, "\r\n");
        if (ending < end && *ending == '\0') {
            return report_refusal("%s: a NUL byte is not text; save the file as UTF-8", line.place);
        }
        char *next = ending + (strncmp(ending, "\r\n", 2) == 0 ? 2 : 1);
        *ending = '\0';
        blank_out(start, BYTE_ORDER_MARK);
        blank_out(start, NO_BREAK_SPACE);
        line.text = text_trim(start);
        if (!take(&line, argument)) {
            return false;
        }
        start = next;
    }
    return true;
}

bool text_file_read(const char *path, const char *kind, text_line_fn *take, void *argument)
{
    struct contents contents = {0};
    int failure = load(path, &contents);
    if (failure == 0 && (memcmp(contents.bytes, "\xff\xfe", 2) == 0 ||
                         memcmp(contents.bytes, "\xfe\xff", 2) == 0)) {
        failure = decode_utf16(&contents);
    }
    bool good = failure == 0
                    ? take_lines(contents, path, take, argument)
                    : report_refusal("cannot read the %s %s: %s", kind, path, strerror(failure));
    free(contents.bytes);
    return good;
}
