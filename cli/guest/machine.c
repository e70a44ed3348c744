#include "cli/guest/machine.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/base/clock.h"

#define QEMU "qemu-system-x86_64"

/* Emulation does `rep movsb` a byte at a time, so the guest must not think it fast. */
#define PROCESSOR "max,la57=off,erms=off,fsrm=off"

/* The guest guards nothing, so it spends no time on hardening or self-tests. On a busy host it
 * may be kept waiting at any moment, so it must not check its timers against each other. */
#define KERNEL_OPTIONS \
    "console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 randomize_kstack_offset=off " \
    "cryptomgr.notests audit=0 security=none no_timer_check tsc=reliable nowatchdog " \
    "norandmaps pci=noacpi rodata=off"

enum {
    PORT_FD = 3
};

/* For a process that is about to exec, and so frees nothing. */
__attribute__((format(printf, 1, 2))) static char *text(const char *format, ...)
{
    char *result = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&result, format, arguments) < 0) {
        _exit(1);
    }
    va_end(arguments);
    return result;
}

struct instant {
    int64_t ns;
    uint64_t ticks;
};

/* Of several tries, the one that was least disturbed. */
static struct instant read_both_clocks(void)
{
    struct instant best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int attempt = 0; attempt < 16; attempt++) {
        uint64_t before = __builtin_ia32_rdtsc();
        int64_t ns = clock_now_ns(CLOCK_MONOTONIC);
        uint64_t taken = __builtin_ia32_rdtsc() - before;
        if (taken < shortest) {
            shortest = taken;
            best = (struct instant){ns, before + taken / 2};
        }
    }
    return best;
}

/* The guest's time-stamp counter is the host's. On a busy host the guest's own calibration fails,
 * and leaves it with a clock that costs a trip to an emulated device. */
static uint64_t measure_tsc_khz(void)
{
    struct instant first = read_both_clocks();
    usleep(10000);
    struct instant last = read_both_clocks();
    return (last.ticks - first.ticks) * 1000000 / (uint64_t)(last.ns - first.ns);
}

/* Works in the installation's folder, so that no path meets QEMU's rules for commas. */
static void exec_qemu(const struct machine_spec *spec)
{
    /* clang-format off */
    char *const argv[] = {
        QEMU, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none",
        "-accel", spec->kvm ? "kvm" : "tcg", "-cpu", spec->kvm ? "host" : PROCESSOR,
        "-smp", text("%" PRIu64, spec->cpu_count), "-m", text("%" PRIu64, spec->memory_mib),
        "-kernel", text("%s/kernel", spec->image.text),
        "-initrd", text("%s/initramfs", spec->image.text),
        "-append", text(KERNEL_OPTIONS " tsc_early_khz=%" PRIu64, measure_tsc_khz()),
        "-serial", "stdio",
        "-chardev", text("socket,id=port,fd=%d", PORT_FD),
        "-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=port",
        "-virtfs", "local,mount_tag=host,path=/,security_model=none,multidevs=remap",
        "-virtfs", "local,mount_tag=system,path=/,security_model=none,multidevs=remap,readonly=on",
        "-virtfs", "local,mount_tag=hangar,path=.,security_model=none,multidevs=remap,readonly=on",
        NULL,
    };
    /* clang-format on */
    if (chdir(layout_path("lib/hangar/guest").text) == 0) {
        execvp(QEMU, argv);
    }
}

static _Noreturn void become_qemu(const struct machine_spec *spec, int console, int port,
                                  pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(console, STDOUT_FILENO);
    dup2(console, STDERR_FILENO);
    dup2(port, PORT_FD);
    closefrom(PORT_FD + 1);
    if (getppid() == parent) {
        exec_qemu(spec);
    }
    dprintf(STDERR_FILENO, "cannot run " QEMU ": %s\n", strerror(errno));
    _exit(1);
}

enum hangar_status machine_start(struct machine *machine, const struct machine_spec *spec,
                                 int *port, struct hangar_error *error)
{
    int ends[2] = {-1, -1};
    pid_t self = getpid();
    pid_t pid = -1;
    int console = memfd_create("console", 0);
    if (console >= 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && (pid = fork()) == 0) {
        become_qemu(spec, console, ends[1], self);
    }
    if (pid < 0) {
        hangar_error_set(error, HANGAR_ERR_SYSTEM, "cannot start QEMU: %s", strerror(errno));
        close(console);
        close(ends[0]);
    } else {
        *machine = (struct machine){pid, console};
        *port = ends[0];
    }
    close(ends[1]);
    return pid < 0 ? HANGAR_ERR_SYSTEM : HANGAR_OK;
}

void machine_stop(struct machine *machine, char *last_words, size_t capacity)
{
    last_words[0] = '\0';
    if (machine->pid == 0) {
        return;
    }
    kill(machine->pid, SIGKILL);
    while (waitpid(machine->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    off_t start = lseek(machine->console, 0, SEEK_END) - (off_t)(capacity - 1);
    ssize_t got = pread(machine->console, last_words, capacity - 1, start > 0 ? start : 0);
    last_words[got > 0 ? got : 0] = '\0';
    close(machine->console);
    machine->pid = 0;
}
