/* Where a wrapper passes its call. That is the next MPI_ function of its name and not the PMPI_
 * one, so a profiler or other tool that the job loads still sees every call. */
#ifndef HANGAR_CAPTURE_ONWARD_H
#define HANGAR_CAPTURE_ONWARD_H

struct onward {
    const char *name;
    void *function;
};

void *onward_function(struct onward *onward);

#define ONWARD(wrapper) \
    ({ \
        static struct onward onward __attribute__((used, section("onwards"))) = {#wrapper, NULL}; \
        (__typeof__(&(wrapper)))onward_function(&onward); \
    })

/* Looks them all up. Returns the name of a wrapper that the program's own function
 * hides, or NULL. */
const char *onward_resolve(void);

#endif
