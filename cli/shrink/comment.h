/* The comment that opens an emitted program: what fails, and how to run it. */
#ifndef HANGAR_CLI_SHRINK_COMMENT_H
#define HANGAR_CLI_SHRINK_COMMENT_H

#include "replay/search/shrink.h"

/* Gives paragraphs for emit_program(). `draft` is that of the search's best. */
json_t *shrink_comment(const struct shrinking *search, const struct draft *draft,
                       const char *source_path, const char *trace_path);

#endif
