/* Hangar's MPI. Handles, constants and MPI_Status have the values and layout of the MPICH ABI, so
 * a program built against either header runs on this library. */
#ifndef HANGAR_MPI_H
#define HANGAR_MPI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MPI_VERSION 3
#define MPI_SUBVERSION 1

typedef int MPI_Comm;
typedef int MPI_Datatype;
typedef int MPI_Errhandler;
typedef int MPI_Group;
typedef int MPI_Info;
typedef int MPI_Op;
typedef int MPI_Request;

typedef long MPI_Aint;
typedef long MPI_Count;
typedef long MPI_Offset;
typedef int MPI_Fint;

typedef struct MPI_Status {
    int hangar_bytes_low;
    int hangar_bytes_high; /* Shifted left by one: the lowest bit is kept for "cancelled". */
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status;

/* ---- Handles. ---- */

#define MPI_COMM_NULL ((MPI_Comm)0x04000000)
#define MPI_COMM_WORLD ((MPI_Comm)0x44000000)
#define MPI_COMM_SELF ((MPI_Comm)0x44000001)
#define MPI_GROUP_NULL ((MPI_Group)0x08000000)
#define MPI_GROUP_EMPTY ((MPI_Group)0x48000000)
#define MPI_REQUEST_NULL ((MPI_Request)0x2c000000)
#define MPI_INFO_NULL ((MPI_Info)0x1c000000)
#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0x14000000)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x54000000)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x54000001)
#define MPI_ERRORS_ABORT ((MPI_Errhandler)0x54000003)

/* ---- Datatypes. ---- */

#define MPI_DATATYPE_NULL ((MPI_Datatype)0x0c000000)
#define MPI_CHAR ((MPI_Datatype)0x4c000101)
#define MPI_SIGNED_CHAR ((MPI_Datatype)0x4c000118)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)0x4c000102)
#define MPI_BYTE ((MPI_Datatype)0x4c00010d)
#define MPI_WCHAR ((MPI_Datatype)0x4c00040e)
#define MPI_SHORT ((MPI_Datatype)0x4c000203)
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)0x4c000204)
#define MPI_INT ((MPI_Datatype)0x4c000405)
#define MPI_UNSIGNED ((MPI_Datatype)0x4c000406)
#define MPI_LONG ((MPI_Datatype)0x4c000807)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)0x4c000808)
#define MPI_LONG_LONG_INT ((MPI_Datatype)0x4c000809)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x4c000819)
#define MPI_FLOAT ((MPI_Datatype)0x4c00040a)
#define MPI_DOUBLE ((MPI_Datatype)0x4c00080b)
#define MPI_LONG_DOUBLE ((MPI_Datatype)0x4c00100c)
#define MPI_PACKED ((MPI_Datatype)0x4c00010f)
#define MPI_INT8_T ((MPI_Datatype)0x4c000137)
#define MPI_INT16_T ((MPI_Datatype)0x4c000238)
#define MPI_INT32_T ((MPI_Datatype)0x4c000439)
#define MPI_INT64_T ((MPI_Datatype)0x4c00083a)
#define MPI_UINT8_T ((MPI_Datatype)0x4c00013b)
#define MPI_UINT16_T ((MPI_Datatype)0x4c00023c)
#define MPI_UINT32_T ((MPI_Datatype)0x4c00043d)
#define MPI_UINT64_T ((MPI_Datatype)0x4c00083e)
#define MPI_C_BOOL ((MPI_Datatype)0x4c00013f)
#define MPI_C_FLOAT_COMPLEX ((MPI_Datatype)0x4c000840)
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001041)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x4c002042)
#define MPI_AINT ((MPI_Datatype)0x4c000843)
#define MPI_OFFSET ((MPI_Datatype)0x4c000844)
#define MPI_COUNT ((MPI_Datatype)0x4c000845)
#define MPI_CXX_BOOL ((MPI_Datatype)0x4c000133)
#define MPI_CXX_FLOAT_COMPLEX ((MPI_Datatype)0x4c000834)
#define MPI_CXX_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001035)
#define MPI_CXX_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x4c002036)
#define MPI_2INT ((MPI_Datatype)0x4c000816)
#define MPI_FLOAT_INT ((MPI_Datatype)0x8c000000)
#define MPI_DOUBLE_INT ((MPI_Datatype)0x8c000001)
#define MPI_LONG_INT ((MPI_Datatype)0x8c000002)
#define MPI_SHORT_INT ((MPI_Datatype)0x8c000003)
#define MPI_LONG_DOUBLE_INT ((MPI_Datatype)0x8c000004)
#define MPI_LONG_LONG MPI_LONG_LONG_INT
#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX

