#include "sim/verbs/memory.h"

#include <errno.h>
#include <stdlib.h>

#include "sim/core/base.h"
#include "sim/core/fault.h"
#include "sim/core/image.h"
#include "sim/core/pacing.h"
#include "sim/net/host.h"
#include "sim/posix/locked_memory.h"

/* A key is the region's number, from 1, above a tag that changes with every registration. */
#define KEY_TAG_BITS 8
#define NEEDS_LOCAL_WRITE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KNOWN_ACCESS \
    (IBV_ACCESS_LOCAL_WRITE | NEEDS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND | \
     IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB | \
     IBV_ACCESS_OPTIONAL_RANGE)

struct sim_mr {
    struct ibv_mr verbs;
    struct sim_object object;
    struct sim_region region;
};

static const struct sim_process *copying_for;

static void destroy_pd(struct sim_object *object)
{
    free(container_of(object, struct sim_pd, object));
}

struct ibv_pd *sim_pd_create(struct ibv_context *context)
{
    if (!sim_device_has_room(context, SIM_OBJECT_PD)) {
        return sim_verbs_fail(EINVAL);
    }
    struct sim_pd *pd = sim_alloc(sizeof *pd);
    pd->verbs.context = context;
    pd->process = sim_device_of(context)->process;
    pd->image = pd->process->image;
    sim_object_add(&pd->object, context, SIM_OBJECT_PD, destroy_pd);
    return &pd->verbs;
}

SIM_EXPORT struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    sim_call_begin();
    return sim_pd_create(context);
}

SIM_EXPORT int ibv_dealloc_pd(struct ibv_pd *pd)
{
    sim_call_begin();
    return sim_object_destroy(&sim_pd_of(pd)->object, "ibv_dealloc_pd");
}

static uint32_t number_in(uint32_t key)
{
    return (key >> KEY_TAG_BITS) - 1;
}

static struct sim_region *recent_slot(const struct ibv_pd *pd, uint32_t key)
{
    return &sim_pd_of(pd)->recent[number_in(key) % SIM_RECENT_REGIONS];
}

static void destroy_mr(struct sim_object *object)
{
    struct sim_mr *mr = container_of(object, struct sim_mr, object);
    sim_table_remove(&object->device->adapter->regions, number_in(mr->verbs.lkey));
    recent_slot(mr->verbs.pd, mr->region.key)->key = 0;
    sim_memory_unpin(object->device->process, mr->verbs.addr, mr->verbs.length);
    sim_pd_of(mr->verbs.pd)->object.users--;
    free(mr);
}

static int check_registration(const struct ibv_pd *pd, unsigned access)
{
    if ((access & ~KNOWN_ACCESS) != 0 ||
        ((access & NEEDS_LOCAL_WRITE) != 0 && (access & IBV_ACCESS_LOCAL_WRITE) == 0)) {
        return EINVAL;
    }
    if ((access & IBV_ACCESS_ON_DEMAND) != 0) {
        return EOPNOTSUPP;
    }
    return sim_device_has_room(pd->context, SIM_OBJECT_MR) ? 0 : ENOMEM;
}

SIM_EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t bytes,
                                           uint64_t iova, unsigned access)
{
    if (sim_call_begin()) {
        const struct spec_machine *machine = sim_host_machine(sim_self->process->host);
        sim_spend_ns(machine->registration_overhead_ns +
                     sim_host_time_ns(bytes, machine->registration_bytes_per_ns));
    }
    int error =
        (iova - (uintptr_t)address) % SIM_PAGE_BYTES != 0 ? EINVAL : check_registration(pd, access);
    if (error == 0) {
        error = sim_memory_pin(address, bytes, (access & IBV_ACCESS_LOCAL_WRITE) != 0);
    }
    if (error != 0) {
        return sim_verbs_fail(error);
    }
    struct sim_adapter *adapter = sim_device_of(pd->context)->adapter;
    struct sim_mr *mr = sim_alloc(sizeof *mr);
    uint32_t number = sim_table_add(&adapter->regions, mr);
    uint32_t key = (number + 1) << KEY_TAG_BITS | adapter->next_key_tag++;
    *mr = (struct sim_mr){.verbs = {pd->context, pd, address, bytes, number, key, key},
                          .region = {key, access, iova, bytes, address}};
    sim_object_add(&mr->object, pd->context, SIM_OBJECT_MR, destroy_mr);
    sim_pd_of(pd)->object.users++;
    return &mr->verbs;
}

