/* A trace is a body, to which sections are only appended, and an ending. Once the cap or the disk
 * has been reached the body is cut: it takes nothing more, and the ending also has each thread's
 * latest calls. A checkpoint then writes an interim ending over the one before. */
#include "traces/writer.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "engine/base/memory.h"
#include "traces/format.h"
#include "traces/json_limits.h"
#include "traces/latest.h"
#include "traces/staged_file.h"

enum {
    COMPRESSION_LEVEL = 1, /* The launcher shares the machine with the job that it records. */
    RUNS_PER_SECTION = 8192,
    DISK_BLOCK_BYTES = 4096,
};

/* Whole sections, which get their chains as they are written. */
struct batch {
    uint8_t *bytes;
    size_t length, capacity;
};

/* A place between two sections of the file. */
struct mark {
    uint64_t offset, chain;
};

struct trace_writer {
    struct staged_file *file;
    ZSTD_CCtx *compressor;
    const char *problem; /* Why the trace could not be read back, if so. */
    int failure;         /* The errno of the first write that failed. */
    struct batch batch;
    struct mark header_end, body_end;
    uint64_t max_bytes, checkpoints;
    bool cut, has_gap; /* The body takes no more; the caller has left calls out. */
    struct latest_calls latest;
    json_t *interim_sites;
    size_t run_count;
    struct trace_line_run runs[RUNS_PER_SECTION];
};

static void pack(struct trace_writer *writer, struct trace_section section, const void *raw,
                 size_t raw_bytes)
{
    struct batch *batch = &writer->batch;
    size_t room = ZSTD_compressBound(raw_bytes);
    if (batch->capacity < batch->length + TRACE_HEAD_BYTES + room) {
        batch->capacity = 2 * batch->length + TRACE_HEAD_BYTES + room;
        batch->bytes = memory_resize(batch->bytes, batch->capacity, 1);
    }
    uint8_t *payload = batch->bytes + batch->length + TRACE_HEAD_BYTES;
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
    trace_section_encode(&section, 0, batch->bytes + batch->length);
    batch->length += TRACE_HEAD_BYTES + stored;
}

static void pack_json(struct trace_writer *writer, uint16_t kind, const json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    if (kind == SECTION_RESULT && text != NULL && strlen(text) > TRACE_MAX_JSON_BYTES) {
        json_t *abridged = trace_result_abridge((json_t *)json, TRACE_MAX_JSON_BYTES);
        free(text);
        text = json_dumps(abridged, JSON_COMPACT);
        json_decref(abridged);
    }
    uint16_t flags = kind == SECTION_INTERIM_SITES ? SECTION_SKIPPABLE : 0;
    if (text == NULL || trace_json_excess(text, strlen(text)) != NULL) {
        writer->problem = "the job's description does not fit the format";
    } else {
        pack(writer, (struct trace_section){.kind = kind, .flags = flags}, text, strlen(text));
    }
    free(text);
}

/* Writes the batch after the body, and empties it. Gives its end, or the body's if that fails. */
static struct mark write_batch(struct trace_writer *writer)
{
    struct batch *batch = &writer->batch;
    struct mark end = {writer->body_end.offset + batch->length, writer->body_end.chain};
    for (size_t at = 0; at < batch->length;) {
        struct trace_section section = trace_section_decode(batch->bytes + at);
        trace_section_encode(&section, end.chain, batch->bytes + at);
        end.chain = section.chain;
        at += TRACE_HEAD_BYTES + section.stored_bytes;
    }
    staged_file_write(writer->file, batch->bytes, batch->length);
    batch->length = 0;
    int failure = staged_file_failure(writer->file);
    writer->failure = writer->failure != 0 ? writer->failure : failure;
    writer->cut |= failure != 0;
    return failure == 0 ? end : writer->body_end;
}

/* ---- The body. ---- */

static void extend_body(struct trace_writer *writer)
{
    uint64_t end = writer->body_end.offset + writer->batch.length;
    writer->cut |=
        writer->max_bytes != 0 && end + 2 * writer->latest.budget_bytes > writer->max_bytes;
    if (!writer->cut) {
        writer->body_end = write_batch(writer);
    }
    writer->batch.length = 0;
}

