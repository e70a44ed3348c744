#include "traces/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "engine/base/memory.h"
#include "traces/block.h"
#include "traces/json_limits.h"

enum {
    CHUNK_BYTES = 64 << 10
};

/* One pass over the file. */
struct scan {
    struct trace *trace;
    const char *path;
    struct hangar_error *error;
    uint64_t file_bytes;
    uint64_t offset; /* Of the current section. */
    uint64_t chain;
    struct board_block interim_sites; /* The last so far. */
    XXH64_state_t *hash;
    uint8_t chunk[CHUNK_BYTES];
};

static enum hangar_status unreadable(const struct scan *scan, const char *reason)
{
    return hangar_error_set(scan->error, HANGAR_ERR_SYSTEM, "cannot read %s: %s", scan->path,
                            reason);
}

static enum hangar_status corrupt(const struct scan *scan, const char *fault)
{
    return hangar_error_set(scan->error, HANGAR_ERR_PROTOCOL,
                            "%s is corrupt: the section at byte %" PRIu64 " %s", scan->path,
                            scan->offset, fault);
}

static enum hangar_status excessive(const struct scan *scan, const char *excess)
{
    return hangar_error_set(scan->error, HANGAR_ERR_PROTOCOL,
                            "%s is corrupt, or past the format's limits: the section at byte "
                            "%" PRIu64 " holds %s",
                            scan->path, scan->offset, excess);
}

static enum hangar_status newer(const struct scan *scan, const char *what, uint32_t number)
{
    return hangar_error_set(scan->error, HANGAR_ERR_NOT_FOUND,
                            "%s is from a newer Hangar: this one does not know %s %" PRIu32
                            ". Upgrade Hangar to read it",
                            scan->path, what, number);
}

static enum hangar_status read_bytes(const struct scan *scan, uint64_t offset, void *bytes,
                                     size_t length)
{
    enum hangar_status status = trace_read_at(scan->trace->fd, offset, bytes, length);
    if (status == HANGAR_ERR_TRUNCATED) {
        return hangar_error_set(scan->error, status,
                                "%s is truncated: it stops after %" PRIu64
                                " bytes, before the end of the trace. Copy it again",
                                scan->path, scan->file_bytes);
    }
    return status == HANGAR_OK ? status : unreadable(scan, strerror(errno));
}

static enum hangar_status scan_preamble(struct scan *scan)
{
    uint8_t preamble[TRACE_PREAMBLE_BYTES];
    size_t present = min_size(scan->file_bytes, TRACE_MAGIC_BYTES);
    enum hangar_status status = read_bytes(scan, 0, preamble, present);
    if (status != HANGAR_OK) {
        return status;
    }
    scan->trace->unfinished =
        present == TRACE_MAGIC_BYTES && memcmp(preamble, TRACE_UNFINISHED_MAGIC, present) == 0;
    if (present == 0 || (!scan->trace->unfinished && memcmp(preamble, TRACE_MAGIC, present) != 0)) {
        return hangar_error_set(scan->error, HANGAR_ERR_INVALID,
                                "%s is not a Hangar trace%s; `hangar run --record FILE` writes one",
                                scan->path, present == 0 ? ": it is empty" : "");
    }
    status = read_bytes(scan, 0, preamble, sizeof(preamble));
    if (status != HANGAR_OK) {
        return status;
    }
    uint32_t version = (uint32_t)trace_load(preamble + TRACE_MAGIC_BYTES, 4);
    if (version > TRACE_FORMAT_VERSION) {
        return newer(scan, "format version", version);
    }
    scan->chain = trace_preamble_encode(preamble, version);
    scan->offset = sizeof(preamble);
    return HANGAR_OK;
}

