#include "cli/launch/orders.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

static struct orders_rank *rank_orders(const struct board *board, uint32_t rank)
{
    return (struct orders_rank *)((char *)board + orders_of(board)->ranks) + rank;
}

struct orders *orders_create(struct board *board)
{
    uint32_t rank_count = board->job.rank_count;
    board->launcher = board_alloc(board, sizeof(struct orders));
    orders_of(board)->ranks = board_alloc(board, rank_count * sizeof(struct orders_rank));

    uint32_t *residents = memory_zeroed(board->job.host_count, sizeof(*residents));
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        rank_orders(board, rank)->local_rank = residents[board_rank(board, rank)->host]++;
    }
    for (uint32_t rank = 0; rank < rank_count; rank++) {
        rank_orders(board, rank)->local_size = residents[board_rank(board, rank)->host];
    }
    free(residents);
    return orders_of(board);
}

board_ref orders_add_text(struct board *board, const char *text)
{
    board_ref copy = board_alloc(board, strlen(text) + 1);
    memcpy((char *)board + copy, text, strlen(text) + 1);
    return copy;
}

void orders_set_command(struct board *board, uint32_t first_rank, uint32_t rank_count,
                        const char *path, char *const *argv)
{
    size_t count = 0;
    while (argv[count] != NULL) {
        count++;
    }
    board_ref command = board_alloc(board, (count + 2) * sizeof(board_ref));
    board_ref *words = (board_ref *)((char *)board + command);
    words[0] = orders_add_text(board, path);
    for (size_t i = 0; i < count; i++) {
        words[i + 1] = orders_add_text(board, argv[i]);
    }
    for (uint32_t rank = first_rank; rank < first_rank + rank_count; rank++) {
        rank_orders(board, rank)->command = command;
    }
}

void orders_get_command(const struct board *board, uint32_t rank, struct rank_command *command)
{
    const struct orders_rank *own = rank_orders(board, rank);
    const board_ref *words = (const board_ref *)((const char *)board + own->command);
    size_t count = 0;
    while (words[count + 1] != 0) {
        count++;
    }
    command->path = board_at(board, words[0]);
    command->argv = memory_zeroed(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++) {
        command->argv[i] = board_at(board, words[i + 1]);
    }

    const struct {
        const char *name;
        uint32_t value;
    } variables[ORDERS_RANK_VARIABLES] = {
        {JOB_RANK_VARIABLE, rank},
        {"OMPI_COMM_WORLD_RANK", rank},
        {"OMPI_COMM_WORLD_SIZE", board->job.rank_count},
        {"OMPI_COMM_WORLD_LOCAL_RANK", own->local_rank},
        {"OMPI_COMM_WORLD_LOCAL_SIZE", own->local_size},
    };
    for (size_t i = 0; i < ORDERS_RANK_VARIABLES; i++) {
        snprintf(command->text[i], sizeof(command->text[i]), "%s=%" PRIu32, variables[i].name,
                 variables[i].value);
        command->env[i] = command->text[i];
    }
    command->env[ORDERS_RANK_VARIABLES] = NULL;
}
