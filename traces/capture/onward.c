#include "traces/capture/onward.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>

/* The linker's names for the ends of the section. */
extern struct onward first_onward[] __asm__("__start_onwards");
extern struct onward past_onwards[] __asm__("__stop_onwards");

/* A program that only takes a function's address has an undefined symbol for it. */
static bool is_hidden(const char *name)
{
    Dl_info own, first;
    const ElfW(Sym) *symbol = NULL;
    return dladdr(first_onward, &own) != 0 &&
           dladdr1(dlsym(RTLD_DEFAULT, name), &first, (void **)&symbol, RTLD_DL_SYMENT) != 0 &&
           first.dli_fbase != own.dli_fbase && symbol != NULL && symbol->st_shndx != SHN_UNDEF;
}

/* A library's constructor may make a call before ours has run. */
void *onward_function(struct onward *onward)
{
    return onward->function != NULL ? onward->function : dlsym(RTLD_NEXT, onward->name);
}

const char *onward_resolve(void)
{
    const char *hidden = NULL;
    for (struct onward *onward = first_onward; onward != past_onwards; onward++) {
        onward->function = dlsym(RTLD_NEXT, onward->name);
        hidden = is_hidden(onward->name) ? onward->name : hidden;
    }
    return hidden;
}
