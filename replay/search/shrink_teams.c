/* Works out who is in each communicator and group, and which calls are one collective. */
#include <stdlib.h>

#include "engine/base/memory.h"
#include "replay/search/shrink_link.h"

static struct team *new_team(struct script *script, uint64_t id, const uint32_t *ranks, size_t size)
{
    struct team *team = script_alloc(script, 1, sizeof(*team));
    *team = (struct team){.id = id, .size = size, .ranks = ranks};
    return team;
}

const struct team *teams_make_world(struct script *script)
{
    uint32_t *ranks = script_alloc(script, script->rank_count, sizeof(*ranks));
    for (uint32_t rank = 0; rank < script->rank_count; rank++) {
        ranks[rank] = rank;
    }
    return new_team(script, hash_mix(1, CALL_COMM_WORLD), ranks, script->rank_count);
}

const struct team *teams_named(struct linker *linker, const struct step *step, size_t at,
                               char letter)
{
    static const struct team nobody;
    int64_t name = step->call.arguments[at];
    uint32_t rank = step->strand->rank;
    if (step->makers[at] != NULL) {
        return step->makers[at]->made;
    }
    if (letter == 'g') {
        return name == CALL_GROUP_EMPTY ? &nobody : NULL;
    }
    if (name == CALL_COMM_SELF) {
        return new_team(linker->script, hash_mix(hash_mix(1, CALL_COMM_SELF), rank),
                        &linker->world->ranks[rank], 1);
    }
    return name == CALL_COMM_WORLD ? linker->world : NULL;
}

/* ---- Groups. ---- */

static bool lists(const struct call *call, size_t member)
{
    for (size_t at = 4; at < call->argument_count; at++) {
        if (call->arguments[at] == (int64_t)member) {
            return true;
        }
    }
    return false;
}

/* Ranges do not survive renumbering, so the step lists its ranks instead. */
static void expand_ranges(struct script *script, struct step *step)
{
    const int64_t *old = step->call.arguments, *end = old + step->call.argument_count;
    int64_t *arguments = script_alloc(script, 4 + step->team->size, sizeof(*arguments));
    struct step **makers =
        (struct step **)script_alloc(script, 4 + step->team->size, sizeof(void *));
    size_t count = 0;
    for (const int64_t *range = old + 4; end - range >= 3; range += 3) {
        for (int64_t member = range[0]; count < step->team->size && range[2] != 0 &&
                                        (range[2] > 0 ? member <= range[1] : member >= range[1]);
             member += range[2]) {
            arguments[4 + count++] = member;
        }
    }
    arguments[1] = old[1];
    arguments[2] = arguments[3] = (int64_t)count;
    makers[1] = step->makers[1];
    step->makers = makers;
    step->call.arguments = arguments;
    step->call.argument_count = 4 + count;
    step->call.kind = form_kind_named(step->form->becomes);
    step->form = form_of(step->call.kind);
}

static size_t choose_listed(const struct step *step, uint32_t *ranks)
{
    const struct team *from = step->team;
    const struct call *call = &step->call;
    bool included = step->form->role == ROLE_GROUP_INCL;
    size_t size = 0;
    for (size_t at = 4; included && at < call->argument_count; at++) {
        if (team_member(from, call->arguments[at]) >= 0 && size < from->size) {
            ranks[size++] = from->ranks[call->arguments[at]];
        }
    }
    for (size_t member = 0; !included && member < from->size; member++) {
        if (!lists(call, member)) {
            ranks[size++] = from->ranks[member];
        }
    }
    return size;
}

