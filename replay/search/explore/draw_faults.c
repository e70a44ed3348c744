/* The techniques that add faults. Each strikes a bounded number of times, so that a job which can
 * finish does. */
#include "engine/base/memory.h"
#include "replay/search/explore/dice.h"

#define US UINT64_C(1000)
#define MS UINT64_C(1000000)
#define TIMER_GRAIN_NS MS /* By which an event loop may end a fault late. */

enum {
    MOST_STRIKES = 31,
    MOST_FAULTS = 3,
    USES_PER_CALL = 2, /* Of descriptors, writes and events, roughly. */
    MOST_RANKS_STALLED_BY_NAME = 8
};

static uint64_t calls_per_rank(const struct dice *dice)
{
    return dice->job->survey.calls / dice->job->rank_count + 1;
}

static int32_t any_rank(struct dice *dice)
{
    return (int32_t)dice_below(dice, dice->job->rank_count);
}

/* Early uses are favoured, since they set things up, but every use has a chance. */
static uint64_t any_use(struct dice *dice, uint64_t uses)
{
    return dice_one_in(dice, 2) ? dice_scale(dice, 1, uses) : 1 + dice_below(dice, uses);
}

static uint64_t choose_nth(struct dice *dice, enum fault_kind kind)
{
    switch (kind) {
    case FAULT_STALL:
        return any_use(dice, calls_per_rank(dice));
    case FAULT_MODEX:
    case FAULT_DELAY_MODEX:
    case FAULT_STRAY:
        return dice_scale(dice, 1, dice->job->rank_count - 1);
    case FAULT_DELAY_CONNECT:
        return dice_scale(dice, 1, dice->job->rank_count + 1);
    default:
        return dice_scale(dice, 1, USES_PER_CALL * calls_per_rank(dice));
    }
}

/* It strikes one use at one rank. */
static struct fault single(struct dice *dice, enum fault_kind kind)
{
    struct fault fault = {.kind = kind, .peer = FAULT_ANY, .times = 1, .probability = 1};
    fault.rank = any_rank(dice);
    fault.nth = choose_nth(dice, kind);
    return fault;
}

/* It strikes once, in a burst, or now and then at every rank. */
static struct fault varied(struct dice *dice, enum fault_kind kind)
{
    struct fault fault = single(dice, kind);
    uint64_t manner = dice_below(dice, 3);
    if (manner > 0) {
        fault.times = dice_scale(dice, 2, MOST_STRIKES);
    }
    if (manner > 1) {
        fault.rank = FAULT_ANY;
        fault.nth = dice_one_in(dice, 2) ? 1 : fault.nth;
        fault.probability = 1.0 / (double)(2U << dice_below(dice, 4));
        fault.seed = dice_below(dice, 1000);
    }
    return fault;
}

/* Two digits, for a command line that people will read. */
static uint64_t round_down(uint64_t ns)
{
    uint64_t unit = 1;
    for (; ns / unit >= 100; unit *= 10) {
    }
    return ns - ns % unit;
}

/* `siblings` is how many such faults the technique adds, this one included. */
static void add_lasting(struct dice *dice, struct fault fault, uint64_t ns, uint64_t siblings)
{
    uint64_t strikes = fault.times * (fault.rank == FAULT_ANY ? dice->job->rank_count : 1);
    uint64_t most_ns = dice_affordable_ns(dice, siblings * strikes);
    if (most_ns > TIMER_GRAIN_NS) {
        fault.for_ns = round_down(min_size(ns, most_ns - TIMER_GRAIN_NS));
        dice_add_fault(dice, &fault);
    }
}

/* No sleep of the program is longer than its whole run, so half of all stalls outlast that. */
static uint64_t stall_ns(struct dice *dice)
{
    uint64_t whole_ns = max_size(dice->job->survey.duration_ns, 100 * US);
    return dice_one_in(dice, 2) ? whole_ns + whole_ns / 4 + dice_below(dice, whole_ns)
                                : dice_scale(dice, 10 * US, whole_ns);
}

