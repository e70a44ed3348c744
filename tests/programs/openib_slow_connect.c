/* Preloaded, it makes a connection take as long as it can in a guest on a busy host. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <rdma/rdma_cma.h>

int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
    __typeof__(&rdma_accept) next = NULL;
    *(void **)&next = dlsym(RTLD_NEXT, "rdma_accept");
    poll(NULL, 0, 5000);
    return next(id, conn_param);
}
