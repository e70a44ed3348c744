/* Writes a trace in one pass, in bounded memory. A failed write is reported at the end. */
#ifndef HANGAR_TRACES_WRITER_H
#define HANGAR_TRACES_WRITER_H

#include "engine/base/board.h"
#include "traces/header.h"

struct trace_writer;

struct trace_keeping {
    /* The file has a name of its own while it is written, and stays if it cannot be finished. */
    bool lasting;
    /* 0 for no cap. Past it, the trace keeps its start and each thread's latest calls. */
    uint64_t max_bytes;
};

/* NULL if `path` cannot be written. Nothing has that name until trace_writer_finish(). */
struct trace_writer *trace_writer_open(const char *path, const struct trace_header *header,
                                       struct hangar_error *error);
struct trace_writer *trace_writer_open_keeping(const char *path, const struct trace_header *header,
                                               struct trace_keeping keeping,
                                               struct hangar_error *error);

/* The name that a lasting file has for now, or NULL. */
const char *trace_writer_interim_path(const struct trace_writer *writer);
uint64_t trace_writer_max_bytes(const struct trace_writer *writer);

/* Appends bytes to one stream of one thread. Any prefix of what is added may be all that is kept.
 */
void trace_writer_add_block(struct trace_writer *writer, uint32_t rank, uint32_t thread,
                            enum stream stream, const void *bytes, size_t length);

/* Gives all the calls that a thread made after some that are lost. It needs a cap. */
void trace_writer_add_latest(struct trace_writer *writer, uint32_t rank, uint32_t thread,
                             const void *bytes, size_t length);

/* Notes that the next line of standard output came from `rank`. */
void trace_writer_add_line(struct trace_writer *writer, uint32_t rank);

/* Makes a lasting file fit to be read as it is. `sites` is NULL if the table has not grown since it
 * had trace_writer_site_count() entries. Returns how many checkpoints there have been. */
uint64_t trace_writer_checkpoint(struct trace_writer *writer, json_t *sites);
size_t trace_writer_site_count(const struct trace_writer *writer);

/* Whether the middle of the run is being left out. */
bool trace_writer_is_cut(const struct trace_writer *writer);

/* Each frees the writer. Discarding NULL does nothing. */
enum hangar_status trace_writer_finish(struct trace_writer *writer, const json_t *sites,
                                       const json_t *result, struct hangar_error *error);
void trace_writer_discard(struct trace_writer *writer);

#endif