static void add_section(struct trace_writer *writer, struct trace_section section, const void *raw,
                        size_t raw_bytes)
{
    if (!writer->cut) {
        pack(writer, section, raw, raw_bytes);
        extend_body(writer);
    }
}

static void begin_file(struct trace_writer *writer, const struct trace_header *header)
{
    static const uint8_t unfinished[] = TRACE_UNFINISHED_MAGIC;
    uint8_t preamble[TRACE_PREAMBLE_BYTES];
    writer->body_end =
        (struct mark){sizeof(preamble), trace_preamble_encode(preamble, TRACE_FORMAT_VERSION)};
    if (trace_writer_interim_path(writer) != NULL) {
        memcpy(preamble, unfinished, TRACE_MAGIC_BYTES);
    }
    staged_file_write(writer->file, preamble, sizeof(preamble));
    json_t *json = trace_header_to_json(header);
    pack_json(writer, SECTION_HEADER, json);
    json_decref(json);
    writer->header_end = writer->body_end = write_batch(writer);
}

struct trace_writer *trace_writer_open_keeping(const char *path, const struct trace_header *header,
                                               struct trace_keeping keeping,
                                               struct hangar_error *error)
{
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (compressor == NULL) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: out of memory", path);
        return NULL;
    }
    struct trace_writer *writer = memory_zeroed(1, sizeof(*writer));
    writer->compressor = compressor;
    writer->max_bytes = keeping.max_bytes;
    writer->latest.budget_bytes = trace_latest_bytes(keeping.max_bytes);
    writer->file = (keeping.lasting ? staged_file_open_lasting : staged_file_open)(path, error);
    if (writer->file == NULL) {
        trace_writer_discard(writer);
        return NULL;
    }
    begin_file(writer, header);
    return writer;
}

struct trace_writer *trace_writer_open(const char *path, const struct trace_header *header,
                                       struct hangar_error *error)
{
    return trace_writer_open_keeping(path, header, (struct trace_keeping){0}, error);
}

const char *trace_writer_interim_path(const struct trace_writer *writer)
{
    return staged_file_lasting_path(writer->file);
}

uint64_t trace_writer_max_bytes(const struct trace_writer *writer)
{
    return writer->max_bytes;
}

bool trace_writer_is_cut(const struct trace_writer *writer)
{
    return writer->cut || writer->has_gap;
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
    if (stream == STREAM_CALLS && writer->max_bytes != 0 && length > 0) {
        latest_add(&writer->latest, rank, thread, bytes, length);
    }
}