SIM_EXPORT struct ibv_mr *(ibv_reg_mr_iova)(struct ibv_pd *pd, void *address, size_t bytes,
                                            uint64_t iova, int access)
{
    return ibv_reg_mr_iova2(pd, address, bytes, iova, (unsigned)access);
}

SIM_EXPORT struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *address, size_t bytes, int access)
{
    return ibv_reg_mr_iova2(pd, address, bytes, (uintptr_t)address, (unsigned)access);
}

SIM_EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
    sim_call_begin();
    return sim_object_destroy(&container_of(mr, struct sim_mr, verbs)->object, "ibv_dereg_mr");
}

static const struct sim_region *find_region(const struct ibv_pd *pd, uint32_t key)
{
    struct sim_region *recent = recent_slot(pd, key);
    if (recent->key == key && key != 0) {
        return recent;
    }
    const struct sim_adapter *adapter = sim_device_of(pd->context)->adapter;
    const struct sim_mr *mr = sim_table_find(&adapter->regions, number_in(key));
    if (mr == NULL || mr->region.key != key || mr->verbs.pd != pd) {
        return NULL;
    }
    *recent = mr->region;
    return recent;
}

bool sim_memory_has_keys(const struct ibv_pd *pd, struct sim_pieces pieces)
{
    for (uint32_t i = 0; i < pieces.count; i++) {
        if (pieces.each[i].length > 0 && find_region(pd, pieces.each[i].lkey) == NULL) {
            return false;
        }
    }
    return true;
}

/* The piece's address in its process, or NULL if it is not allowed. */
static char *locate(const struct ibv_pd *pd, const struct ibv_sge *piece, unsigned access)
{
    const struct sim_region *region = find_region(pd, piece->lkey);
    if (region == NULL || (region->access & access) != access) {
        return NULL;
    }
    uint64_t offset = piece->addr - region->iova;
    bool fits = offset <= region->bytes && piece->length <= region->bytes - offset;
    return fits ? region->start + offset : NULL;
}

uint64_t sim_pieces_bytes(struct sim_pieces pieces)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < pieces.count; i++) {
        bytes += pieces.each[i].length;
    }
    return bytes;
}

bool sim_memory_allows(const struct ibv_pd *pd, const struct ibv_sge *piece, unsigned access)
{
    return piece->length == 0 || locate(pd, piece, access) != NULL;
}

/* Nothing is really pinned, so a copy faults if the program has given the pages back. */
static void explain_fault(void)
{
    sim_refuse("RDMA on %s reached memory that was unmapped or protected while it was registered",
               sim_host_name(copying_for->host));
}

static const struct sim_image *begin_copy(const struct ibv_pd *pd)
{
    copying_for = sim_pd_of(pd)->process;
    sim_faults_explain_with(explain_fault);
    return sim_pd_of(pd)->image;
}

bool sim_memory_gather(const struct ibv_pd *pd, struct sim_pieces pieces, unsigned access, void *to)
{
    for (const struct ibv_sge *piece = pieces.each; piece < pieces.each + pieces.count; piece++) {
        const char *from = locate(pd, piece, access);
        if (from == NULL && piece->length > 0) {
            return false;
        }
        sim_image_read(begin_copy(pd), to, from, piece->length);
        sim_faults_explain_with(NULL);
        to = (char *)to + piece->length;
    }
    return true;
}

bool sim_memory_scatter(const struct ibv_pd *pd, struct sim_pieces pieces, unsigned access,
                        const void *from, size_t bytes)
{
    for (uint32_t i = 0; i < pieces.count && bytes > 0; i++) {
        struct ibv_sge used = pieces.each[i];
        used.length = sim_min(used.length, bytes);
        char *to = locate(pd, &used, access);
        if (to == NULL && used.length > 0) {
            return false;
        }
        sim_image_write(begin_copy(pd), to, from, used.length);
        sim_faults_explain_with(NULL);
        from = (const char *)from + used.length;
        bytes -= used.length;
    }
    return bytes == 0;
}
