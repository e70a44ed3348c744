/* The launcher's own record on the board: what the supervisor is to do, and how the job ended. In
 * sim the supervisor runs in another process, and this is all that the two share. */
#ifndef HANGAR_CLI_LAUNCH_ORDERS_H
#define HANGAR_CLI_LAUNCH_ORDERS_H

#include "cli/support/words.h"
#include "engine/base/board.h"
#include "engine/base/clock.h"
#include "replay/diagnosis/ending.h"

#define NS_PER_MS ((uint64_t)1000000)

/* A death that a replay must bring about, since it will not happen by itself. */
struct orders_death {
    bool is_planned;
    uint32_t rank;
    int signal, exit_status; /* The status if the signal is 0. */
};

/* How the simulator and gdb find each other. */
struct orders_debug {
    bool wanted;
    int launcher;           /* Its process ID. */
    ATOMIC(int) simulator;  /* Likewise, once it waits for gdb. */
    ATOMIC(bool) abandoned; /* gdb has gone, or never came. */
};

struct orders_rank {
    board_ref path;
    board_ref argv, exports; /* NULL-terminated references to text. */
    uint32_t local_rank, local_size;
};

struct orders {
    board_ref ranks;
    board_ref platform_path;
    uint64_t timeout_ns, patience_ns; /* 0 for none. */
    struct orders_death death;
    struct orders_debug debug;
    int output_fd; /* In sim: takes a struct output_frame, then its bytes. 0 drops the output. */
    int server_fd; /* In sim, unless 0: the simulator stays, and takes its runs from here. */

    ATOMIC(int) interrupt_signal; /* From the launcher. */
    ATOMIC(uint64_t) elapsed_ns;  /* At the supervisor's latest look. */
    volatile uint64_t virtual_ns; /* The simulator's clock, between looks too. */

    bool reenacted;
    struct hangar_error refusal; /* Why the job could not run; empty if it could. */
    struct ending ending;
    ATOMIC(bool) ended; /* After `ending`. */
};

struct output_frame {
    uint32_t rank, fd, length;
};

enum {
    ORDERS_RANK_VARIABLES = 5
};

/* How to start one rank. */
struct rank_command {
    const char *path;
    char **argv;
    char **env; /* NULL-terminated; to add to the launcher's own. */
    char text[ORDERS_RANK_VARIABLES][48];
};

static inline struct orders *orders_of(const struct board *board)
{
    return (struct orders *)((char *)board + board->launcher);
}

/* Call it once the ranks have their hosts. */
struct orders *orders_create(struct board *board);

void orders_set_command(struct board *board, uint32_t first_rank, uint32_t rank_count,
                        const char *path, char *const *argv, struct words exports);

/* The caller frees command->argv and command->env. */
void orders_get_command(const struct board *board, uint32_t rank, struct rank_command *command);

#endif
