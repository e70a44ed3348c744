/* Works out the two groups of each inter-communicator, and what merging them gives. */
#include <string.h>

#include "engine/base/memory.h"
#include "replay/search/shrink_link.h"

/* Among the arguments of MPI_Intercomm_create, and of MPI_Intercomm_merge. */
enum {
    LOCAL_LEADER = 2,
    PEER_COMM,
    REMOTE_LEADER,
    BRIDGE_TAG,
    MERGE_HIGH = 2
};

static struct step *step_of(const struct meeting *meeting, int64_t rank)
{
    for (size_t i = 0; i < meeting->givers.count; i++) {
        struct step *step = meeting->givers.items[i];
        if (step->strand->rank == rank) {
            return step;
        }
    }
    return NULL;
}

/* The nth call between two leaders, with one tag, meets the nth of the other. */
static uint64_t bridge_key(struct linker *linker, const struct step *leader)
{
    const int64_t *arguments = leader->call.arguments;
    uint64_t own = leader->strand->rank;
    uint64_t other = (uint64_t)team_member(team_peers(leader->bridge), arguments[REMOTE_LEADER]);
    uint64_t key = hash_mix(leader->bridge->id, CALL_MPI_INTERCOMM_CREATE);
    key = hash_mix(hash_mix(key, min_size(own, other)), max_size(own, other));
    key = hash_mix(key, (uint64_t)arguments[BRIDGE_TAG]);
    return hash_mix(key, units_count(linker, hash_mix(key, own)));
}

static void give_sides(struct script *script, const struct meeting *both, uint64_t id)
{
    const struct team *groups[] = {((struct step *)both->givers.items[0])->team,
                                   ((struct step *)pointers_last(&both->givers))->team};
    struct team *sides = script_alloc(script, 2, sizeof(*sides));
    for (size_t side = 0; side < 2; side++) {
        sides[side] =
            (struct team){id, groups[side]->size, groups[side]->ranks, .remote = &sides[1 - side]};
    }
    for (size_t i = 0; i < both->givers.count; i++) {
        ((struct step *)both->givers.items[i])->made = &sides[i >= groups[0]->size];
    }
}

void bridges_join(struct linker *linker, struct meeting *group)
{
    const struct step *any = group->givers.items[0];
    struct step *leader = step_of(group, team_member(any->team, any->call.arguments[LOCAL_LEADER]));
    if (leader == NULL || (leader->bridge = teams_named(linker, leader, PEER_COMM, 'c')) == NULL) {
        return;
    }
    uint64_t key = bridge_key(linker, leader);
    struct meeting *both = units_meeting(linker, key);
    bool is_second = both->givers.count > 0;
    for (size_t i = 0; i < group->givers.count; i++) {
        pointers_add(&both->givers, group->givers.items[i]);
    }
    pointers_clear(&group->givers);
    both->expected = is_second ? both->givers.count : SIZE_MAX;
    if (is_second) {
        give_sides(linker->script, both, key);
    }
}

/* Groups that ask for the same end are ordered by their first ranks, as the engine has them. */
void bridges_merge(struct linker *linker, const struct meeting *both, uint64_t id)
{
    const struct step *one = both->givers.items[0];
    const struct team *groups[] = {one->team, team_peers(one->team)};
    const struct step *other = step_of(both, team_member(groups[1], 0));
    int64_t order =
        other != NULL ? one->call.arguments[MERGE_HIGH] - other->call.arguments[MERGE_HIGH] : 0;
    size_t low = order != 0 ? order > 0 : team_member(groups[1], 0) < team_member(groups[0], 0);
    size_t size = groups[0]->size + groups[1]->size;
    uint32_t *ranks = script_alloc(linker->script, size, sizeof(*ranks));
    memcpy(ranks, groups[low]->ranks, groups[low]->size * sizeof(*ranks));
    memcpy(ranks + groups[low]->size, groups[!low]->ranks, groups[!low]->size * sizeof(*ranks));
    struct team *merged = script_alloc(linker->script, 1, sizeof(*merged));
    *merged = (struct team){.id = id, .size = size, .ranks = ranks};
    for (size_t i = 0; i < both->givers.count; i++) {
        ((struct step *)both->givers.items[i])->made = merged;
    }
}
