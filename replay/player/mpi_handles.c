/* From the names in a trace to this run's handles. */
#include <sched.h>

#include "engine/base/futex.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/mpi/state.h"
#include "replay/player/mpi_play.h"

/* A program may pass a handle between threads by means that are not recorded, such as an atomic
 * flag. The thread that takes it then waits, this long at most, for the other to make it. */
enum {
    HANDOVER_STEP_NS = 10 * 1000 * 1000,
    HANDOVER_STEPS = 1000
};

struct mpi_player {
    atomic_flag busy;                 /* Guards the maps. The gate must not see it. */
    struct map handles[OBJECT_KINDS]; /* By name. */
    struct map newest[OBJECT_KINDS];  /* By thread: the name of the last that it made. */
    ATOMIC(uint32_t) creations;       /* A futex. */
    ATOMIC(uint32_t) waiters;
};

struct mpi_player *mpi_player_create(void)
{
    struct mpi_player *player = memory_zeroed(1, sizeof *player);
    atomic_flag_clear(&player->busy);
    return player;
}

static void enter(struct mpi_player *player)
{
    while (atomic_flag_test_and_set_explicit(&player->busy, memory_order_acquire)) {
        sched_yield();
    }
}

static void leave(struct mpi_player *player)
{
    atomic_flag_clear_explicit(&player->busy, memory_order_release);
}

static int64_t name_of(enum object_kind kind, int64_t recorded)
{
    return kind == OBJECT_REQUEST ? object_request_of_age(recorded) : recorded;
}

/* False if the object has yet to be made. */
static bool look_up(struct mpi_player *player, enum object_kind kind, int64_t name, int *handle)
{
    enter(player);
    intptr_t found = (intptr_t)map_get(&player->handles[kind], (uint64_t)name);
    bool made = found != 0 || name <= (intptr_t)map_get(&player->newest[kind],
                                                        (uint64_t)call_object_thread(name));
    leave(player);
    *handle = found != 0 ? (int)found : object_null_handle(kind);
    return made;
}

static int await_handle(struct mpi_player *player, enum object_kind kind, int64_t name)
{
    int handle;
    if (look_up(player, kind, name, &handle)) {
        return handle;
    }
    player->waiters++;
    for (int idle_steps = 0; idle_steps < HANDOVER_STEPS;) {
        uint32_t creations = player->creations;
        if (look_up(player, kind, name, &handle)) {
            break;
        }
        futex_wait(&player->creations, creations, &(struct timespec){.tv_nsec = HANDOVER_STEP_NS});
        idle_steps += player->creations == creations;
    }
    player->waiters--;
    return handle;
}

int play_handle(const struct play *play, enum object_kind kind, int64_t recorded)
{
    int64_t name = name_of(kind, recorded);
    if (name < 0) {
        return (int)(uint32_t)(-1 - name);
    }
    if (call_object_thread(name) >= 0) {
        return await_handle(play->player, kind, name);
    }
    if (kind == OBJECT_COMM && (name == CALL_COMM_WORLD || name == CALL_COMM_SELF)) {
        return name == CALL_COMM_WORLD ? MPI_COMM_WORLD : MPI_COMM_SELF;
    }
    return kind == OBJECT_GROUP && name == CALL_GROUP_EMPTY ? MPI_GROUP_EMPTY
                                                            : object_null_handle(kind);
}

void play_created(const struct play *play, enum object_kind kind, int handle)
{
    struct mpi_player *player = play->player;
    const struct object *object = mpi_find(mpi_current(), kind, handle);
    if (object == NULL || call_object_thread(object->name) < 0) {
        return;
    }
    enter(player);
    map_put(&player->handles[kind], (uint64_t)object->name, (void *)(intptr_t)handle);
    map_put(&player->newest[kind], (uint64_t)call_object_thread(object->name),
            (void *)(intptr_t)object->name);
    leave(player);
    player->creations++;
    if (player->waiters > 0) {
        futex_wake_all(&player->creations);
    }
}

void play_released(const struct play *play, enum object_kind kind, int64_t recorded, int handle)
{
    if (handle == object_null_handle(kind) && recorded != CALL_OBJECT_NULL) {
        int64_t name = name_of(kind, recorded);
        enter(play->player);
        map_remove(&play->player->handles[kind], (uint64_t)name);
        leave(play->player);
    }
}
