/* A profiling tool, as a site may preload or a program may have built in. */
#include <mpi.h>
#include <stdio.h>

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
    puts("the tool saw a send");
    return PMPI_Send(buf, count, datatype, dest, tag, comm);
}
