#include "replay/search/shrink_script.h"

#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

void pointers_add(struct pointers *list, void *item)
{
    if (list->count == list->capacity) {
        list->capacity = max_size(2, 2 * list->capacity);
        list->items = (void **)memory_resize((void *)list->items, list->capacity, sizeof(void *));
    }
    list->items[list->count++] = item;
}

void pointers_clear(struct pointers *list)
{
    free((void *)list->items);
    *list = (struct pointers){0};
}

void pointers_free_all(struct pointers *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    pointers_clear(list);
}

int64_t team_find(const struct team *team, int64_t rank)
{
    for (size_t i = 0; i < team->size; i++) {
        if (team->ranks[i] == rank) {
            return (int64_t)i;
        }
    }
    return -1;
}

int64_t team_member(const struct team *team, int64_t member)
{
    return team != NULL && (uint64_t)member < team->size ? (int64_t)team->ranks[member] : -1;
}

void *script_alloc(struct script *script, size_t count, size_t item_bytes)
{
    void *memory = memory_zeroed(count, item_bytes);
    pointers_add(&script->owned, memory);
    return memory;
}

struct step *script_new_step(struct script *script, struct strand *strand, const struct call *call)
{
    size_t count = call->argument_count;
    struct step *step =
        script_alloc(script, 1, sizeof(*step) + count * (sizeof(int64_t) + sizeof(void *)));
    int64_t *arguments = (int64_t *)(step + 1);
    for (size_t i = 0; i < count; i++) {
        arguments[i] = call->arguments[i];
    }
    *step = (struct step){.call = *call, .form = form_of(call->kind), .strand = strand};
    step->call.arguments = arguments;
    step->makers = (struct step **)(arguments + count);
    step->leader = step;
    return step;
}

struct strand *script_strand(const struct script *script, int64_t rank, int64_t id)
{
    for (size_t i = 0; (uint64_t)rank < script->rank_count && i < script->strands[rank].count;
         i++) {
        struct strand *strand = script->strands[rank].items[i];
        if (strand->id == id) {
            return strand;
        }
    }
    return NULL;
}

bool script_load(struct script *script, const struct trace *trace, struct hangar_error *error)
{
    *script = (struct script){.trace = trace, .rank_count = trace->header.rank_count};
    script->strands = script_alloc(script, script->rank_count, sizeof(*script->strands));
    if (!script_read(script, error)) {
        return false;
    }
    script_link(script);
    return true;
}

static void free_strand(struct strand *strand)
{
    struct pointers *lists[] = {&strand->steps, &strand->recorded, &strand->polls, &strand->idle,
                                &strand->held};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        pointers_clear(lists[i]);
    }
    for (size_t kind = 0; kind < FORM_OBJECT_KINDS; kind++) {
        pointers_clear(&strand->made[kind]);
    }
}

void script_free(struct script *script)
{
    for (size_t i = 0; i < script->steps.count; i++) {
        pointers_clear(&((struct step *)script->steps.items[i])->followers);
    }
    for (size_t i = 0; i < script->unit_count; i++) {
        pointers_clear(&script->units[i].steps);
    }
    for (uint32_t rank = 0; rank < script->rank_count; rank++) {
        for (size_t i = 0; i < script->strands[rank].count; i++) {
            free_strand(script->strands[rank].items[i]);
        }
        pointers_clear(&script->strands[rank]);
    }
    pointers_clear(&script->steps);
    map_clear(&script->wildcards);
    pointers_free_all(&script->owned);
}
