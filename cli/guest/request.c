/* On the line: the traits, then the folder, the arguments and the variables, each ended by NUL. */
#include "cli/guest/request.h"

#include <event2/buffer.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/guest/message.h"
#include "engine/base/memory.h"

static const int inherited_limits[REQUEST_LIMIT_COUNT] = {RLIMIT_STACK, RLIMIT_NOFILE, RLIMIT_CORE};

static bool same_open_file(int a, int b)
{
    struct stat first;
    struct stat second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void describe_process(struct request_traits *traits)
{
    traits->output_is_terminal = isatty(STDOUT_FILENO);
    traits->error_joins_output = same_open_file(STDOUT_FILENO, STDERR_FILENO);
    traits->user = geteuid();
    traits->group = getegid();
    int group_count = getgroups(REQUEST_MAX_GROUPS, traits->groups);
    traits->group_count = group_count > 0 ? (uint32_t)group_count : 0;
    traits->umask = umask(0);
    umask(traits->umask);
    for (size_t i = 0; i < REQUEST_LIMIT_COUNT; i++) {
        getrlimit(inherited_limits[i], &traits->limits[i]);
    }
}

static uint32_t add_strings(struct evbuffer *buffer, char *const *strings)
{
    uint32_t count = 0;
    for (; strings[count] != NULL; count++) {
        evbuffer_add(buffer, strings[count], strlen(strings[count]) + 1);
    }
    return count;
}

void request_send(int line, char *const *argv, const char *folder, uint32_t relay_count)
{
    struct request_traits traits = {.relay_count = relay_count};
    describe_process(&traits);
    struct evbuffer *buffer = evbuffer_new();
    evbuffer_add(buffer, folder, strlen(folder) + 1);
    traits.argument_count = add_strings(buffer, argv);
    add_strings(buffer, environ);
    evbuffer_prepend(buffer, &traits, sizeof(traits));

    char piece[MESSAGE_MAX_BYTES];
    int length = 0;
    do {
        length = evbuffer_remove(buffer, piece, sizeof(piece));
    } while (message_send(line, MESSAGE_REQUEST, 0, piece, (size_t)length) && length > 0);
    evbuffer_free(buffer);
}

/* Takes up to `most` strings from `*next`, as an array that ends with NULL. */
static char **take_strings(char **next, const char *end, size_t most)
{
    size_t count = 0;
    for (const char *text = *next; text < end && count < most; text += strlen(text) + 1) {
        count++;
    }
    char **strings = memory_zeroed(count + 1, sizeof(char *));
    for (size_t i = 0; i < count; i++, *next += strlen(*next) + 1) {
        strings[i] = *next;
    }
    return strings;
}

bool request_receive(int line, struct request *request)
{
    struct evbuffer *buffer = evbuffer_new();
    struct message message;
    do {
        if (!message_receive(line, &message)) {
            evbuffer_free(buffer);
            return false;
        }
        evbuffer_add(buffer, message.bytes, message.header.length_bytes);
    } while (message.header.length_bytes > 0);

    evbuffer_remove(buffer, &request->traits, sizeof(request->traits));
    request->folder = (char *)evbuffer_pullup(buffer, -1);
    const char *end = request->folder + evbuffer_get_length(buffer);
    char *next = request->folder + strlen(request->folder) + 1;
    request->argv = take_strings(&next, end, request->traits.argument_count);
    request->environment = take_strings(&next, end, SIZE_MAX);
    return true;
}

bool request_assume_identity(const struct request *request)
{
    const struct request_traits *traits = &request->traits;
    static const struct rlimit unlimited = {RLIM_INFINITY, RLIM_INFINITY};
    for (size_t i = 0; i < REQUEST_LIMIT_COUNT; i++) {
        setrlimit(inherited_limits[i], &traits->limits[i]);
    }
    umask(traits->umask);
    return setrlimit(RLIMIT_MEMLOCK, &unlimited) == 0 &&
           setgroups(traits->group_count, traits->groups) == 0 && setgid(traits->group) == 0 &&
           setuid(traits->user) == 0;
}
