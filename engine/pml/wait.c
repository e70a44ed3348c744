/* Waiting for requests and testing them. Which of several completes, and whether a test finds one
 * complete, is an outcome that the gate records. */

#include "engine/pml/internal.h"

static size_t first_request(struct pml_request *const *requests, size_t count)
{
    size_t index = 0;
    while (index < count && requests[index] == NULL) {
        index++;
    }
    return index;
}

/* Safe without the lock. */
static size_t first_complete(struct pml_request *const *requests, size_t count)
{
    size_t index = 0;
    while (index < count && (requests[index] == NULL || !requests[index]->complete)) {
        index++;
    }
    return index;
}

static size_t attach(struct pml_request *const *requests, size_t count,
                     struct request_waiter *waiter)
{
    size_t incomplete = 0;
    for (size_t i = 0; i < count; i++) {
        if (requests[i] != NULL && requests[i]->waiter != waiter) {
            requests[i]->waiter = waiter;
            incomplete += !requests[i]->complete;
        }
    }
    return incomplete;
}

/* Returns the first that is complete. */
static size_t await(struct pml *pml, struct pml_request *const *requests, size_t count, bool any)
{
    lock_acquire(&pml->lock);
    if (!any || first_complete(requests, count) == count) {
        struct open_requests open;
        open.count = open.passed = 0;
        struct request_waiter waiter = {.requests = requests, .count = count, .any = any};
        waiter.open = !any && count > WAIT_MAX_OPERATIONS ? &open : NULL;
        waiter_init(&waiter.waiter, pml_describe_waiter);
        size_t incomplete = attach(requests, count, &waiter);
        if (incomplete > 0) {
            waiter.needed = any ? 1 : incomplete;
            pml_unlock(pml);
            inbox_wait(pml->context->inbox, &waiter.waiter);
            lock_acquire(&pml->lock);
        }
        attach(requests, count, NULL);
    }
    size_t index = first_complete(requests, count);
    pml_unlock(pml);
    gate_moved(requests[index]->message.tag);
    return index;
}

static struct pml *pml_of(struct pml_request *const *requests, size_t count)
{
    return requests[first_request(requests, count)]->message.comm->pml;
}

void pml_wait_all(struct pml_request *const *requests, size_t count)
{
    if (first_request(requests, count) < count) {
        await(pml_of(requests, count), requests, count, false);
    }
}

/* Between threads each taking of the lock is a step of the schedule, so there it takes two. */
void pml_finish(struct pml_request *request, struct pml_status *status)
{
    struct pml *pml = request->message.comm->pml;
    if (pml->context->concurrent) {
        pml_wait_all(&request, 1);
        pml_request_release(request, status);
        return;
    }
    if (!request->complete) {
        struct request_waiter waiter = {.requests = &request, .count = 1, .needed = 1};
        waiter_init(&waiter.waiter, pml_describe_waiter);
        request->waiter = &waiter;
        inbox_wait(pml->context->inbox, &waiter.waiter);
    }
    gate_moved(request->message.tag);
    pml_request_release(request, status);
}

static size_t await_dictated(struct pml_request *const *requests, size_t count, int32_t index)
{
    if (index < 0 || (size_t)index >= count || requests[index] == NULL) {
        gate_fail(FAILURE_BAD_TRACE, 2, "an outcome names a request that its call does not have");
    }
    pml_wait_all(&requests[index], 1);
    return (size_t)index;
}

size_t pml_wait_any(struct pml_request *const *requests, size_t count)
{
    struct gate_outcome outcome;
    size_t index = gate_outcome_dictated(&outcome)
                       ? await_dictated(requests, count, outcome.index)
                       : await(pml_of(requests, count), requests, count, true);
    gate_outcome(&(struct gate_outcome){.found = true, .index = (int32_t)index});
    return index;
}

/* Returns `count` if none is complete. */
static size_t poll_once(struct pml *pml, struct pml_request *const *requests, size_t count)
{
    inbox_poll(pml->context->inbox);
    if (!gate_glance(first_complete(requests, count) < count)) {
        return count;
    }
    lock_acquire(&pml->lock);
    size_t index = first_complete(requests, count);
    pml_unlock(pml);
    if (index < count) {
        gate_moved(requests[index]->message.tag);
    }
    return index;
}

