/* Facts, choices and glances. */
#include "replay/gate/schedule.h"

#include <stdio.h>
#include <string.h>

#include "engine/base/meter.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/log_writer.h"
#include "replay/gate/recursion.h"

const struct record *schedule_expect(struct gate_thread *self, enum schedule_record kind,
                                     const char *step)
{
    const struct record *recorded = log_expect(self, STREAM_SCHEDULE, step);
    if (recorded != NULL && recorded->kind != kind) {
        log_mismatch(STREAM_SCHEDULE, recorded, step);
    }
    return recorded;
}

bool gate_is_exact_replay(void)
{
    return gate_rank->board->job.forcing == JOB_EXACT;
}

static _Noreturn void diverge_on_fact(const struct record *recorded, const struct record *fact)
{
    enum fact_kind kind = fact->kind - SCHEDULE_FIRST_FACT;
    char seen[BOARD_TEXT_BYTES];
    fact_format(kind, fact->fields, seen, sizeof(seen));
    if (recorded->kind != fact->kind) {
        log_mismatch(STREAM_SCHEDULE, recorded, seen);
    }
    size_t field = 0;
    while (recorded->fields[field] == fact->fields[field]) {
        field++;
    }
    char what[BOARD_TEXT_BYTES];
    char expected[BOARD_TEXT_BYTES];
    snprintf(what, sizeof(what), "the %s differs", fact_field_name(kind, field));
    fact_format(kind, recorded->fields, expected, sizeof(expected));
    gate_diverge(what, expected, seen);
}

static inline uint64_t digest_with(const struct gate_thread *self, enum fact_kind kind,
                                   const int64_t *fields)
{
    uint64_t digest = hash_mix(self->digest, kind);
#pragma GCC unroll 8
    for (size_t i = 0; i < FACT_MAX_FIELDS; i++) {
        digest = hash_mix(digest, (uint64_t)fields[i]);
    }
    return digest;
}

SLOW_PATH static void pass_fact(struct gate_thread *self, enum fact_kind kind,
                                const int64_t *fields)
{
    METERED(meter_fact(kind, fields));
    struct record fact;
    fact.kind = SCHEDULE_FIRST_FACT + kind;
    memcpy(fact.fields, fields, sizeof(fact.fields));
    if (gate_is_free(self)) {
        log_fact(self, &fact, digest_with(self, kind, fields));
        return;
    }
    const struct record *recorded = log_expect(self, STREAM_SCHEDULE, "a step of the protocol");
    if (recorded == NULL && gate_is_exact_replay()) {
        return; /* The digest ends with the log. */
    }
    if (recorded != NULL && (recorded->kind != fact.kind ||
                             memcmp(recorded->fields, fact.fields, sizeof(fact.fields)) != 0)) {
        diverge_on_fact(recorded, &fact);
    }
    log_fact(self, &fact, digest_with(self, kind, fields));
    if (recorded != NULL) {
        log_consume(self, STREAM_SCHEDULE);
    }
}

void gate_fact(enum fact_kind kind, const int64_t fields[FACT_MAX_FIELDS])
{
    struct gate_thread *self = gate_self;
    recursion_check(self);
    if (gate_is_clear(self) && !meter_on) {
        log_publish_digest(self, digest_with(self, kind, fields));
    } else {
        pass_fact(self, kind, fields);
    }
}

SLOW_PATH static int64_t pass_choice(struct gate_thread *self, enum choice_kind kind,
                                     int64_t observed)
{
    const struct record *recorded = schedule_expect(self, SCHEDULE_CHOICE, choice_name(kind));
    if (recorded != NULL && recorded->fields[0] != kind) {
        log_mismatch(STREAM_SCHEDULE, recorded, choice_name(kind));
    }
    int64_t value = recorded != NULL ? recorded->fields[1] : observed;
    log_record(self, STREAM_SCHEDULE, &(struct record){SCHEDULE_CHOICE, {kind, value}});
    if (recorded != NULL) {
        log_consume(self, STREAM_SCHEDULE);
    }
    return value;
}

int64_t gate_choose(enum choice_kind kind, int64_t observed)
{
    return gate_is_clear(gate_self) ? observed : pass_choice(gate_self, kind, observed);
}

bool gate_glance(bool seen)
{
    static const char step[] = "tested or probed";
    struct gate_thread *self = gate_self;
    const struct record *recorded = log_expect(self, STREAM_SCHEDULE, step);
    if (recorded != NULL) {
        if (recorded->kind != SCHEDULE_HIT && recorded->kind != SCHEDULE_MISSES) {
            log_mismatch(STREAM_SCHEDULE, recorded, step);
        }
        seen = recorded->kind == SCHEDULE_HIT;
    }
    if (seen) {
        log_record(self, STREAM_SCHEDULE, &(struct record){.kind = SCHEDULE_HIT});
    } else {
        log_miss(self);
    }
    if (recorded != NULL) {
        log_consume(self, STREAM_SCHEDULE);
    }
    return seen;
}
