#include "cli/job/linkage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/base/memory.h"

enum {
    MOST_LIBRARIES = 1024
};

struct object {
    const char *path;
    const struct object *parent; /* The object that needs this one. */
    int fd;
    Elf *elf;
    Elf_Data *dynamic;
    size_t names; /* The section that holds the dynamic section's strings. */
};

struct search {
    struct linkage *linkage;
    GElf_Ehdr own; /* Hangar's header, which says what this machine runs. */
    Dl_serinfo *system;
    char *seen[MOST_LIBRARIES];
    size_t seen_count;
};

static void object_open(struct object *object, const char *path, const struct object *parent)
{
    *object = (struct object){.path = path, .parent = parent};
    object->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    object->elf = object->fd >= 0 ? elf_begin(object->fd, ELF_C_READ_MMAP, NULL) : NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section)) != NULL;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) != NULL && header.sh_type == SHT_DYNAMIC) {
            object->dynamic = elf_getdata(section, NULL);
            object->names = header.sh_link;
        }
    }
}

static void object_close(const struct object *object)
{
    elf_end(object->elf);
    if (object->fd >= 0) {
        close(object->fd);
    }
}

/* The next string with `tag` from entry *index on; NULL when there are no more. */
static const char *next_entry(const struct object *object, int64_t tag, int *index)
{
    GElf_Dyn entry;
    while (gelf_getdyn(object->dynamic, (*index)++, &entry) != NULL) {
        if (entry.d_tag == tag) {
            return elf_strptr(object->elf, object->names, entry.d_un.d_val);
        }
    }
    return NULL;
}

static const char *first_entry(const struct object *object, int64_t tag)
{
    int index = 0;
    return next_entry(object, tag, &index);
}

static size_t origin_prefix(const char *folder)
{
    return strncmp(folder, "$ORIGIN", 7) == 0 ? 7 : strncmp(folder, "${ORIGIN}", 9) == 0 ? 9 : 0;
}

static bool find_in(const char *folders, const struct object *owner, const char *name,
                    struct path *found)
{
    while (folders != NULL && *(folders += strspn(folders, ":")) != '\0') {
        size_t length = strcspn(folders, ":");
        size_t skipped = origin_prefix(folders);
        char real[PATH_MAX];
        bool relative = skipped > 0 && realpath(owner->path, real) != NULL;
        snprintf(found->text, sizeof(found->text), "%s%.*s/%s", relative ? dirname(real) : "",
                 (int)(length - skipped), folders + skipped, name);
        if (access(found->text, R_OK) == 0) {
            return true;
        }
        folders += length;
    }
    return false;
}

static bool find_library(const struct search *search, const struct object *object, const char *name,
                         struct path *found)
{
    if (strchr(name, '/') != NULL) {
        snprintf(found->text, sizeof(found->text), "%s", name);
        return true;
    }
    const char *runpath = first_entry(object, DT_RUNPATH);
    for (const struct object *link = object; runpath == NULL && link != NULL; link = link->parent) {
        if (find_in(first_entry(link, DT_RPATH), link, name, found)) {
            return true;
        }
    }
    if (find_in(getenv("LD_LIBRARY_PATH"), object, name, found) ||
        find_in(runpath, object, name, found)) {
        return true;
    }
    for (unsigned i = 0; search->system != NULL && i < search->system->dls_cnt; i++) {
        if (find_in(search->system->dls_serpath[i].dls_name, object, name, found)) {
            return true;
        }
    }
    return find_in("/usr/local/lib:/usr/local/lib64", object, name, found);
}

/* MPICH's library is also called libmpi, as version 12. */
static bool is_open_mpi(const char *soname)
{
    return strcmp(soname, "libmpi.so.40") == 0 || strcmp(soname, "libmpi.so.20") == 0;
}

static bool is_thread_sanitizer(const char *soname)
{
    return strstr(soname, "libtsan.so") == soname || strstr(soname, "libclang_rt.tsan") == soname;
}

static bool first_sight(struct search *search, const char *name)
{
    for (size_t i = 0; i < search->seen_count; i++) {
        if (strcmp(search->seen[i], name) == 0) {
            return false;
        }
    }
    if (search->seen_count == MOST_LIBRARIES) {
        return false;
    }
    search->seen[search->seen_count++] = memory_copy_text(name);
    return true;
}

static void follow_needs(struct search *search, const struct object *object)
{
    struct linkage *linkage = search->linkage;
    const char *name = NULL;
    for (int index = 0; (name = next_entry(object, DT_NEEDED, &index)) != NULL;) {
        linkage->thread_sanitizer |= is_thread_sanitizer(name);
        if (is_open_mpi(name)) {
            snprintf(linkage->open_mpi, sizeof(linkage->open_mpi), "%s", name);
            snprintf(linkage->needed_by.text, sizeof(linkage->needed_by.text), "%s",
                     object->parent != NULL ? object->path : "");
        }
    }
    for (int index = 0;
         linkage->open_mpi[0] == '\0' && (name = next_entry(object, DT_NEEDED, &index)) != NULL;) {
        struct path path;
        struct object library;
        if (first_sight(search, name) && find_library(search, object, name, &path)) {
            object_open(&library, path.text, object);
            follow_needs(search, &library);
            object_close(&library);
        }
    }
}

static enum linkage_kind classify(const struct object *program, const GElf_Ehdr *own)
{
    GElf_Ehdr header;
    if (gelf_getehdr(program->elf, &header) == NULL) {
        return program->fd < 0 ? LINKAGE_UNREADABLE : LINKAGE_SCRIPT;
    }
    if (header.e_machine != own->e_machine || header.e_type == ET_REL) {
        return LINKAGE_FOREIGN;
    }
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(program->elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_INTERP) {
            return LINKAGE_DYNAMIC;
        }
    }
    return LINKAGE_STATIC;
}

static Dl_serinfo *system_folders(void)
{
    void *self = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    if (dlinfo(self, RTLD_DI_SERINFOSIZE, &size) != 0) {
        return NULL;
    }
    Dl_serinfo *folders = memory_alloc(size.dls_size);
    dlinfo(self, RTLD_DI_SERINFOSIZE, folders);
    dlinfo(self, RTLD_DI_SERINFO, folders);
    return folders;
}

void linkage_read(const char *path, struct linkage *linkage)
{
    *linkage = (struct linkage){0};
    elf_version(EV_CURRENT);
    struct search search = {.linkage = linkage, .system = system_folders()};
    struct object object;
    object_open(&object, "/proc/self/exe", NULL);
    gelf_getehdr(object.elf, &search.own);
    object_close(&object);

    object_open(&object, path, NULL);
    linkage->kind = classify(&object, &search.own);
    follow_needs(&search, &object);
    object_close(&object);
    for (size_t i = 0; i < search.seen_count; i++) {
        free(search.seen[i]);
    }
    free(search.system);
}
