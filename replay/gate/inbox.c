/* Progress. One thread at a time is the driver: it polls the wire and hands events up. Others that
 * wait sleep until they are signalled or the driver leaves. In an exact replay a pump polls the
 * wire instead, and while the log lasts each thread hands up just the events that it recorded. */
#include "engine/base/inbox.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/base/memory.h"
#include "engine/base/notes.h"
#include "engine/base/races.h"
#include "replay/gate/cores.h"
#include "replay/gate/detour.h"
#include "replay/gate/log_reader.h"
#include "replay/gate/log_writer.h"
#include "replay/gate/mailbag.h"
#include "replay/gate/park.h"
#include "replay/gate/turns.h"

/* No wake-up crosses ranks, so a withheld completion is looked at again after this long. */
static const struct timespec withheld_recheck = {.tv_nsec = 1000000};

enum {
    SMALL_EVENT_BYTES = 256
};

struct inbox {
    struct gate_rank *rank;
    struct inbox_wire *wire;
    struct inbox_source *sources[SOURCE_COUNT];
    uint64_t spin_ns;

    struct spin guard; /* Guards the bag. */
    struct mailbag bag;
    _Atomic(bool) has_news; /* Something was posted since the bag was last found to give nothing. */
    _Atomic(struct gate_thread *) driver;
    _Atomic(struct gate_thread *) expecting; /* Has the turn, and waits for its recorded event. */
    _Atomic(uint32_t) followers;

    /* The driver's own. What it posts while it spins, with nothing ahead, need not enter the bag.
     */
    struct inbox_lookout *lookouts;
    unsigned looks; /* Since the last poll. */
    _Atomic(struct gate_thread *) catcher;
    struct inbox_event *caught;
    struct detour detour;

    bool pumped;
    _Atomic(bool) stopping;
    pthread_t pump;
};

struct inbox *inbox_create(struct inbox_wire *wire, uint64_t spin_ns)
{
    struct inbox *inbox = memory_zeroed(1, sizeof(*inbox));
    inbox->rank = gate_rank;
    inbox->wire = wire;
    inbox->pumped = gate_is_exact_replay();
    inbox->spin_ns = inbox->pumped ? 0 : spin_ns;
    mailbag_init(&inbox->bag, inbox->pumped);
    detour_init(&inbox->detour);
    return inbox;
}

void inbox_add_source(struct inbox *inbox, struct inbox_source *source)
{
    inbox->sources[source->id] = source;
}

void inbox_add_lookout(struct inbox *inbox, struct inbox_lookout *lookout)
{
    lookout->next = inbox->lookouts;
    inbox->lookouts = lookout;
}

static void *run_pump(void *argument)
{
    struct inbox *inbox = argument;
    while (!inbox->stopping) {
        inbox->wire->poll(inbox->wire, true);
    }
    return NULL;
}

void inbox_start(struct inbox *inbox)
{
    if (inbox->pumped) {
        inbox->pump = gate_start_hidden_thread(run_pump, inbox);
    }
}

void inbox_stop(struct inbox *inbox)
{
    if (inbox->pumped) {
        gate_await_unsent(gate_self);
        inbox->stopping = true;
        inbox->wire->wake(inbox->wire);
        pthread_join(inbox->pump, NULL);
    }
    mailbag_discard_all(&inbox->bag);
    detour_discard_all(&inbox->detour);
}

void inbox_destroy(struct inbox *inbox)
{
    free(inbox);
}

void *inbox_event_alloc(size_t bytes)
{
    struct gate_thread *self = gate_self;
    if (bytes > SMALL_EVENT_BYTES || self == NULL || self->spare_event == NULL) {
        return memory_alloc(max_size(bytes, SMALL_EVENT_BYTES));
    }
    void *event = self->spare_event;
    self->spare_event = NULL;
    return event;
}

