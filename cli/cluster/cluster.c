#include "cli/cluster/cluster.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "cli/cluster/head.h"
#include "cli/cluster/meeting.h"
#include "cli/cluster/relay.h"
#include "cli/cluster/roster.h"
#include "cli/job/components.h"
#include "cli/job/placement.h"
#include "cli/job/planning.h"
#include "cli/support/process.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

#define INVITATION_KEY "hangar.invitation"
#define INTERFACES_PARAMETER "oob_tcp_if_include"
#define PARAMETER_PREFIX "OMPI_MCA_"

/* A process is in at most one such job. */
static struct {
    bool joined;
    struct trace_header header;
    struct head_contacts contacts;
    int leader_fd; /* In a process that only holds its place. */
} cluster;

/* ---- Joining. ---- */

/* Why the command describes a whole job by itself; NULL if it leaves that to the launcher. */
static const char *reason_to_stay_apart(const struct options *options)
{
    if (options->scenario != NULL || options->trace_path != NULL) {
        return "it names a scenario";
    }
    const struct job_part *part = options->parts;
    if (options->part_count > 1 || part->rank_count > 0 || part->hosts.count > 0 ||
        part->hostfiles.count > 0 || options->mapped || options->older_mapping != NULL) {
        return "it places ranks itself, as with -np or --host";
    }
    return strcmp(options->world->name, "host") != 0 ? "it lacks --on host" : NULL;
}

static const char *chosen_interfaces(const struct options *options)
{
    const char *list = getenv(PARAMETER_PREFIX INTERFACES_PARAMETER);
    for (size_t i = 0; i < options->setting_count; i++) {
        if (strcmp(options->settings[i].name, INTERFACES_PARAMETER) == 0) {
            list = options->settings[i].value;
        }
    }
    return list != NULL && list[0] != '\0' ? list : NULL;
}

/* A job on one node listens on nothing but loopback. */
static bool join_as_head(const struct options *options, const struct exchange_place *place)
{
    struct invitation invitation = {.bound = htonl(INADDR_LOOPBACK)};
    bool alone = place->neighbour_count == place->rank_count;
    int listener = alone ? -1 : meeting_open(&invitation, chosen_interfaces(options));
    bool good = exchange_put(EXCHANGE_JOB, INVITATION_KEY, &invitation, sizeof(invitation)) &&
                exchange_fence() && (alone || listener >= 0) && roster_fetch_seats(place) &&
                roster_describe_job(place, &cluster.header);
    exchange_close();
    cluster.contacts.address = invitation.bound;
    cluster.contacts.fds = memory_zeroed(cluster.header.host_count + 1, sizeof(int));
    good = good &&
           (alone || meeting_hold(listener, &invitation, &cluster.header, cluster.contacts.fds));
    evutil_closesocket(listener);
    return good;
}

/* An invitation with no address is from a head that has given up, and has said why. */
static int serve_as_relay(const struct exchange_place *place)
{
    struct invitation *invitation = exchange_fence() && roster_fetch_seats(place)
                                        ? exchange_get(0, INVITATION_KEY, sizeof(*invitation))
                                        : NULL;
    exchange_close();
    in_addr_t address = 0;
    int fd = invitation != NULL && invitation->address_count > 0
                 ? meeting_attend(invitation, place->rank, &address)
                 : -1;
    free(invitation);
    return fd < 0 ? EXIT_BAD_INPUT : relay_run(fd, address, cluster.contacts.launcher);
}

static void pass_signal_on(int signal)
{
    int cause = errno;
    pidfd_send_signal(cluster.leader_fd, signal, NULL, 0);
    errno = cause;
}

/* A launcher may end a job soon after its first process exits. When mpirun is ending one already,
 * such an exit cuts short the second in which the head finishes the trace. */