/* One rank can then win a race against all the others. */
static void stall_all_but_one(struct dice *dice)
{
    struct fault fault = single(dice, FAULT_STALL);
    int32_t spared = fault.rank;
    uint64_t ns = stall_ns(dice);
    for (fault.rank = 0; fault.rank < (int32_t)dice->job->rank_count; fault.rank++) {
        if (fault.rank != spared) {
            add_lasting(dice, fault, ns, dice->job->rank_count);
        }
    }
}

void draw_stalls(struct dice *dice)
{
    if (dice->job->rank_count <= MOST_RANKS_STALLED_BY_NAME && dice_one_in(dice, 3)) {
        stall_all_but_one(dice);
        return;
    }
    struct fault fault = varied(dice, FAULT_STALL);
    uint64_t ns = stall_ns(dice);
    /* Somebody has to sit through them, if only a simulated thread that polls. */
    uint64_t bearable_ns = dice->job->survey.duration_ns * 4 + (dice->job->simulated ? 50 * MS : 0);
    fault.times = min_size(fault.times, 1 + bearable_ns / ns);
    add_lasting(dice, fault, ns, 1);
}

static uint64_t brief_ns(struct dice *dice)
{
    return dice_scale(dice, US, dice->job->simulated ? 50 * MS : 5 * MS);
}

void draw_delays(struct dice *dice)
{
    static const enum fault_kind kinds[] = {FAULT_DELAY, FAULT_DELAY, FAULT_DELAY_CONNECT,
                                            FAULT_DELAY_MODEX};
    for (uint64_t left = dice_scale(dice, 1, MOST_FAULTS); left > 0; left--) {
        struct fault fault = varied(dice, kinds[dice_below(dice, ARRAY_LENGTH(kinds))]);
        fault.peer = dice_one_in(dice, 2) ? any_rank(dice) : FAULT_ANY;
        fault.peer = fault.peer == fault.rank ? FAULT_ANY : fault.peer;
        bool outlasts = fault.times == 1 && dice_one_in(dice, 2);
        add_lasting(dice, fault, outlasts ? stall_ns(dice) : brief_ns(dice), MOST_FAULTS);
    }
}

/* A bit for each kind of the table that has no technique of its own. */
static uint32_t other_kinds(bool fatal)
{
    uint32_t kinds = 0;
    for (enum fault_kind kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        kinds |= (uint32_t)(fault_types[kind].fatal == fatal) << kind;
    }
    return kinds & ~(1U << FAULT_STALL | 1U << FAULT_DELAY | 1U << FAULT_DELAY_CONNECT |
                     1U << FAULT_DELAY_MODEX);
}

static enum fault_kind take_kind(struct dice *dice, uint32_t *kinds)
{
    enum fault_kind kind = 0;
    do {
        kind = (enum fault_kind)dice_below(dice, FAULT_KIND_COUNT);
    } while ((*kinds >> kind & 1) == 0);
    *kinds &= ~(1U << kind);
    return kind;
}

void draw_faults(struct dice *dice)
{
    uint32_t kinds = other_kinds(false);
    for (uint64_t left = 1 + dice_below(dice, MOST_FAULTS); left > 0; left--) {
        enum fault_kind kind = take_kind(dice, &kinds);
        /* A library need survive only one failed lookup. */
        struct fault fault = kind == FAULT_MODEX ? single(dice, kind) : varied(dice, kind);
        if (fault_types[kind].default_ns > 0) {
            add_lasting(dice, fault, brief_ns(dice), MOST_FAULTS);
        } else {
            dice_add_fault(dice, &fault);
        }
    }
}

void draw_fatal_faults(struct dice *dice)
{
    uint32_t kinds = other_kinds(true);
    struct fault fault = single(dice, take_kind(dice, &kinds));
    fault.for_ns = fault_types[fault.kind].default_ns;
    dice_add_fault(dice, &fault);
}
