/* The program's random numbers. A replay draws them too, so that the generator's state is right
 * when the log ends, and gives the recorded ones. */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "engine/base/memory.h"
#include "replay/gate/outcomes.h"
#include "replay/interpose/interpose.h"

static void gate_bytes(const void *caller, void *bytes, size_t count)
{
    struct gate_thread *self = program_thread();
    if (self == NULL) {
        return;
    }
    gate_call_begin(CALL_RANDOM, caller, &(int64_t){(int64_t)count}, 1, NULL, 0);
    for (size_t done = 0; done < count; done += sizeof(int64_t)) {
        int64_t word = 0;
        size_t length = min_size(sizeof(word), count - done);
        memcpy(&word, (char *)bytes + done, length);
        word = outcome_random(self, word);
        memcpy((char *)bytes + done, &word, length);
    }
    gate_call_end();
}

#define GATE_GENERATOR(type, function) \
    INTERPOSED type function(void) \
    { \
        type value = NEXT(function)(); \
        gate_bytes(CALLER, &value, sizeof(value)); \
        return value; \
    }

GATE_GENERATOR(int, rand)
GATE_GENERATOR(long, random)
GATE_GENERATOR(long, lrand48)
GATE_GENERATOR(long, mrand48)
GATE_GENERATOR(double, drand48)
GATE_GENERATOR(uint32_t, arc4random)

INTERPOSED ssize_t getrandom(void *bytes, size_t count, unsigned flags)
{
    ssize_t got = NEXT(getrandom)(bytes, count, flags);
    if (got > 0) {
        gate_bytes(CALLER, bytes, (size_t)got);
    }
    return got;
}

INTERPOSED int getentropy(void *bytes, size_t count)
{
    int result = NEXT(getentropy)(bytes, count);
    if (result == 0) {
        gate_bytes(CALLER, bytes, count);
    }
    return result;
}
