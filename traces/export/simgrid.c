/* SimGrid's time-independent format, which has one communicator, no wildcards and no threads.
 *
 * So calls are not translated. Each message that the engine carried, a collective's too, becomes an
 * isend and an irecv between ranks of the world, with a tag of its own that forces the recorded
 * match, and a wait wherever its rank took it as complete. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "engine/base/memory.h"
#include "traces/export/export.h"
#include "traces/export/output.h"
#include "traces/export/steps.h"

#define ACTIONS_SUFFIX ".actions"

enum {
    BYTE_TYPE = 6,
    UNSENT_TAG = 0,
    BUFFERED_BELOW_BYTES = 65536, /* SimGrid's smpi/send-is-detached-thresh. */
    ANY_SOURCE = -2,              /* As a trace has them. */
    ANY_TAG = -1,
};

struct writer {
    FILE *text;
    const struct export_run *run;
    const struct export_step *next;
    json_t *lowered; /* How many there were of each thing that the format lacks. */
    uint32_t rank;
    bool hung;
};

static void count_lowered(struct writer *writer, const char *what)
{
    json_int_t count = json_integer_value(json_object_get(writer->lowered, what));
    json_object_set_new(writer->lowered, what, json_integer(count + 1));
}

/* The tag after it is that of the message's acknowledgement. */
static size_t tag_of(const struct writer *writer, const struct timeline_message *message)
{
    return 2 * (size_t)(message - writer->run->messages) + 1;
}

static void write_post(const struct writer *writer, const char *action, uint32_t peer, size_t tag,
                       uint64_t bytes)
{
    fprintf(writer->text, "%u %s %u %zu %" PRIu64 " %d\n", writer->rank, action, peer, tag, bytes,
            BYTE_TYPE);
}

static void write_wait(const struct writer *writer, const struct timeline_message *message)
{
    fprintf(writer->text, "%u wait %u %u %zu\n", writer->rank, message->sender.rank,
            message->receiver.rank, tag_of(writer, message));
}

static bool is_buffered_by_simgrid(const struct timeline_message *message)
{
    return message->bytes < BUFFERED_BELOW_BYTES;
}

/* SimGrid would let such a send complete before its receive is posted. */
static bool needs_acknowledgement(const struct timeline_message *message)
{
    return message->synchronous && is_buffered_by_simgrid(message) &&
           message->sender.awaited_turn != 0 && export_is_matched(message);
}

static void post_send(struct writer *writer, const struct timeline_message *message)
{
    if (!export_is_matched(message)) {
        count_lowered(writer, "messages never received");
    }
    if (!export_is_matched(message) && !is_buffered_by_simgrid(message) && !writer->hung) {
        fputs("# Left out, as SimGrid would wait for ever for its receive: ", writer->text);
    }
    write_post(writer, "isend", message->receiver.rank, tag_of(writer, message), message->bytes);
    if (message->tag < 0) {
        count_lowered(writer, "messages of collectives");
    }
}

static void await_send(struct writer *writer, const struct timeline_message *message)
{
    if (needs_acknowledgement(message)) {
        count_lowered(writer, "synchronous sends");
        write_post(writer, "recv", message->receiver.rank, tag_of(writer, message) + 1, 0);
    }
    if (is_buffered_by_simgrid(message) || message->sender.done_ns > message->receiver.posted_ns) {
        write_wait(writer, message);
    } else {
        count_lowered(writer, "long eager sends");
    }
}

static void post_receive(const struct writer *writer, const struct timeline_message *message)
{
    write_post(writer, "irecv", message->sender.rank, tag_of(writer, message), message->bytes);
    if (needs_acknowledgement(message)) {
        write_post(writer, "send", message->sender.rank, tag_of(writer, message) + 1, 0);
    }
}

static void write_step(struct writer *writer, const struct export_step *step)
{
    if (step->sends) {
        (step->awaits ? await_send : post_send)(writer, step->message);
    } else if (step->awaits) {
        write_wait(writer, step->message);
    } else {
        post_receive(writer, step->message);
    }
}

static bool is_named(const struct call_argument *argument, const char *name)
{
    return (size_t)argument->name_length == strlen(name) &&
           strncmp(argument->name, name, strlen(name)) == 0;
}

static void count_arguments(struct writer *writer, struct call call)
{
    struct call_argument arguments[CALL_MAX_PARAMETERS];
    bool wildcard = false;
    for (int i = 0, count = call_split_mpi(&call, arguments); i < count; i++) {
        const struct call_argument *argument = &arguments[i];
        if (is_named(argument, "comm") && argument->values[0] != CALL_COMM_WORLD) {
            count_lowered(writer, "calls on other communicators");
        }
        wildcard |= is_named(argument, "source") && argument->values[0] == ANY_SOURCE;
        wildcard |= (is_named(argument, "tag") || is_named(argument, "recvtag")) &&
                    argument->values[0] == ANY_TAG;
    }
    if (wildcard) {
        count_lowered(writer, "wildcards");
    }
    if (call.kind == CALL_MPI_PROBE || call.kind == CALL_MPI_IPROBE ||
        call.kind == CALL_MPI_MPROBE || call.kind == CALL_MPI_IMPROBE) {
        count_lowered(writer, "probes");
    }
}

static void write_comment(const struct writer *writer, const struct export_call *call)
{
    char place[EXPORT_TEXT_BYTES];
    export_site_format(writer->run, call->site, place);
    fprintf(writer->text, "# %s%s%s%s\n", export_call_name(call->kind), place[0] ? " at " : "",
            place, call->unfinished ? " never returned" : "");
}