void inbox_event_free(void *event, size_t bytes)
{
    struct gate_thread *self = gate_self;
    if (bytes > SMALL_EVENT_BYTES || self == NULL || self->spare_event != NULL) {
        free(event);
    } else {
        self->spare_event = event;
    }
}

static bool is_catching(const struct inbox *inbox)
{
    const struct gate_thread *catcher = atomic_load_explicit(&inbox->catcher, memory_order_relaxed);
    return catcher != NULL && catcher == gate_self;
}

SLOW_PATH static void put_in_bag(struct inbox *inbox, struct inbox_event *event)
{
    spin_acquire(&inbox->guard);
    mailbag_add(&inbox->bag, event);
    atomic_store_explicit(&inbox->has_news, true, memory_order_relaxed);
    spin_release(&inbox->guard);
    atomic_thread_fence(memory_order_seq_cst);
    park_wake(inbox->driver);
    park_wake(inbox->expecting);
}

void inbox_post(struct inbox *inbox, struct inbox_event *event)
{
    if (is_catching(inbox) && inbox->caught == NULL && !inbox->has_news) {
        inbox->caught = event;
    } else {
        put_in_bag(inbox, event);
    }
}

void inbox_withdraw(struct inbox *inbox, const struct inbox_source *source, int32_t peer,
                    uint32_t channel)
{
    spin_acquire(&inbox->guard);
    mailbag_discard_named(&inbox->bag, source->id, peer, channel);
    spin_release(&inbox->guard);
    detour_discard_named(&inbox->detour, source, peer, channel);
}

void inbox_stop_at(struct inbox *inbox, const struct inbox_source *source)
{
    spin_acquire(&inbox->guard);
    inbox->bag.sole_source = source;
    spin_release(&inbox->guard);
}

void inbox_nudge(struct inbox *inbox)
{
    if (inbox->pumped) {
        inbox->wire->wake(inbox->wire);
    } else {
        atomic_thread_fence(memory_order_seq_cst);
        park_wake(inbox->driver);
    }
}

void inbox_count_unsent(struct inbox *inbox, int change)
{
    if (inbox->pumped && atomic_fetch_add(&inbox->rank->unsent, change) == -change) {
        gate_wake_awaiting(inbox->rank, (const void *)&inbox->rank->unsent);
    }
}

void waiter_signal(struct waiter *waiter)
{
    struct gate_thread *thread = waiter->thread;
    races_note(RACE_GIVE, waiter);
    if (thread == gate_self) {
        atomic_store_explicit(&waiter->done, true, memory_order_relaxed);
        return;
    }
    waiter->done = true;
    park_wake(thread);
}

void waiter_refresh(struct waiter *waiter)
{
    if (waiter->thread != gate_self) {
        atomic_thread_fence(memory_order_seq_cst);
        park_wake(waiter->thread);
    }
}

void waiter_init(struct waiter *waiter, void (*describe)(struct waiter *, struct wait *))
{
    *waiter = (struct waiter){.describe = describe, .thread = gate_self};
}

static void describe_idle(struct waiter *waiter, struct wait *wait)
{
    (void)waiter;
    wait->kind = WAIT_IDLE;
}

void waiter_init_idle(struct waiter *waiter)
{
    waiter_init(waiter, describe_idle);
}

static void log_event(struct gate_thread *self, const struct inbox_event *event)
{
    struct record record = {SCHEDULE_EVENT,
                            {0, event->source->id, event->peer, event->channel, event->kind}};
    races_note(RACE_TAKE, event);
    turn_take_engine(self, &record);
}

static void hand_up(struct inbox *inbox, struct inbox_event *event)
{
    if (!inbox->rank->job_may_cut || !detour_cut(&inbox->detour, event)) {
        gate_handle_event(gate_self, event);
    }
}

/* ---- While the log lasts. ---- */

