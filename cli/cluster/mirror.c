#include "cli/cluster/mirror.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/collective_log.h"
#include "engine/base/findings.h"
#include "engine/base/memory.h"
#include "engine/base/sites.h"

enum {
    WORD_BYTES = sizeof(uint64_t),
    PAGE_BYTES = 4096
};

struct change {
    board_ref place;
    uint64_t value, mask;
};

bool mirror_init(struct mirror *mirror, struct board *board)
{
    int fd = -1;
    *mirror = (struct mirror){board, board->capacity_bytes, board_create(&board->job, &fd), NULL};
    if (mirror->sent == NULL) {
        return false;
    }
    close(fd);
    mirror->changes = evbuffer_new();
    return true;
}

void mirror_fini(struct mirror *mirror)
{
    if (mirror->sent != NULL) {
        evbuffer_free(mirror->changes);
        board_unmap(mirror->sent);
    }
}

/* ---- The layout. ---- */

/* There is one for each node, and the first for what all have in common. */
static uint64_t share_bytes(const struct board *board)
{
    return board->capacity_bytes / (board->job.host_count + 1) / PAGE_BYTES * PAGE_BYTES;
}

bool mirror_has_room(const struct board *board)
{
    return 2 * board->used_bytes <= share_bytes(board);
}

void mirror_send_layout(const struct board *board, struct tie *tie)
{
    static const char blank[PAGE_BYTES];
    for (board_ref place = board->ranks; place < board->used_bytes; place += PAGE_BYTES) {
        if (memcmp(board_at(board, place), blank, PAGE_BYTES) != 0) {
            tie_send(tie, TIE_BYTES, place, board_at(board, place), PAGE_BYTES);
        }
    }
}

/* The head has the last share, so that every record lies below its used_bytes. */
void mirror_claim_share(struct board *board, uint32_t host)
{
    uint32_t count = board->job.host_count;
    uint32_t share = host == 0 ? count : host;
    uint64_t bytes = share_bytes(board);
    board->used_bytes = share * bytes;
    board_alloc(board, sites_bytes());
    sites_divide(board, (struct sites_division){bytes, bytes, share - 1, count});
    if (host != 0) {
        board->capacity_bytes = (share + 1) * bytes;
    }
}

/* ---- Finding what has changed. ---- */

static uint64_t load_word(const void *record, size_t offset)
{
    return atomic_load((const _Atomic(uint64_t) *)((const char *)record + offset));
}

/* Unlike memcpy(), it never sees half of a store. */
static void copy_words(void *copy, const void *record, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += WORD_BYTES) {
        uint64_t word = load_word(record, offset);
        memcpy((char *)copy + offset, &word, WORD_BYTES);
    }
}

static void *last_sent(const struct mirror *mirror, const void *record)
{
    return (char *)mirror->sent + board_ref_of(mirror->board, record);
}

static void offer_word(struct mirror *mirror, const void *place, uint64_t value)
{
    uint64_t *sent = last_sent(mirror, place);
    if (*sent != value) {
        struct change change = {board_ref_of(mirror->board, place), value, *sent ^ value};
        evbuffer_add(mirror->changes, &change, sizeof(change));
        *sent = value;
    }
}

/* `copy` is what the other end is to have in place of `record`. */
static void offer_copy(struct mirror *mirror, const void *record, const void *copy, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += WORD_BYTES) {
        uint64_t word = 0;
        memcpy(&word, (const char *)copy + offset, WORD_BYTES);
        offer_word(mirror, (const char *)record + offset, word);
    }
}

static void offer(void *mirror, const void *record, size_t bytes)
{
    for (size_t offset = 0; record != NULL && offset < bytes; offset += WORD_BYTES) {
        offer_word(mirror, (const char *)record + offset, load_word(record, offset));
    }
}

/* Each record begins with its `next`. */
static void offer_list(struct mirror *mirror, board_ref first, size_t record_bytes)
{
    for (const board_ref *record = board_at(mirror->board, first); record != NULL;
         record = board_at(mirror->board, *record)) {
        offer(mirror, record, record_bytes);
    }
}

static void send_changes(struct mirror *mirror, struct tie *tie)
{
    size_t bytes = evbuffer_get_length(mirror->changes);
    if (bytes > 0) {
        tie_send(tie, TIE_WORDS, 0, evbuffer_pullup(mirror->changes, -1), bytes);
        evbuffer_drain(mirror->changes, bytes);
    }
}

/* ---- From a relay. ---- */

/* The writer waits for the head's `drained`, so the head's copy of the ring has room too. */
static void send_ring(const struct board *board, struct tie *tie, const struct board_ring *ring,
                      uint64_t sent_bytes)
{
    while (sent_bytes < ring->written) {
        size_t start = sent_bytes % board->job.ring_bytes;
        size_t bytes = min_size(ring->written - sent_bytes, board->job.ring_bytes - start);
        tie_send(tie, TIE_BYTES, ring->bytes + start, board_at(board, ring->bytes + start), bytes);
        sent_bytes += bytes;
    }
}

