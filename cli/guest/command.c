/* `hangar guest`. Its options stand for variables, which is how `--on roce` gets them too. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/guest/client.h"
#include "cli/guest/guest.h"
#include "cli/guest/server.h"
#include "cli/guest/spec.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

static const struct guest_option {
    const char *name, *value; /* Without a value, it sets its variable to 1. */
    const char *variable, *meaning;
} table[] = {
    {"--kvm", NULL, MACHINE_KVM_VARIABLE, "Use KVM, not software emulation"},
    {"--kernel", "FILE", MACHINE_KERNEL_VARIABLE, "A linux-image .deb or a vmlinuz-VERSION"},
    {"--cpus", "N", MACHINE_CPUS_VARIABLE, "Processors; by default 1, or up to 4 with KVM"},
    {"--memory", "MIB", MACHINE_MEMORY_VARIABLE, "Memory; by default 2048"},
};

static int print_help(void)
{
    puts("Usage: hangar guest [OPTIONS] [--] COMMAND [ARGUMENTS]\n\n"
         "Run a command where there is a Soft-RoCE device: here if there is one, else in a "
         "guest.\n\n"
         "  --share         Run it here, with one guest for every `--on roce` beneath it");
    for (const struct guest_option *option = table; option < table + ARRAY_LENGTH(table);
         option++) {
        printf("  %s %-*s %s (%s)\n", option->name, 14 - (int)strlen(option->name),
               option->value != NULL ? option->value : "", option->meaning, option->variable);
    }
    return 0;
}

/* A command beneath --share may change its folder before the guest is needed. */
static void set_variable(const struct guest_option *option, const char *value)
{
    struct path resolved;
    bool is_file =
        strcmp(option->variable, MACHINE_KERNEL_VARIABLE) == 0 && realpath(value, resolved.text);
    setenv(option->variable, is_file ? resolved.text : value, 1);
}

/* Leaves `*next` at the option's last word. */
static bool take_option(char ***next)
{
    const char *word = **next;
    size_t length = strcspn(word, "=");
    for (const struct guest_option *option = table; option < table + ARRAY_LENGTH(table);
         option++) {
        if (strlen(option->name) != length || strncmp(option->name, word, length) != 0) {
            continue;
        }
        const char *value = word[length] == '='     ? word + length + 1
                            : option->value == NULL ? "1"
                                                    : *++*next;
        if (value == NULL || value[0] == '\0' || strcmp(value, "--") == 0) {
            return report_refusal("%s needs a value", option->name);
        }
        set_variable(option, value);
        return true;
    }
    return report_refusal("unknown option %s; `hangar guest --help` lists the options", word);
}

static int become(char **argv)
{
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    execvp(argv[0], argv);
    int failure = errno;
    report_notice("cannot run %s: %s", argv[0], strerror(failure));
    return failure == ENOENT ? 127 : 126;
}

static int share_with(char **argv)
{
    struct machine_spec spec;
    struct server_handle server;
    if (!machine_spec_read(&spec)) {
        return EXIT_BAD_INPUT;
    }
    if (server_shared_address() == NULL) {
        if (!server_start(&server, true)) {
            return EXIT_UNAVAILABLE;
        }
        setenv(SERVER_VARIABLE, server.address, 1);
    }
    return become(argv);
}

/* `words` are the end of argv, so a NULL follows them. */
int guest_command(struct words words)
{
    bool share = false;
    char **next = words.items;
    for (; *next != NULL && (*next)[0] == '-' && strcmp(*next, "--") != 0; next++) {
        if (strcmp(*next, "--help") == 0 || strcmp(*next, "-h") == 0) {
            return print_help();
        }
        if (strcmp(*next, "--share") == 0) {
            share = true;
        } else if (!take_option(&next)) {
            return EXIT_BAD_INPUT;
        }
    }
    next += *next != NULL && strcmp(*next, "--") == 0;
    if (*next == NULL) {
        report_notice("no command to run; try `hangar guest -- ibv_devinfo`");
        return EXIT_BAD_INPUT;
    }
    if (guest_rxe_is_here()) {
        return become(next);
    }
    return share ? share_with(next) : client_run(&(struct errand){.argv = next});
}