/* ---- Reduction operations. ---- */

#define MPI_OP_NULL ((MPI_Op)0x18000000)
#define MPI_MAX ((MPI_Op)0x58000001)
#define MPI_MIN ((MPI_Op)0x58000002)
#define MPI_SUM ((MPI_Op)0x58000003)
#define MPI_PROD ((MPI_Op)0x58000004)
#define MPI_LAND ((MPI_Op)0x58000005)
#define MPI_BAND ((MPI_Op)0x58000006)
#define MPI_LOR ((MPI_Op)0x58000007)
#define MPI_BOR ((MPI_Op)0x58000008)
#define MPI_LXOR ((MPI_Op)0x58000009)
#define MPI_BXOR ((MPI_Op)0x5800000a)
#define MPI_MINLOC ((MPI_Op)0x5800000b)
#define MPI_MAXLOC ((MPI_Op)0x5800000c)
#define MPI_REPLACE ((MPI_Op)0x5800000d)
#define MPI_NO_OP ((MPI_Op)0x5800000e)

/* ---- Special values. ---- */

#define MPI_PROC_NULL (-1)
#define MPI_ANY_SOURCE (-2)
#define MPI_ANY_TAG (-1)
#define MPI_UNDEFINED (-32766)
#define MPI_BOTTOM ((void *)0)
#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)

#define MPI_MAX_PROCESSOR_NAME 128
#define MPI_MAX_ERROR_STRING 512

#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE 3

/* ---- Error classes. ---- */

#define MPI_SUCCESS 0
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COUNT 2
#define MPI_ERR_TYPE 3
#define MPI_ERR_TAG 4
#define MPI_ERR_COMM 5
#define MPI_ERR_RANK 6
#define MPI_ERR_ROOT 7
#define MPI_ERR_GROUP 8
#define MPI_ERR_OP 9
#define MPI_ERR_TOPOLOGY 10
#define MPI_ERR_DIMS 11
#define MPI_ERR_ARG 12
#define MPI_ERR_UNKNOWN 13
#define MPI_ERR_TRUNCATE 14
#define MPI_ERR_OTHER 15
#define MPI_ERR_INTERN 16
#define MPI_ERR_IN_STATUS 17
#define MPI_ERR_PENDING 18
#define MPI_ERR_REQUEST 19
#define MPI_ERR_INFO 28
#define MPI_ERR_INFO_KEY 29
#define MPI_ERR_INFO_VALUE 30
#define MPI_ERR_INFO_NOKEY 31
#define MPI_ERR_NO_MEM 34
#define MPI_ERR_UNSUPPORTED_OPERATION 44
#define MPI_ERR_BASE 46
#define MPI_ERR_KEYVAL 48
#define MPI_ERR_LASTCODE 0x3fffffff

/* Declares a function and its twin in the profiling interface. */
#define HANGAR_MPI_FUNCTION(result, name, parameters) \
    __attribute__((visibility("default"))) result name parameters; \
    __attribute__((visibility("default"))) result P##name parameters

