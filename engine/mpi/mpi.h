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
typedef int MPI_Message;
typedef int MPI_Op;
typedef int MPI_Request;
typedef int MPI_Win;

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

/* ---- Callbacks. ---- */

typedef void MPI_User_function(void *invec, void *inoutvec, int *len, MPI_Datatype *datatype);
typedef void MPI_Comm_errhandler_function(MPI_Comm *comm, int *errorcode, ...);
typedef int MPI_Comm_copy_attr_function(MPI_Comm comm, int keyval, void *extra_state, void *value,
                                        void *copy, int *flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm comm, int keyval, void *value,
                                          void *extra_state);
typedef int MPI_Grequest_query_function(void *extra_state, MPI_Status *status);
typedef int MPI_Grequest_free_function(void *extra_state);
typedef int MPI_Grequest_cancel_function(void *extra_state, int complete);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn, MPI_Handler_function;
typedef MPI_Comm_copy_attr_function MPI_Copy_function, MPI_Win_copy_attr_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function, MPI_Win_delete_attr_function;

__attribute__((visibility("default"))) MPI_Comm_copy_attr_function MPIR_Dup_fn;

#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function *)0)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function *)0)
#define MPI_COMM_DUP_FN MPIR_Dup_fn
#define MPI_NULL_COPY_FN MPI_COMM_NULL_COPY_FN
#define MPI_NULL_DELETE_FN MPI_COMM_NULL_DELETE_FN
#define MPI_DUP_FN MPI_COMM_DUP_FN
#define MPI_WIN_NULL_COPY_FN MPI_COMM_NULL_COPY_FN
#define MPI_WIN_NULL_DELETE_FN MPI_COMM_NULL_DELETE_FN

/* ---- Handles. ---- */

#define MPI_COMM_NULL ((MPI_Comm)0x04000000)
#define MPI_COMM_WORLD ((MPI_Comm)0x44000000)
#define MPI_COMM_SELF ((MPI_Comm)0x44000001)
#define MPI_GROUP_NULL ((MPI_Group)0x08000000)
#define MPI_GROUP_EMPTY ((MPI_Group)0x48000000)
#define MPI_REQUEST_NULL ((MPI_Request)0x2c000000)
#define MPI_MESSAGE_NULL ((MPI_Message)0x2c000000)
#define MPI_MESSAGE_NO_PROC ((MPI_Message)0x6c000000)
#define MPI_WIN_NULL ((MPI_Win)0x20000000)
#define MPI_INFO_NULL ((MPI_Info)0x1c000000)
#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0x14000000)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x54000000)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x54000001)
#define MPI_ERRORS_ABORT ((MPI_Errhandler)0x54000003)

/* A handle is the same in Fortran. */
#define MPI_Comm_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Comm_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Comm_f2c(handle) ((MPI_Comm)(handle))
#define PMPI_Comm_f2c(handle) ((MPI_Comm)(handle))
#define MPI_Errhandler_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Errhandler_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Errhandler_f2c(handle) ((MPI_Errhandler)(handle))
#define PMPI_Errhandler_f2c(handle) ((MPI_Errhandler)(handle))
#define MPI_Group_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Group_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Group_f2c(handle) ((MPI_Group)(handle))
#define PMPI_Group_f2c(handle) ((MPI_Group)(handle))
#define MPI_Info_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Info_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Info_f2c(handle) ((MPI_Info)(handle))
#define PMPI_Info_f2c(handle) ((MPI_Info)(handle))
#define MPI_Message_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Message_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Message_f2c(handle) ((MPI_Message)(handle))
#define PMPI_Message_f2c(handle) ((MPI_Message)(handle))
#define MPI_Op_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Op_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Op_f2c(handle) ((MPI_Op)(handle))
#define PMPI_Op_f2c(handle) ((MPI_Op)(handle))
#define MPI_Request_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Request_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Request_f2c(handle) ((MPI_Request)(handle))
#define PMPI_Request_f2c(handle) ((MPI_Request)(handle))
#define MPI_Type_c2f(handle) ((MPI_Fint)(handle))
#define PMPI_Type_c2f(handle) ((MPI_Fint)(handle))
#define MPI_Type_f2c(handle) ((MPI_Datatype)(handle))
#define PMPI_Type_f2c(handle) ((MPI_Datatype)(handle))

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
#define MPI_LB ((MPI_Datatype)0x4c000010)
#define MPI_UB ((MPI_Datatype)0x4c000011)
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
#define MPI_CHARACTER ((MPI_Datatype)0x4c00011a)
#define MPI_INTEGER ((MPI_Datatype)0x4c00041b)
#define MPI_REAL ((MPI_Datatype)0x4c00041c)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x4c00081f)
#define MPI_COMPLEX ((MPI_Datatype)0x4c00081e)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001022)
#define MPI_LONG_LONG MPI_LONG_LONG_INT
#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX

