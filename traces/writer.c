#include "traces/writer.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "engine/base/memory.h"
#include "traces/format.h"
#include "traces/staged_file.h"

enum {
    COMPRESSION_LEVEL = 1, /* The launcher shares the machine with the job that it records. */
    RUNS_PER_SECTION = 8192,
};

struct trace_writer {
    struct staged_file *file;
    ZSTD_CCtx *compressor;
    uint64_t chain;
    const char *problem; /* Why the trace could not be read back, if so. */
    uint8_t *scratch;
    size_t scratch_bytes;
    size_t run_count;
    struct trace_line_run runs[RUNS_PER_SECTION];
};

static void add_section(struct trace_writer *writer, struct trace_section section, const void *raw,
                        size_t raw_bytes)
{
    size_t room = ZSTD_compressBound(raw_bytes);
    if (writer->scratch_bytes < TRACE_HEAD_BYTES + room) {
        writer->scratch_bytes = TRACE_HEAD_BYTES + room;
        writer->scratch = memory_resize(writer->scratch, writer->scratch_bytes, 1);
    }
    uint8_t *payload = writer->scratch + TRACE_HEAD_BYTES;
    size_t stored = raw_bytes == 0 ? 0
                                   : ZSTD_compressCCtx(writer->compressor, payload, room, raw,
                                                       raw_bytes, COMPRESSION_LEVEL);
    if (ZSTD_isError(stored)) {
        writer->problem = ZSTD_getErrorName(stored);
        return;
    }
    section.raw_bytes = (uint32_t)raw_bytes;
    section.stored_bytes = (uint32_t)stored;
    section.payload_checksum = trace_checksum(payload, stored);
    trace_section_encode(&section, writer->chain, writer->scratch);
    writer->chain = section.chain;
    staged_file_write(writer->file, writer->scratch, TRACE_HEAD_BYTES + stored);
}

static void add_json(struct trace_writer *writer, enum trace_section_kind kind, const json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    if (text == NULL || strlen(text) > TRACE_MAX_JSON_BYTES) {
        writer->problem = "the job's description does not fit the format";
    } else {
        add_section(writer, (struct trace_section){.kind = kind}, text, strlen(text));
    }
    free(text);
}

struct trace_writer *trace_writer_open(const char *path, const struct trace_header *header,
                                       struct hangar_error *error)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (compressor == NULL) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: out of memory", path);
        return NULL;
    }
    struct trace_writer *writer = memory_zeroed(1, sizeof(*writer));
    writer->compressor = compressor;
    writer->file = staged_file_open(path, error);
    if (writer->file == NULL) {
        trace_writer_discard(writer);
        return NULL;
    }
    uint8_t preamble[TRACE_PREAMBLE_BYTES];
    writer->chain = trace_preamble_encode(preamble, TRACE_FORMAT_VERSION);
    staged_file_write(writer->file, preamble, sizeof(preamble));
    json_t *json = trace_header_to_json(header);
    add_json(writer, SECTION_HEADER, json);
    json_decref(json);
    return writer;
}

void trace_writer_add_block(struct trace_writer *writer, uint32_t rank, uint32_t thread,
                            enum stream stream, const void *bytes, size_t length)
{
    struct trace_section section = {
        .kind = SECTION_BLOCK, .rank = rank, .thread = thread, .stream = stream};
    for (size_t done = 0; done < length; done += TRACE_MAX_BLOCK_BYTES) {
        add_section(writer, section, (const char *)bytes + done,
                    min_size(length - done, TRACE_MAX_BLOCK_BYTES));
    }
}

static void flush_lines(struct trace_writer *writer)
{
    if (writer->run_count == 0) {
        return;
    }
    uint8_t *raw = memory_zeroed(writer->run_count, TRACE_LINE_RUN_BYTES);
    for (size_t i = 0; i < writer->run_count; i++) {
        trace_store(raw + i * TRACE_LINE_RUN_BYTES, 4, writer->runs[i].rank);
        trace_store(raw + i * TRACE_LINE_RUN_BYTES + 4, 4, writer->runs[i].lines);
    }
    struct trace_section section = {.kind = SECTION_LINE_ORDER, .flags = SECTION_SKIPPABLE};
    add_section(writer, section, raw, writer->run_count * TRACE_LINE_RUN_BYTES);
    free(raw);
    writer->run_count = 0;
}

void trace_writer_add_line(struct trace_writer *writer, uint32_t rank)
{
    struct trace_line_run *last = &writer->runs[max_size(writer->run_count, 1) - 1];
    if (writer->run_count > 0 && last->rank == rank && last->lines < UINT32_MAX) {
        last->lines++;
        return;
    }
    if (writer->run_count == RUNS_PER_SECTION) {
        flush_lines(writer);
    }
    writer->runs[writer->run_count++] = (struct trace_line_run){rank, 1};
}

enum hangar_status trace_writer_finish(struct trace_writer *writer, const json_t *sites,
                                       const json_t *result, struct hangar_error *error)
{
    flush_lines(writer);
    add_json(writer, SECTION_SITES, sites);
    add_json(writer, SECTION_RESULT, result);
    add_section(writer, (struct trace_section){.kind = SECTION_END}, NULL, 0);
    enum hangar_status status = HANGAR_ERR_INVALID;
    if (writer->problem != NULL) {
        hangar_error_set(error, status, "cannot write the trace: %s", writer->problem);
    } else {
        status = staged_file_commit(writer->file, error);
        writer->file = NULL;
    }
    trace_writer_discard(writer);
    return status;
}

void trace_writer_discard(struct trace_writer *writer)
{
    if (writer != NULL) {
        staged_file_discard(writer->file);
        ZSTD_freeCCtx(writer->compressor);
        free(writer->scratch);
        free(writer);
    }
}
