#include "cli/guest/client.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/guest/image.h"
#include "cli/guest/request.h"
#include "cli/guest/server.h"
#include "cli/guest/spec.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

enum {
    STANDARD_RELAYS = RELAY_ERROR + 1,
    UNDECIDED = -1,
    FOREGROUND_CHECK_MS = 200
};

struct client {
    const struct errand *errand;
    struct machine_spec spec;
    struct path folder;
    int line;
    bool started;
    int status;
    struct relay relays[RELAY_COUNT];
};

static volatile sig_atomic_t signal_line = -1;

static void pass_signal_on(int number)
{
    int saved = errno;
    message_send(signal_line, MESSAGE_SIGNAL, (uint32_t)number, NULL, 0);
    errno = saved;
}

/* Until the command has started, a signal ends us as it would any program. */
static void pass_signals_on(int line)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    struct sigaction action = {.sa_handler = pass_signal_on, .sa_flags = SA_RESTART};
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    signal_line = line;
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        if (signals[i] != SIGHUP || hangup.sa_handler != SIG_IGN) { /* nohup */
            sigaction(signals[i], &action, NULL);
        }
    }
}

static void ask_for_boot(struct client *client)
{
    struct machine_spec *spec = &client->spec;
    if (spec->kvm && access("/dev/kvm", R_OK | W_OK) != 0) {
        report_notice("cannot use /dev/kvm: %s; join the group kvm, or go without KVM",
                      strerror(errno));
        client->status = EXIT_UNAVAILABLE;
    } else if (!image_obtain(&spec->image)) {
        client->status = EXIT_UNAVAILABLE;
    } else {
        report_notice("booting a guest with Soft-RoCE, under %s",
                      spec->kvm ? "KVM" : "software emulation");
        message_send(client->line, MESSAGE_BOOT, 0, spec, sizeof(*spec));
    }
}

static void ask_for_command(const struct client *client)
{
    message_send(client->line, MESSAGE_OPEN, 0, NULL, 0);
    request_send(client->line, client->errand->argv, client->folder.text,
                 client->errand->collect != NULL ? RELAY_COUNT : STANDARD_RELAYS);
}

static void begin(struct client *client)
{
    for (enum relay_id id = 0; id <= RELAY_ERROR; id++) {
        client->relays[id] = (struct relay){.id = id,
                                            .line = client->line,
                                            .fd = fcntl((int)id, F_DUPFD_CLOEXEC, 0),
                                            .source = id == RELAY_INPUT};
    }
    client->started = true;
    pass_signals_on(client->line);
}

/* Input is sent ahead of need. If it is a file, what was not read is there for the next reader. */
static void finish(struct client *client, const struct message *message)
{
    uint64_t consumed_bytes = 0;
    memcpy(&consumed_bytes, message->bytes, sizeof(consumed_bytes));
    lseek(STDIN_FILENO, -(off_t)(client->relays[RELAY_INPUT].passed_bytes - consumed_bytes),
          SEEK_CUR);
    client->status = (int)message->header.number;
    int failure = client->relays[RELAY_OUTPUT].failure;
    if (failure != 0 && failure != EPIPE) {
        report_notice("cannot write to standard output: %s", strerror(failure));
        client->status = EXIT_BAD_INPUT;
    }
}

static void report_failure(struct client *client, struct message *message)
{
    message->bytes[min_size(message->header.length_bytes, sizeof(message->bytes) - 1)] = '\0';
    char *rest = NULL;
    for (const char *line = strtok_r(message->bytes, "\r\n", &rest); line != NULL;
         line = strtok_r(NULL, "\r\n", &rest)) {
        report_notice("%s%s", line == message->bytes ? "" : "  ", line);
    }
    client->status = EXIT_UNAVAILABLE;
}

static void take_stream_message(struct client *client, const struct message *message)
{
    const struct message_header *header = &message->header;
    if (header->number < STANDARD_RELAYS) {
        relays_take(client->relays, message);
    } else if (header->kind == MESSAGE_DATA && client->errand->collect != NULL) {
        message_send(client->line, MESSAGE_MORE, header->number, NULL, 0);
        client->errand->collect(client->errand->context, header->number, message->bytes,
                                header->length_bytes);
    }
}

static void take_message(struct client *client)
{
    struct message message;
    if (!message_receive(client->line, &message)) {
        report_notice("lost contact with the guest");
        client->status = EXIT_UNAVAILABLE;
        return;
    }
    switch (message.header.kind) {
    case MESSAGE_COLD:
        ask_for_boot(client);
        break;
    case MESSAGE_READY:
        ask_for_command(client);
        break;
    case MESSAGE_STARTED:
        begin(client);
        break;
    case MESSAGE_EXIT:
        finish(client, &message);
        break;
    case MESSAGE_FAILURE:
        report_failure(client, &message);
        break;
    default:
        take_stream_message(client, &message);
    }
}

/* To read the terminal from there would stop us, though the command may want no input. */
static bool in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void step(struct client *client)
{
    struct pollfd waits[STANDARD_RELAYS + 1] = {[STANDARD_RELAYS] = {client->line, POLLIN, 0}};
    bool deaf = in_background();
    for (size_t id = 0; id < STANDARD_RELAYS; id++) {
        bool idle = !client->started || (id == RELAY_INPUT && deaf);
        waits[id] = idle ? (struct pollfd){.fd = -1} : relay_interest(&client->relays[id]);
    }
    poll(waits, ARRAY_LENGTH(waits), deaf ? FOREGROUND_CHECK_MS : -1);
    for (size_t id = 0; id < STANDARD_RELAYS; id++) {
        if (waits[id].revents != 0 && !(id == RELAY_INPUT && in_background())) {
            relay_advance(&client->relays[id]);
        }
    }
    if (waits[STANDARD_RELAYS].revents != 0) {
        take_message(client);
    }
}

static int run_at(struct client *client, const char *address)
{
    if ((client->line = server_connect(address)) < 0) {
        return EXIT_UNAVAILABLE;
    }
    while (client->status == UNDECIDED) {
        step(client);
    }
    signal_line = -1;
    close(client->line);
    return client->status;
}

static bool is_guests_own(const char *path)
{
    return strncmp(path, "/dev/", strlen("/dev/")) == 0 ||
           strncmp(path, "/proc/", strlen("/proc/")) == 0;
}

bool client_can_see(const char *path)
{
    struct path resolved;
    bool hidden =
        is_guests_own(path) || (realpath(path, resolved.text) && is_guests_own(resolved.text));
    return !hidden ||
           report_refusal("the guest cannot see %s, since it has its own /dev and /proc", path);
}

int client_run(const struct errand *errand)
{
    struct client client = {.errand = errand, .status = UNDECIDED};
    if (!machine_spec_read(&client.spec)) {
        return EXIT_BAD_INPUT;
    }
    if (getcwd(client.folder.text, sizeof(client.folder.text)) == NULL) {
        report_notice("cannot name the working directory to the guest: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    if (!client_can_see(client.folder.text)) {
        return EXIT_BAD_INPUT;
    }
    if (server_shared_address() != NULL) {
        return run_at(&client, server_shared_address());
    }
    struct server_handle server;
    if (!server_start(&server, false)) {
        return EXIT_UNAVAILABLE;
    }
    int status = run_at(&client, server.address);
    server_stop(&server);
    return status;
}
