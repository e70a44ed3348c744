/* A run uses only some of the techniques, as in swarm testing (Groce and others, ISSTA 2012). One
 * technique can hide what another would show: a send that is synchronous races with nothing. */
#include "replay/search/explore/draw.h"

#include "replay/search/explore/dice.h"

static const struct {
    const char *name, *meaning;
    void (*draw)(struct dice *dice);
} techniques[TECHNIQUE_COUNT] = {
    [TECHNIQUE_SYNCHRONOUS] = {"synchronous", "synchronous sends or collectives", draw_synchronous},
    [TECHNIQUE_LIMITS] = {"limits", "other eager limits and protocols", draw_limits},
    [TECHNIQUE_POOLS] = {"pools", "small pools and queues", draw_pools},
    [TECHNIQUE_CONNECTIONS] = {"connections", "other ways to set up peers", draw_connections},
    [TECHNIQUE_PRIORITIES] = {"priorities", "threads in priority order", draw_priorities},
    [TECHNIQUE_PAUSES] = {"pauses", "threads that lose their processor", draw_pauses},
    [TECHNIQUE_STALLS] = {"stalls", "stalled ranks", draw_stalls},
    [TECHNIQUE_DELAYS] = {"delays", "delayed messages or connections", draw_delays},
    [TECHNIQUE_FAULTS] = {"faults", "survivable faults", draw_faults},
    [TECHNIQUE_FATAL_FAULTS] = {"fatal_faults", "fatal faults", draw_fatal_faults},
    [TECHNIQUE_WILDCARDS] = {"wildcards", "wildcards freed from the trace", draw_wildcards},
    [TECHNIQUE_CHECKED] = {"checked", "the engine checked for data races", dice_add_checking},
};

const char *technique_name(enum technique technique)
{
    return techniques[technique].name;
}

const char *technique_meaning(enum technique technique)
{
    return techniques[technique].meaning;
}

static bool applies(enum technique technique, const struct explored_job *job)
{
    switch (technique) {
    case TECHNIQUE_PRIORITIES:
    case TECHNIQUE_PAUSES:
        return job->simulated;
    case TECHNIQUE_FATAL_FAULTS:
        return job->fatal_faults;
    case TECHNIQUE_WILDCARDS:
        return job->played;
    case TECHNIQUE_CHECKED:
        return !job->checked;
    default:
        return true;
    }
}

/* Checking makes a run several times slower, and most races need the program to have threads. */
static bool joins(struct dice *dice, enum technique technique, uint64_t usual_quarters)
{
    switch (technique) {
    case TECHNIQUE_WILDCARDS:
        return dice_one_in(dice, 2);
    case TECHNIQUE_CHECKED:
        return dice_one_in(dice, dice->job->survey.threaded ? 8 : 40);
    default:
        return dice_below(dice, 4) < usual_quarters;
    }
}

/* A bit for each technique. A run has none, one, a few, or about half of them. */
static uint32_t choose_mix(struct dice *dice)
{
    if (dice->draw->seed == 0 || dice_one_in(dice, 16)) {
        return 0;
    }
    enum technique first = 0;
    do {
        first = (enum technique)dice_below(dice, TECHNIQUE_WILDCARDS);
    } while (!applies(first, dice->job));
    uint32_t mix = 1U << first;
    uint64_t quarters = dice_below(dice, 3);
    for (enum technique technique = 0; technique < TECHNIQUE_COUNT; technique++) {
        if (joins(dice, technique, quarters) && applies(technique, dice->job)) {
            mix |= 1U << technique;
        }
    }
    return mix;
}

void draw_from_seed(struct draw *draw, const struct explored_job *job, uint64_t seed)
{
    draw->seed = seed;
    draw->count = 0;
    struct dice dice = {.job = job, .draw = draw};
    uint32_t mix = choose_mix(&dice);
    for (; dice.technique < TECHNIQUE_COUNT; dice.technique++) {
        if ((mix >> dice.technique & 1) != 0) {
            techniques[dice.technique].draw(&dice);
        }
    }
}

size_t draw_count(const struct draw *draw, enum setting_option option)
{
    size_t count = 0;
    for (size_t i = 0; i < draw->count; i++) {
        count += draw->settings[i].option == option;
    }
    return count;
}

bool draw_resolve(const struct draw *draw, const struct params *stated, struct params *params)
{
    struct hangar_error error;
    *params = *stated;
    for (size_t i = 0; i < draw->count; i++) {
        const struct drawn_setting *setting = &draw->settings[i];
        if (setting->option == SETTING_MCA &&
            params_set(params, setting->param, setting->value, &error) != HANGAR_OK) {
            return false;
        }
    }
    return params_resolve(params, &error) == HANGAR_OK;
}
