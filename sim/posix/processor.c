#include "sim/posix/processor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>
#include <x86intrin.h>

#include "sim/core/base.h"
#include "sim/core/pacing.h"

#define DESCRIPTION_PATH "/proc/cpuinfo"
#define FREQUENCY_FIELD "cpu MHz"

static bool is_trapping;

void sim_processor_init(void)
{
    is_trapping = SIM_REAL(prctl)(PR_SET_TSC, PR_TSC_SIGSEGV) == 0;
}

/* The length of the instruction if it reads the counter, else 0. */
static size_t instruction_bytes(const uint8_t *code)
{
    if (code[0] != 0x0f) {
        return 0;
    }
    return code[1] == 0x31 ? 2 : code[1] == 0x01 && code[2] == 0xf9 ? 3 : 0;
}

/* Only a general protection fault is sure to have an instruction that can be read. */
bool sim_processor_trapped(const void *machine_context)
{
    const greg_t *registers = ((const ucontext_t *)machine_context)->uc_mcontext.gregs;
    const greg_t general_protection = 13;
    return is_trapping && registers[REG_TRAPNO] == general_protection &&
           instruction_bytes((const uint8_t *)registers[REG_RIP]) != 0;
}

static uint64_t read_real_counter(void)
{
    SIM_REAL(prctl)(PR_SET_TSC, PR_TSC_ENABLE);
    uint64_t count = __rdtsc();
    SIM_REAL(prctl)(PR_SET_TSC, PR_TSC_SIGSEGV);
    return count;
}

/* The kernel's clock code runs in this process too, and needs the real count. */
static bool is_in_vdso(void *code)
{
    struct dl_find_object object;
    return _dl_find_object(code, &object) == 0 &&
           (uintptr_t)object.dlfo_map_start == getauxval(AT_SYSINFO_EHDR);
}

void sim_processor_emulate(void *machine_context)
{
    greg_t *registers = ((ucontext_t *)machine_context)->uc_mcontext.gregs;
    uint8_t *code = (uint8_t *)registers[REG_RIP];
    bool is_simulated = !is_in_vdso(code) && sim_call_begin();
    if (is_simulated) {
        sim_call_was_fruitless();
    }
    uint64_t count = is_simulated ? sim_now_ns() : read_real_counter();
    registers[REG_RAX] = (uint32_t)count;
    registers[REG_RDX] = (uint32_t)(count >> 32);
    if (instruction_bytes(code) == 3) {
        registers[REG_RCX] = 0; /* The processor's number. */
    }
    registers[REG_RIP] += (greg_t)instruction_bytes(code);
}

bool sim_processor_is_described_by(const char *path)
{
    return sim_self != NULL && is_trapping && strcmp(path, DESCRIPTION_PATH) == 0;
}

static void copy_description(FILE *real, int fd)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, real) > 0) {
        bool is_frequency = strncmp(line, FREQUENCY_FIELD, strlen(FREQUENCY_FIELD)) == 0;
        const char *text = is_frequency ? FREQUENCY_FIELD "\t\t: 1000.000\n" : line;
        SIM_REAL(write)(fd, text, strlen(text));
    }
    free(line);
    SIM_REAL(lseek)(fd, 0, SEEK_SET);
}

int sim_processor_open_description(void)
{
    FILE *real = SIM_REAL(fopen)(DESCRIPTION_PATH, "re");
    if (real == NULL) {
        return -1;
    }
    int fd = SIM_REAL(memfd_create)("cpuinfo", MFD_CLOEXEC);
    if (fd >= 0) {
        copy_description(real, fd);
    }
    SIM_REAL(fclose)(real);
    return fd;
}
