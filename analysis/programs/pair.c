/* The patterns that a platform is fitted to, between two ranks, printed as OSU's tables are.
 *
 *   hangar-pair PATTERN:BYTES:ROUNDS:BATCHES:WINDOW...
 *
 * `latency` and `bandwidth` are the patterns of osu_latency and osu_bw. `idle` is `latency` with a
 * pause before each round, in which the peer goes to sleep. Only `bandwidth` uses the window.
 * A figure is the lower quartile of the batches' times, since other work on a machine only adds to
 * them. With several batches, one more goes first to warm up; a step with none only warms up. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_BATCHES = 99,
    MAX_WINDOW = 1024,
    REPLY_BYTES = 4,
    PAUSE_US = 5000,
};

enum pattern {
    LATENCY,
    IDLE,
    BANDWIDTH,
    PATTERN_COUNT,
};

static const struct {
    const char *prefix, *heading;
} patterns[] = {[LATENCY] = {"latency:", "Latency (us)"},
                [IDLE] = {"idle:", "Idle Latency (us)"},
                [BANDWIDTH] = {"bandwidth:", "Bandwidth (MB/s)"}};

struct step {
    enum pattern pattern;
    int bytes, rounds, batches, window;
};

static int rank;

static void ping_pong(const struct step *step, char *buffer)
{
    for (int turn = 0; turn < 2; turn++) {
        if (turn == rank) {
            MPI_Send(buffer, step->bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(buffer, step->bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
}

/* A window of messages from one buffer into one buffer, and a short reply. */
static void stream(const struct step *step, char *buffer)
{
    static MPI_Request requests[MAX_WINDOW];
    char reply[REPLY_BYTES] = {0};
    for (int i = 0; i < step->window; i++) {
        if (rank == 0) {
            MPI_Isend(buffer, step->bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffer, step->bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
    }
    MPI_Waitall(step->window, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) {
        MPI_Recv(reply, REPLY_BYTES, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Send(reply, REPLY_BYTES, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
    }
}

static double seconds_a_message(const struct step *step, char *buffer)
{
    bool streams = step->pattern == BANDWIDTH;
    double began = MPI_Wtime();
    for (int i = 0; i < step->rounds; i++) {
        if (step->pattern == IDLE && rank == 0) {
            double paused = MPI_Wtime();
            usleep(PAUSE_US);
            began += MPI_Wtime() - paused;
        }
        (streams ? stream : ping_pong)(step, buffer);
    }
    return (MPI_Wtime() - began) / step->rounds / (streams ? step->window : 2);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_row(const struct step *step, double seconds)
{
    static enum pattern last_pattern = PATTERN_COUNT;
    if (step->pattern != last_pattern) {
        printf("# Size     %20s\n", patterns[step->pattern].heading);
        last_pattern = step->pattern;
    }
    printf("%-10d %20.6f\n", step->bytes,
           step->pattern == BANDWIDTH ? step->bytes / seconds / 1e6 : seconds * 1e6);
}

static void perform(const struct step *step, char *buffer)
{
    double seconds[MAX_BATCHES];
    if (step->batches != 1) {
        seconds_a_message(step, buffer);
    }
    for (int i = 0; i < step->batches; i++) {
        seconds[i] = seconds_a_message(step, buffer);
    }
    qsort(seconds, (size_t)step->batches, sizeof *seconds, ascending);
    if (rank == 0 && step->batches > 0) {
        print_row(step, seconds[step->batches / 4]);
    }
}

static bool take_field(const char **text, long least, long most, int *field)
{
    if (**text != ':') {
        return false;
    }
    char *rest = NULL;
    long number = strtol(*text + 1, &rest, 10);
    *text = rest;
    *field = (int)number;
    return number >= least && number <= most;
}

static bool parse_step(const char *word, struct step *step)
{
    const char *text = word + strcspn(word, ":");
    while (step->pattern < PATTERN_COUNT && strncmp(word, patterns[step->pattern].prefix,
                                                    strlen(patterns[step->pattern].prefix)) != 0) {
        step->pattern++;
    }
    return step->pattern < PATTERN_COUNT && take_field(&text, 0, 1 << 30, &step->bytes) &&
           take_field(&text, 1, 1 << 30, &step->rounds) &&
           take_field(&text, 0, MAX_BATCHES, &step->batches) &&
           take_field(&text, 1, MAX_WINDOW, &step->window) && *text == '\0';
}

static _Noreturn void refuse(const char *cause, const char *word)
{
    fprintf(stderr, "hangar-pair: %s%s\n", cause, word);
    MPI_Abort(MPI_COMM_WORLD, 2);
    abort();
}

int main(int argc, char **argv)
{
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != 2) {
        refuse("this needs two ranks", "");
    }
    char *buffer = NULL;
    for (int i = 1, capacity = -1; i < argc; i++) {
        struct step step = {0};
        if (!parse_step(argv[i], &step)) {
            refuse("not a step: ", argv[i]);
        }
        if (step.bytes > capacity) {
            capacity = step.bytes;
            free(buffer);
            buffer = malloc((size_t)capacity + 1);
            if (buffer == NULL) {
                refuse("no memory for ", argv[i]);
            }
            memset(buffer, 1, (size_t)capacity);
        }
        perform(&step, buffer);
    }
    free(buffer);
    MPI_Finalize();
    return 0;
}