static enum hangar_status verify_payload(struct scan *scan, const struct trace_section *section)
{
    XXH64_reset(scan->hash, 0);
    for (size_t done = 0; done < section->stored_bytes; done += CHUNK_BYTES) {
        size_t length = min_size(section->stored_bytes - done, CHUNK_BYTES);
        enum hangar_status status =
            read_bytes(scan, scan->offset + TRACE_HEAD_BYTES + done, scan->chunk, length);
        if (status != HANGAR_OK) {
            return status;
        }
        XXH64_update(scan->hash, scan->chunk, length);
    }
    bool intact = XXH64_digest(scan->hash) == section->payload_checksum;
    return intact ? HANGAR_OK : corrupt(scan, "fails its checksum");
}

static enum hangar_status verify_section(struct scan *scan, struct trace_section *section)
{
    uint8_t head[TRACE_HEAD_BYTES];
    enum hangar_status status = read_bytes(scan, scan->offset, head, sizeof(head));
    if (status != HANGAR_OK) {
        return status;
    }
    *section = trace_section_decode(head);
    if (section->chain != trace_section_chain(head, scan->chain)) {
        return corrupt(scan, "fails its checksum");
    }
    scan->chain = section->chain;
    if (section->stored_bytes > TRACE_MAX_STORED_BYTES) {
        return corrupt(scan, "is larger than the format allows");
    }
    return verify_payload(scan, section);
}

static struct board_block block_of(const struct scan *scan, const struct trace_section *section)
{
    return (struct board_block){scan->offset, section->stored_bytes, section->raw_bytes};
}

static enum hangar_status load_json(struct scan *scan, struct board_block block, json_t **json)
{
    if (*json != NULL) {
        return corrupt(scan, "repeats an earlier one");
    }
    if (block.raw_bytes == 0) {
        return corrupt(scan, "has a size that the format does not allow");
    }
    if (block.raw_bytes > TRACE_MAX_JSON_BYTES) {
        return excessive(scan, "more than 128 MiB once decompressed");
    }
    char *text = memory_alloc(block.raw_bytes);
    const char *excess = NULL;
    if (trace_block_read(scan->trace->fd, &block, text, scan->error) == HANGAR_OK &&
        (excess = trace_json_excess(text, block.raw_bytes)) == NULL) {
        *json = json_loadb(text, block.raw_bytes, 0, NULL);
    }
    free(text);
    return excess != NULL  ? excessive(scan, excess)
           : *json != NULL ? HANGAR_OK
                           : corrupt(scan, "does not hold compressed JSON");
}

static enum hangar_status load_header(struct scan *scan, const struct trace_section *section)
{
    json_t *json = NULL;
    enum hangar_status status = load_json(scan, block_of(scan, section), &json);
    if (status != HANGAR_OK) {
        return status;
    }
    const char *field = trace_header_from_json(&scan->trace->header, json);
    json_decref(json);
    if (field != NULL) {
        return hangar_error_set(scan->error, HANGAR_ERR_PROTOCOL,
                                "%s is corrupt, or past the format's limits of %d ranks and %d "
                                "parameters: its header's \"%s\" is missing or out of range",
                                scan->path, TRACE_MAX_RANKS, TRACE_MAX_PARAMETERS, field);
    }
    return HANGAR_OK;
}

static enum hangar_status index_section(struct scan *scan, const struct trace_section *section,
                                        struct trace_index *index)
{
    if (section->raw_bytes > TRACE_MAX_BLOCK_BYTES) {
        return excessive(scan, "more than 4 MiB once decompressed");
    }
    if (section->raw_bytes == 0) {
        return corrupt(scan, "has a size that the format does not allow");
    }
    if (section->rank >= scan->trace->header.rank_count || section->stream >= STREAM_COUNT) {
        return corrupt(scan, "names a rank or a stream that does not exist");
    }
    if (index->count == index->capacity) {
        index->capacity = max_size(2 * index->capacity, 64);
        index->entries = memory_resize(index->entries, index->capacity, sizeof(*index->entries));
    }
    index->entries[index->count++] = (struct trace_entry){section->rank, section->thread,
                                                          section->stream, block_of(scan, section)};
    return HANGAR_OK;
}