/* ---- Environment. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Init, (int *argc, char ***argv));
HANGAR_MPI_FUNCTION(int, MPI_Init_thread, (int *argc, char ***argv, int required, int *provided));
HANGAR_MPI_FUNCTION(int, MPI_Finalize, (void));
HANGAR_MPI_FUNCTION(int, MPI_Abort, (MPI_Comm comm, int errorcode));
HANGAR_MPI_FUNCTION(int, MPI_Initialized, (int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Finalized, (int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Query_thread, (int *provided));
HANGAR_MPI_FUNCTION(int, MPI_Is_thread_main, (int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Get_version, (int *version, int *subversion));
HANGAR_MPI_FUNCTION(int, MPI_Get_processor_name, (char *name, int *resultlen));
HANGAR_MPI_FUNCTION(double, MPI_Wtime, (void));
HANGAR_MPI_FUNCTION(double, MPI_Wtick, (void));
HANGAR_MPI_FUNCTION(int, MPI_Error_class, (int errorcode, int *errorclass));
HANGAR_MPI_FUNCTION(int, MPI_Error_string, (int errorcode, char *string, int *resultlen));

/* ---- Datatypes. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Type_size, (MPI_Datatype datatype, int *size));
HANGAR_MPI_FUNCTION(int, MPI_Get_count,
                    (const MPI_Status *status, MPI_Datatype datatype, int *count));

/* ---- Point-to-point. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Send,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ssend,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Isend,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Issend,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Recv,
                    (void *buf, int count, MPI_Datatype datatype, int source, int tag,
                     MPI_Comm comm, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Irecv,
                    (void *buf, int count, MPI_Datatype datatype, int source, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Sendrecv,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest,
                     int sendtag, void *recvbuf, int recvcount, MPI_Datatype recvtype, int source,
                     int recvtag, MPI_Comm comm, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Iprobe,
                    (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status));

/* ---- Completion. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Wait, (MPI_Request * request, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Waitall, (int count, MPI_Request *requests, MPI_Status *statuses));
HANGAR_MPI_FUNCTION(int, MPI_Waitany,
                    (int count, MPI_Request *requests, int *index, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Test, (MPI_Request * request, int *flag, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Testany,
                    (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Request_free, (MPI_Request * request));

/* ---- Communicators and groups. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Comm_rank, (MPI_Comm comm, int *rank));
HANGAR_MPI_FUNCTION(int, MPI_Comm_size, (MPI_Comm comm, int *size));
HANGAR_MPI_FUNCTION(int, MPI_Comm_dup, (MPI_Comm comm, MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Comm_create_group,
                    (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Comm_free, (MPI_Comm * comm));
HANGAR_MPI_FUNCTION(int, MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
HANGAR_MPI_FUNCTION(int, MPI_Comm_group, (MPI_Comm comm, MPI_Group *group));
HANGAR_MPI_FUNCTION(int, MPI_Group_incl,
                    (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
HANGAR_MPI_FUNCTION(int, MPI_Group_size, (MPI_Group group, int *size));
HANGAR_MPI_FUNCTION(int, MPI_Group_rank, (MPI_Group group, int *rank));
HANGAR_MPI_FUNCTION(int, MPI_Group_free, (MPI_Group * group));

/* ---- Collectives. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Barrier, (MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ibarrier, (MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Bcast,
                    (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ibcast,
                    (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Gather,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Gatherv,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                     MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Scatter,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Scatterv,
                    (const void *sendbuf, const int sendcounts[], const int displs[],
                     MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                     int root, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Allgather,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Allgatherv,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                     MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Alltoall,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Alltoallv,
                    (const void *sendbuf, const int sendcounts[], const int sdispls[],
                     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                     const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Reduce,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, int root, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Allreduce,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Reduce_scatter,
                    (const void *sendbuf, void *recvbuf, const int recvcounts[],
                     MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Scan,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm));

#undef HANGAR_MPI_FUNCTION

#ifdef __cplusplus
}
#endif

#endif