static void name_event(const struct inbox *inbox, int64_t source_id, int64_t peer, int64_t kind,
                       char *text, size_t capacity)
{
    bool known = source_id >= 0 && source_id < SOURCE_COUNT && inbox->sources[source_id] != NULL;
    const struct inbox_source *source = known ? inbox->sources[source_id] : NULL;
    const char *name = "an event";
    for (int64_t i = 0; known && source->event_names[i] != NULL; i++) {
        name = i == kind ? source->event_names[i] : name;
    }
    snprintf(text, capacity, "%s (%s, peer %" PRId64 ")", name,
             known ? source->name : "a transport that is not in use", peer);
}

static struct inbox_event *await_named(struct inbox *inbox, struct gate_thread *self,
                                       const int64_t *fields)
{
    struct inbox_event *event = NULL;
    inbox->expecting = self;
    for (;;) {
        park_prepare(self);
        spin_acquire(&inbox->guard);
        event = mailbag_take_named(&inbox->bag, fields[1], fields[2], fields[3]);
        spin_release(&inbox->guard);
        if (event != NULL) {
            break;
        }
        struct wait *wait = park_describe(self, WAIT_RECORDED);
        wait->on_wire = true;
        name_event(inbox, fields[1], fields[2], fields[4], wait->text, sizeof(wait->text));
        park_sleep(self, NULL);
    }
    park_finish(self);
    inbox->expecting = NULL;
    return event;
}

static void hand_up_recorded(struct inbox *inbox, struct gate_thread *self,
                             const struct record *recorded)
{
    const int64_t *fields = recorded->fields;
    turn_await(self, TURNS_ENGINE, recorded);
    struct inbox_event *event = await_named(inbox, self, fields);
    if (event->kind != fields[4]) {
        char expected[WAIT_TEXT_BYTES];
        char seen[WAIT_TEXT_BYTES];
        name_event(inbox, fields[1], fields[2], fields[4], expected, sizeof(expected));
        name_event(inbox, fields[1], fields[2], event->kind, seen, sizeof(seen));
        gate_diverge("the wire gave another event", expected, seen);
    }
    log_event(self, event);
    log_consume(self, STREAM_SCHEDULE);
    hand_up(inbox, event);
}

/* Hands up the recorded events that come next. True if the log then has the record that ends this
 * poll or wait; false if the gate is open. */
static bool follow_log(struct inbox *inbox, struct gate_thread *self, enum schedule_record last,
                       const char *step)
{
    const struct record *recorded = NULL;
    while ((recorded = log_expect(self, STREAM_SCHEDULE, step)) != NULL && recorded->kind != last) {
        if (inbox == NULL || recorded->kind != SCHEDULE_EVENT) {
            log_mismatch(STREAM_SCHEDULE, recorded, step);
        }
        hand_up_recorded(inbox, self, recorded);
    }
    return recorded != NULL;
}

/* ---- Otherwise. ---- */

static bool begin_driving(struct inbox *inbox, struct gate_thread *self)
{
    struct gate_thread *driver = NULL;
    return atomic_compare_exchange_strong(&inbox->driver, &driver, self);
}

static void end_driving(struct inbox *inbox)
{
    inbox->driver = NULL;
    if (inbox->followers > 0) {
        gate_wake_awaiting(inbox->rank, inbox);
    }
}

/* `held` tells whether any events are left behind, which matters when none is returned. */
static struct inbox_event *next_event(struct inbox *inbox, bool take, bool *held)
{
    spin_acquire(&inbox->guard);
    struct inbox_event *event = mailbag_peek(&inbox->bag, &inbox->rank->place);
    if (event != NULL && take) {
        mailbag_remove(&inbox->bag, event);
    }
    *held = !list_empty(&inbox->bag.events);
    atomic_store_explicit(&inbox->has_news, event != NULL && *held, memory_order_relaxed);
    spin_release(&inbox->guard);
    return event;
}

