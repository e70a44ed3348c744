#include "replay/player/mpi_play.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/gate.h"
#include "engine/base/memory.h"
#include "engine/mpi/datatype.h"

enum {
    LOWEST_ADDRESS = 4096 /* As in engine/mpi/datatype.c. */
};

bool mpi_player_is_poll(enum call_kind kind)
{
    return kind == CALL_MPI_TEST || kind == CALL_MPI_TESTANY || kind == CALL_MPI_TESTALL ||
           kind == CALL_MPI_TESTSOME || kind == CALL_MPI_REQUEST_GET_STATUS ||
           kind == CALL_MPI_IPROBE || kind == CALL_MPI_IMPROBE;
}

/* Whether the engine would take a null buffer in this call for MPI_BOTTOM. */
static bool has_addresses(const struct play *play, int argument_count)
{
    for (const struct call_argument *argument = play->arguments;
         argument < play->arguments + argument_count; argument++) {
        for (size_t i = 0; i < argument->count; i++) {
            const struct mpi_datatype *type =
                argument->meaning == CALL_MEANS_DATATYPE
                    ? mpi_datatype_find(play_handle(OBJECT_DATATYPE, argument->values[i]))
                    : NULL;
            if ((type != NULL && type->shape.true_lb >= LOWEST_ADDRESS) ||
                (argument->meaning == CALL_MEANS_WIDE && mpi_is_address(argument->values[i]))) {
                return true;
            }
        }
    }
    return false;
}

/* A recording has a place for MPI_BOTTOM. Without one, a trace could reach any address it chose. */
static void place_bottom(struct play *play, int argument_count, struct call *call)
{
    for (size_t i = 0; i < call->place_count; i++) {
        if (call->places[i].region == 0 && has_addresses(play, argument_count)) {
            call->places[i] = (struct call_place){.region = UINT64_MAX - i};
        }
    }
}

bool mpi_player_play(struct mpi_player *player, const struct call *call)
{
    assert(player == play_player());
    struct call placed = *call;
    struct play play = {.call = &placed};
    int argument_count = call_split_mpi(call, play.arguments);
    if (argument_count < 0 || call->place_count != call_buffer_count(call->kind)) {
        return false;
    }
    place_bottom(&play, argument_count, &placed);
    bool played = play_point_to_point(&play) || play_completion(&play) || play_collective(&play) ||
                  play_communicator(&play) || play_datatype(&play) || play_environment(&play);
    play_publish_handles();
    while (play.temporary_count > 0) {
        free(play.temporaries[--play.temporary_count]);
    }
    return played;
}

static _Noreturn void fail_arguments(enum call_kind kind)
{
    gate_fail(FAILURE_BAD_TRACE, 2, "a recorded %s has the wrong arguments", call_name(kind));
}

int play_callback(int *flag)
{
    const struct call *end = player_play_until(play_player(), CALL_MPI_CALLBACK_RETURN);
    if (!call_is_well_formed_mpi(end)) {
        fail_arguments(end->kind);
    }
    *flag = (int)end->arguments[2];
    return (int)end->arguments[1];
}

/* ---- Arguments. ---- */

static int value_of(const struct call_argument *argument, size_t position)
{
    static_assert(CALL_MEANS_KEYVAL - CALL_MEANS_COMM == OBJECT_KEYVAL - OBJECT_COMM, "one order");
    int64_t recorded = argument->values[position];
    return argument->meaning < CALL_MEANS_COMM
               ? (int)recorded
               : play_handle((enum object_kind)(argument->meaning - CALL_MEANS_COMM), recorded);
}

int play_in(const struct play *play, int index)
{
    return value_of(&play->arguments[index], 0);
}

int *play_inout(struct play *play, int index)
{
    play->results[0].handle = play_in(play, index);
    return play_out(play, 0);
}

static void *temporary(struct play *play, size_t count, size_t item_bytes)
{
    assert(play->temporary_count < ARRAY_LENGTH(play->temporaries));
    return play->temporaries[play->temporary_count++] = memory_zeroed(count + 1, item_bytes);
}

void *play_outs(struct play *play, int number, int count)
{
    return play_is_null(play, number)
               ? NULL
               : temporary(play, count > 0 ? (size_t)count : 0, sizeof(MPI_Aint));
}

