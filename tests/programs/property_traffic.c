/* property_traffic SEED ROUNDS MOST_BYTES THREADS: a random, correct MPI program. Each receive must
 * get the bytes of the one message that MPI's ordering rule allows, and touch no others. */
#include <pthread.h>

#include "property_plan.h"

enum {
    UNTOUCHED = 0xa5,
    MOST_THREADS = 4,
};

/* One end of a message. Its data lies in blocks, each followed by `gap` bytes that are not its. */
struct transfer {
    const struct message *message;
    int block, gap, capacity;
    unsigned char *buffer;
    MPI_Datatype type;
    int peer, tag; /* Of a receive, wildcards if it has them. */
    bool persistent;
};

struct worker {
    MPI_Comm comms[COMMS]; /* The second numbers the ranks backwards. */
    uint64_t shared_state, own_state;
    struct plan plan;
    struct transfer transfers[2 * MOST_MESSAGES]; /* Receives, then sends. */
    MPI_Request requests[2 * MOST_MESSAGES];
    MPI_Status statuses[2 * MOST_MESSAGES];
    int receive_count, count;
};

static int rounds, most_bytes;

static int rank_in(int comm, int world_rank)
{
    return comm == 0 ? world_rank : size - 1 - world_rank;
}

static size_t offset_of(const struct transfer *transfer, int index)
{
    return index + (size_t)(index / transfer->block) * transfer->gap;
}

/* A block and a shorter rest, so that any size can be sent with gaps. */
static void lay_out(struct transfer *transfer, uint64_t *state, int bytes)
{
    transfer->capacity = bytes;
    transfer->block = 8 + draw(state, 3000);
    transfer->gap = draw(state, 3) == 0 ? 1 + draw(state, 40) : 0;
    size_t span = offset_of(transfer, bytes) + 1;
    transfer->buffer = memset(allocate(span, 1), UNTOUCHED, span);
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE};
    int blocks = bytes / transfer->block;
    MPI_Type_vector(blocks, transfer->block, transfer->block + transfer->gap, MPI_BYTE, &parts[0]);
    MPI_Aint places[2] = {0, (MPI_Aint)offset_of(transfer, blocks * transfer->block)};
    MPI_Type_create_struct(2, (int[]){1, bytes % transfer->block}, places, parts, &transfer->type);
    MPI_Type_commit(&transfer->type);
    MPI_Type_free(&parts[0]);
}

/* The exact receives come first, or a wildcard could take a message that one of them needs. */
static void list_receives(struct worker *worker, bool wild)
{
    const struct plan *plan = &worker->plan;
    int first = worker->count;
    for (const struct message *message = plan->messages; message < plan->messages + plan->count;
         message++) {
        if (message->to == rank && message->wild == wild) {
            int place = first + draw(&worker->own_state, worker->count - first + 1);
            worker->transfers[worker->count++] = worker->transfers[place];
            worker->transfers[place] = (struct transfer){
                .message = message,
                .peer = wild && plan->any_source ? MPI_ANY_SOURCE
                                                 : rank_in(message->comm, message->from),
                .tag = wild && plan->any_tag ? MPI_ANY_TAG : message->tag};
            lay_out(&worker->transfers[place], &worker->own_state, plan->most_bytes);
        }
    }
}

static void list_sends(struct worker *worker)
{
    const struct plan *plan = &worker->plan;
    for (const struct message *message = plan->messages; message < plan->messages + plan->count;
         message++) {
        if (message->from == rank) {
            struct transfer *send = &worker->transfers[worker->count++];
            *send = (struct transfer){.message = message,
                                      .peer = rank_in(message->comm, message->to),
                                      .tag = message->tag};
            lay_out(send, &worker->own_state, message->bytes);
            for (int i = 0; i < message->bytes; i++) {
                send->buffer[offset_of(send, i)] = pattern(message->seed, i);
            }
        }
    }
}

static void start_send(struct worker *worker, int index, bool may_block)
{
    struct transfer *send = &worker->transfers[index];
    MPI_Comm comm = worker->comms[send->message->comm];
    MPI_Request *request = &worker->requests[index];
    int way = draw(&worker->own_state, may_block ? 5 : 3);
    if (way < 3) {
        __typeof__(&MPI_Isend) calls[] = {MPI_Send_init, MPI_Isend, MPI_Issend};
        calls[way](send->buffer, 1, send->type, send->peer, send->tag, comm, request);
    } else {
        (way == 3 ? MPI_Send : MPI_Ssend)(send->buffer, 1, send->type, send->peer, send->tag, comm);
    }
    send->persistent = way == 0;
}

static void start_receive(struct worker *worker, int index, bool may_block)
{
    struct transfer *receive = &worker->transfers[index];
    MPI_Comm comm = worker->comms[receive->message->comm];
    MPI_Request *request = &worker->requests[index];
    MPI_Status *status = &worker->statuses[index];
    MPI_Message matched;
    int way = draw(&worker->own_state, may_block ? 5 : 2);
    if (way < 2) {
        (way == 0 ? MPI_Recv_init : MPI_Irecv)(receive->buffer, 1, receive->type, receive->peer,
                                               receive->tag, comm, request);
    } else if (way == 2) {
        MPI_Recv(receive->buffer, 1, receive->type, receive->peer, receive->tag, comm, status);
    } else if (way == 3) {
        MPI_Probe(receive->peer, receive->tag, comm, status);
        MPI_Recv(receive->buffer, 1, receive->type, status->MPI_SOURCE, status->MPI_TAG, comm,
                 status);
    } else {
        MPI_Mprobe(receive->peer, receive->tag, comm, &matched, MPI_STATUS_IGNORE);
        MPI_Imrecv(receive->buffer, 1, receive->type, &matched, request);
    }
    receive->persistent = way == 0;
}

