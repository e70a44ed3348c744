#include "cli/cluster/roster.h"

#include <event2/buffer.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/support/report.h"
#include "engine/base/board.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "traces/format.h"

#define CARD_KEY "hangar.card"
#define SEAT_KEY "hangar.seat"

struct card {
    uint64_t build;
    uint32_t leader;
    pid_t process;
    struct job_host host;
    uint64_t word_count;
    char command[]; /* Each word ends with a zero. */
};

struct seat {
    cpu_set_t cores; /* Empty if they are not known. */
    char folder[PATH_MAX];
    uint64_t variable_count;
    char variables[];
};

static struct map seats_by_rank;

/* Nodes copy the board's records as they lie in memory, so all must lay them out alike. */
static uint64_t this_build(void)
{
    const uint64_t traits[] = {HANGAR_PROTOCOL_REVISION, sizeof(struct board),
                               sizeof(struct board_rank), sizeof(struct board_thread)};
    uint64_t hash = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(traits); i++) {
        hash = hash_mix(hash, traits[i]);
    }
    for (const char *letter = HANGAR_VERSION; *letter != '\0'; letter++) {
        hash = hash_mix(hash, (uint8_t)*letter);
    }
    return hash;
}

static bool put_with_words(enum exchange_reach reach, const char *key, const void *start,
                           size_t start_bytes, struct words words)
{
    struct evbuffer *value = evbuffer_new();
    evbuffer_add(value, start, start_bytes);
    for (size_t i = 0; i < words.count; i++) {
        evbuffer_add(value, words.items[i], strlen(words.items[i]) + 1);
    }
    bool put = exchange_put(reach, key, evbuffer_pullup(value, -1), evbuffer_get_length(value));
    evbuffer_free(value);
    return put;
}

/* There is at least one. The caller frees `items`. */
static struct words split_words(char *text, size_t count)
{
    struct words words = {0};
    do {
        words_append(&words, text);
        text += strlen(text) + 1;
    } while (words.count < count);
    return words;
}

bool roster_put(const struct exchange_place *place, struct words command)
{
    struct card card = {this_build(), place->leader, getpid(), .word_count = command.count};
    gethostname(card.host.name, sizeof(card.host.name) - 1);
    struct seat seat = {0};
    sched_getaffinity(0, sizeof(seat.cores), &seat.cores);
    if (getcwd(seat.folder, sizeof(seat.folder)) == NULL) {
        seat.folder[0] = '\0';
    }
    while (environ[seat.variable_count] != NULL) {
        seat.variable_count++;
    }
    return put_with_words(EXCHANGE_JOB, CARD_KEY, &card, sizeof(card), command) &&
           put_with_words(EXCHANGE_NODE, SEAT_KEY, &seat, sizeof(seat),
                          (struct words){environ, seat.variable_count});
}

static struct card *get_card(uint32_t rank)
{
    struct card *card = exchange_get(rank, CARD_KEY, sizeof(*card));
    if (card != NULL && card->build != this_build()) {
        report_notice("process %u of the job runs another build of Hangar", rank);
        free(card);
        return NULL;
    }
    return card;
}

bool roster_find_process(uint32_t rank, pid_t *process)
{
    struct card *card = get_card(rank);
    bool found = card != NULL;
    *process = found ? card->process : 0;
    free(card);
    return found;
}

/* Containers may all have one name, and a trace needs a different one for each host. */
static uint32_t add_host(struct trace_header *header, struct job_host host)
{
    bool usable = trace_host_name_is_valid(host.name);
    for (uint32_t i = 0; i < header->host_count && usable; i++) {
        usable = strcmp(header->hosts[i].name, host.name) != 0;
    }
    if (!usable) {
        snprintf(host.name, sizeof(host.name), "unnamed-%u", header->host_count);
    }
    header->hosts = memory_resize(header->hosts, header->host_count + 1, sizeof(host));
    header->hosts[header->host_count] = host;
    return header->host_count++;
}

static bool runs_command(const struct trace_program *program, struct words command)
{
    size_t same = 0;
    while (same < command.count && program->argv[same] != NULL &&
           strcmp(program->argv[same], command.items[same]) == 0) {
        same++;
    }
    return same == command.count && program->argv[same] == NULL;
}

static void add_rank(struct trace_header *header, struct card *card)
{
    uint32_t rank = header->rank_count++;
    header->placement[rank] =
        card->leader < rank ? header->placement[card->leader] : add_host(header, card->host);
    struct words command = split_words(card->command, card->word_count);
    if (rank == 0 || !runs_command(&header->programs[header->program_count - 1], command)) {
        trace_program_set_command(&header->programs[header->program_count++], command.items[0],
                                  command.items + 1, command.count - 1);
    }
    header->programs[header->program_count - 1].rank_count++;
    free((void *)command.items);
}

bool roster_describe_job(const struct exchange_place *place, struct trace_header *header)
{
    if (place->rank_count > TRACE_MAX_RANKS) {
        return report_refusal("a job may have at most %d ranks", TRACE_MAX_RANKS);
    }
    header->placement = memory_zeroed(place->rank_count, sizeof(*header->placement));
    header->programs = memory_zeroed(place->rank_count, sizeof(*header->programs));
    for (uint32_t rank = 0; rank < place->rank_count; rank++) {
        struct card *card = get_card(rank);
        if (card == NULL) {
            return false;
        }
        add_rank(header, card);
        free(card);
    }
    return true;
}

bool roster_fetch_seats(const struct exchange_place *place)
{
    for (size_t i = 0; i < place->neighbour_count; i++) {
        struct seat *seat = exchange_get(place->neighbours[i], SEAT_KEY, sizeof(*seat));
        if (seat == NULL) {
            return false;
        }
        map_put(&seats_by_rank, place->neighbours[i], seat);
    }
    return true;
}

void roster_take_seat(uint32_t rank)
{
    struct seat *seat = map_get(&seats_by_rank, rank);
    sched_setaffinity(0, sizeof(seat->cores), &seat->cores);
    if (seat->folder[0] != '\0' && chdir(seat->folder) != 0) {
        report_notice("rank %u cannot enter %s", rank, seat->folder);
    }
    clearenv();
    char *variable = seat->variables;
    for (size_t i = 0; i < seat->variable_count; i++, variable += strlen(variable) + 1) {
        putenv(variable);
    }
    unsetenv(EXCHANGE_RANK_VARIABLE); /* That place is taken: what the rank starts is not in it. */
}