/* Time in MPI is for SimGrid to work out. Time in a sleep or at a lock stays as it was. */
static void write_call(struct writer *writer, size_t lane, size_t index)
{
    const struct export_call *call = &writer->run->lanes[lane]->calls[index];
    uint64_t gap_ns = index > 0 ? call->begin_ns - call[-1].end_ns : 0;
    if (gap_ns > 0) {
        fprintf(writer->text, "%u compute %" PRIu64 "\n", writer->rank, gap_ns);
    }
    write_comment(writer, call);
    count_arguments(writer, export_call_recorded(writer->run->lanes[lane], call));
    if (call->kind < CALL_FIRST_MPI && call->end_ns > call->begin_ns && !call->unfinished) {
        fprintf(writer->text, "%u sleep %" PRIu64 "e-9\n", writer->rank,
                call->end_ns - call->begin_ns);
    }
    for (; writer->next->lane == lane && writer->next->call == index; writer->next++) {
        write_step(writer, writer->next);
    }
}

/* A rank is played by the one thread that communicates, or else by its first. */
static void write_rank(struct writer *writer)
{
    const struct export_run *run = writer->run;
    bool talks =
        writer->next->lane != SIZE_MAX && run->lanes[writer->next->lane]->rank == writer->rank;
    size_t lane = talks ? writer->next->lane : export_lane_index(run, writer->rank, 0);
    bool started = lane < run->lane_count && run->lanes[lane]->rank == writer->rank;
    size_t count = started ? run->lanes[lane]->call_count : 0;
    fprintf(writer->text, "%u init\n", writer->rank);
    for (size_t i = 0; i < count; i++) {
        write_call(writer, lane, i);
    }
    if (writer->hung && count > 0 && run->lanes[lane]->calls[count - 1].unfinished) {
        count_lowered(writer, "hung ranks");
        write_post(writer, "recv", writer->rank, UNSENT_TAG, 0);
    }
    /* MPI_Finalize's fence. SimGrid aborts on a send to a rank that has left. */
    fprintf(writer->text, "%u barrier\n%u finalize\n", writer->rank, writer->rank);
}

static void write_actions(FILE *text, struct export_run *run, const struct export_step *steps)
{
    const char *outcome = json_string_value(json_object_get(run->replayed, "outcome"));
    struct writer writer = {text, run, steps, json_object(), .hung = strcmp(outcome, "hang") == 0};
    fprintf(text, "# %s\n# One flop stands for a nanosecond of computation: give hosts 1Gf.\n",
            export_run_times(run));
    for (; writer.rank < run->trace->header.rank_count; writer.rank++) {
        write_rank(&writer);
    }
    for (size_t i = 1; i < run->lane_count; i++) {
        if (run->lanes[i]->rank == run->lanes[i - 1]->rank) {
            count_lowered(&writer, "threads that do not communicate");
        }
    }
    json_object_set_new(run->summary, "lowered", writer.lowered);
}

static enum hangar_status check_steps(const struct export_run *run, const struct export_step *steps,
                                      struct hangar_error *error)
{
    for (const struct export_step *step = steps; step->lane != SIZE_MAX; step++) {
        const struct export_lane *lane = run->lanes[step->lane];
        const struct export_lane *next = step[1].lane != SIZE_MAX ? run->lanes[step[1].lane] : lane;
        if (next != lane && next->rank == lane->rank) {
            return hangar_error_set(
                error, HANGAR_ERR_INVALID,
                "SimGrid's format has no threads, but threads %u and %u of rank "
                "%u both communicate; the other formats can hold this trace",
                lane->thread, next->thread, lane->rank);
        }
        if (step->message->bytes > INT_MAX) {
            return hangar_error_set(
                error, HANGAR_ERR_INVALID,
                "SimGrid's format has no messages of 2 GiB or more, but rank %u "
                "sends %" PRIu64 " bytes; the other formats can hold this trace",
                step->message->sender.rank, step->message->bytes);
        }
    }
    return HANGAR_OK;
}

static bool is_the_trace(const struct export_run *run, const char *path)
{
    struct stat file;
    struct stat trace;
    return stat(path, &file) == 0 && fstat(run->trace->fd, &trace) == 0 &&
           file.st_dev == trace.st_dev && file.st_ino == trace.st_ino;
}

static enum hangar_status save_actions(struct export_run *run, const char *path,
                                       struct hangar_error *error)
{
    if (is_the_trace(run, path)) {
        return hangar_error_set(error, HANGAR_ERR_INVALID, "%s would overwrite the trace", path);
    }
    struct export_step *steps = export_list_steps(run);
    struct output output;
    enum hangar_status status = check_steps(run, steps, error);
    if (status == HANGAR_OK && (status = output_open(&output, path, error)) == HANGAR_OK) {
        write_actions(output.text, run, steps);
        status = output_commit(&output, error);
    }
    free(steps);
    return status;
}

/* `path` is the index, whose one line names the actions of all ranks. */
enum hangar_status export_simgrid(struct export_run *run, const char *path,
                                  struct hangar_error *error)
{
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
        return hangar_error_set(error, HANGAR_ERR_INVALID,
                                "cannot write %s: SimGrid's index must be a plain file", path);
    }
    struct output index;
    if (output_open(&index, path, error) != HANGAR_OK) {
        return HANGAR_ERR_SYSTEM;
    }
    char folder[PATH_MAX] = "";
    char actions[PATH_MAX + PATH_MAX + sizeof(ACTIONS_SUFFIX)];
    bool relative = path[0] != '/' && realpath(".", folder) != NULL;
    snprintf(actions, sizeof(actions), "%s%s%s" ACTIONS_SUFFIX, folder, relative ? "/" : "", path);
    fprintf(index.text, "%s\n", actions);
    enum hangar_status status = save_actions(run, actions, error);
    if (status != HANGAR_OK) {
        output_discard(&index);
        return status;
    }
    return output_commit(&index, error);
}