/* An array has the name of the pointer that it was passed by. */
static bool was_null(const struct play *play, const struct call_argument *array)
{
    for (int number = 0, length; number < PLAY_MAX_POINTERS; number++) {
        const char *name = play_is_null(play, number)
                               ? call_pointer_name(play->call->kind, (size_t)number, &length)
                               : NULL;
        if (name != NULL && length == array->name_length &&
            memcmp(name, array->name, (size_t)length) == 0) {
            return true;
        }
    }
    return false;
}

static void *take_array(struct play *play, int index, int length, bool optional, size_t item_bytes)
{
    const struct call_argument *array = &play->arguments[index];
    size_t needed = length > 0 ? (size_t)length : 0;
    if (was_null(play, array)) {
        return NULL;
    }
    if (array->count != needed && !(optional && array->count == 0)) {
        fail_arguments(play->call->kind);
    }
    void *elements = temporary(play, needed, item_bytes);
    for (size_t i = 0; i < array->count; i++) {
        if (item_bytes == sizeof(MPI_Aint)) {
            ((MPI_Aint *)elements)[i] = array->values[i];
        } else if (item_bytes == sizeof(int)) {
            ((int *)elements)[i] = value_of(array, i);
        } else {
            ((char *)elements)[i] = (char)array->values[i];
        }
    }
    return elements;
}

int *play_ints(struct play *play, int index, int length)
{
    return take_array(play, index, length, false, sizeof(int));
}

int *play_optional_ints(struct play *play, int index, int length)
{
    return take_array(play, index, length, true, sizeof(int));
}

MPI_Aint *play_wides(struct play *play, int index, int length)
{
    return take_array(play, index, length, false, sizeof(MPI_Aint));
}

const char *play_text(struct play *play, int index)
{
    return take_array(play, index, (int)play->arguments[index].count, false, sizeof(char));
}

/* ---- Buffers. ---- */

/* Far more than there can be room for, and small enough to add up. */
static ptrdiff_t clamp(long double bytes)
{
    const ptrdiff_t most = (ptrdiff_t)1 << 56;
    return bytes > most ? most : bytes < -most ? -most : (ptrdiff_t)bytes;
}

void play_span_add(struct coll_span *span, int64_t displacement, int64_t count,
                   MPI_Datatype datatype)
{
    const struct mpi_datatype *type = mpi_datatype_find(datatype);
    if (type != NULL && count > 0) {
        long double last = (long double)(count - 1) * type->shape.extent_bytes,
                    start = displacement;
        ptrdiff_t first = clamp(start + type->shape.span.first + (last < 0 ? last : 0));
        ptrdiff_t end = clamp(start + type->shape.span.end + (last > 0 ? last : 0));
        span->first = first < span->first ? first : span->first;
        span->end = end > span->end ? end : span->end;
    }
}

void *play_buffer(const struct play *play, size_t place, struct coll_span span)
{
    if (play_has(play, CALL_IN_PLACE << place)) {
        return MPI_IN_PLACE;
    }
    char *start = player_buffer(play->call, place, (size_t)(span.end - span.first));
    return start != NULL ? start - span.first : NULL;
}

/* Whether the two buffers have one address is recorded, so it has to come out the same. */
void play_buffers(const struct play *play, struct coll_span first, struct coll_span second,
                  void *buffers[2])
{
    if (play_has(play, CALL_SAME_BUFFERS)) {
        struct coll_span both = {first.first < second.first ? first.first : second.first,
                                 first.end > second.end ? first.end : second.end};
        buffers[0] = play_buffer(play, 0, both);
        buffers[1] = buffers[0];
        return;
    }
    buffers[0] = play_buffer(play, 0, first);
    buffers[1] = play_buffer(play, 1, second);
    if (buffers[0] == buffers[1] && buffers[1] != NULL && buffers[1] != MPI_IN_PLACE) {
        second.end += (ptrdiff_t)sizeof(max_align_t);
        char *longer = play_buffer(play, 1, second);
        buffers[1] = longer == buffers[0] ? longer + sizeof(max_align_t) : longer;
    }
}
