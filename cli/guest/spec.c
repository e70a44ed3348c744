#include "cli/guest/spec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/options/options.h"
#include "cli/support/report.h"
#include "engine/base/memory.h"

enum {
    USUAL_MOST_CPUS = 4,
    USUAL_MEMORY_MIB = 2048
};

static bool read_variable(const char *name, uint64_t least, uint64_t most, uint64_t *value)
{
    const char *text = getenv(name);
    return text == NULL || text[0] == '\0' || parse_count(text, least, most, value) ||
           report_refusal("%s needs a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                          least, most, text);
}

/* An emulated processor spins for as long as the host keeps another one waiting. */
static uint64_t usual_cpu_count(bool kvm)
{
    return kvm ? min_size((size_t)sysconf(_SC_NPROCESSORS_ONLN), USUAL_MOST_CPUS) : 1;
}

bool machine_spec_read(struct machine_spec *spec)
{
    uint64_t kvm = 0;
    if (!read_variable(MACHINE_KVM_VARIABLE, 0, 1, &kvm)) {
        return false;
    }
    *spec = (struct machine_spec){
        .kvm = kvm == 1, .cpu_count = usual_cpu_count(kvm == 1), .memory_mib = USUAL_MEMORY_MIB};
    return read_variable(MACHINE_CPUS_VARIABLE, 1, 255, &spec->cpu_count) &&
           read_variable(MACHINE_MEMORY_VARIABLE, 256, 1 << 20, &spec->memory_mib);
}
