/* Writes a trace in one pass, in bounded memory. A failed write is reported at the end. */
#ifndef HANGAR_TRACES_WRITER_H
#define HANGAR_TRACES_WRITER_H

#include "engine/base/board.h"
#include "traces/header.h"

struct trace_writer;

/* NULL if `path` cannot be written. Nothing has that name until trace_writer_finish(). */
struct trace_writer *trace_writer_open(const char *path, const struct trace_header *header,
                                       struct hangar_error *error);

/* Appends bytes to one stream of one thread. */
void trace_writer_add_block(struct trace_writer *writer, uint32_t rank, uint32_t thread,
                            enum stream stream, const void *bytes, size_t length);

/* Notes that the next line of standard output came from `rank`. */
void trace_writer_add_line(struct trace_writer *writer, uint32_t rank);

/* Each frees the writer. Discarding NULL does nothing. */
enum hangar_status trace_writer_finish(struct trace_writer *writer, const json_t *sites,
                                       const json_t *result, struct hangar_error *error);
void trace_writer_discard(struct trace_writer *writer);

#endif
