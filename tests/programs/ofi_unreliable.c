/* Stands in for libfabric.so.1, passes everything to the real one at $REAL_LIBFABRIC, and makes its
 * endpoints misbehave as $MISCHIEF says:
 *   busy:     two operations in three meet -FI_EAGAIN
 *   bad-key:  every other get or put names memory that the peer never registered
 *   cut:      sends fail from the third on */
#include <dlfcn.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(real_library, #name))

static void *real_library;
static struct fi_ops_fabric real_fabric, our_fabric;
static struct fi_ops_domain real_domain, our_domain;
static struct fi_ops_msg real_messages, our_messages;
static struct fi_ops_rma real_rma, our_rma;

__attribute__((constructor)) static void load(void)
{
    real_library = dlopen(getenv("REAL_LIBFABRIC"), RTLD_NOW | RTLD_LOCAL);
}

static int wants(const char *mischief)
{
    const char *wanted = getenv("MISCHIEF");
    return wanted != NULL && strcmp(wanted, mischief) == 0;
}

static int is_busy(void)
{
    static _Thread_local unsigned calls;
    return wants("busy") && ++calls % 3 != 0;
}

static ssize_t send_message(struct fid_ep *endpoint, const struct fi_msg *message, uint64_t flags)
{
    static _Thread_local unsigned sends;
    if (wants("cut") && ++sends >= 3) {
        return -FI_EHOSTUNREACH;
    }
    return is_busy() ? -FI_EAGAIN : real_messages.sendmsg(endpoint, message, flags);
}

static ssize_t receive(struct fid_ep *endpoint, void *buffer, size_t bytes, void *description,
                       fi_addr_t from, void *context)
{
    return is_busy() ? -FI_EAGAIN
                     : real_messages.recv(endpoint, buffer, bytes, description, from, context);
}

static ssize_t transfer(__typeof__(real_rma.readmsg) post, struct fid_ep *endpoint,
                        struct fi_msg_rma message, uint64_t flags)
{
    static _Thread_local unsigned transfers;
    struct fi_rma_iov remote = *message.rma_iov;
    if (wants("bad-key") && ++transfers % 2 == 1) {
        fputs("spoiled a key\n", stderr);
        remote.key = ~remote.key;
    }
    message.rma_iov = &remote;
    return is_busy() ? -FI_EAGAIN : post(endpoint, &message, flags);
}

static ssize_t get(struct fid_ep *endpoint, const struct fi_msg_rma *message, uint64_t flags)
{
    return transfer(real_rma.readmsg, endpoint, *message, flags);
}

static ssize_t put(struct fid_ep *endpoint, const struct fi_msg_rma *message, uint64_t flags)
{
    return transfer(real_rma.writemsg, endpoint, *message, flags);
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **endpoint,
                         void *context)
{
    int result = real_domain.endpoint(domain, info, endpoint, context);
    if (result == 0) {
        our_messages = real_messages = *(*endpoint)->msg;
        our_rma = real_rma = *(*endpoint)->rma;
        our_messages.sendmsg = send_message;
        our_messages.recv = receive;
        our_rma.readmsg = get;
        our_rma.writemsg = put;
        (*endpoint)->msg = &our_messages;
        (*endpoint)->rma = &our_rma;
    }
    return result;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain,
                       void *context)
{
    int result = real_fabric.domain(fabric, info, domain, context);
    if (result == 0) {
        our_domain = real_domain = *(*domain)->ops;
        our_domain.endpoint = open_endpoint;
        (*domain)->ops = &our_domain;
    }
    return result;
}

int fi_fabric(struct fi_fabric_attr *attributes, struct fid_fabric **fabric, void *context)
{
    int result = REAL(fi_fabric)(attributes, fabric, context);
    if (result == 0) {
        our_fabric = real_fabric = *(*fabric)->ops;
        our_fabric.domain = open_domain;
        (*fabric)->ops = &our_fabric;
    }
    return result;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info)
{
    return REAL(fi_getinfo)(version, node, service, flags, hints, info);
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return REAL(fi_dupinfo)(info);
}

void fi_freeinfo(struct fi_info *info)
{
    REAL(fi_freeinfo)(info);
}

const char *fi_strerror(int error)
{
    return REAL(fi_strerror)(error);
}
