#include "transports/vader/loans.h"

#include <stdlib.h>

#include "engine/base/memory.h"

struct loan {
    struct list node;
    board_ref buffer;
    unsigned size_class;
    uint64_t position;
};

static unsigned size_class_of(size_t bytes)
{
    return 64 - (unsigned)__builtin_clzll(bytes - 1);
}

static size_t class_bytes(unsigned size_class)
{
    return (size_t)1 << size_class;
}

void vader_lender_init(struct vader_lender *lender, struct board *board, size_t limit_bytes)
{
    *lender = (struct vader_lender){.board = board, .limit_bytes = limit_bytes};
    list_init(&lender->borrowers);
    for (size_t i = 0; i < VADER_SIZE_CLASSES; i++) {
        list_init(&lender->spare[i]);
    }
}

static void free_loans(struct list *loans)
{
    list_for_each (node, loans) {
        free(container_of(node, struct loan, node));
    }
}

void vader_lender_fini(struct vader_lender *lender)
{
    list_for_each (node, &lender->borrowers) {
        free_loans(&container_of(node, struct vader_borrower, node)->loans);
    }
    for (size_t i = 0; i < VADER_SIZE_CLASSES; i++) {
        free_loans(&lender->spare[i]);
    }
}

void vader_borrower_init(struct vader_borrower *borrower, const struct vader_fifo *fifo)
{
    *borrower = (struct vader_borrower){.fifo = fifo};
    list_init(&borrower->node);
    list_init(&borrower->loans);
}

/* A borrower that still holds something goes to the back of the line. */
static void take_back(struct vader_lender *lender, struct vader_borrower *borrower)
{
    uint64_t taken = borrower->fifo->taken;
    list_remove(&borrower->node);
    list_for_each (node, &borrower->loans) {
        struct loan *loan = container_of(node, struct loan, node);
        if (loan->position >= taken) {
            list_push_back(&lender->borrowers, &borrower->node);
            return;
        }
        borrower->bytes -= class_bytes(loan->size_class);
        list_remove(node);
        list_push_front(&lender->spare[loan->size_class], node);
    }
}

bool vader_may_lend(struct vader_lender *lender, struct vader_borrower *borrower, size_t bytes)
{
    take_back(lender, borrower);
    return borrower->bytes == 0 ||
           borrower->bytes + class_bytes(size_class_of(bytes)) <= lender->limit_bytes;
}

/* Before it grows, it asks the borrower that it has left alone for longest. */
static struct loan *find_buffer(struct vader_lender *lender, unsigned size_class)
{
    if (list_empty(&lender->spare[size_class]) && !list_empty(&lender->borrowers)) {
        take_back(lender, container_of(lender->borrowers.next, struct vader_borrower, node));
    }
    struct list *spare = list_pop_front(&lender->spare[size_class]);
    if (spare != NULL) {
        return container_of(spare, struct loan, node);
    }
    struct loan *loan = memory_alloc(sizeof(*loan));
    loan->buffer = board_alloc(lender->board, class_bytes(size_class));
    loan->size_class = size_class;
    return loan;
}

board_ref vader_lend(struct vader_lender *lender, struct vader_borrower *borrower, size_t bytes,
                     uint64_t position)
{
    struct loan *loan = find_buffer(lender, size_class_of(bytes));
    loan->position = position;
    if (list_empty(&borrower->loans)) {
        list_push_back(&lender->borrowers, &borrower->node);
    }
    list_push_back(&borrower->loans, &loan->node);
    borrower->bytes += class_bytes(loan->size_class);
    return loan->buffer;
}
