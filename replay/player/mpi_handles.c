/* From the names in a trace to this run's handles. */
#include <stdlib.h>

#include "engine/base/futex.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/spin.h"
#include "replay/player/mpi_play.h"

/* A program may pass a handle between threads by means that are not recorded, such as an atomic
 * flag. The thread that takes it then waits, this long at most, for the other to make it. */
enum {
    HANDOVER_STEP_NS = 10 * 1000 * 1000,
    HANDOVER_STEPS = 1000
};

struct mpi_player {
    struct spin guard;                /* Guards the maps. The gate must not see it. */
    struct map handles[OBJECT_KINDS]; /* By name. */
    struct map newest[OBJECT_KINDS];  /* By thread: the name of the last that it made. */
    ATOMIC(uint32_t) creations;       /* A futex. */
    ATOMIC(uint32_t) waiters;
};

/* The objects that the thread's current call has made. Others must not use them until it returns.
 */
struct creation {
    struct creation *next;
    enum object_kind kind;
    int64_t name;
    int handle;
};

static struct mpi_player the_player;
static _Thread_local struct creation *unpublished;

static void observe(enum object_kind kind, int64_t name, int handle)
{
    if (handle != 0) {
        unpublished =
            memory_copy(&(struct creation){unpublished, kind, name, handle}, sizeof *unpublished);
        return;
    }
    spin_acquire(&the_player.guard);
    map_remove(&the_player.handles[kind], (uint64_t)name);
    spin_release(&the_player.guard);
}

struct mpi_player *mpi_player_create(void)
{
    objects_observe(observe);
    return &the_player;
}

struct mpi_player *play_player(void)
{
    return &the_player;
}

/* False if the object has yet to be made. */
static bool look_up(struct mpi_player *player, enum object_kind kind, int64_t name, int *handle)
{
    spin_acquire(&player->guard);
    intptr_t found = (intptr_t)map_get(&player->handles[kind], (uint64_t)name);
    bool made = found != 0 || name <= (intptr_t)map_get(&player->newest[kind],
                                                        (uint64_t)call_object_thread(name));
    spin_release(&player->guard);
    *handle = found != 0 ? (int)found : object_class_of(kind)->null_handle;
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

int play_handle(enum object_kind kind, int64_t recorded)
{
    int64_t name = object_name_at_age(kind, recorded);
    if (call_object_thread(name) >= 0) {
        return await_handle(&the_player, kind, name);
    }
    if (kind >= OBJECT_DATATYPE) {
        return (int)name;
    }
    if (name < 0) {
        return (int)(uint32_t)(-1 - name);
    }
    if (kind == OBJECT_COMM && (name == CALL_COMM_WORLD || name == CALL_COMM_SELF)) {
        return name == CALL_COMM_WORLD ? MPI_COMM_WORLD : MPI_COMM_SELF;
    }
    return kind == OBJECT_GROUP && name == CALL_GROUP_EMPTY ? MPI_GROUP_EMPTY
                                                            : object_class_of(kind)->null_handle;
}

static void publish(struct mpi_player *player, const struct creation *made)
{
    struct map *newest = &player->newest[made->kind];
    uint64_t thread = (uint64_t)call_object_thread(made->name);
    map_put(&player->handles[made->kind], (uint64_t)made->name, (void *)(intptr_t)made->handle);
    if (made->name > (intptr_t)map_get(newest, thread)) {
        map_put(newest, thread, (void *)(intptr_t)made->name);
    }
}

void play_publish_handles(void)
{
    struct mpi_player *player = &the_player;
    if (unpublished == NULL) {
        return;
    }
    spin_acquire(&player->guard);
    while (unpublished != NULL) {
        struct creation *made = unpublished;
        unpublished = made->next;
        publish(player, made);
        free(made);
    }
    spin_release(&player->guard);
    player->creations++;
    if (player->waiters > 0) {
        futex_wake_all(&player->creations);
    }
}