static enum hangar_status check_end(const struct scan *scan, const struct trace_section *section)
{
    if (scan->trace->sites == NULL || !json_is_object(scan->trace->result)) {
        return corrupt(scan, "ends a trace that lacks its sites or its result");
    }
    bool last = scan->offset + TRACE_HEAD_BYTES + section->stored_bytes == scan->file_bytes;
    return last ? HANGAR_OK : corrupt(scan, "ends the trace, but more bytes follow");
}

static enum hangar_status take_section(struct scan *scan, const struct trace_section *section)
{
    struct trace *trace = scan->trace;
    if ((section->kind == SECTION_HEADER) != (scan->offset == TRACE_PREAMBLE_BYTES)) {
        return corrupt(scan, "is out of place");
    }
    switch (section->kind) {
    case SECTION_HEADER:
        return load_header(scan, section);
    case SECTION_BLOCK:
        return index_section(scan, section, &trace->blocks);
    case SECTION_LINE_ORDER:
        return index_section(scan, section, &trace->line_order);
    case SECTION_SITES:
        return load_json(scan, block_of(scan, section), &trace->sites);
    case SECTION_RESULT:
        return load_json(scan, block_of(scan, section), &trace->result);
    case SECTION_END:
        return check_end(scan, section);
    case SECTION_INTERIM_SITES:
        scan->interim_sites = block_of(scan, section);
        return HANGAR_OK;
    case SECTION_CUT:
        trace->cut = true;
        return HANGAR_OK;
    case SECTION_LATEST_CALLS:
        return index_section(scan, section, &trace->latest_calls);
    default:
        return (section->flags & SECTION_SKIPPABLE) != 0
                   ? HANGAR_OK
                   : newer(scan, "sections of kind", section->kind);
    }
}

/* Stands in for what a recording writes last. */
static enum hangar_status complete_unfinished(struct scan *scan)
{
    struct trace *trace = scan->trace;
    if (!json_is_object(trace->result)) {
        json_decref(trace->result);
        trace->result = json_pack(
            "{si ss ss si ss ss sI sI ss}", "format", 1, "outcome", "error", "kind", "unfinished",
            "exit_status", 1, "cause",
            "The recording has no ending: Hangar was killed, or the job is still running.", "world",
            trace->header.world, "seed", (json_int_t)trace->header.seed, "ranks",
            (json_int_t)trace->header.rank_count, "digest", "0000000000000000");
    }
    if (trace->sites == NULL && scan->interim_sites.file_offset != 0) {
        scan->offset = scan->interim_sites.file_offset;
        return load_json(scan, scan->interim_sites, &trace->sites);
    }
    trace->sites = trace->sites != NULL ? trace->sites : json_array();
    return HANGAR_OK;
}

/* An unfinished recording ends before the first section that is not whole. */
static enum hangar_status scan_sections(struct scan *scan)
{
    enum hangar_status status = HANGAR_OK;
    struct trace_section section = {0};
    while (status == HANGAR_OK && section.kind != SECTION_END) {
        status = verify_section(scan, &section);
        if (status == HANGAR_OK) {
            status = take_section(scan, &section);
        } else if (scan->trace->unfinished && status != HANGAR_ERR_SYSTEM &&
                   scan->offset > TRACE_PREAMBLE_BYTES) {
            return complete_unfinished(scan);
        }
        scan->offset += TRACE_HEAD_BYTES + (uint64_t)section.stored_bytes;
    }
    scan->trace->unfinished = false;
    return status;
}