static size_t combine(const struct step *step, const struct team *other, uint32_t *ranks)
{
    const struct team *first = step->team;
    enum call_kind kind = step->call.kind;
    size_t size = 0;
    for (size_t i = 0; i < first->size; i++) {
        bool shared = team_find(other, first->ranks[i]) >= 0;
        if (kind == CALL_MPI_GROUP_UNION || shared == (kind == CALL_MPI_GROUP_INTERSECTION)) {
            ranks[size++] = first->ranks[i];
        }
    }
    for (size_t i = 0; kind == CALL_MPI_GROUP_UNION && i < other->size; i++) {
        if (team_find(first, other->ranks[i]) < 0) {
            ranks[size++] = other->ranks[i];
        }
    }
    return size;
}

void teams_add_group(struct linker *linker, struct step *step)
{
    if (step->call.kind == CALL_MPI_COMM_REMOTE_GROUP) {
        step->team = team_peers(step->team);
    }
    bool paired = step->form->role == ROLE_GROUP_PAIR;
    const struct team *other = paired ? teams_named(linker, step, 2, 'g') : step->team;
    if (other == NULL) {
        return;
    }
    if (step->form->role == ROLE_GROUP_RANGES) {
        expand_ranges(linker->script, step);
    }
    uint32_t *ranks = script_alloc(linker->script, step->team->size + other->size, sizeof(*ranks));
    size_t size = paired ? combine(step, other, ranks) : choose_listed(step, ranks);
    step->made = new_team(linker->script, 0, ranks, size);
    if (size == 0) {
        step->makes = 0;
    }
}

/* ---- Splits, which is what grids are too. ---- */

static int64_t grid_color(const struct step *step, uint64_t member)
{
    const int64_t *dimensions = step->call.arguments + 3;
    for (int64_t i = 1; i <= dimensions[0] && dimensions[i] > 0; i++) {
        member /= (uint64_t)dimensions[i];
    }
    return member == 0 ? 0 : SCRIPT_UNDEFINED;
}

/* Numbers the coordinates that do not remain. */
static int64_t subgrid_color(const struct step *step, uint64_t member)
{
    const struct team *grid = step->team;
    uint64_t color = 0;
    for (size_t i = min_size(grid->dimension_count, (size_t)step->call.arguments[2]); i-- > 0;) {
        uint64_t length = grid->dimensions[i] > 0 ? (uint64_t)grid->dimensions[i] : 1;
        color = step->call.arguments[3 + i] != 0 ? color : color * length + member % length;
        member /= length;
    }
    return (int64_t)(color & INT32_MAX);
}

static int64_t color_of(const struct script *script, const struct step *step)
{
    int64_t given = step->call.arguments[2];
    uint32_t rank = step->strand->rank;
    switch (step->form->role) {
    case ROLE_SPLIT_BY_HOST:
        return given == SCRIPT_UNDEFINED ? given : (int64_t)script->trace->header.placement[rank];
    case ROLE_GRID:
        return grid_color(step, (uint64_t)team_find(step->team, rank));
    case ROLE_SUBGRID:
        return subgrid_color(step, (uint64_t)team_find(step->team, rank));
    case ROLE_SPLIT:
        return given;
    default:
        return 0;
    }
}

static int in_split_order(const void *a, const void *b)
{
    const struct step *steps[] = {*(struct step *const *)a, *(struct step *const *)b};
    int64_t order = steps[0]->color - steps[1]->color;
    if (order == 0 && steps[0]->form->role <= ROLE_SPLIT_BY_HOST) {
        order = steps[0]->call.arguments[3] - steps[1]->call.arguments[3];
    }
    if (order == 0) {
        order = team_find(steps[0]->team, steps[0]->strand->rank) -
                team_find(steps[1]->team, steps[1]->strand->rank);
    }
    return (order > 0) - (order < 0);
}

static void give_dimensions(struct script *script, const struct step *step, struct team *team)
{
    const int64_t *arguments = step->call.arguments;
    if (step->form->role == ROLE_GRID) {
        team->dimension_count = (size_t)arguments[3];
        team->dimensions = arguments + 4;
    } else if (step->form->role == ROLE_SUBGRID) {
        size_t count = min_size(step->team->dimension_count, (size_t)arguments[2]);
        int64_t *remaining = script_alloc(script, count, sizeof(*remaining));
        for (size_t i = 0; i < count; i++) {
            remaining[team->dimension_count] = step->team->dimensions[i];
            team->dimension_count += arguments[3 + i] != 0;
        }
        team->dimensions = remaining;
    }
}

