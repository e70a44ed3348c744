/* Libraries that the engine loads. Their locks are its own, even when no MPI call is under way. */
#include <link.h>
#include <string.h>

#include "engine/base/memory.h"
#include "replay/gate/state.h"

struct hidden_library {
    const struct hidden_library *next;
    uintptr_t start, bytes;
};

static int count_library(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)object, (void)size;
    ++*(size_t *)count;
    return 0;
}

size_t gate_count_libraries(void)
{
    size_t count = 0;
    dl_iterate_phdr(count_library, &count);
    return count;
}

static void hide(const struct dl_phdr_info *object)
{
    struct hidden_library library = {gate_rank->hidden_libraries, object->dlpi_addr, 0};
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD) {
            library.bytes = segment->p_vaddr + segment->p_memsz;
        }
    }
    gate_rank->hidden_libraries = memory_copy(&library, sizeof(library));
}

static int hide_if_netlink(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (strstr(object->dlpi_name, "/libnl-") != NULL) {
        hide(object);
    }
    return 0;
}

/* libibverbs brings in libnl, whose destructors take locks. */
void gate_hide_linked_libraries(void)
{
    dl_iterate_phdr(hide_if_netlink, NULL);
}

static int hide_library(struct dl_phdr_info *object, size_t size, void *to_skip)
{
    (void)size;
    if (*(size_t *)to_skip > 0) {
        --*(size_t *)to_skip;
    } else {
        hide(object);
    }
    return 0;
}

void gate_hide_libraries_after(size_t count)
{
    dl_iterate_phdr(hide_library, &count);
}

bool gate_is_hidden(const struct gate_rank *rank, const void *address)
{
    const struct hidden_library *library = rank->hidden_libraries;
    while (library != NULL && (uintptr_t)address - library->start >= library->bytes) {
        library = library->next;
    }
    return library != NULL;
}