static struct inbox_event *take_event(struct inbox *inbox)
{
    bool held = false;
    if (inbox->pumped && gate_self->record->id < BOARD_FIRST_SERVICE_THREAD) {
        inbox->rank->record->progressed_freely = true;
    }
    if (inbox->pumped) {
        return next_event(inbox, true, &held);
    }
    if (inbox->rank->armed_faults == 0) {
        return inbox->has_news ? next_event(inbox, true, &held) : NULL;
    }
    struct inbox_event *event = detour_take_due(&inbox->detour);
    while (event == NULL && (event = next_event(inbox, true, &held)) != NULL &&
           detour_divert(&inbox->detour, event)) {
        event = NULL;
    }
    return event;
}

static inline void hand_up_freely(struct inbox *inbox, struct gate_thread *self,
                                  struct inbox_event *event)
{
    if (gate_is_clear(self)) {
        races_note(RACE_TAKE, event);
        races_note(RACE_TURN, NULL);
    } else {
        gate_stop_if_frozen(self);
        log_event(self, event);
    }
    hand_up(inbox, event);
}

static bool hand_up_next(struct inbox *inbox, struct gate_thread *self)
{
    struct inbox_event *event = take_event(inbox);
    if (event != NULL) {
        hand_up_freely(inbox, self, event);
    }
    return event != NULL;
}

void inbox_poll(struct inbox *inbox)
{
    struct gate_thread *self = gate_self;
    bool recorded = follow_log(inbox, self, SCHEDULE_MISSES, "tested or probed");
    if (!recorded && begin_driving(inbox, self)) {
        if (inbox->pumped) {
            sched_yield();
        } else {
            inbox->wire->poll(inbox->wire, false);
        }
        while (hand_up_next(inbox, self)) {
        }
        end_driving(inbox);
    } else if (!recorded) {
        sched_yield();
    }
    log_miss(self);
    if (recorded) {
        log_consume(self, STREAM_SCHEDULE);
    }
}

static void describe(struct gate_thread *self, struct waiter *waiter, bool progresses)
{
    struct wait *wait = park_describe(self, WAIT_NONE);
    waiter->describe(waiter, wait);
    wait->progresses = progresses && wait->kind != WAIT_IDLE;
}

SLOW_PATH static void block_as_driver(struct inbox *inbox, struct gate_thread *self,
                                      struct waiter *waiter)
{
    bool held = false;
    park_prepare(self);
    if (!waiter->done && next_event(inbox, false, &held) == NULL) {
        int64_t delay_ns = detour_wait_ns(&inbox->detour);
        if (delay_ns >= 0) {
            park_describe(self, WAIT_SLEEP);
            inbox->wire->wake_after(inbox->wire, delay_ns);
        } else {
            describe(self, waiter, true);
        }
        if (!inbox->pumped) {
            park_sleep_in(self, inbox->wire);
        } else {
            do {
                park_sleep(self, held ? &withheld_recheck : NULL);
            } while (self->record->woken == 0 && next_event(inbox, false, &held) == NULL);
        }
    }
    park_finish(self);
}

bool inbox_may_be_passed_by(struct inbox *inbox)
{
    return inbox->spin_ns > 0 && !inbox->has_news && ++inbox->looks < INBOX_LOOKS_PER_POLL;
}

static inline bool has_found(const struct inbox *inbox, const struct waiter *waiter)
{
    return inbox->caught != NULL || inbox->has_news || waiter->done;
}

/* Looks until a poll is due, and polls; true as soon as there is something to do. */
static inline bool look_and_poll(struct inbox *inbox, const struct waiter *waiter)
{
    while (inbox->lookouts != NULL && inbox->looks < INBOX_LOOKS_PER_POLL) {
        for (struct inbox_lookout *each = inbox->lookouts; each != NULL; each = each->next) {
            inbox->looks += each->look(each);
            if (has_found(inbox, waiter)) {
                return true;
            }
        }
    }
    inbox->looks = 0;
    inbox->wire->poll(inbox->wire, false);
    return has_found(inbox, waiter);
}

