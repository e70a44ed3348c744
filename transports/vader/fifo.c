#include "transports/vader/fifo.h"

struct vader_fifo *vader_fifo_create(struct board *board, uint64_t cell_count)
{
    size_t bytes = sizeof(struct vader_fifo) + cell_count * sizeof(struct vader_cell);
    struct vader_fifo *fifo = board_at(board, board_alloc(board, bytes));
    fifo->cell_count = cell_count;
    return fifo;
}

bool vader_fifo_petition(struct board *board, struct vader_fifo *fifo,
                         struct vader_petition *petition)
{
    if (petition->is_filed) {
        return false;
    }
    petition->is_filed = true;
    board_push(board, &fifo->petitions, petition);
    return true;
}

board_ref vader_petition_grant(struct board *board, board_ref *list)
{
    struct vader_petition *petition = board_at(board, *list);
    *list = petition->next; /* It may be filed again from the next line on. */
    petition->is_filed = false;
    return petition->from;
}
