#include "replay/gate/outcomes.h"

#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/meter.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/log_writer.h"

static const char poll_step[] = "tested, probed or waited for any";

const struct record *outcome_expect(struct gate_thread *self, enum outcome_record kind,
                                    const char *step)
{
    const struct record *recorded = log_expect(self, STREAM_OUTCOMES, step);
    if (recorded != NULL && recorded->kind != kind) {
        log_mismatch(STREAM_OUTCOMES, recorded, step);
    }
    return recorded;
}

static int64_t settle(struct gate_thread *self, enum outcome_record kind,
                      const struct record *recorded, int64_t observed)
{
    int64_t value = recorded != NULL ? recorded->fields[0] : observed;
    log_record(self, STREAM_OUTCOMES, &(struct record){kind, {value}});
    if (recorded != NULL) {
        log_consume(self, STREAM_OUTCOMES);
    }
    return value;
}

int64_t outcome_random(struct gate_thread *self, int64_t observed)
{
    const struct record *recorded = outcome_expect(self, OUTCOME_RANDOM, "drew a random number");
    return settle(self, OUTCOME_RANDOM, recorded, observed);
}

static enum clock_family family_of(clockid_t clock)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
        return GATE_REALTIME;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
        return GATE_MONOTONIC;
    default:
        return GATE_OTHER_CLOCK;
    }
}

int64_t outcome_clock(struct gate_thread *self, clockid_t clock, int64_t observed_ns)
{
    _Atomic(int64_t) *offset_ns = &self->rank->clock_offsets_ns[family_of(clock)];
    const struct record *recorded = outcome_expect(self, OUTCOME_CLOCK, "read a clock");
    if (recorded != NULL) {
        *offset_ns = (int64_t)((uint64_t)recorded->fields[0] - (uint64_t)observed_ns);
    }
    return settle(self, OUTCOME_CLOCK, recorded,
                  (int64_t)((uint64_t)observed_ns + (uint64_t)*offset_ns));
}

struct timespec outcome_real_deadline(const struct gate_rank *rank, clockid_t clock,
                                      const struct timespec *deadline)
{
    int64_t offset_ns = rank->clock_offsets_ns[family_of(clock)];
    if (offset_ns == 0) {
        return *deadline;
    }
    int64_t real_ns = (int64_t)((uint64_t)timespec_to_ns(deadline) - (uint64_t)offset_ns);
    return timespec_from_ns(real_ns > 0 ? real_ns : 0);
}

int64_t gate_clock(int64_t observed_ns)
{
    return gate_self != NULL ? outcome_clock(gate_self, CLOCK_MONOTONIC, observed_ns) : observed_ns;
}

static bool is_loose(const struct gate_thread *self)
{
    return self->rank->board->job.forcing == JOB_LOOSE && !self->rank->board->open;
}

bool gate_outcome_dictated(struct gate_outcome *outcome)
{
    struct gate_thread *self = gate_self;
    const struct record *recorded =
        is_loose(self) ? log_expect(self, STREAM_OUTCOMES, poll_step) : NULL;
    if (recorded == NULL) {
        return false;
    }
    *outcome = (struct gate_outcome){0};
    if (recorded->kind == OUTCOME_FOUND) {
        *outcome =
            (struct gate_outcome){true, (int32_t)recorded->fields[0], (int32_t)recorded->fields[1],
                                  (int32_t)recorded->fields[2]};
    }
    return true;
}

static bool is_outcome(const struct record *recorded, const struct gate_outcome *outcome)
{
    if (!outcome->found) {
        return recorded->kind == OUTCOME_NOTHING_FOUND;
    }
    return recorded->kind == OUTCOME_FOUND && recorded->fields[0] == outcome->index &&
           recorded->fields[1] == outcome->source && recorded->fields[2] == outcome->tag;
}

void gate_outcome(const struct gate_outcome *outcome)
{
    struct gate_thread *self = gate_self;
    const struct record *recorded = log_expect(self, STREAM_OUTCOMES, poll_step);
    if (recorded != NULL && !is_outcome(recorded, outcome)) {
        char seen[BOARD_TEXT_BYTES] = "a test or probe found nothing";
        if (outcome->found) {
            snprintf(seen, sizeof(seen), "found index=%d source=%d tag=%d", outcome->index,
                     outcome->source, outcome->tag);
        }
        log_mismatch(STREAM_OUTCOMES, recorded, seen);
    }
    if (outcome->found) {
        log_record(
            self, STREAM_OUTCOMES,
            &(struct record){OUTCOME_FOUND, {outcome->index, outcome->source, outcome->tag}});
    } else {
        log_nothing_found(self);
    }
    if (recorded != NULL) {
        log_consume(self, STREAM_OUTCOMES);
    }
}

uint64_t gate_wildcard_posted(int32_t *source, int32_t *tag)
{
    struct gate_thread *self = gate_self;
    uint64_t name = wildcard_name(self->record->id, ++self->wildcard_count);
    bool forced = is_loose(self) && !self->rank->board->job.params.explore.free_wildcards;
    const int32_t *match = forced ? log_reader_wildcard(self->rank, name) : NULL;
    if (match != NULL) {
        *source = *source == WAIT_ANY ? match[0] : *source;
        *tag = *tag == WAIT_ANY ? match[1] : *tag;
    }
    return name;
}

void gate_wildcard_matched(uint64_t name, int32_t source, int32_t tag)
{
    const int32_t *recorded = log_reader_wildcard(gate_self->rank, name);
    if (recorded != NULL && (recorded[0] != source || recorded[1] != tag)) {
        gate_self->rank->board->matches_changed = true;
        METERED(meter_wildcard_differs(name, recorded[0], source));
    }
    int64_t thread = (int64_t)(name >> WILDCARD_ORDINAL_BITS);
    int64_t ordinal = (int64_t)(name - wildcard_name((uint64_t)thread, 0));
    log_record(gate_self, STREAM_OUTCOMES,
               &(struct record){OUTCOME_WILDCARD, {thread, ordinal, source, tag}});
}
