/* Stands in for the inbox, to which the wire halves post what they have read. */
#include <assert.h>
#include <stdlib.h>

#include "engine/base/inbox.h"
#include "engine/base/memory.h"
#include "engine/pml/headers.h"
#include "tests/fuzz/fuzz.h"

void *inbox_event_alloc(size_t bytes)
{
    return memory_alloc(bytes);
}

void inbox_count_unsent(struct inbox *inbox, int change)
{
    (void)inbox, (void)change;
}

void inbox_post(struct inbox *inbox, struct inbox_event *event)
{
    (void)inbox;
    assert(event->peer >= 0 && event->peer < FUZZ_RANKS);
    event->source->handle(event->source, event);
}

void fuzz_pml_header(int32_t peer, uint8_t tag, const void *data, size_t bytes)
{
    union pml_header header;
    if (pml_header_parse(tag, data, bytes, &header)) {
        int64_t fields[FACT_MAX_FIELDS];
        pml_header_fact(&header, peer, bytes - pml_header_bytes(header.type), fields);
    }
}
