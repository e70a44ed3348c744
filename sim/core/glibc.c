#include "sim/core/glibc.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

#include "sim/core/base.h"

/* The start of glibc's struct pthread. Static thread-local storage lies just below it. */
struct tcb_header {
    void *tcb;
    void *dtv;
    void *self;
};

static struct {
    void *(*allocate_tls)(void *tcb);
    void (*deallocate_tls)(void *tcb, bool free_tcb);
    void (*call_tls_dtors)(void);
    size_t tcb_bytes;
    size_t static_bytes; /* Control block and static thread-local storage together. */
    size_t alignment;
    bool has_wrfsbase;
    void *tcb_template;
    /* Each fiber starts with a copy of libc's own thread-local block. That sets up its locale
     * tables, and shares one malloc cache, which is safe as only one fiber runs at a time. */
    void *libc_template;
    size_t libc_bytes;
    size_t libc_offset;
} glibc;

static void require(bool holds, const char *what)
{
    if (!holds) {
        sim_refuse("the simulator does not work with glibc %s (%s)", gnu_get_libc_version(), what);
    }
}

static void *private_symbol(const char *name)
{
    void *symbol = dlvsym(RTLD_DEFAULT, name, "GLIBC_PRIVATE");
    require(symbol != NULL, name);
    return symbol;
}

static void *current_tcb(void)
{
    void *tcb;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(tcb));
    return tcb;
}

static void *duplicate(const void *bytes, size_t length)
{
    return memcpy(sim_alloc(length), bytes, length);
}

static int copy_block_holding_errno(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    uintptr_t block = (uintptr_t)object->dlpi_tls_data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &object->dlpi_phdr[i];
        if (header->p_type == PT_TLS && (uintptr_t)&errno - block < header->p_memsz) {
            glibc.libc_bytes = header->p_memsz;
            glibc.libc_offset = (uintptr_t)current_tcb() - block;
            glibc.libc_template = duplicate(object->dlpi_tls_data, header->p_memsz);
        }
    }
    return 0;
}

static void take_templates(void)
{
    /* The first call delivers a pending message and the second frees it: copies must own none. */
    dlerror();
    dlerror();
    glibc.tcb_template = duplicate(current_tcb(), glibc.tcb_bytes);
    dl_iterate_phdr(copy_block_holding_errno, NULL);
    require(glibc.libc_template != NULL, "errno is not thread-local");
    require(glibc.libc_offset <= glibc.static_bytes - glibc.tcb_bytes, "errno is out of place");
}

int sim_glibc_mutex_type(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind & 3;
}

clockid_t sim_glibc_condition_clock(const pthread_cond_t *condition)
{
    return (condition->__data.__wrefs & 2) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

int *sim_glibc_semaphore_value(sem_t *semaphore)
{
    return (int *)semaphore;
}

unsigned *sim_glibc_rwlock_spare(pthread_rwlock_t *lock)
{
    return &lock->__data.__pad3;
}

static void check_synchronisation_layouts(void)
{
    const pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    require(sim_glibc_mutex_type(&mutex) == PTHREAD_MUTEX_ERRORCHECK, "mutexes have changed");

    pthread_condattr_t attributes;
    pthread_cond_t condition;
    SIM_REAL(pthread_condattr_init)(&attributes);
    SIM_REAL(pthread_condattr_setclock)(&attributes, CLOCK_MONOTONIC);
    SIM_REAL(pthread_cond_init)(&condition, &attributes);
    require(sim_glibc_condition_clock(&condition) == CLOCK_MONOTONIC, "conditions have changed");

    sem_t semaphore;
    SIM_REAL(sem_init)(&semaphore, 0, 7);
    require(*sim_glibc_semaphore_value(&semaphore) == 7, "semaphores have changed");

    pthread_barrier_t barrier;
    SIM_REAL(pthread_barrier_init)(&barrier, NULL, 7);
    require(((struct sim_glibc_barrier *)&barrier)->count == 7, "barriers have changed");

    pthread_spinlock_t spin_lock;
    SIM_REAL(pthread_spin_init)(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    require(spin_lock == 1, "spin locks have changed");
}

void sim_glibc_init(void)
{
    void (*get_static_info)(size_t *, size_t *) = private_symbol("_dl_get_tls_static_info");
    get_static_info(&glibc.static_bytes, &glibc.alignment);
    glibc.allocate_tls = private_symbol("_dl_allocate_tls");
    glibc.deallocate_tls = private_symbol("_dl_deallocate_tls");
    glibc.call_tls_dtors = private_symbol("__call_tls_dtors");
    glibc.tcb_bytes = *(const uint32_t *)private_symbol("_thread_db_sizeof_pthread");
    glibc.has_wrfsbase = (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) != 0;

    const uint32_t *dtv_field =
        private_symbol("_thread_db_pthread_dtvp"); /* Bits, count, offset. */
    const struct tcb_header *header = current_tcb();
    require(dtv_field[2] == offsetof(struct tcb_header, dtv), "the DTV has moved");
    require(header->self == header, "the control block does not point at itself");
    require(glibc.tcb_bytes < glibc.static_bytes, "the control block is too large");

    check_synchronisation_layouts();

    mallopt(M_ARENA_MAX, 1);
    take_templates();
    /* Or libstdc++ would take a contended function-local static for recursion. */
    __libc_single_threaded = 0;
}

void *sim_tcb_create(char **stack_top, void *owner)
{
    uintptr_t highest = (uintptr_t)*stack_top - sizeof owner - glibc.tcb_bytes;
    char *tcb = (char *)sim_round_down(highest, glibc.alignment);
    memcpy(tcb, glibc.tcb_template, glibc.tcb_bytes);
    memcpy(tcb + glibc.tcb_bytes, &owner, sizeof owner);
    *(struct tcb_header *)tcb = (struct tcb_header){.tcb = tcb, .self = tcb};
    if (glibc.allocate_tls(tcb) == NULL) {
        sim_refuse("the simulation ran out of memory for threads");
    }
    memcpy(tcb - glibc.libc_offset, glibc.libc_template, glibc.libc_bytes);
    *stack_top = tcb + glibc.tcb_bytes - glibc.static_bytes;
    return tcb;
}

size_t sim_tcb_bytes(void)
{
    return glibc.static_bytes + glibc.alignment + sizeof(void *);
}

void sim_tcb_destroy(void *tcb)
{
    glibc.deallocate_tls(tcb, false);
}

void *sim_tcb_owner(const void *tcb)
{
    return *(void *const *)((const char *)tcb + glibc.tcb_bytes);
}

void *sim_tcb_switch(void *tcb)
{
    void *previous = current_tcb();
    if (glibc.has_wrfsbase) {
        __asm__ volatile("wrfsbase %0" : : "r"(tcb) : "memory");
    } else {
        long number = SYS_arch_prctl;
        __asm__ volatile("syscall"
                         : "+a"(number)
                         : "D"((long)ARCH_SET_FS), "S"(tcb)
                         : "rcx", "r11", "memory");
    }
    return previous;
}

void sim_glibc_destroy_thread_locals(void)
{
    glibc.call_tls_dtors();
}

void sim_glibc_set_fileno(FILE *stream, int fd)
{
    stream->_fileno = fd;
}

size_t sim_glibc_stream_state_bytes(void)
{
    return offsetof(FILE, _markers);
}