static enum hangar_status scan_file(struct scan *scan)
{
    struct stat file;
    scan->trace->fd = open(scan->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (scan->trace->fd < 0 || fstat(scan->trace->fd, &file) != 0 || scan->hash == NULL) {
        return unreadable(scan, strerror(errno));
    }
    if (!S_ISREG(file.st_mode)) {
        return unreadable(scan, "a trace must be a regular file");
    }
    scan->file_bytes = (uint64_t)file.st_size;
    enum hangar_status status = scan_preamble(scan);
    return status == HANGAR_OK ? scan_sections(scan) : status;
}

static int compare_entries(const void *first, const void *second)
{
    const struct trace_entry *a = first;
    const struct trace_entry *b = second;
    const uint64_t left[] = {a->rank, a->thread, a->stream, a->block.file_offset};
    const uint64_t right[] = {b->rank, b->thread, b->stream, b->block.file_offset};
    for (size_t i = 0; i < ARRAY_LENGTH(left); i++) {
        if (left[i] != right[i]) {
            return left[i] < right[i] ? -1 : 1;
        }
    }
    return 0;
}

static void sort_index(struct trace_index *index)
{
    if (index->count > 0) {
        qsort(index->entries, index->count, sizeof(*index->entries), compare_entries);
    }
}

enum hangar_status trace_open(struct trace *trace, const char *path, struct hangar_error *error)
{
    *trace = (struct trace){.fd = -1};
    struct scan scan = {.trace = trace, .path = path, .error = error, .hash = XXH64_createState()};
    enum hangar_status status = scan_file(&scan);
    XXH64_freeState(scan.hash);
    if (status != HANGAR_OK) {
        trace_close(trace);
        return status;
    }
    sort_index(&trace->blocks);
    sort_index(&trace->latest_calls);
    return status;
}

void trace_close(struct trace *trace)
{
    if (trace->fd >= 0) {
        close(trace->fd);
    }
    trace_header_free(&trace->header);
    json_decref(trace->sites);
    json_decref(trace->result);
    free(trace->blocks.entries);
    free(trace->line_order.entries);
    free(trace->latest_calls.entries);
    *trace = (struct trace){.fd = -1};
}

void trace_publish_logs(const struct trace *trace, struct board *board)
{
    size_t count = trace->blocks.count;
    struct board_block *blocks = board_at(board, board_alloc(board, count * sizeof(*blocks)));
    struct board_log *log = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct trace_entry *entry = &trace->blocks.entries[i];
        if (log == NULL || entry->rank != entry[-1].rank || entry->thread != entry[-1].thread) {
            log = board_add_log(board, entry->rank, entry->thread);
        }
        blocks[i] = entry->block;
        if (log->block_counts[entry->stream]++ == 0) {
            log->blocks[entry->stream] = board_ref_of(board, &blocks[i]);
        }
    }
}

static bool load_line_section(struct trace_line_cursor *cursor)
{
    const struct trace *trace = cursor->trace;
    if (cursor->next_section == trace->line_order.count) {
        return false;
    }
    const struct board_block *block = &trace->line_order.entries[cursor->next_section++].block;
    struct hangar_error error;
    cursor->raw = memory_resize(cursor->raw, block->raw_bytes, 1);
    cursor->offset = 0;
    bool read = trace_block_read(trace->fd, block, cursor->raw, &error) == HANGAR_OK;
    cursor->length = read ? block->raw_bytes : 0;
    return cursor->length >= TRACE_LINE_RUN_BYTES;
}

bool trace_line_cursor_next(struct trace_line_cursor *cursor, struct trace_line_run *run)
{
    if (cursor->length - cursor->offset < TRACE_LINE_RUN_BYTES && !load_line_section(cursor)) {
        return false;
    }
    run->rank = (uint32_t)trace_load(cursor->raw + cursor->offset, 4);
    run->lines = (uint32_t)trace_load(cursor->raw + cursor->offset + 4, 4);
    cursor->offset += TRACE_LINE_RUN_BYTES;
    return run->rank < cursor->trace->header.rank_count && run->lines > 0;
}

void trace_line_cursor_close(struct trace_line_cursor *cursor)
{
    free(cursor->raw);
    cursor->raw = NULL;
}
