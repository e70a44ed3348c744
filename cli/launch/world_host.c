/* A job on this machine's kernel: each rank is a process. */
#include <netinet/in.h>

#include "cli/guest/guest.h"
#include "cli/launch/residents.h"
#include "cli/launch/supervisor.h"
#include "cli/launch/world.h"
#include "cli/support/process.h"
#include "engine/base/memory.h"

#define LONGEST_GAP_NS (100 * NS_PER_MS)

/* How long the launcher gives the ranks, and by which clock. */
struct pace {
    uint64_t (*now_ns)(void);
    uint64_t settle_ns, inspection_ns;
};

struct host_job {
    const struct pace *pace;
    struct residents residents;
};

static enum hangar_status start(void *world, int *reap_fd, struct hangar_error *error)
{
    struct residents *residents = &((struct host_job *)world)->residents;
    enum hangar_status status = residents_start(residents, RESIDENTS_OF_ALL_HOSTS, error);
    *reap_fd = residents->keeper.fd;
    return status;
}

static bool reap(void *world, uint32_t *rank, int *wait_status)
{
    return residents_reap(&((struct host_job *)world)->residents, rank, wait_status);
}

static void kill_rank(void *world, uint32_t rank)
{
    residents_kill(&((struct host_job *)world)->residents, rank);
}

static void inspect(void *world)
{
    const struct host_job *job = world;
    residents_inspect(&job->residents, job->pace->now_ns, job->pace->inspection_ns);
}

static void stop(void *world)
{
    residents_stop(&((struct host_job *)world)->residents);
}

static void run_at_pace(const struct launch *launch, const struct pace *pace)
{
    const struct world_ops ops = {
        .settle_ns = pace->settle_ns,
        .start = start,
        .reap = reap,
        .kill = kill_rank,
        .inspect = inspect,
        .stop = stop,
        .now_ns = pace->now_ns,
    };
    struct host_job job = {.pace = pace, .residents.launch = launch};
    launch->board->job.server_address = htonl(INADDR_LOOPBACK);
    supervisor_run(launch->board, launch->events, &ops, &job);
    residents_fini(&job.residents);
}

void world_run_on_host(const struct launch *launch)
{
    static const struct pace native = {real_now_ns, 100 * NS_PER_MS, RESIDENTS_INSPECTION_NS};
    run_at_pace(launch, &native);
}

/* A guest's clock runs on while its host keeps it waiting, and ranks that have had no chance to
 * move would seem to have stood still. The supervisor reads this clock every few milliseconds, so
 * a long gap between readings is such a wait, and is left out. */
static uint64_t attended_now_ns(void)
{
    static uint64_t read_ns;
    static uint64_t attended_ns;
    uint64_t now_ns = real_now_ns();
    attended_ns += min_size(now_ns - read_ns, LONGEST_GAP_NS);
    read_ns = now_ns;
    return attended_ns;
}

void world_run_on_roce(const struct launch *launch)
{
    static const struct pace emulated = {attended_now_ns, 500 * NS_PER_MS, 3 * NS_PER_SECOND};
    if (guest_rxe_is_here()) {
        run_at_pace(launch, &emulated);
    } else {
        hangar_error_set(&orders_of(launch->board)->refusal, HANGAR_ERR_UNREACHABLE,
                         "there is no rxe device here; give --on roce, which boots a guest");
    }
}
