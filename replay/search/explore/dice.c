#include "replay/search/explore/dice.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/map.h"
#include "engine/base/memory.h"

uint64_t dice_below(struct dice *dice, uint64_t bound)
{
    uint64_t bits = hash_mix(hash_mix(hash_mix(0, dice->draw->seed), ++dice->state), 0);
    return (uint64_t)(((__uint128_t)bits * bound) >> 64);
}

uint64_t dice_scale(struct dice *dice, uint64_t least, uint64_t most)
{
    if (most <= least) {
        return least;
    }
    uint64_t octaves = (uint64_t)(64 - __builtin_clzll(most / least));
    uint64_t low = least << dice_below(dice, octaves);
    return min_size(low + dice_below(dice, low), most);
}

/* The slot after the last setting, or NULL if there is none. */
static struct drawn_setting *next_setting(const struct dice *dice, enum setting_option option)
{
    struct draw *draw = dice->draw;
    if (draw->count == DRAW_MAX_SETTINGS) {
        return NULL;
    }
    draw->settings[draw->count] = (struct drawn_setting){dice->technique, option, NULL, ""};
    return &draw->settings[draw->count++];
}

void dice_set_text(struct dice *dice, const char *name, const char *value)
{
    const struct param *param = param_find(name);
    struct drawn_setting *setting = NULL;
    if (param == NULL || params_given(dice->job->pinned, name) ||
        (setting = next_setting(dice, SETTING_MCA)) == NULL) {
        return;
    }
    setting->param = param;
    snprintf(setting->value, sizeof(setting->value), "%s", value);
    struct params trial;
    if (!draw_resolve(dice->draw, dice->job->stated, &trial)) {
        dice->draw->count--;
    }
}

void dice_set(struct dice *dice, const char *name, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof(text), "%" PRIu64, value);
    dice_set_text(dice, name, text);
}

void dice_add_fault(struct dice *dice, const struct fault *fault)
{
    struct drawn_setting *setting = NULL;
    if (draw_count(dice->draw, SETTING_FAULT) < dice->job->fault_room &&
        (setting = next_setting(dice, SETTING_FAULT)) != NULL) {
        fault_format(fault, setting->value);
    }
}

void dice_add_checking(struct dice *dice)
{
    next_setting(dice, SETTING_CHECKED);
}

/* Half of the spare time is shared among all that one run can draw. */
uint64_t dice_affordable_ns(const struct dice *dice, uint64_t count)
{
    const struct explored_job *job = dice->job;
    if (job->timeout_ns == 0) {
        return UINT64_MAX;
    }
    uint64_t spare_ns = job->timeout_ns - min_size(job->survey.duration_ns, job->timeout_ns);
    return spare_ns / 2 / TECHNIQUE_COUNT / count;
}