static int hold_place(const struct exchange_place *place)
{
    pid_t leader = 0;
    bool found = exchange_fence() && roster_find_process(place->leader, &leader);
    exchange_close();
    cluster.leader_fd = found ? pidfd_open(leader, 0) : -1;
    process_catch_interrupts(pass_signal_on);
    struct pollfd ended = {.fd = cluster.leader_fd, .events = POLLIN};
    while (ended.fd >= 0 && poll(&ended, 1, -1) < 0 && errno == EINTR) {
    }
    return found ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

static int play_part(const struct options *options, const struct exchange_place *place)
{
    if (!roster_put(place, options->parts[0].command)) {
        exchange_close();
        return EXIT_BAD_INPUT;
    }
    if (place->rank == 0) {
        cluster.joined = join_as_head(options, place);
        return EXIT_BAD_INPUT;
    }
    return place->rank == place->leader ? serve_as_relay(place) : hold_place(place);
}

bool cluster_join(const struct options *options, int *status)
{
    const char *rank = getenv(EXCHANGE_RANK_VARIABLE);
    const char *reason = rank != NULL ? reason_to_stay_apart(options) : NULL;
    if (reason != NULL && strcmp(rank, "1") == 0) {
        report_notice(
            "each process of the launcher runs this command as a job of its own, since %s", reason);
    }
    if (rank == NULL || reason != NULL) {
        return true;
    }
    cluster.contacts.launcher = getppid();
    world_allow_many_descriptors();
    struct exchange_place place = {0};
    *status = exchange_open(&place) ? play_part(options, &place) : EXIT_UNAVAILABLE;
    free(place.neighbours);
    return cluster.joined;
}

bool cluster_is_joined(void)
{
    return cluster.joined;
}

/* ---- In the head. ---- */

/* mpirun sets a score of parameters for Open MPI's own runtime, none of which deserves a notice. */
static void forget_launchers_parameters(void)
{
    struct words names = {0};
    for (char **variable = environ; *variable != NULL; variable++) {
        words_append_copy(&names, *variable, strcspn(*variable, "="));
    }
    for (size_t i = 0; i < names.count; i++) {
        const char *name = after_prefix(names.items[i], PARAMETER_PREFIX);
        if (name != NULL && param_find(name) == NULL &&
            (components_is_foreign_parameter(name) ||
             list_has("mpi_oversubscribe,mpi_yield_when_idle,initial_wdir", name))) {
            unsetenv(names.items[i]);
        }
    }
    words_free(&names);
}

static struct words list_environment(struct words except)
{
    struct words variables = {0};
    for (char **variable = environ; *variable != NULL; variable++) {
        size_t i = 0;
        while (i < except.count && except.items[i] != *variable) {
            i++;
        }
        if (i == except.count) {
            words_append(&variables, *variable);
        }
    }
    return variables;
}

/* -x sets variables in this process, whose environment no rank inherits. Gives those. */
static bool prepare(struct plan *plan, const struct options *options, struct words *exports)
{
    forget_launchers_parameters();
    struct words inherited = list_environment((struct words){0});
    bool good = plan_prepare(plan, &cluster.header, options);
    *exports = list_environment(inherited);
    free((void *)inherited.items);
    for (uint32_t i = 0; good && i < cluster.header.program_count; i++) {
        plan->exports[i] = *exports;
    }
    return good;
}

static void run_as_head(const struct launch *launch)
{
    head_run(launch, &cluster.contacts);
}

int cluster_run(const struct options *options, json_t **result)
{
    struct world world = *options->world;
    world.run = run_as_head;
    struct plan plan = {0};
    struct words exports = {0};
    int status = EXIT_BAD_INPUT;
    if (prepare(&plan, options, &exports)) {
        if (options->display_map) {
            placement_print(&cluster.header);
        }
        plan.world = &world;
        status = plan_execute(&plan, options, NULL, result);
    }
    plan_free(&plan);
    free((void *)exports.items);
    free(cluster.contacts.fds);
    trace_header_free(&cluster.header);
    return status;
}
