#include "engine/base/fault.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/base/memory.h"

#define MS UINT64_C(1000000)
#define LONGEST_NS 1e18

const struct fault_type fault_types[FAULT_KIND_COUNT] = {
    [FAULT_EMPTY_POOL] = {"empty-pool", "The transports have no descriptor for a while",
                          "a descriptor, or a completion entry of ofi, asked for", true, false, MS},
    [FAULT_REGISTRATION] = {"registration", "A buffer cannot be registered, and goes by copy",
                            "a registration", true, false, 0},
    [FAULT_MODEX] = {"modex", "Looking up a peer's address fails", "a lookup", true, false, 0},
    [FAULT_DELAY] = {"delay", "What comes from a peer is held back", "a transport's event", true,
                     false, 10 * MS},
    [FAULT_DELAY_CONNECT] = {"delay-connect", "A connection event is held back",
                             "a connection event of tcp or openib", true, false, 10 * MS},
    [FAULT_DELAY_MODEX] = {"delay-modex", "Looking up a peer's address is slow", "a lookup", true,
                           false, 10 * MS},
    [FAULT_STALL] = {"stall", "A thread pauses as it enters a call", "an MPI call", false, false,
                     100 * MS},
    [FAULT_STALL_RUNTIME] = {"stall-runtime",
                             "The runtime's progress thread pauses before a handler",
                             "a message from the launcher", false, false, 10 * MS},
    [FAULT_STALE_MEMORY] = {"stale-memory", "Memory that was never set holds something, not zero",
                            "a read of such memory, which only a defect makes", false, false, 0},
    [FAULT_EAGAIN] = {"eagain", "A write is told to try again", "a write of tcp or ofi", true,
                      false, 0},
    [FAULT_SHORT_WRITE] = {"short-write", "A write takes only half of its bytes", "a write of tcp",
                           true, false, 0},
    [FAULT_STRAY] = {"stray", "A stranger connects to the rank and sends nonsense",
                     "a connection that tcp dials or accepts", false, false, 0},
    [FAULT_ALLOC] = {"alloc", "There is no memory for a request", "a request", false, true, 0},
    [FAULT_KILL] = {"kill", "The rank gets SIGKILL", "an MPI call; with only `at`, none is needed",
                    false, true, 0},
    [FAULT_CUT] = {"cut", "Two ranks hear no more of each other, and get no error",
                   "a transport's event", true, true, 0},
    [FAULT_RESET] = {"reset", "A connection is reset", "a frame that arrives by tcp", true, true,
                     0},
    [FAULT_QP_ERROR] = {"qp-error", "A queue pair goes into the error state",
                        "a work request of openib", true, true, 0},
};

static bool read_count(const char *text, uint64_t least, uint64_t most, uint64_t *count)
{
    char *rest = NULL;
    errno = 0;
    *count = strtoull(text, &rest, 10);
    return isdigit((unsigned char)text[0]) && *rest == '\0' && errno == 0 && *count >= least &&
           *count <= most;
}

static bool read_rank(const char *text, int32_t *rank)
{
    uint64_t number = 0;
    bool good = read_count(text, 0, INT32_MAX, &number);
    *rank = (int32_t)number;
    return good;
}

static const struct {
    const char *name;
    uint64_t ns;
} units[] = {{"h", 3600000 * MS}, {"min", 60000 * MS}, {"s", 1000 * MS},
             {"ms", MS},          {"us", 1000},        {"ns", 1}};

static bool read_duration(const char *text, uint64_t *ns)
{
    char *unit = NULL;
    double number = strtod(text, &unit);
    const char *name = unit + strspn(unit, " ");
    for (size_t i = 0; i < ARRAY_LENGTH(units) && unit != text; i++) {
        double product = number * (double)units[i].ns;
        if ((strcmp(name, units[i].name) == 0 || (number == 0 && *name == '\0')) && product >= 0 &&
            product <= LONGEST_NS) {
            *ns = (uint64_t)(2 * product + 1) / 2;
            return true;
        }
    }
    return false;
}

static bool read_probability(const char *text, double *probability)
{
    char *rest = NULL;
    *probability = strtod(text, &rest);
    return rest != text && *rest == '\0' && *probability > 0 && *probability <= 1;
}

