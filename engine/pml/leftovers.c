/* What a program leaves behind: messages that it never received, and requests that it never
 * completed. */
#include <stdio.h>

#include "engine/base/calls.h"
#include "engine/base/collective_tags.h"
#include "engine/base/findings.h"
#include "engine/pml/internal.h"

struct unreceived {
    size_t count;
    const struct pml_arrival *first; /* The oldest from the lowest rank. */
};

static size_t add_arrivals(struct unreceived *unreceived, const struct list *arrivals)
{
    size_t count = list_length(arrivals);
    if (count > 0) {
        const struct pml_arrival *oldest = container_of(arrivals->next, struct pml_arrival, node);
        if (unreceived->first == NULL || oldest->from->peer < unreceived->first->from->peer) {
            unreceived->first = oldest;
        }
    }
    unreceived->count += count;
    return count;
}

static void name_tag(char *text, size_t capacity, int32_t tag)
{
    if (collective_tag_name(tag) != NULL) {
        snprintf(text, capacity, "part of %s", collective_tag_name(tag));
    } else if (tag == PML_ANY) {
        snprintf(text, capacity, "any tag");
    } else {
        snprintf(text, capacity, "tag %d", tag);
    }
}

/* `name` is the communicator's, or that of the call that made it. */
static void report_unreceived(const struct unreceived *unreceived, const char *made,
                              const char *name)
{
    const struct pml_arrival *first = unreceived->first;
    if (first == NULL) {
        return;
    }
    char tag[64];
    char more[48] = "";
    name_tag(tag, sizeof(tag), first->header.match.tag);
    if (unreceived->count > 1) {
        snprintf(more, sizeof(more), ", nor %zu more", unreceived->count - 1);
    }
    struct finding finding = {.kind = FINDING_UNRECEIVED_MESSAGE};
    finding_take_stack(&finding.stacks[0], "given up", NULL);
    finding_publish(&finding,
                    "it never received a message of %zu bytes from rank %d, %s, on %s%s%s",
                    (size_t)pml_header_message_bytes(&first->header, first->payload_bytes),
                    first->from->peer, tag, made, name, more);
}

void pml_audit_comm(const struct pml_comm *comm)
{
    struct unreceived unreceived = {0};
    const struct board *board = comm->pml->context->place.board;
    const struct pml_peer *peer = NULL;
    for (size_t cursor = 0; (peer = map_next(&comm->peers, &cursor)) != NULL;) {
        add_arrivals(&unreceived, &peer->unexpected);
        size_t came = peer->last_admitted + add_arrivals(&unreceived, &peer->out_of_order);
        comm->pml->record->messages_due -= (uint16_t)came;
        board_rank(board, (uint32_t)pml_world_rank(comm, peer->rank))->messages_due +=
            peer->last_sent;
    }
    report_unreceived(&unreceived, comm->record->site != 0 ? "a communicator from " : "",
                      comm->record->name);
}

static bool has_unfinished(const struct pool *requests)
{
    struct pool_cursor cursor = {0};
    const struct pml_request *request = NULL;
    while ((request = pool_next_out(requests, &cursor)) != NULL && request->complete) {
    }
    return request != NULL;
}

void pml_audit(struct pml *pml)
{
    struct unreceived unreceived = {0};
    pml->record->messages_due -= (uint16_t)add_arrivals(&unreceived, &pml->early);
    report_unreceived(&unreceived, "a communicator that it does not have", "");
    if (has_unfinished(&pml->pools[POOL_SEND_REQUESTS]) ||
        has_unfinished(&pml->pools[POOL_RECV_REQUESTS])) {
        pml->record->abandons_work = true;
    }
}

void pml_report_unfinished(const struct pml_request *request, uint32_t thread)
{
    const struct pml_message *message = &request->message;
    char what[128] = "";
    if (request->name.kind != OBJECT_BATCH) {
        char tag[64];
        char peer[32] = "any rank";
        name_tag(tag, sizeof(tag), message->tag);
        if (message->peer != PML_ANY) {
            snprintf(peer, sizeof(peer), "rank %d", pml_world_rank(message->comm, message->peer));
        }
        snprintf(what, sizeof(what), " (%zu bytes %s %s, %s)", message->bytes,
                 request->name.kind == OBJECT_SEND ? "to" : "from", peer, tag);
    }
    struct finding finding = {.kind = FINDING_UNFINISHED_REQUEST,
                              .stacks[0] = {"started", thread, request->call, request->site}};
    finding_take_stack(&finding.stacks[1], "given up", NULL);
    finding_publish(&finding, "it never completed the request of an %s%s", call_name(request->call),
                    what);
}
