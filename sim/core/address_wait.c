#include "sim/core/address_wait.h"

#include "sim/core/image.h"
#include "sim/core/pacing.h"

#define MAX_BUCKET_BITS 16
#define MAX_STRANGERS_IN_BUCKET 4

/* Which bucket a waiter lands in varies with address randomisation, but its place among the
 * waiters for the same address does not. */
static struct list buckets[1 << MAX_BUCKET_BITS];
static unsigned bucket_bits = 7; /* A small simulation touches one page of them. */

/* NULL for an address that is common to all processes. */
static const struct sim_process *owner_of(const void *address)
{
    return sim_self != NULL && sim_image_covers(address) ? sim_self->process : NULL;
}

static struct list *bucket_for(const struct sim_process *owner, const void *address)
{
    uint64_t key = (uintptr_t)address + 31 * (uintptr_t)owner;
    struct list *bucket = &buckets[(key * 0x9e3779b97f4a7c15) >> (64 - bucket_bits)];
    if (bucket->next == NULL) {
        list_init(bucket);
    }
    return bucket;
}

static void add_buckets(void)
{
    struct list waiters;
    list_init(&waiters);
    for (size_t i = 0; i < (size_t)1 << bucket_bits; i++) {
        for (struct list *node; buckets[i].next != NULL && (node = list_pop_front(&buckets[i]));) {
            list_push_back(&waiters, node);
        }
    }
    bucket_bits++;
    for (struct list *node; (node = list_pop_front(&waiters)) != NULL;) {
        const struct sim_thread *thread = container_of(node, struct sim_thread, wait_node);
        const void *address = thread->wait_address;
        list_push_back(bucket_for(sim_image_covers(address) ? thread->process : NULL, address),
                       node);
    }
}

static bool wait_on(const void *address, uint32_t bits, struct sim_wait wait,
                    enum sim_on_interruption on_interruption, uint64_t deadline_ns)
{
    if (deadline_ns <= sim_now_ns()) {
        sim_call_was_fruitless();
        return false;
    }
    sim_self->wait_address = address;
    sim_self->wait_bits = bits;
    list_push_back(bucket_for(owner_of(address), address), &sim_self->wait_node);
    return sim_wait_with(wait, on_interruption, deadline_ns);
}

bool sim_address_wait_bits(const void *address, uint32_t bits, struct sim_wait wait,
                           uint64_t deadline_ns)
{
    return wait_on(address, bits, wait, SIM_INTERRUPTION_WAITS, deadline_ns);
}

bool sim_address_wait_interruptibly(const void *address, const char *call, uint64_t deadline_ns)
{
    return wait_on(address, SIM_ANY_BITS, (struct sim_wait){.call = call}, SIM_INTERRUPTION_WAKES,
                   deadline_ns);
}

void sim_address_interruption_point(const void *address)
{
    if (sim_self->interruption != NULL) {
        sim_address_wake_one(address);
        sim_interruption_point();
    }
}

int sim_address_wake_bits(const void *address, uint32_t bits, int limit)
{
    const struct sim_process *owner = owner_of(address);
    struct list *bucket = bucket_for(owner, address);
    int woken = 0;
    size_t strangers = 0;
    list_for_each (node, bucket) {
        struct sim_thread *thread = container_of(node, struct sim_thread, wait_node);
        if (thread->wait_address != address || (owner != NULL && thread->process != owner)) {
            strangers++;
        } else if ((thread->wait_bits & bits) != 0) {
            sim_wake(thread);
            if (++woken >= limit) {
                break;
            }
        }
    }
    if (strangers > MAX_STRANGERS_IN_BUCKET && bucket_bits < MAX_BUCKET_BITS) {
        add_buckets();
    }
    return woken;
}