/* Polls until an event is posted or the wait is over; false if that takes too long. A reading of
 * the clock costs as much as several polls. Past the time that a peer on another core needs, the
 * peer may be waiting for this core. */
static bool spin(struct inbox *inbox, const struct waiter *waiter)
{
    enum {
        POLLS_PER_READING = 32,
        MAKE_WAY_AFTER_NS = 20000
    };
    core_publish(inbox->rank);
    int64_t began_ns = 0;
    for (int64_t spun_ns = 0; spun_ns < (int64_t)inbox->spin_ns;) {
        for (int i = 0; i < POLLS_PER_READING; i++) {
            if (look_and_poll(inbox, waiter)) {
                return true;
            }
        }
        int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
        began_ns = began_ns != 0 ? began_ns : now_ns;
        spun_ns = now_ns - began_ns;
        if (spun_ns > MAKE_WAY_AFTER_NS) {
            core_make_way(inbox->rank);
        }
    }
    return false;
}

/* Faults, and a stop at one source, need every event in the bag. */
static bool spin_and_catch(struct inbox *inbox, struct gate_thread *self,
                           const struct waiter *waiter)
{
    bool catches = inbox->rank->armed_faults == 0 && inbox->bag.sole_source == NULL;
    atomic_store_explicit(&inbox->catcher, catches ? self : NULL, memory_order_relaxed);
    bool found = spin(inbox, waiter);
    atomic_store_explicit(&inbox->catcher, NULL, memory_order_relaxed);
    struct inbox_event *event = inbox->caught;
    if (event != NULL) {
        inbox->caught = NULL;
        hand_up_freely(inbox, self, event);
    }
    return found;
}

static void drive(struct inbox *inbox, struct gate_thread *self, struct waiter *waiter)
{
    while (!waiter->done) {
        if (!hand_up_next(inbox, self) &&
            (inbox->spin_ns == 0 || !spin_and_catch(inbox, self, waiter))) {
            block_as_driver(inbox, self, waiter);
        }
    }
}

SLOW_PATH static void follow_driver(struct inbox *inbox, struct gate_thread *self,
                                    struct waiter *waiter)
{
    self->awaited = inbox;
    inbox->followers++;
    while (park_prepare(self), !waiter->done && inbox->driver != NULL) {
        describe(self, waiter, true);
        park_sleep(self, NULL);
    }
    park_finish(self);
    inbox->followers--;
    self->awaited = NULL;
}

SLOW_PATH static void await_signal(struct gate_thread *self, struct waiter *waiter, bool recorded)
{
    while (park_prepare(self), !waiter->done) {
        if (recorded) {
            struct wait *wait = park_describe(self, WAIT_RECORDED);
            note_text(wait->text, sizeof(wait->text), "the end of its wait, with no further event");
        } else {
            describe(self, waiter, false);
        }
        park_sleep(self, NULL);
    }
    park_finish(self);
}

void inbox_wait(struct inbox *inbox, struct waiter *waiter)
{
    struct gate_thread *self = gate_self;
    bool recorded = !gate_is_free(self) && follow_log(inbox, self, SCHEDULE_WOKEN, "waited");
    while (!waiter->done) {
        if (recorded || inbox == NULL) {
            await_signal(self, waiter, recorded);
        } else if (begin_driving(inbox, self)) {
            drive(inbox, self, waiter);
            end_driving(inbox);
        } else {
            follow_driver(inbox, self, waiter);
        }
    }
    races_note(RACE_TAKE, waiter);
    if (gate_is_clear(self)) {
        return;
    }
    gate_stop_if_frozen(self);
    log_record(self, STREAM_SCHEDULE, &(struct record){.kind = SCHEDULE_WOKEN});
    if (recorded) {
        log_consume(self, STREAM_SCHEDULE);
    }
}
