/* Appends to the calling thread's three logs. Each does nothing when the thread is not recording.
 * What found nothing is only counted, and written ahead of the next record of any stream, so the
 * three always describe one prefix of the thread's life. */
#ifndef HANGAR_GATE_LOG_WRITER_H
#define HANGAR_GATE_LOG_WRITER_H

#include "replay/gate/state.h"
#include "traces/records.h"

struct log_writer *log_writer_create(void);
void log_writer_destroy(struct log_writer *writer);

/* Fills in the call's gap. */
void log_call(struct gate_thread *self, struct call *call);

/* Only when it is recording. */
void log_call_returned(struct gate_thread *self);

void log_record(struct gate_thread *self, enum stream stream, const struct record *record);
void log_nothing_found(struct gate_thread *self);
void log_miss(struct gate_thread *self);

static inline void log_publish_digest(struct gate_thread *self, uint64_t digest)
{
    atomic_store_explicit(&self->record->digest_after, digest, memory_order_release);
    self->digest = digest;
}

/* Logs a fact and publishes the digest that includes it, whether recording or not. */
void log_fact(struct gate_thread *self, const struct record *fact, uint64_t digest);

#endif