void trace_writer_add_latest(struct trace_writer *writer, uint32_t rank, uint32_t thread,
                             const void *bytes, size_t length)
{
    writer->has_gap = true;
    if (length > 0) {
        latest_replace(&writer->latest, rank, thread, bytes, length);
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

/* ---- The ending. ---- */

/* Gives up the body's last sections, until it has `length` bytes at most or only the header. */
static void shorten_body(struct trace_writer *writer, uint64_t length)
{
    struct mark next = writer->header_end, end = writer->body_end;
    uint8_t head[TRACE_HEAD_BYTES];
    do {
        writer->body_end = next;
        if (next.offset == end.offset || trace_read_at(staged_file_fd(writer->file), next.offset,
                                                       head, sizeof(head)) != HANGAR_OK) {
            writer->body_end = end;
            return;
        }
        struct trace_section section = trace_section_decode(head);
        next = (struct mark){next.offset + sizeof(head) + section.stored_bytes, section.chain};
    } while (next.offset <= length);
}

static void pack_latest_calls(struct trace_writer *writer)
{
    pack(writer, (struct trace_section){.kind = SECTION_CUT}, NULL, 0);
    for (struct latest_window *at = writer->latest.windows; at != NULL; at = at->next) {
        latest_trim(&writer->latest, at);
        pack(writer, (struct trace_section){SECTION_LATEST_CALLS, .rank = at->rank, at->thread},
             at->bytes, min_size(at->length, TRACE_MAX_BLOCK_BYTES));
    }
}

/* An interim ending has no result. */
static void pack_ending(struct trace_writer *writer, const json_t *sites, const json_t *result)
{
    writer->batch.length = 0;
    if (sites != NULL) {
        pack_json(writer, result != NULL ? SECTION_SITES : SECTION_INTERIM_SITES, sites);
    }
    if (result != NULL) {
        pack_json(writer, SECTION_RESULT, result);
    }
    if (trace_writer_is_cut(writer)) {
        pack_latest_calls(writer);
    }
    if (result != NULL && writer->failure == 0) {
        pack(writer, (struct trace_section){.kind = SECTION_END}, NULL, 0);
    }
}

/* On a full disk the ending takes the place of the last blocks, if that leaves most of them. */
static uint64_t room_bytes(const struct trace_writer *writer)
{
    uint64_t body = writer->body_end.offset;
    if (writer->failure != 0 && body / 2 > writer->batch.length + DISK_BLOCK_BYTES) {
        return body - DISK_BLOCK_BYTES;
    }
    return writer->max_bytes != 0 ? writer->max_bytes : UINT64_MAX;
}

static void write_ending(struct trace_writer *writer, const json_t *sites, const json_t *result)
{
    pack_ending(writer, sites, result);
    uint64_t room = room_bytes(writer);
    bool can_rewind = staged_file_rewind(writer->file, writer->body_end.offset);
    if (can_rewind && writer->body_end.offset + writer->batch.length > room &&
        writer->batch.length < room) {
        writer->cut = true;
        pack_ending(writer, sites, result);
        shorten_body(writer, room - min_size(room, writer->batch.length));
        staged_file_rewind(writer->file, writer->body_end.offset);
    }
    write_batch(writer);
}

size_t trace_writer_site_count(const struct trace_writer *writer)
{
    return json_array_size(writer->interim_sites);
}

uint64_t trace_writer_checkpoint(struct trace_writer *writer, json_t *sites)
{
    if (sites != NULL) {
        json_decref(writer->interim_sites);
        writer->interim_sites = json_incref(sites);
        pack_json(writer, SECTION_INTERIM_SITES, sites);
        extend_body(writer);
    }
    if (writer->cut && writer->failure == 0 && trace_writer_interim_path(writer) != NULL) {
        write_ending(writer, writer->interim_sites, NULL);
    }
    return ++writer->checkpoints;
}

static enum hangar_status keep_unfinished(struct trace_writer *writer, struct hangar_error *error)
{
    const char *kept = trace_writer_interim_path(writer);
    bool readable = kept != NULL && writer->header_end.offset > TRACE_PREAMBLE_BYTES;
    hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot write %s: %s%s%s",
                     staged_file_path(writer->file), strerror(writer->failure),
                     readable ? "; what was recorded until then is in " : "", readable ? kept : "");
    if (readable) {
        staged_file_abandon(writer->file);
        writer->file = NULL;
    }
    return HANGAR_ERR_SYSTEM;
}

static enum hangar_status commit(struct trace_writer *writer, struct hangar_error *error)
{
    struct staged_file *file = writer->file;
    if (trace_writer_interim_path(writer) != NULL) {
        staged_file_overwrite(file, 0, TRACE_MAGIC, TRACE_MAGIC_BYTES);
    }
    writer->file = NULL;
    return staged_file_commit(file, error);
}

enum hangar_status trace_writer_finish(struct trace_writer *writer, const json_t *sites,
                                       const json_t *result, struct hangar_error *error)
{
    flush_lines(writer);
    if (sites == NULL || result == NULL) {
        writer->problem = "the job's description is missing";
    } else if (writer->failure == 0) {
        write_ending(writer, sites, result);
    }
    if (writer->failure != 0 && trace_writer_interim_path(writer) != NULL) {
        write_ending(writer, sites, result);
    }
    enum hangar_status status = HANGAR_ERR_INVALID;
    if (writer->problem != NULL) {
        hangar_error_set(error, status, "cannot write the trace: %s", writer->problem);
    } else {
        status = writer->failure != 0 ? keep_unfinished(writer, error) : commit(writer, error);
    }
    trace_writer_discard(writer);
    return status;
}

void trace_writer_discard(struct trace_writer *writer)
{
    if (writer != NULL) {
        staged_file_discard(writer->file);
        ZSTD_freeCCtx(writer->compressor);
        latest_free(&writer->latest);
        json_decref(writer->interim_sites);
        free(writer->batch.bytes);
        free(writer);
    }
}