static void offer_thread(struct mirror *mirror, struct tie *tie, const struct board_thread *thread)
{
    const struct board_thread *before = last_sent(mirror, thread);
    struct board_thread copy;
    uint32_t sequence = thread->wait_sequence;
    copy_words(&copy, thread, sizeof(copy));
    if (thread->wait_sequence != sequence) {
        copy.wait_sequence |= 1; /* The copy of its wait may be torn. */
    }
    copy.stuck = false;
    for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
        send_ring(mirror->board, tie, &copy.rings[stream], before->rings[stream].written);
        copy.rings[stream].drained = 0;
    }
    offer_copy(mirror, thread, &copy, sizeof(copy));
}

/* The lists are walked from the copy, so that it refers to nothing that is not sent. */
static void offer_rank(struct mirror *mirror, struct tie *tie, uint32_t number, bool last)
{
    const struct board *board = mirror->board;
    struct board_rank rank;
    copy_words(&rank, board_rank(board, number), sizeof(rank));
    rank.messages_due = 0;
    rank.spun_on_core = 0; /* Ranks on the head would take it for one of their cores. */
    rank.collective_logs = last ? rank.collective_logs : 0;
    board_for_each (const struct board_thread, thread, board, rank.threads) {
        offer_thread(mirror, tie, thread);
    }
    board_for_each (const struct collective_log, log, board, rank.collective_logs) {
        offer(mirror, log, sizeof(*log));
        offer(mirror, board_at(board, log->entries),
              log->capacity * sizeof(struct collective_entry));
    }
    offer_list(mirror, rank.links, sizeof(struct board_link));
    offer_list(mirror, rank.comms, sizeof(struct board_comm));
    offer_list(mirror, rank.notes, sizeof(struct board_note));
    offer_list(mirror, rank.findings, sizeof(struct board_finding));
    offer_list(mirror, rank.pools, sizeof(struct board_pool));
    offer(mirror, board_at(board, rank.failure), sizeof(struct board_failure));
    offer(mirror, board_at(board, rank.fault_tallies),
          board->job.fault_count * sizeof(struct board_fault_tally));
    offer_copy(mirror, board_rank(board, number), &rank, sizeof(rank));
}

/* The one count that ranks keep in each other's records. */
static void send_dues(const struct board *board, struct tie *tie)
{
    uint16_t *dues = memory_zeroed(board->job.rank_count, sizeof(*dues));
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        dues[rank] = board_rank(board, rank)->messages_due;
    }
    tie_send(tie, TIE_DUES, 0, dues, board->job.rank_count * sizeof(*dues));
    free(dues);
}

void mirror_send_ranks(struct mirror *mirror, struct tie *tie, const uint32_t *ranks, size_t count,
                       bool last)
{
    for (size_t i = 0; i < count; i++) {
        offer_rank(mirror, tie, ranks[i], last);
    }
    sites_visit(mirror->board, offer, mirror);
    send_changes(mirror, tie);
    if (last) {
        send_dues(mirror->board, tie);
    }
}

/* ---- From the head. ---- */

void mirror_send_verdicts(struct mirror *mirror, struct tie *tie, const uint32_t *ranks,
                          size_t count)
{
    const struct board *board = mirror->board;
    struct board_thread copy;
    memset(&copy, 0, sizeof(copy));
    for (size_t i = 0; i < count; i++) {
        board_for_each (const struct board_thread, thread, board,
                        board_rank(board, ranks[i])->threads) {
            copy.stuck = thread->stuck;
            for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
                copy.rings[stream].drained = thread->rings[stream].drained;
            }
            offer_copy(mirror, thread, &copy, sizeof(copy));
        }
    }
    send_changes(mirror, tie);
}

/* ---- At the other end. ---- */

static bool lies_on_board(const struct mirror *mirror, board_ref place, size_t bytes)
{
    return place >= sizeof(struct board) && place < mirror->mapped_bytes &&
           bytes <= mirror->mapped_bytes - place;
}

/* Ranks here may be writing other bits of the same word. */
static bool apply_changes(const struct mirror *mirror, const struct tie_message *message)
{
    struct change change;
    for (size_t done = 0; done + sizeof(change) <= message->bytes; done += sizeof(change)) {
        memcpy(&change, (const char *)message->payload + done, sizeof(change));
        if (!lies_on_board(mirror, change.place, WORD_BYTES) || change.place % WORD_BYTES != 0) {
            return false;
        }
        _Atomic(uint64_t) *word = board_at(mirror->board, change.place);
        uint64_t seen = *word;
        while (!atomic_compare_exchange_weak(
            word, &seen, (seen & ~change.mask) | (change.value & change.mask))) {
        }
    }
    return true;
}

static bool add_dues(const struct board *board, const struct tie_message *message)
{
    uint16_t due = 0;
    if (message->bytes != board->job.rank_count * sizeof(due)) {
        return false;
    }
    for (uint32_t rank = 0; rank < board->job.rank_count; rank++) {
        memcpy(&due, (const char *)message->payload + rank * sizeof(due), sizeof(due));
        board_rank(board, rank)->messages_due += due;
    }
    return true;
}

bool mirror_apply(const struct mirror *mirror, const struct tie_message *message)
{
    if (message->kind == TIE_BYTES && lies_on_board(mirror, message->subject, message->bytes)) {
        memcpy((char *)mirror->board + message->subject, message->payload, message->bytes);
        return true;
    }
    return (message->kind == TIE_WORDS && apply_changes(mirror, message)) ||
           (message->kind == TIE_DUES && add_dues(mirror->board, message));
}
