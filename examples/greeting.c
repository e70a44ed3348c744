/* greeting [SERVER]: a client sends a server one message over rdmacm and verbs, and gets it back.
 *
 * The server posts its receive only after it has accepted, and allows no retry. The client pauses
 * before it sends, which hides that unless the server is held up. */
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char message[64];

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "greeting: %s failed\n", what);
        exit(1);
    }
}

static struct rdma_cm_id *open_endpoint(const char *server)
{
    struct rdma_addrinfo hints = {.ai_flags = server == NULL ? RAI_PASSIVE : 0,
                                  .ai_port_space = RDMA_PS_TCP};
    struct rdma_addrinfo *address = NULL;
    struct ibv_qp_init_attr queues = {.cap = {1, 1, 1, 1, 0}, .sq_sig_all = 1};
    struct rdma_cm_id *endpoint = NULL;
    require(rdma_getaddrinfo(server, "7471", &hints, &address) == 0, "resolving");
    require(rdma_create_ep(&endpoint, address, NULL, &queues) == 0, "making an endpoint");
    rdma_freeaddrinfo(address);
    return endpoint;
}

static void send_message(struct rdma_cm_id *peer, struct ibv_mr *region)
{
    struct ibv_wc done;
    rdma_post_send(peer, NULL, message, sizeof(message), region, 0);
    require(rdma_get_send_comp(peer, &done) == 1 && done.status == IBV_WC_SUCCESS, "sending");
}

static void await_message(struct rdma_cm_id *peer)
{
    struct ibv_wc done;
    require(rdma_get_recv_comp(peer, &done) == 1 && done.status == IBV_WC_SUCCESS, "receiving");
}

static void serve(struct rdma_cm_id *listener)
{
    struct rdma_cm_id *client = NULL;
    require(rdma_listen(listener, 1) == 0 && rdma_get_request(listener, &client) == 0, "listening");
    struct ibv_mr *region = rdma_reg_msgs(client, message, sizeof(message));
    require(rdma_accept(client, &(struct rdma_conn_param){.rnr_retry_count = 0}) == 0, "accepting");
    rdma_post_recv(client, NULL, message, sizeof(message), region);
    await_message(client);
    send_message(client, region);
}

static void greet(struct rdma_cm_id *server)
{
    struct ibv_mr *region = rdma_reg_msgs(server, message, sizeof(message));
    rdma_post_recv(server, NULL, message, sizeof(message), region);
    require(rdma_connect(server, NULL) == 0, "connecting");
    usleep(100);
    send_message(server, region);
    await_message(server);
    puts("greeted");
}

int main(int argc, char **argv)
{
    (argc > 1 ? greet : serve)(open_endpoint(argv[1]));
    return 0;
}