#define MPI_COMBINER_NAMED 1
#define MPI_COMBINER_DUP 2
#define MPI_COMBINER_CONTIGUOUS 3
#define MPI_COMBINER_VECTOR 4
#define MPI_COMBINER_HVECTOR_INTEGER 5
#define MPI_COMBINER_HVECTOR 6
#define MPI_COMBINER_INDEXED 7
#define MPI_COMBINER_HINDEXED_INTEGER 8
#define MPI_COMBINER_HINDEXED 9
#define MPI_COMBINER_INDEXED_BLOCK 10
#define MPI_COMBINER_STRUCT_INTEGER 11
#define MPI_COMBINER_STRUCT 12
#define MPI_COMBINER_SUBARRAY 13
#define MPI_COMBINER_DARRAY 14
#define MPI_COMBINER_F90_REAL 15
#define MPI_COMBINER_F90_COMPLEX 16
#define MPI_COMBINER_F90_INTEGER 17
#define MPI_COMBINER_RESIZED 18
#define MPI_COMBINER_HINDEXED_BLOCK 19

#define MPI_ORDER_C 56
#define MPI_ORDER_FORTRAN 57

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
#define MPI_ROOT (-3)
#define MPI_ANY_TAG (-1)
#define MPI_UNDEFINED (-32766)
#define MPI_BOTTOM ((void *)0)
#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)

#define MPI_MAX_PROCESSOR_NAME 128
#define MPI_MAX_ERROR_STRING 512
#define MPI_MAX_OBJECT_NAME 128
#define MPI_MAX_INFO_KEY 255
#define MPI_MAX_INFO_VAL 1024
#define MPI_BSEND_OVERHEAD 96

#define MPI_IDENT 0
#define MPI_CONGRUENT 1
#define MPI_SIMILAR 2
#define MPI_UNEQUAL 3

#define MPI_COMM_TYPE_SHARED 1

#define MPI_GRAPH 1
#define MPI_CART 2
#define MPI_DIST_GRAPH 3

extern __attribute__((visibility("default"))) int *const MPI_UNWEIGHTED;
extern __attribute__((visibility("default"))) int *const MPI_WEIGHTS_EMPTY;

#define MPI_KEYVAL_INVALID 0x24000000
#define MPI_TAG_UB 0x64400001
#define MPI_HOST 0x64400003
#define MPI_IO 0x64400005
#define MPI_WTIME_IS_GLOBAL 0x64400007
#define MPI_UNIVERSE_SIZE 0x64400009
#define MPI_LASTUSEDCODE 0x6440000b
#define MPI_APPNUM 0x6440000d
#define MPI_WIN_BASE 0x66000001
#define MPI_WIN_SIZE 0x66000003
#define MPI_WIN_DISP_UNIT 0x66000005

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
HANGAR_MPI_FUNCTION(int, MPI_Comm_create_errhandler,
                    (MPI_Comm_errhandler_function * function, MPI_Errhandler *errhandler));
HANGAR_MPI_FUNCTION(int, MPI_Errhandler_create,
                    (MPI_Comm_errhandler_function * function, MPI_Errhandler *errhandler));