static void finish_split(struct script *script, struct pointers *members, uint64_t key)
{
    qsort((void *)members->items, members->count, sizeof(void *), in_split_order);
    uint32_t *ranks = script_alloc(script, members->count, sizeof(*ranks));
    struct team *team = NULL;
    for (size_t i = 0; i < members->count; i++) {
        struct step *step = members->items[i];
        if (team == NULL || step->color != ((struct step *)members->items[i - 1])->color) {
            team = new_team(script, hash_mix(key, (uint64_t)step->color), &ranks[i], 0);
            give_dimensions(script, step, team);
        }
        ranks[i] = step->strand->rank;
        team->size++;
        step->made = team;
    }
}

/* ---- Collectives. ---- */

static uint64_t mix_members(uint64_t hash, const struct team *team)
{
    for (size_t i = 0; i < team->size; i++) {
        hash = hash_mix(hash, team->ranks[i]);
    }
    return hash;
}

static void give_neighbours(const struct step *step, struct team *team)
{
    struct field fields[FORM_MAX_FIELDS];
    form_split(&step->call, fields);
    team->sources = (struct neighbours){step->call.arguments + fields[2].at, fields[2].count};
    team->destinations = (struct neighbours){step->call.arguments + fields[5].at, fields[5].count};
}

static size_t count_members(const struct team *team)
{
    return team->size + (team->remote != NULL ? team->remote->size : 0);
}

static void finish_meeting(struct linker *linker, struct meeting *meeting, enum role role,
                           uint64_t key)
{
    if (role == ROLE_BRIDGE) {
        bridges_join(linker, meeting);
    } else if (role == ROLE_MERGE) {
        bridges_merge(linker, meeting, key);
    } else {
        finish_split(linker->script, &meeting->givers, key);
    }
}

static void copy_team(struct script *script, struct step *step, const struct team *members,
                      uint64_t key)
{
    struct team *team = script_alloc(script, 1, sizeof(*team));
    *team = *members;
    team->id = members->remote != NULL ? key : mix_members(key, members);
    if (step->form->role == ROLE_GRAPH) {
        give_neighbours(step, team);
    }
    step->made = team;
    if (team_find(members, step->strand->rank) < 0) {
        step->makes = 0;
    }
}

/* The nth call of a kind on a communicator meets the nth of the other members. */
void teams_add_collective(struct linker *linker, struct step *step)
{
    enum role role = step->form->role;
    const struct team *members =
        role >= ROLE_CREATE ? teams_named(linker, step, 2, 'g') : step->team;
    if (members == NULL) {
        return;
    }
    uint64_t key = hash_mix(step->team->id, step->call.kind);
    if (role == ROLE_CREATE_IN_GROUP) {
        key = hash_mix(mix_members(key, members), (uint64_t)step->call.arguments[3]);
    }
    key = hash_mix(key, units_count(linker, hash_mix(key, step->strand->rank)));
    struct meeting *meeting = units_meeting(linker, key);
    meeting->expected =
        max_size(1, count_members(role == ROLE_CREATE_IN_GROUP ? members : step->team));
    pointers_add(&meeting->givers, step);
    if (role == ROLE_DUP || role == ROLE_GRAPH || role >= ROLE_CREATE) {
        copy_team(linker->script, step, members, key);
    } else if (role != ROLE_COLLECTIVE) {
        step->color = color_of(linker->script, step);
        if (step->color == SCRIPT_UNDEFINED) {
            step->makes = 0;
        }
        if (meeting->givers.count == meeting->expected) {
            finish_meeting(linker, meeting, role, key);
        }
    }
}