/* Returns what the key needs, or NULL if all is well. */
static const char *read_key(struct fault *fault, const char *key, const char *value)
{
    const struct fault_type *type = &fault_types[fault->kind];
    if (strcmp(key, "rank") == 0 || (strcmp(key, "peer") == 0 && type->has_peer)) {
        return read_rank(value, key[0] == 'r' ? &fault->rank : &fault->peer) ? NULL
                                                                             : "needs a rank";
    }
    if (strcmp(key, "nth") == 0) {
        return read_count(value, 1, INT64_MAX, &fault->nth) ? NULL : "needs a number from 1";
    }
    if (strcmp(key, "times") == 0) {
        fault->times = UINT64_MAX;
        return strcmp(value, "all") == 0 || read_count(value, 1, INT64_MAX, &fault->times)
                   ? NULL
                   : "needs a number from 1, or `all`";
    }
    if (strcmp(key, "at") == 0 || (strcmp(key, "for") == 0 && type->default_ns > 0)) {
        return read_duration(value, key[0] == 'a' ? &fault->at_ns : &fault->for_ns)
                   ? NULL
                   : "needs a time with its unit, such as 2s, 50ms or 10us";
    }
    if (strcmp(key, "p") == 0) {
        return read_probability(value, &fault->probability) ? NULL
                                                            : "needs a number above 0, up to 1";
    }
    if (strcmp(key, "seed") == 0) {
        return read_count(value, 0, UINT64_MAX, &fault->seed) ? NULL : "needs a whole number";
    }
    return strcmp(key, "peer") == 0 || strcmp(key, "for") == 0
               ? "means nothing to this fault"
               : "is not a key; there are rank, peer, nth, times, at, for, p and seed";
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--) {
        text[end - 1] = '\0';
    }
    return text;
}

/* Whether one of the settings in `rest`, which may be NULL, has this key too. */
static bool comes_again(const char *key, const char *rest)
{
    char copy[FAULT_TEXT_BYTES];
    snprintf(copy, sizeof(copy), "%s", rest != NULL ? rest : "");
    for (char *settings = copy; settings != NULL;) {
        char *setting = strsep(&settings, ",");
        if (strcmp(trim(strsep(&setting, "=")), key) == 0) {
            return true;
        }
    }
    return false;
}

enum hangar_status fault_parse(const char *text, uint64_t seed, struct fault *fault,
                               struct hangar_error *error)
{
    char copy[FAULT_TEXT_BYTES];
    if (snprintf(copy, sizeof(copy), "%s", text) >= FAULT_TEXT_BYTES) {
        return hangar_error_set(error, HANGAR_ERR_INVALID, "the fault '%.40s...' is too long",
                                text);
    }
    char *rest = copy;
    const char *name = trim(strsep(&rest, ":"));
    enum fault_kind kind = 0;
    while (strcmp(fault_types[kind].name, name) != 0) {
        if (++kind == FAULT_KIND_COUNT) {
            return hangar_error_set(error, HANGAR_ERR_NOT_FOUND, "there is no fault '%s'", name);
        }
    }
    *fault = (struct fault){.kind = kind,
                            .rank = FAULT_ANY,
                            .peer = FAULT_ANY,
                            .nth = 1,
                            .for_ns = fault_types[kind].default_ns,
                            .probability = 1,
                            .seed = seed};
    while (rest != NULL && *rest != '\0') {
        char *value = strsep(&rest, ",");
        const char *key = trim(strsep(&value, "="));
        const char *problem = read_key(fault, key, value != NULL ? trim(value) : "");
        if (problem == NULL && comes_again(key, rest)) {
            problem = "is given twice; give a fault for each value";
        }
        if (problem != NULL) {
            return hangar_error_set(error, HANGAR_ERR_INVALID, "in the fault '%s', '%s' %s", text,
                                    key, problem);
        }
    }
    if (fault->times == 0) {
        fault->times = fault->probability < 1 ? UINT64_MAX : 1;
    }
    return HANGAR_OK;
}

__attribute__((format(printf, 3, 4))) static void add_key(char *text, bool wanted,
                                                          const char *format, ...)
{
    size_t used = strlen(text);
    if (wanted && used + 1 < FAULT_TEXT_BYTES) {
        text[used] = strchr(text, ':') != NULL ? ',' : ':';
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text + used + 1, FAULT_TEXT_BYTES - used - 1, format, arguments);
        va_end(arguments);
    }
}

static void add_duration(char *text, bool wanted, const char *key, uint64_t ns)
{
    size_t unit = 0;
    while (ns % units[unit].ns != 0) {
        unit++;
    }
    add_key(text, wanted, "%s=%" PRIu64 "%s", key, ns / units[unit].ns, units[unit].name);
}

void fault_format(const struct fault *fault, char text[FAULT_TEXT_BYTES])
{
    bool drawn = fault->probability < 1;
    bool always = fault->times == UINT64_MAX;
    snprintf(text, FAULT_TEXT_BYTES, "%s", fault_types[fault->kind].name);
    add_key(text, fault->rank != FAULT_ANY, "rank=%d", fault->rank);
    add_key(text, fault->peer != FAULT_ANY, "peer=%d", fault->peer);
    add_key(text, fault->nth > 1, "nth=%" PRIu64, fault->nth);
    add_key(text, always && !drawn, "times=all");
    add_key(text, !always && (drawn || fault->times > 1), "times=%" PRIu64, fault->times);
    add_duration(text, fault->at_ns > 0, "at", fault->at_ns);
    add_duration(text, fault->for_ns != fault_types[fault->kind].default_ns, "for", fault->for_ns);
    add_key(text, drawn, "p=%.15g,seed=%" PRIu64, fault->probability, fault->seed);
}
