/* Before two ranks talk, each makes three connections to its own tcp listener that are not a
 * peer's: one says nothing, one hangs up inside a handshake, and one sends a wrong handshake. */
#include <mpi.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HIGHEST_DESCRIPTOR = 1024
};

static int own_listener(void)
{
    for (int fd = 0; fd < HIGHEST_DESCRIPTOR; fd++) {
        int listens = 0;
        socklen_t bytes = sizeof(listens);
        if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &bytes) == 0 && listens) {
            return fd;
        }
    }
    fprintf(stderr, "no listener\n");
    exit(1);
}

static int connect_and_send(size_t count)
{
    static const char nonsense[256] = "this is not a handshake";
    struct sockaddr_in address;
    socklen_t bytes = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (getsockname(own_listener(), (struct sockaddr *)&address, &bytes) != 0 ||
        connect(fd, (struct sockaddr *)&address, bytes) != 0 ||
        send(fd, nonsense, count, 0) != (ssize_t)count) {
        perror("a stray connection");
        exit(1);
    }
    return fd;
}

int main(int argc, char **argv)
{
    int rank, peer = -1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    connect_and_send(0);
    close(connect_and_send(5));
    int wrong = connect_and_send(256);
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 0, &peer, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Finalize();
    char byte;
    printf("rank %d heard from %d; the stranger got %s\n", rank, peer,
           recv(wrong, &byte, 1, 0) > 0 ? "an answer" : "nothing");
    return 0;
}