HANGAR_MPI_FUNCTION(int, MPI_Errhandler_free, (MPI_Errhandler * errhandler));
HANGAR_MPI_FUNCTION(int, MPI_Errhandler_set, (MPI_Comm comm, MPI_Errhandler errhandler));
HANGAR_MPI_FUNCTION(int, MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler));
HANGAR_MPI_FUNCTION(int, MPI_Errhandler_get, (MPI_Comm comm, MPI_Errhandler *errhandler));
HANGAR_MPI_FUNCTION(int, MPI_Comm_call_errhandler, (MPI_Comm comm, int errorcode));
HANGAR_MPI_FUNCTION(int, MPI_Info_create, (MPI_Info * info));
HANGAR_MPI_FUNCTION(int, MPI_Info_free, (MPI_Info * info));
HANGAR_MPI_FUNCTION(int, MPI_Info_dup, (MPI_Info info, MPI_Info *newinfo));
HANGAR_MPI_FUNCTION(int, MPI_Info_set, (MPI_Info info, const char *key, const char *value));
HANGAR_MPI_FUNCTION(int, MPI_Info_delete, (MPI_Info info, const char *key));
HANGAR_MPI_FUNCTION(int, MPI_Info_get,
                    (MPI_Info info, const char *key, int valuelen, char *value, int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Info_get_valuelen,
                    (MPI_Info info, const char *key, int *valuelen, int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Info_get_nkeys, (MPI_Info info, int *nkeys));
HANGAR_MPI_FUNCTION(int, MPI_Info_get_nthkey, (MPI_Info info, int n, char *key));
HANGAR_MPI_FUNCTION(int, MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void *baseptr));
HANGAR_MPI_FUNCTION(int, MPI_Free_mem, (void *base));

/* Hangar's own: as memmove(), but either side may be device memory from MPI_Alloc_mem. */
HANGAR_MPI_FUNCTION(int, MPIX_Memcpy, (void *to, const void *from, MPI_Aint bytes));

/* ---- Datatypes. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Type_size, (MPI_Datatype datatype, int *size));
HANGAR_MPI_FUNCTION(int, MPI_Get_count,
                    (const MPI_Status *status, MPI_Datatype datatype, int *count));
HANGAR_MPI_FUNCTION(int, MPI_Type_commit, (MPI_Datatype * datatype));
HANGAR_MPI_FUNCTION(int, MPI_Type_free, (MPI_Datatype * datatype));
HANGAR_MPI_FUNCTION(int, MPI_Type_contiguous,
                    (int count, MPI_Datatype oldtype, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_vector,
                    (int count, int blocklength, int stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_create_hvector,
                    (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_hvector,
                    (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                     MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_dup, (MPI_Datatype oldtype, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_create_resized,
                    (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_indexed,
                    (int count, const int blocklengths[], const int displacements[],
                     MPI_Datatype oldtype, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_create_hindexed,
                    (int count, const int blocklengths[], const MPI_Aint displacements[],
                     MPI_Datatype oldtype, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_hindexed,
                    (int count, const int blocklengths[], const MPI_Aint displacements[],
                     MPI_Datatype oldtype, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_create_indexed_block,
                    (int count, int blocklength, const int displacements[], MPI_Datatype oldtype,
                     MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_create_hindexed_block,
                    (int count, int blocklength, const MPI_Aint displacements[],
                     MPI_Datatype oldtype, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_create_struct,
                    (int count, const int blocklengths[], const MPI_Aint displacements[],
                     const MPI_Datatype types[], MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_struct,
                    (int count, const int blocklengths[], const MPI_Aint displacements[],
                     const MPI_Datatype types[], MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_create_subarray,
                    (int ndims, const int sizes[], const int subsizes[], const int starts[],
                     int order, MPI_Datatype oldtype, MPI_Datatype *newtype));
HANGAR_MPI_FUNCTION(int, MPI_Type_size_x, (MPI_Datatype datatype, MPI_Count *size));
HANGAR_MPI_FUNCTION(int, MPI_Type_get_extent,
                    (MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent));
HANGAR_MPI_FUNCTION(int, MPI_Type_get_extent_x,
                    (MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent));
HANGAR_MPI_FUNCTION(int, MPI_Type_get_true_extent,
                    (MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent));
HANGAR_MPI_FUNCTION(int, MPI_Type_get_true_extent_x,
                    (MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent));
HANGAR_MPI_FUNCTION(int, MPI_Type_extent, (MPI_Datatype datatype, MPI_Aint *extent));
HANGAR_MPI_FUNCTION(int, MPI_Type_lb, (MPI_Datatype datatype, MPI_Aint *displacement));
HANGAR_MPI_FUNCTION(int, MPI_Type_ub, (MPI_Datatype datatype, MPI_Aint *displacement));
HANGAR_MPI_FUNCTION(int, MPI_Get_address, (const void *location, MPI_Aint *address));
HANGAR_MPI_FUNCTION(int, MPI_Address, (const void *location, MPI_Aint *address));
HANGAR_MPI_FUNCTION(int, MPI_Type_get_envelope,
                    (MPI_Datatype datatype, int *num_integers, int *num_addresses,
                     int *num_datatypes, int *combiner));
HANGAR_MPI_FUNCTION(int, MPI_Type_get_contents,
                    (MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
                     int integers[], MPI_Aint addresses[], MPI_Datatype datatypes[]));
HANGAR_MPI_FUNCTION(int, MPI_Pack,
                    (const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf,
                     int outsize, int *position, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Unpack,
                    (const void *inbuf, int insize, int *position, void *outbuf, int outcount,
                     MPI_Datatype datatype, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Pack_size,
                    (int incount, MPI_Datatype datatype, MPI_Comm comm, int *size));
HANGAR_MPI_FUNCTION(int, MPI_Comm_set_name, (MPI_Comm comm, const char *name));
HANGAR_MPI_FUNCTION(int, MPI_Comm_get_name, (MPI_Comm comm, char *name, int *resultlen));
HANGAR_MPI_FUNCTION(int, MPI_Type_set_name, (MPI_Datatype datatype, const char *name));
HANGAR_MPI_FUNCTION(int, MPI_Type_get_name, (MPI_Datatype datatype, char *name, int *resultlen));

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
HANGAR_MPI_FUNCTION(int, MPI_Bsend,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Rsend,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Sendrecv_replace,
                    (void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source,
                     int recvtag, MPI_Comm comm, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Ibsend,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Irsend,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Send_init,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Ssend_init,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Bsend_init,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Rsend_init,
                    (const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Recv_init,
                    (void *buf, int count, MPI_Datatype datatype, int source, int tag,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Mprobe,
                    (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Improbe,
                    (int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                     MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Mrecv,
                    (void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                     MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Imrecv,
                    (void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Buffer_attach, (void *buffer, int size));
HANGAR_MPI_FUNCTION(int, MPI_Buffer_detach, (void *buffer_addr, int *size));

/* ---- Completion. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Wait, (MPI_Request * request, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Waitall, (int count, MPI_Request *requests, MPI_Status *statuses));
HANGAR_MPI_FUNCTION(int, MPI_Waitany,
                    (int count, MPI_Request *requests, int *index, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Test, (MPI_Request * request, int *flag, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Testany,
                    (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Request_free, (MPI_Request * request));
HANGAR_MPI_FUNCTION(int, MPI_Cancel, (MPI_Request * request));
HANGAR_MPI_FUNCTION(int, MPI_Start, (MPI_Request * request));
HANGAR_MPI_FUNCTION(int, MPI_Startall, (int count, MPI_Request requests[]));
HANGAR_MPI_FUNCTION(int, MPI_Testall,
                    (int count, MPI_Request *requests, int *flag, MPI_Status *statuses));
HANGAR_MPI_FUNCTION(int, MPI_Waitsome,
                    (int count, MPI_Request *requests, int *outcount, int *indices,
                     MPI_Status *statuses));
HANGAR_MPI_FUNCTION(int, MPI_Testsome,
                    (int count, MPI_Request *requests, int *outcount, int *indices,
                     MPI_Status *statuses));
HANGAR_MPI_FUNCTION(int, MPI_Request_get_status,
                    (MPI_Request request, int *flag, MPI_Status *status));
HANGAR_MPI_FUNCTION(int, MPI_Grequest_start,
                    (MPI_Grequest_query_function * query_fn, MPI_Grequest_free_function *free_fn,
                     MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Grequest_complete, (MPI_Request request));
HANGAR_MPI_FUNCTION(int, MPI_Get_elements,
                    (const MPI_Status *status, MPI_Datatype datatype, int *count));
HANGAR_MPI_FUNCTION(int, MPI_Get_elements_x,
                    (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count));
HANGAR_MPI_FUNCTION(int, MPI_Status_set_elements,
                    (MPI_Status * status, MPI_Datatype datatype, int count));
HANGAR_MPI_FUNCTION(int, MPI_Status_set_elements_x,
                    (MPI_Status * status, MPI_Datatype datatype, MPI_Count count));
HANGAR_MPI_FUNCTION(int, MPI_Status_set_cancelled, (MPI_Status * status, int flag));
HANGAR_MPI_FUNCTION(int, MPI_Test_cancelled, (const MPI_Status *status, int *flag));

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
HANGAR_MPI_FUNCTION(int, MPI_Comm_idup, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Comm_compare, (MPI_Comm comm, MPI_Comm other_comm, int *result));
HANGAR_MPI_FUNCTION(int, MPI_Comm_split_type,
                    (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Group_compare, (MPI_Group group, MPI_Group other_group, int *result));
HANGAR_MPI_FUNCTION(int, MPI_Group_translate_ranks,
                    (MPI_Group group, int n, const int ranks[], MPI_Group other_group,
                     int other_ranks[]));
HANGAR_MPI_FUNCTION(int, MPI_Group_excl,
                    (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
HANGAR_MPI_FUNCTION(int, MPI_Group_range_incl,
                    (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
HANGAR_MPI_FUNCTION(int, MPI_Group_range_excl,
                    (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
HANGAR_MPI_FUNCTION(int, MPI_Group_union,
                    (MPI_Group group, MPI_Group other_group, MPI_Group *newgroup));
HANGAR_MPI_FUNCTION(int, MPI_Group_intersection,
                    (MPI_Group group, MPI_Group other_group, MPI_Group *newgroup));
HANGAR_MPI_FUNCTION(int, MPI_Group_difference,
                    (MPI_Group group, MPI_Group other_group, MPI_Group *newgroup));
HANGAR_MPI_FUNCTION(int, MPI_Intercomm_create,
                    (MPI_Comm comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                     int tag, MPI_Comm *newintercomm));
HANGAR_MPI_FUNCTION(int, MPI_Comm_test_inter, (MPI_Comm comm, int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Comm_remote_size, (MPI_Comm comm, int *size));
HANGAR_MPI_FUNCTION(int, MPI_Comm_remote_group, (MPI_Comm comm, MPI_Group *group));
HANGAR_MPI_FUNCTION(int, MPI_Intercomm_merge, (MPI_Comm comm, int high, MPI_Comm *newintracomm));
HANGAR_MPI_FUNCTION(int, MPI_Comm_create_keyval,
                    (MPI_Comm_copy_attr_function * copy_fn,
                     MPI_Comm_delete_attr_function *delete_fn, int *keyval, void *extra_state));
HANGAR_MPI_FUNCTION(int, MPI_Keyval_create,
                    (MPI_Comm_copy_attr_function * copy_fn,
                     MPI_Comm_delete_attr_function *delete_fn, int *keyval, void *extra_state));
HANGAR_MPI_FUNCTION(int, MPI_Comm_free_keyval, (int *keyval));
HANGAR_MPI_FUNCTION(int, MPI_Keyval_free, (int *keyval));
HANGAR_MPI_FUNCTION(int, MPI_Comm_set_attr, (MPI_Comm comm, int keyval, void *value));
HANGAR_MPI_FUNCTION(int, MPI_Attr_put, (MPI_Comm comm, int keyval, void *value));
HANGAR_MPI_FUNCTION(int, MPI_Comm_delete_attr, (MPI_Comm comm, int keyval));
HANGAR_MPI_FUNCTION(int, MPI_Attr_delete, (MPI_Comm comm, int keyval));
HANGAR_MPI_FUNCTION(int, MPI_Comm_get_attr, (MPI_Comm comm, int keyval, void *value, int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Attr_get, (MPI_Comm comm, int keyval, void *value, int *flag));

/* ---- Topologies. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Topo_test, (MPI_Comm comm, int *kind));
HANGAR_MPI_FUNCTION(int, MPI_Dist_graph_create_adjacent,
                    (MPI_Comm comm, int indegree, const int *sources, const int *sourceweights,
                     int outdegree, const int *destinations, const int *destweights, MPI_Info info,
                     int reorder, MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Dist_graph_neighbors_count,
                    (MPI_Comm comm, int *indegree, int *outdegree, int *weighted));
HANGAR_MPI_FUNCTION(int, MPI_Dist_graph_neighbors,
                    (MPI_Comm comm, int maxindegree, int *sources, int *sourceweights,
                     int maxoutdegree, int *destinations, int *destweights));
HANGAR_MPI_FUNCTION(int, MPI_Cart_create,
                    (MPI_Comm comm, int ndims, const int dims[], const int periods[], int reorder,
                     MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm));
HANGAR_MPI_FUNCTION(int, MPI_Cartdim_get, (MPI_Comm comm, int *ndims));
HANGAR_MPI_FUNCTION(int, MPI_Cart_get,
                    (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]));
HANGAR_MPI_FUNCTION(int, MPI_Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]));
HANGAR_MPI_FUNCTION(int, MPI_Cart_rank, (MPI_Comm comm, const int coords[], int *rank));
HANGAR_MPI_FUNCTION(int, MPI_Cart_shift,
                    (MPI_Comm comm, int direction, int disp, int *source, int *dest));
HANGAR_MPI_FUNCTION(int, MPI_Dims_create, (int nnodes, int ndims, int dims[]));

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
HANGAR_MPI_FUNCTION(int, MPI_Igather,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Igatherv,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Iscatter,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Iscatterv,
                    (const void *sendbuf, const int sendcounts[], const int displs[],
                     MPI_Datatype sendtype, void *recvbuf, int recvcount, MPI_Datatype recvtype,
                     int root, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Iallgather,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Iallgatherv,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Ialltoall,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Ialltoallv,
                    (const void *sendbuf, const int sendcounts[], const int sdispls[],
                     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                     const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Alltoallw,
                    (const void *sendbuf, const int sendcounts[], const int sdispls[],
                     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                     const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ialltoallw,
                    (const void *sendbuf, const int sendcounts[], const int sdispls[],
                     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                     const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Neighbor_allgather,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ineighbor_allgather,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Neighbor_allgatherv,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                     MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ineighbor_allgatherv,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     const int recvcounts[], const int displs[], MPI_Datatype recvtype,
                     MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Neighbor_alltoall,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ineighbor_alltoall,
                    (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                     int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Neighbor_alltoallv,
                    (const void *sendbuf, const int sendcounts[], const int sdispls[],
                     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                     const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ineighbor_alltoallv,
                    (const void *sendbuf, const int sendcounts[], const int sdispls[],
                     MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                     const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Neighbor_alltoallw,
                    (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                     const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ineighbor_alltoallw,
                    (const void *sendbuf, const int sendcounts[], const MPI_Aint sdispls[],
                     const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                     const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                     MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Ireduce,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, int root, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Iallreduce,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Ireduce_scatter,
                    (const void *sendbuf, void *recvbuf, const int recvcounts[],
                     MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Reduce_scatter_block,
                    (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Ireduce_scatter_block,
                    (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Iscan,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Exscan,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm));
HANGAR_MPI_FUNCTION(int, MPI_Iexscan,
                    (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                     MPI_Op op, MPI_Comm comm, MPI_Request *request));
HANGAR_MPI_FUNCTION(int, MPI_Reduce_local,
                    (const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype,
                     MPI_Op op));
HANGAR_MPI_FUNCTION(int, MPI_Op_create, (MPI_User_function * user_fn, int commute, MPI_Op *op));
HANGAR_MPI_FUNCTION(int, MPI_Op_free, (MPI_Op * op));
HANGAR_MPI_FUNCTION(int, MPI_Op_commutative, (MPI_Op op, int *commute));

/* ---- Declared so that programs link. Calling one is an error. ---- */

HANGAR_MPI_FUNCTION(int, MPI_Win_create,
                    (void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm,
                     MPI_Win *win));
HANGAR_MPI_FUNCTION(int, MPI_Win_allocate,
                    (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                     MPI_Win *win));
HANGAR_MPI_FUNCTION(int, MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win));
HANGAR_MPI_FUNCTION(int, MPI_Win_attach, (MPI_Win win, void *base, MPI_Aint size));
HANGAR_MPI_FUNCTION(int, MPI_Win_free, (MPI_Win * win));
HANGAR_MPI_FUNCTION(int, MPI_Win_create_keyval,
                    (MPI_Win_copy_attr_function * copy_fn, MPI_Win_delete_attr_function *delete_fn,
                     int *keyval, void *extra_state));
HANGAR_MPI_FUNCTION(int, MPI_Win_free_keyval, (int *keyval));
HANGAR_MPI_FUNCTION(int, MPI_Win_get_attr, (MPI_Win win, int keyval, void *value, int *flag));
HANGAR_MPI_FUNCTION(int, MPI_Win_set_attr, (MPI_Win win, int keyval, void *value));

/* ---- Hangar's own. ---- */

/* With --mca mpi_memory_accounting 1: this rank's bytes of "heap", "pools" or "registered"
 * buffers, its number of "queue_pairs", or the bytes of the "launcher". Otherwise -1. */
__attribute__((visibility("default"))) long long hangar_memory_usage(const char *what);

#undef HANGAR_MPI_FUNCTION

#ifdef __cplusplus
}
#endif

#endif
