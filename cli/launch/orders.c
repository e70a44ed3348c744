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

static board_ref add_list(struct board *board, char *const *items, size_t count)
{
    board_ref list = board_alloc(board, (count + 1) * sizeof(board_ref));
    for (size_t i = 0; i < count; i++) {
        ((board_ref *)((char *)board + list))[i] = board_add_text(board, items[i]);
    }
    return list;
}

/* Leaves room for `spare` more items and a NULL. The caller frees `items`. */
static struct words get_list(const struct board *board, board_ref list, size_t spare)
{
    const board_ref *texts = board_at(board, list);
    struct words words = {0};
    while (texts[words.count] != 0) {
        words.count++;
    }
    words.items = memory_zeroed(words.count + spare + 1, sizeof(char *));
    for (size_t i = 0; i < words.count; i++) {
        words.items[i] = board_at(board, texts[i]);
    }
    return words;
}

void orders_set_command(struct board *board, uint32_t first_rank, uint32_t rank_count,
                        const char *path, char *const *argv, struct words exports)
{
    size_t count = 0;
    while (argv[count] != NULL) {
        count++;
    }
    board_ref path_text = board_add_text(board, path);
    board_ref argv_list = add_list(board, argv, count);
    board_ref export_list = add_list(board, exports.items, exports.count);
    for (uint32_t rank = first_rank; rank < first_rank + rank_count; rank++) {
        struct orders_rank *own = rank_orders(board, rank);
        own->path = path_text;
        own->argv = argv_list;
        own->exports = export_list;
    }
}

void orders_get_command(const struct board *board, uint32_t rank, struct rank_command *command)
{
    const struct orders_rank *own = rank_orders(board, rank);
    struct words env = get_list(board, own->exports, ORDERS_RANK_VARIABLES);
    command->path = board_at(board, own->path);
    command->argv = get_list(board, own->argv, 0).items;
    command->env = env.items;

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
        command->env[env.count + i] = command->text[i];
    }
}
