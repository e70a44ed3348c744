/* The machine that the user wants booted. */
#ifndef HANGAR_CLI_GUEST_SPEC_H
#define HANGAR_CLI_GUEST_SPEC_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/support/layout.h"

#define MACHINE_KERNEL_VARIABLE "HANGAR_GUEST_KERNEL"
#define MACHINE_KVM_VARIABLE "HANGAR_GUEST_KVM"
#define MACHINE_CPUS_VARIABLE "HANGAR_GUEST_CPUS"
#define MACHINE_MEMORY_VARIABLE "HANGAR_GUEST_MEMORY"

struct machine_spec {
    struct path image;
    bool kvm;
    uint64_t cpu_count, memory_mib;
};

/* Fills in all but the image, from the environment. Reports a bad value. */
bool machine_spec_read(struct machine_spec *spec);

#endif