static void record_nothing_found(struct pml_request *const *requests, size_t count, bool any)
{
    gate_outcome(&(struct gate_outcome){.found = false});
    if (gate_poll_failed()) {
        struct wait wait = {.polling = true, .progresses = true};
        pml_describe_requests(requests, count, any, &wait);
        gate_publish(&wait);
    }
}

bool pml_test_any(struct pml_request *const *requests, size_t count, size_t *index)
{
    struct gate_outcome outcome;
    if (gate_outcome_dictated(&outcome)) {
        *index = outcome.found ? await_dictated(requests, count, outcome.index) : count;
    } else {
        *index = poll_once(pml_of(requests, count), requests, count);
    }
    if (*index < count) {
        gate_outcome(&(struct gate_outcome){.found = true, .index = (int32_t)*index});
    } else {
        record_nothing_found(requests, count, true);
    }
    return *index < count;
}

/* Safe without the lock. */
static bool all_complete(struct pml_request *const *requests, size_t count)
{
    size_t index = 0;
    while (index < count && (requests[index] == NULL || requests[index]->complete)) {
        index++;
    }
    return index == count;
}

static bool poll_for_all(struct pml *pml, struct pml_request *const *requests, size_t count)
{
    inbox_poll(pml->context->inbox);
    return gate_glance(all_complete(requests, count));
}

bool pml_test_all(struct pml_request *const *requests, size_t count)
{
    if (first_request(requests, count) == count) {
        return true;
    }
    struct gate_outcome outcome;
    if (!gate_outcome_dictated(&outcome)) {
        outcome.found = poll_for_all(pml_of(requests, count), requests, count);
    }
    if (outcome.found) {
        pml_wait_all(requests, count);
        gate_outcome(&(struct gate_outcome){.found = true});
    } else {
        record_nothing_found(requests, count, false);
    }
    return outcome.found;
}

/* ---- Several at once. Each is an outcome, whose `source` says how many more follow. ---- */

static size_t await_each_dictated(struct pml_request *const *requests, size_t count,
                                  struct gate_outcome outcome, int *indices)
{
    size_t listed = 0;
    for (bool more = outcome.found; more;) {
        indices[listed++] = (int)await_dictated(requests, count, outcome.index);
        gate_outcome(&outcome);
        more = outcome.source > 0 && listed < count && gate_outcome_dictated(&outcome) &&
               outcome.found;
    }
    return listed;
}

static size_t list_complete(struct pml *pml, struct pml_request *const *requests, size_t count,
                            int *indices)
{
    size_t listed = 0;
    lock_acquire(&pml->lock);
    for (size_t i = 0; i < count; i++) {
        if (requests[i] != NULL && requests[i]->complete) {
            indices[listed++] = (int)i;
        }
    }
    pml_unlock(pml);
    for (size_t i = 0; i < listed; i++) {
        gate_outcome(&(struct gate_outcome){true, indices[i], (int32_t)(listed - 1 - i), 0});
    }
    return listed;
}

size_t pml_complete_some(struct pml_request *const *requests, size_t count, bool wait, int *indices)
{
    struct pml *pml = pml_of(requests, count);
    struct gate_outcome outcome;
    size_t listed = 0;
    if (gate_outcome_dictated(&outcome)) {
        listed = await_each_dictated(requests, count, outcome, indices);
    } else if ((wait ? await(pml, requests, count, true) : poll_once(pml, requests, count)) <
               count) {
        listed = list_complete(pml, requests, count, indices);
    }
    if (listed == 0) {
        record_nothing_found(requests, count, true);
    }
    return listed;
}

/* ---- For the engine itself. ---- */

bool pml_request_is_complete(struct pml_request *request, struct pml_status *status)
{
    struct pml *pml = request->message.comm->pml;
    lock_acquire(&pml->lock);
    bool complete = request->complete;
    if (status != NULL) {
        *status = request->status;
    }
    pml_unlock(pml);
    return complete;
}

void pml_progress(struct pml_comm *comm)
{
    inbox_poll(comm->pml->context->inbox);
}
