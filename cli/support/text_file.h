/* Reads a small text file by lines, however an editor saved it: UTF-8 or UTF-16 with a byte-order
 * mark, any line ending, with or without a last one. */
#ifndef HANGAR_CLI_TEXT_FILE_H
#define HANGAR_CLI_TEXT_FILE_H

#include <limits.h>
#include <stdbool.h>

struct text_line {
    char *text;                /* Without its ending and surrounding blanks; may be altered. */
    char place[PATH_MAX + 16]; /* "FILE:LINE" */
};

typedef bool text_line_fn(struct text_line *line, void *argument);

/* Hands over each line until `take` refuses one. `kind` names the file in a message, such as
 * "hostfile". Says what is wrong, unless `take` has. */
bool text_file_read(const char *path, const char *kind, text_line_fn *take, void *argument);

/* Cuts off the blanks at the end, and skips those at the start. */
char *text_trim(char *text);

#endif
