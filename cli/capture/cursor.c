#include "cli/capture/cursor.h"

#include <stdlib.h>
#include <zstd.h>

#include "engine/base/memory.h"
#include "traces/format.h"
#include "traces/records.h"

void log_cursor_open(struct log_cursor *cursor, const struct capture_logs *logs,
                     const struct thread_log *log)
{
    *cursor = (struct log_cursor){
        .fd = capture_logs_open(&logs->folder, log->rank, log->thread),
        .head = &log->head,
        .chunk_position = capture_window_offset(log->head.window_bytes, CAPTURE_WINDOWS),
        .reader.error = &cursor->error};
}

void log_cursor_close(struct log_cursor *cursor)
{
    if (cursor->fd >= 0) {
        close(cursor->fd);
    }
    free(cursor->piece);
    free(cursor->values);
}

/* ---- Pieces. ---- */

static bool read_at(const struct log_cursor *cursor, uint64_t position, void *bytes, size_t length)
{
    return trace_read_at(cursor->fd, position, bytes, length) == HANGAR_OK;
}

static void take_piece(struct log_cursor *cursor, uint64_t start, size_t length)
{
    cursor->piece_end = min_size(start + length, cursor->head->used_bytes);
    cursor->reader.next = cursor->piece;
    cursor->reader.end = cursor->piece + (cursor->piece_end - start);
}

static bool load_chunk(struct log_cursor *cursor)
{
    struct capture_chunk chunk;
    if (!read_at(cursor, cursor->chunk_position, &chunk, sizeof(chunk)) || chunk.raw_bytes == 0 ||
        max_size(chunk.raw_bytes, chunk.stored_bytes) > TRACE_MAX_STORED_BYTES) {
        return false;
    }
    uint8_t *stored = memory_alloc(chunk.stored_bytes);
    cursor->piece = memory_resize(cursor->piece, chunk.raw_bytes, 1);
    bool good =
        read_at(cursor, cursor->chunk_position + sizeof(chunk), stored, chunk.stored_bytes) &&
        ZSTD_decompress(cursor->piece, chunk.raw_bytes, stored, chunk.stored_bytes) ==
            chunk.raw_bytes;
    free(stored);
    if (good) {
        cursor->chunk_position += sizeof(chunk) + chunk.stored_bytes;
        take_piece(cursor, cursor->piece_end, chunk.raw_bytes);
    }
    return good;
}

/* Also gives the head as it is afterwards, which tells whether the window was being reused. */
static bool copy_window(struct log_cursor *cursor, size_t number, uint64_t length,
                        struct capture_head *after)
{
    size_t window_bytes = cursor->head->window_bytes;
    if (length == 0 || length > window_bytes) {
        return false;
    }
    cursor->piece = memory_resize(cursor->piece, length, 1);
    return read_at(cursor, capture_window_offset(window_bytes, number), cursor->piece, length) &&
           read_at(cursor, 0, after, sizeof(*after));
}

static bool load_first_window(struct log_cursor *cursor, uint64_t end)
{
    struct capture_head after;
    uint64_t start = cursor->piece_end;
    if (!copy_window(cursor, 0, end - start, &after) || after.packed_bytes != start) {
        return load_chunk(cursor);
    }
    take_piece(cursor, start, end - start);
    return true;
}

static bool load_tail(struct log_cursor *cursor, size_t tail)
{
    const struct capture_head *head = cursor->head;
    uint64_t start = head->tail_starts[tail], other = head->tail_starts[1 - tail];
    uint64_t end = other > start ? other : head->used_bytes;
    struct capture_head after;
    if (start < cursor->piece_end || start >= head->used_bytes ||
        !copy_window(cursor, 1 + tail, end - start, &after) || after.tail_starts[tail] != start) {
        return false;
    }
    cursor->piece_follows_gap |= start != cursor->piece_end || head->clipped;
    take_piece(cursor, start, end - start);
    return true;
}

/* Whether there is an entry to read, after loading the next piece if need be. */
static bool has_more(struct log_cursor *cursor)
{
    const struct capture_head *head = cursor->head;
    if (cursor->reader.next != cursor->reader.end || cursor->piece_end >= head->used_bytes) {
        return cursor->reader.next != cursor->reader.end;
    }
    if (cursor->piece_end < head->packed_bytes) {
        return load_chunk(cursor);
    }
    if (head->cut_at == 0 || cursor->piece_end < head->cut_at) {
        return load_first_window(cursor, head->cut_at != 0 ? head->cut_at : head->used_bytes);
    }
    size_t older = head->tail_starts[1] < head->tail_starts[0];
    return load_tail(cursor, older) || load_tail(cursor, 1 - older);
}

/* ---- Entries. ---- */

static bool is_whole(const struct log_cursor *cursor)
{
    const int64_t *values = cursor->values;
    switch (cursor->type) {
    case ENTRY_CALL:
        return cursor->count > CAPTURE_CALL_FIELDS &&
               call_name((enum call_kind)values[CAPTURE_KIND]) != NULL &&
               (uint64_t)values[CAPTURE_BUFFER_COUNT] <= CALL_MAX_PLACES &&
               cursor->count > CAPTURE_CALL_FIELDS + (size_t)values[CAPTURE_BUFFER_COUNT];
    case ENTRY_OUTCOME:
        return cursor->count > 0 && cursor->count <= 1 + RECORD_FIELDS &&
               (uint64_t)values[0] < OUTCOME_RECORD_COUNT;
    case ENTRY_FOLLOW:
        return cursor->count == CAPTURE_FOLLOW_FIELDS;
    case ENTRY_OPEN:
        return cursor->count == CAPTURE_OPEN_FIELDS;
    case ENTRY_CLOSED:
        return cursor->count == 1;
    default:
        return cursor->type == ENTRY_SITE && cursor->count >= CAPTURE_SITE_FIELDS;
    }
}

static uint64_t next_offset(const struct log_cursor *cursor)
{
    return cursor->piece_end - (uint64_t)(cursor->reader.end - cursor->reader.next);
}

static bool read_entry(struct log_cursor *cursor)
{
    struct stream_reader *reader = &cursor->reader;
    uint64_t count = 0, number = 0;
    cursor->offset = next_offset(cursor);
    cursor->follows_gap = cursor->piece_follows_gap;
    if (!stream_read_number(reader, &cursor->type) || !stream_read_number(reader, &count) ||
        count > (uint64_t)(reader->end - reader->next)) {
        return false;
    }
    if (count > cursor->capacity) {
        cursor->values = memory_resize(cursor->values, count, sizeof(int64_t));
        cursor->capacity = count;
    }
    for (cursor->count = 0; cursor->count < count && stream_read_number(reader, &number);) {
        cursor->values[cursor->count++] = (int64_t)(number % 2 != 0 ? ~(number / 2) : number / 2);
    }
    cursor->end_offset = next_offset(cursor);
    return cursor->count == count;
}

bool log_cursor_next(struct log_cursor *cursor)
{
    while (has_more(cursor) && read_entry(cursor)) {
        if (cursor->type == ENTRY_RETRACT) {
            continue;
        }
        if (!is_whole(cursor)) {
            return false;
        }
        if (!has_more(cursor) || *cursor->reader.next != ENTRY_RETRACT) {
            return true;
        }
    }
    return false;
}