/* A call may block once the rank has started all of the other kind. */
static void start_all(struct worker *worker)
{
    int receive = 0;
    int send = worker->receive_count;
    for (int started = 0; started < worker->count; started++) {
        bool all_posted = receive == worker->receive_count;
        bool all_sent = send == worker->count;
        bool sends = all_posted || (!all_sent && draw(&worker->own_state, 2));
        int index = sends ? send++ : receive++;
        worker->requests[index] = MPI_REQUEST_NULL;
        if (sends) {
            start_send(worker, index, all_posted && worker->plan.senders_block);
        } else {
            start_receive(worker, index, all_sent && !worker->plan.senders_block);
        }
        if (worker->transfers[index].persistent) {
            MPI_Start(&worker->requests[index]);
        }
    }
}

static void complete_all(struct worker *worker)
{
    int indices[2 * MOST_MESSAGES];
    MPI_Status statuses[2 * MOST_MESSAGES];
    for (int done = 0; done != MPI_UNDEFINED;) {
        int way = draw(&worker->own_state, 3);
        if (way == 0) {
            MPI_Waitany(worker->count, worker->requests, indices, statuses);
            done = indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
        } else {
            (way == 1 ? MPI_Waitsome : MPI_Testsome)(worker->count, worker->requests, &done,
                                                     indices, statuses);
        }
        for (int i = 0; i < done; i++) {
            worker->statuses[indices[i]] = statuses[i];
        }
    }
}

/* The first from that source that fits the receive, and that no earlier receive has taken. */
static const struct message *due_to(const struct plan *plan, const struct transfer *receive,
                                    int source, bool *taken)
{
    for (int i = 0; i < plan->count; i++) {
        const struct message *message = &plan->messages[i];
        if (!taken[i] && message->to == rank && message->comm == receive->message->comm &&
            rank_in(message->comm, message->from) == source &&
            (receive->tag == MPI_ANY_TAG || receive->tag == message->tag)) {
            taken[i] = true;
            return message;
        }
    }
    return NULL;
}

static void check_bytes(const struct transfer *receive, const struct message *message)
{
    for (int i = 0; i < message->bytes; i++) {
        unsigned char *byte = &receive->buffer[offset_of(receive, i)];
        CHECK(*byte == pattern(message->seed, i));
        *byte = UNTOUCHED;
    }
    CHECK(receive->buffer[0] == UNTOUCHED &&
          memcmp(receive->buffer, receive->buffer + 1, offset_of(receive, receive->capacity)) == 0);
}

static void check_receives(const struct worker *worker)
{
    bool taken[MOST_MESSAGES] = {false};
    for (int i = 0; i < worker->receive_count; i++) {
        const struct transfer *receive = &worker->transfers[i];
        const MPI_Status *status = &worker->statuses[i];
        CHECK(receive->peer == MPI_ANY_SOURCE || receive->peer == status->MPI_SOURCE);
        const struct message *message = due_to(&worker->plan, receive, status->MPI_SOURCE, taken);
        CHECK(message != NULL && message->tag == status->MPI_TAG);
        CHECK(count_of(status, MPI_BYTE) == message->bytes);
        check_bytes(receive, message);
    }
}

static void release(struct worker *worker)
{
    for (int i = 0; i < worker->count; i++) {
        if (worker->transfers[i].persistent) {
            MPI_Request_free(&worker->requests[i]);
        }
        MPI_Type_free(&worker->transfers[i].type);
        free(worker->transfers[i].buffer);
    }
    worker->count = 0;
}

/* No rank leaves it before all have entered, which keeps a wildcard to its own round. */
static void end_round(struct worker *worker)
{
    int length = 1 + draw_bytes(&worker->shared_state, most_bytes) / (int)sizeof(int);
    int *sums = allocate(length, sizeof(int));
    for (int i = 0; i < length; i++) {
        sums[i] = rank + i;
    }
    MPI_Allreduce(MPI_IN_PLACE, sums, length, MPI_INT, MPI_SUM,
                  worker->comms[draw(&worker->shared_state, COMMS)]);
    for (int i = 0; i < length; i++) {
        CHECK(sums[i] == size * (size - 1) / 2 + size * i);
    }
    free(sums);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    for (int round = 0; round < rounds; round++) {
        draw_plan(&worker->plan, &worker->shared_state, most_bytes);
        list_receives(worker, false);
        list_receives(worker, true);
        worker->receive_count = worker->count;
        list_sends(worker);
        start_all(worker);
        complete_all(worker);
        check_receives(worker);
        release(worker);
        end_round(worker);
    }
    return NULL;
}

static void run_workers(uint64_t seed, int count)
{
    struct worker *workers = allocate(count, sizeof(struct worker));
    pthread_t threads[MOST_THREADS];
    for (int i = 0; i < count; i++) {
        workers[i].shared_state = seed * MOST_THREADS + i;
        workers[i].own_state = ~workers[i].shared_state * (rank + 1);
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comms[0]);
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &workers[i].comms[1]);
    }
    for (int i = 1; i < count; i++) {
        pthread_create(&threads[i], NULL, work, &workers[i]);
    }
    work(&workers[0]);
    for (int i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    free(workers);
}

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    int threads = (int)strtol(argv[4], NULL, 10);
    rounds = (int)strtol(argv[2], NULL, 10);
    most_bytes = (int)strtol(argv[3], NULL, 10);
    start(threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    CHECK(threads >= 1 && threads <= MOST_THREADS);
    run_workers(strtoull(argv[1], NULL, 10), threads);
    return finish();
}
