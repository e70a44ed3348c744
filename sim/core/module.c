#include "sim/core/module.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "sim/core/base.h"
#include "sim/core/image.h"
#include "sim/core/sanitizer.h"

typedef void constructor_fn(int argc, char **argv, char **env);
typedef void destructor_fn(void);

struct hooks {
    uintptr_t single;       /* DT_INIT or DT_FINI; 0 for none. */
    const uintptr_t *array; /* DT_INIT_ARRAY or DT_FINI_ARRAY. */
    size_t count;
};

struct module {
    const char *path;
    uintptr_t base, start, end;
    const Elf64_Dyn *dynamic;
    char *globals; /* The writable segment, past what becomes read-only after relocation. */
    size_t globals_bytes;
    void *first_values; /* Of the globals that come from the file; the rest start as zeroes. */
    size_t first_values_bytes;
    struct hooks init, fini;
    bool is_private, is_ordered;
};

/* Language runtimes whose globals hold locks and open units. */
static const char *const always_private[] = {"libgomp.so.1", "libgfortran.so.5", NULL};
static const char *const system_folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"};

static struct module *modules; /* The program is first. */
static size_t module_count, module_capacity;
static size_t *construction_order;
static size_t private_count;

static uintptr_t dynamic_value(const struct module *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->dynamic; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

static const char *dynamic_string(const struct module *module, uintptr_t offset)
{
    /* The loader relocates this entry only if the dynamic section is writable. */
    uintptr_t table = dynamic_value(module, DT_STRTAB);
    return (const char *)(table < module->base ? module->base + table : table) + offset;
}

static bool is_named(const struct module *module, const char *name)
{
    return strcmp(dynamic_string(module, dynamic_value(module, DT_SONAME)), name) == 0 ||
           strcmp(basename(module->path), name) == 0;
}

static bool holds(const struct module *module, const void *address)
{
    return (uintptr_t)address >= module->start && (uintptr_t)address < module->end;
}

static void copy_globals(struct module *module, const Elf64_Phdr *writable, uintptr_t relro_end)
{
    uintptr_t start = sim_max(writable->p_vaddr, relro_end);
    uintptr_t file_end = sim_max(start, writable->p_vaddr + writable->p_filesz);
    module->globals = (char *)(module->base + start);
    module->globals_bytes = sim_max(start, writable->p_vaddr + writable->p_memsz) - start;
    module->first_values_bytes = file_end - start;
    module->first_values = sim_alloc(module->first_values_bytes);
    sim_sanitizer_copy_unchecked(module->first_values, module->globals, module->first_values_bytes);
}

static int survey_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct module module = {.path = object->dlpi_name, .base = object->dlpi_addr};
    const Elf64_Phdr *writable = NULL;
    uintptr_t relro_end = 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &object->dlpi_phdr[i];
        if (header->p_type == PT_DYNAMIC) {
            module.dynamic = (const Elf64_Dyn *)(module.base + header->p_vaddr);
        } else if (header->p_type == PT_GNU_RELRO) {
            relro_end = header->p_vaddr + header->p_memsz;
        } else if (header->p_type == PT_LOAD) {
            module.start = module.end == 0 ? module.base + header->p_vaddr : module.start;
            module.end = module.base + header->p_vaddr + header->p_memsz;
            writable = (header->p_flags & PF_W) != 0 ? header : writable;
        }
    }
    if (writable != NULL && module.dynamic != NULL) {
        copy_globals(&module, writable, relro_end);
        modules = sim_grow(modules, &module_capacity, module_count, sizeof *modules);
        modules[module_count++] = module;
    }
    return 0;
}

void sim_modules_survey(void)
{
    dl_iterate_phdr(survey_object, NULL);
}

static bool is_listed(const struct module *module, const char *const *sonames)
{
    for (; sonames != NULL && *sonames != NULL; sonames++) {
        if (is_named(module, *sonames)) {
            return true;
        }
    }
    return false;
}

static bool is_system_library(const struct module *module)
{
    for (size_t i = 0; i < SIM_COUNT(system_folders); i++) {
        if (strncmp(module->path, system_folders[i], strlen(system_folders[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* These serve every process, wherever they are installed. */
static bool is_foundation(const struct module *module)
{
    static const char *const sonames[] = {"libc.so.6", "ld-linux-x86-64.so.2", "libstdc++.so.6",
                                          "libgcc_s.so.1", NULL};
    return holds(module, &modules) || is_listed(module, sonames);
}

static void order_after_dependencies(size_t index)
{
    struct module *module = &modules[index];
    if (!module->is_private || module->is_ordered) {
        return;
    }
    module->is_ordered = true;
    for (const Elf64_Dyn *entry = module->dynamic; entry->d_tag != DT_NULL; entry++) {
        for (size_t i = 1; entry->d_tag == DT_NEEDED && i < module_count; i++) {
            if (is_named(&modules[i], dynamic_string(module, entry->d_un.d_val))) {
                order_after_dependencies(i);
            }
        }
    }
    construction_order[private_count++] = index;
}

static struct hooks find_hooks(const struct module *module, int single, int array, int array_bytes)
{
    uintptr_t offset = dynamic_value(module, single);
    return (struct hooks){
        .single = offset == 0 ? 0 : module->base + offset,
        .array = (const uintptr_t *)(module->base + dynamic_value(module, array)),
        .count = dynamic_value(module, array_bytes) / sizeof(uintptr_t),
    };
}

static void make_private(struct module *module)
{
    module->is_private = true;
    module->init = find_hooks(module, DT_INIT, DT_INIT_ARRAY, DT_INIT_ARRAYSZ);
    module->fini = find_hooks(module, DT_FINI, DT_FINI_ARRAY, DT_FINI_ARRAYSZ);
    if (module == &modules[0]) {
        /* Its constructors have not run, but libraries have set variables copied into it. */
        sim_image_add_variable(module->globals, module->globals_bytes);
    } else {
        sim_image_add(module->globals, module->globals_bytes, module->first_values,
                      module->first_values_bytes);
    }
}

void sim_modules_choose(const char *const *private_sonames)
{
    for (size_t i = 0; i < module_count; i++) {
        struct module *module = &modules[i];
        if (!is_foundation(module) &&
            (!is_system_library(module) || is_listed(module, private_sonames) ||
             is_listed(module, always_private))) {
            make_private(module);
        }
        free(module->first_values);
        module->first_values = NULL;
    }
    construction_order = sim_alloc(module_count * sizeof *construction_order);
    for (size_t i = 1; i < module_count; i++) {
        order_after_dependencies(i);
    }
    order_after_dependencies(0);
}

bool sim_module_is_private(const void *address)
{
    for (size_t i = 0; i < private_count; i++) {
        if (holds(&modules[construction_order[i]], address)) {
            return true;
        }
    }
    return false;
}

void sim_modules_construct(int argc, char **argv, char **env)
{
    for (size_t i = 0; i < private_count; i++) {
        const struct hooks *init = &modules[construction_order[i]].init;
        if (init->single != 0) {
            ((constructor_fn *)init->single)(argc, argv, env);
        }
        for (size_t k = 0; k < init->count; k++) {
            ((constructor_fn *)init->array[k])(argc, argv, env);
        }
    }
}

void sim_modules_destruct(void)
{
    for (size_t i = private_count; i-- > 0;) {
        const struct hooks *fini = &modules[construction_order[i]].fini;
        for (size_t k = fini->count; k-- > 0;) {
            ((destructor_fn *)fini->array[k])();
        }
        if (fini->single != 0) {
            ((destructor_fn *)fini->single)();
        }
    }
}
