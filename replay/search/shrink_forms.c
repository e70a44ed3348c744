#include "replay/search/shrink_forms.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "engine/base/memory.h"

/* clang-format off */
static const struct form forms[] = {
    /* Threads and locks. */
    {"exit", ROLE_FRAME, "i", .in_c = "$0"},
    {"pthread_exit", ROLE_FRAME, "", .in_c = "NULL"},
    {"pthread_create", ROLE_SYNC, "", .in_c = NULL},
    {"sleep", ROLE_LOCAL, "i", .in_c = NULL},
    {"pthread_join", ROLE_FOLLOWER, "h", .in_c = "$0, NULL"},
    {"pthread_mutex_lock", ROLE_SYNC, "ii", .in_c = NULL},
    {"pthread_mutex_unlock", ROLE_SYNC, "i", .in_c = NULL},
    {"pthread_rwlock_lock", ROLE_SYNC, "ii", .in_c = NULL},
    {"pthread_rwlock_unlock", ROLE_SYNC, "", .in_c = NULL},
    {"pthread_cond_wait", ROLE_SYNC, "ii", .in_c = NULL},
    {"pthread_cond_signal", ROLE_SYNC, "", .in_c = NULL},
    {"pthread_cond_broadcast", ROLE_SYNC, "", .in_c = NULL},
    {"pthread_barrier_wait", ROLE_SYNC, "i", .in_c = NULL},
    {"sem_wait", ROLE_SYNC, "i", .in_c = NULL},
    {"sem_post", ROLE_SYNC, "", .in_c = NULL},

    /* The environment. */
    {"MPI_Init", ROLE_FRAME, "", .in_c = NULL},
    {"MPI_Init_thread", ROLE_FRAME, "i", .in_c = NULL},
    {"MPI_Finalize", ROLE_FRAME, "", .in_c = ""},
    {"MPI_Abort", ROLE_LOCAL, "ci", .in_c = "$0, $1"},
    {"MPI_Comm_rank", ROLE_NOISE, "c", .in_c = "$0, &(int){0}"},
    {"MPI_Comm_size", ROLE_NOISE, "c", .in_c = "$0, &(int){0}"},
    {"MPI_Comm_set_errhandler", ROLE_LOCAL, "ce", .in_c = "$0, $1"},
    {"MPI_Comm_get_errhandler", ROLE_NOISE, "c", .in_c = NULL},
    {"MPI_Comm_create_errhandler", ROLE_LOCAL, "", .makes = 'e'},
    {"MPI_Comm_call_errhandler", ROLE_LOCAL, "ci", .in_c = "$0, $1"},
    {"MPI_Errhandler_free", ROLE_LOCAL, "e", .in_c = NULL},
    {"MPI_Info_create", ROLE_LOCAL, "", .makes = 'f', .in_c = "^"},
    {"MPI_Info_dup", ROLE_LOCAL, "f", .makes = 'f', .in_c = "$0, ^"},
    {"MPI_Info_set", ROLE_FOLLOWER, "fII", .in_c = NULL},
    {"MPI_Info_delete", ROLE_FOLLOWER, "fI", .in_c = NULL},
    {"MPI_Info_free", ROLE_LOCAL, "f", .in_c = "&$0"},
    {"MPI_Alloc_mem", ROLE_LOCAL, "if", .makes = 'a'},
    {"MPI_Free_mem", ROLE_LOCAL, "a", .in_c = NULL},
    {"MPIX_Memcpy", ROLE_LOCAL, "i", .in_c = NULL},
    {"MPI_Buffer_attach", ROLE_LOCAL, "i", .in_c = "calloc($0, 1), $0"},
    {"MPI_Buffer_detach", ROLE_LOCAL, "", .in_c = "&(void *){0}, &(int){0}"},
    {"MPI_Op_create", ROLE_LOCAL, "i", .makes = 'o'},
    {"MPI_Op_free", ROLE_LOCAL, "o", .in_c = "&$0"},

    /* Datatypes. */
    {"MPI_Type_commit", ROLE_FOLLOWER, "t", .in_c = "&$0"},
    {"MPI_Type_free", ROLE_LOCAL, "t", .in_c = "&$0"},
    {"MPI_Type_dup", ROLE_LOCAL, "t", .makes = 't', .in_c = "$0, ^"},
    {"MPI_Type_contiguous", ROLE_LOCAL, "it", .makes = 't', .in_c = "$0, $1, ^"},
    {"MPI_Type_vector", ROLE_LOCAL, "iiit", .makes = 't', .in_c = "$0, $1, $2, $3, ^"},
    {"MPI_Type_create_hvector", ROLE_LOCAL, "iiit", .makes = 't', .in_c = "$0, $1, $2, $3, ^"},
    {"MPI_Type_indexed", ROLE_LOCAL, "iIIt", .makes = 't', .in_c = "$0, $1, $2, $3, ^"},
    {"MPI_Type_create_indexed_block", ROLE_LOCAL, "iiIt", .makes = 't',
     .in_c = "$0, $1, $2, $3, ^"},
    {"MPI_Type_create_subarray", ROLE_LOCAL, "iIIIit", .makes = 't'},
    {"MPI_Type_create_hindexed", ROLE_LOCAL, "iIAt", .makes = 't', .in_c = "$0, $1, $2, $3, ^"},
    {"MPI_Type_create_hindexed_block", ROLE_LOCAL, "iiAt", .makes = 't',
     .in_c = "$0, $1, $2, $3, ^"},
    {"MPI_Type_create_struct", ROLE_LOCAL, "iIAT", .makes = 't', .in_c = "$0, $1, $2, $3, ^"},
    {"MPI_Type_create_resized", ROLE_LOCAL, "iit", .makes = 't', .in_c = "$2, $0, $1, ^"},

    /* Messages. */
    {"MPI_Send", ROLE_TRANSFER, "citdi", .in_c = "@012, $1, $2, $3, $4, $0"},
    {"MPI_Ssend", ROLE_TRANSFER, "citdi", .in_c = "@012, $1, $2, $3, $4, $0"},
    {"MPI_Bsend", ROLE_TRANSFER, "citdi", .in_c = "@012, $1, $2, $3, $4, $0"},
    {"MPI_Rsend", ROLE_TRANSFER, "citdi", .in_c = "@012, $1, $2, $3, $4, $0"},
    {"MPI_Recv", ROLE_TRANSFER, "citsi", .in_c = "@012, $1, $2, $3, $4, $0, MPI_STATUS_IGNORE"},
    {"MPI_Irecv", ROLE_TRANSFER, "citsi", .makes = 'r', .in_c = "@012, $1, $2, $3, $4, $0, ^"},
    {"MPI_Sendrecv", ROLE_TRANSFER, "citdiitsi",
     .in_c = "@012, $1, $2, $3, $4, @156, $5, $6, $7, $8, $0, MPI_STATUS_IGNORE"},
    {"MPI_Sendrecv_replace", ROLE_TRANSFER, "citdisi",
     .in_c = "@012, $1, $2, $3, $4, $5, $6, $0, MPI_STATUS_IGNORE"},
    {"MPI_Probe", ROLE_PROBE, "csi", .in_c = "$1, $2, $0, MPI_STATUS_IGNORE"},
    {"MPI_Iprobe", ROLE_PROBE, "csi", .in_c = "$1, $2, $0, &done, MPI_STATUS_IGNORE",
     .becomes = "MPI_Probe", .polls = true},
    {"MPI_Mprobe", ROLE_PROBE, "csi", .makes = 'm', .in_c = "$1, $2, $0, ^, MPI_STATUS_IGNORE"},
    {"MPI_Improbe", ROLE_PROBE, "csi", .makes = 'm',
     .in_c = "$1, $2, $0, &done, ^, MPI_STATUS_IGNORE", .becomes = "MPI_Mprobe", .polls = true},
    {"MPI_Mrecv", ROLE_FOLLOWER, "mit", .in_c = "@012, $1, $2, &$0, MPI_STATUS_IGNORE"},
    {"MPI_Imrecv", ROLE_FOLLOWER, "mit", .makes = 'r', .in_c = "@012, $1, $2, &$0, ^"},
    {"MPI_Send_init", ROLE_PERSISTENT, "citdi", .makes = 'r', .becomes = "MPI_Isend"},
    {"MPI_Ssend_init", ROLE_PERSISTENT, "citdi", .makes = 'r', .becomes = "MPI_Issend"},
    {"MPI_Bsend_init", ROLE_PERSISTENT, "citdi", .makes = 'r', .becomes = "MPI_Ibsend"},
    {"MPI_Rsend_init", ROLE_PERSISTENT, "citdi", .makes = 'r', .becomes = "MPI_Irsend"},
    {"MPI_Recv_init", ROLE_PERSISTENT, "citsi", .makes = 'r', .becomes = "MPI_Irecv"},
    {"MPI_Start", ROLE_START, "r", .in_c = NULL},
    {"MPI_Startall", ROLE_START, "nR", .in_c = NULL},
    {"MPI_Grequest_start", ROLE_GENERALISED, "", .makes = 'r', .becomes = "MPI_Irecv"},
    {"MPI_Grequest_complete", ROLE_GENERALISED, "r", .becomes = "MPI_Send"},

    /* Completion. */
    {"MPI_Wait", ROLE_WAIT, "r", .in_c = "&$0, MPI_STATUS_IGNORE"},
    {"MPI_Waitall", ROLE_WAIT, "nR", .in_c = "$0, $1, MPI_STATUSES_IGNORE"},
    {"MPI_Request_free", ROLE_WAIT, "r", .in_c = "&$0"},
    {"MPI_Waitany", ROLE_PICK_ONE, "nR", .in_c = "$0, $1, &(int){0}, MPI_STATUS_IGNORE"},
    {"MPI_Test", ROLE_PICK_ONE, "r", .in_c = "&$0, &done, MPI_STATUS_IGNORE", .polls = true},
    {"MPI_Testany", ROLE_PICK_ONE, "nR", .in_c = "$0, $1, &(int){0}, &done, MPI_STATUS_IGNORE",
     .polls = true},
    {"MPI_Waitsome", ROLE_PICK_SOME, "nR",
     .in_c = "$0, $1, &(int){0}, (int[$0]){0}, MPI_STATUSES_IGNORE"},
    {"MPI_Testsome", ROLE_PICK_SOME, "nR",
     .in_c = "$0, $1, &done, (int[$0]){0}, MPI_STATUSES_IGNORE", .polls = true},
    {"MPI_Testall", ROLE_PICK_ALL, "nR", .in_c = "$0, $1, &done, MPI_STATUSES_IGNORE",
     .polls = true},
    {"MPI_Request_get_status", ROLE_PEEK, "r", .in_c = "$0, &done, MPI_STATUS_IGNORE",
     .polls = true},
    {"MPI_Cancel", ROLE_CANCEL, "r", .in_c = "&$0"},

    /* Collectives. Like the sends, each also stands for its non-blocking twin. */
    {"MPI_Barrier", ROLE_COLLECTIVE, "c", .in_c = "$0"},
    {"MPI_Bcast", ROLE_COLLECTIVE, "cpit", .in_c = "@023, $2, $3, $1, $0"},
    {"MPI_Gather", ROLE_COLLECTIVE, "cpitit", .in_c = "@023, $2, $3, #145, $4, $5, $1, $0"},
    {"MPI_Gatherv", ROLE_COLLECTIVE, "cpitVVt", .in_c = "@023, $2, $3, @146, $4, $5, $6, $1, $0"},
    {"MPI_Scatter", ROLE_COLLECTIVE, "cpitit", .in_c = "#023, $2, $3, @145, $4, $5, $1, $0"},
    {"MPI_Scatterv", ROLE_COLLECTIVE, "cpVVtit", .in_c = "@024, $2, $3, $4, @156, $5, $6, $1, $0"},
    {"MPI_Allgather", ROLE_COLLECTIVE, "citit", .in_c = "@012, $1, $2, #134, $3, $4, $0"},
    {"MPI_Allgatherv", ROLE_COLLECTIVE, "citVVt", .in_c = "@012, $1, $2, @135, $3, $4, $5, $0"},
    {"MPI_Alltoall", ROLE_COLLECTIVE, "citit", .in_c = "#012, $1, $2, #134, $3, $4, $0"},
    {"MPI_Alltoallv", ROLE_COLLECTIVE, "cVVtVVt", .in_c = "@013, $1, $2, $3, @146, $4, $5, $6, $0"},
    {"MPI_Alltoallw", ROLE_COLLECTIVE, "cVVWVVW", .in_c = NULL},
    {"MPI_Reduce", ROLE_COLLECTIVE, "cpito", .in_c = "@023, @123, $2, $3, $4, $1, $0"},
    {"MPI_Allreduce", ROLE_COLLECTIVE, "cito", .in_c = "@012, @112, $1, $2, $3, $0"},
    {"MPI_Scan", ROLE_COLLECTIVE, "cito", .in_c = "@012, @112, $1, $2, $3, $0"},
    {"MPI_Exscan", ROLE_COLLECTIVE, "cito", .in_c = "@012, @112, $1, $2, $3, $0"},
    {"MPI_Reduce_scatter", ROLE_COLLECTIVE, "cVto", .in_c = "@012, @112, $1, $2, $3, $0"},
    {"MPI_Reduce_scatter_block", ROLE_COLLECTIVE, "cito", .in_c = "#012, #112, $1, $2, $3, $0"},
    {"MPI_Neighbor_allgather", ROLE_COLLECTIVE, "citit", .in_c = "@012, $1, $2, #134, $3, $4, $0"},
    {"MPI_Neighbor_allgatherv", ROLE_COLLECTIVE, "citIIt",
     .in_c = "@012, $1, $2, @135, $3, $4, $5, $0"},
    {"MPI_Neighbor_alltoall", ROLE_COLLECTIVE, "citit", .in_c = "#012, $1, $2, #134, $3, $4, $0"},
    {"MPI_Neighbor_alltoallv", ROLE_COLLECTIVE, "cIItIIt",
     .in_c = "@013, $1, $2, $3, @146, $4, $5, $6, $0"},
    {"MPI_Neighbor_alltoallw", ROLE_COLLECTIVE, "cIATIAT", .in_c = NULL},

    /* Communicators and groups. */
    {"MPI_Comm_dup", ROLE_DUP, "c", .makes = 'c', .in_c = "$0, ^"},
    {"MPI_Comm_idup", ROLE_DUP, "c", .makes = 'c'},
    {"MPI_Comm_split", ROLE_SPLIT, "cii", .makes = 'c', .in_c = "$0, $1, $2, ^"},
    {"MPI_Comm_split_type", ROLE_SPLIT_BY_HOST, "ciif", .makes = 'c',
     .in_c = "$0, MPI_COMM_TYPE_SHARED, $2, $3, ^"},
    {"MPI_Cart_create", ROLE_GRID, "ciIIi", .makes = 'c', .in_c = "$0, $1, $2, $3, $4, ^"},
    {"MPI_Cart_sub", ROLE_SUBGRID, "cI", .makes = 'c', .in_c = "$0, $1, ^"},
    {"MPI_Comm_create", ROLE_CREATE, "cg", .makes = 'c', .in_c = "$0, $1, ^"},
    {"MPI_Comm_create_group", ROLE_CREATE_IN_GROUP, "cgi", .makes = 'c', .in_c = "$0, $1, $2, ^"},
    {"MPI_Intercomm_create", ROLE_BRIDGE, "cpcli", .makes = 'c', .in_c = "$0, $1, $2, $3, $4, ^"},
    {"MPI_Intercomm_merge", ROLE_MERGE, "ci", .makes = 'c', .in_c = "$0, $1, ^"},
    {"MPI_Dist_graph_create_adjacent", ROLE_GRAPH, "cnMInMIifi", .makes = 'c',
     .in_c = "$0, $1, $2, MPI_UNWEIGHTED, $4, $5, MPI_UNWEIGHTED, $8, $9, ^"},
    {"MPI_Comm_free", ROLE_COLLECTIVE, "c", .in_c = "&$0"},
    {"MPI_Comm_group", ROLE_GROUP_OF, "c", .makes = 'g', .in_c = "$0, ^"},
    {"MPI_Comm_remote_group", ROLE_GROUP_OF, "c", .makes = 'g', .in_c = "$0, ^"},
    {"MPI_Group_incl", ROLE_GROUP_INCL, "gnM", .makes = 'g', .in_c = "$0, $1, $2, ^"},
    {"MPI_Group_excl", ROLE_GROUP_EXCL, "gnM", .makes = 'g', .in_c = "$0, $1, $2, ^"},
    {"MPI_Group_range_incl", ROLE_GROUP_RANGES, "giI", .makes = 'g', .becomes = "MPI_Group_incl"},
    {"MPI_Group_range_excl", ROLE_GROUP_RANGES, "giI", .makes = 'g', .becomes = "MPI_Group_excl"},
    {"MPI_Group_union", ROLE_GROUP_PAIR, "gg", .makes = 'g', .in_c = "$0, $1, ^"},
    {"MPI_Group_intersection", ROLE_GROUP_PAIR, "gg", .makes = 'g', .in_c = "$0, $1, ^"},
    {"MPI_Group_difference", ROLE_GROUP_PAIR, "gg", .makes = 'g', .in_c = "$0, $1, ^"},
    {"MPI_Group_free", ROLE_LOCAL, "g", .in_c = "&$0"},
};

/* Calls that only ask, compute or label. What a callback did is in the calls. */
static const char *const noises[] = {
    "clock_gettime", "random", "MPI_Initialized", "MPI_Finalized", "MPI_Query_thread",
    "MPI_Is_thread_main", "MPI_Get_version", "MPI_Get_processor_name", "MPI_Wtime", "MPI_Wtick",
    "MPI_Error_class", "MPI_Error_string", "MPI_Type_size", "MPI_Get_count", "MPI_Group_size",
    "MPI_Group_rank", "MPI_Info_get", "MPI_Info_get_valuelen", "MPI_Info_get_nkeys",
    "MPI_Info_get_nthkey", "MPI_Type_size_x", "MPI_Type_get_extent", "MPI_Type_get_true_extent",
    "MPI_Type_extent", "MPI_Type_lb", "MPI_Type_ub", "MPI_Get_address", "MPI_Type_get_envelope",
    "MPI_Pack", "MPI_Unpack", "MPI_Pack_size", "MPI_Comm_set_name", "MPI_Comm_get_name",
    "MPI_Type_set_name", "MPI_Type_get_name", "MPI_Get_elements", "MPI_Get_elements_x",
    "MPI_Status_set_elements", "MPI_Status_set_elements_x", "MPI_Status_set_cancelled",
    "MPI_Test_cancelled", "MPI_Comm_compare", "MPI_Group_compare", "MPI_Group_translate_ranks",
    "MPI_Comm_test_inter", "MPI_Comm_remote_size", "MPI_Comm_get_attr", "MPI_Topo_test",
    "MPI_Dist_graph_neighbors_count", "MPI_Dist_graph_neighbors", "MPI_Cartdim_get", "MPI_Cart_get",
    "MPI_Cart_coords", "MPI_Cart_rank", "MPI_Cart_shift", "MPI_Dims_create", "MPI_Reduce_local",
    "MPI_Op_commutative", "return from a callback",
    "MPI_Comm_create_keyval", "MPI_Comm_free_keyval", "MPI_Comm_set_attr", "MPI_Comm_delete_attr",
};
/* clang-format on */

static const struct form *listed(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(forms); i++) {
        if (strcmp(forms[i].name, name) == 0) {
            return &forms[i];
        }
    }
    return NULL;
}

/* MPI_Gather's for MPI_Igather. */
static const struct form *blocking_twin(const char *name)
{
    static const char prefix[] = "MPI_I";
    const size_t length = sizeof(prefix) - 1;
    if (strncmp(name, prefix, length) != 0 || name[length] == '\0') {
        return NULL;
    }
    char twin[64];
    snprintf(twin, sizeof(twin), "MPI_%c%s", toupper(name[length]), name + length + 1);
    return listed(twin);
}

static struct form describe(const char *name)
{
    const struct form *form = listed(name);
    if (form != NULL) {
        return *form;
    }
    if ((form = blocking_twin(name)) != NULL) {
        return (struct form){name, form->role, form->letters, 'r', form->in_c, .nonblocking = true};
    }
    bool noise = false;
    for (size_t i = 0; i < ARRAY_LENGTH(noises); i++) {
        noise = noise || strcmp(noises[i], name) == 0;
    }
    return (struct form){.name = name, .role = noise ? ROLE_NOISE : ROLE_UNKNOWN};
}

const struct form *form_of(enum call_kind kind)
{
    static struct form known[CALL_KIND_COUNT];
    size_t index = (size_t)kind < CALL_KIND_COUNT && call_name(kind) != NULL ? kind : CALL_NONE;
    if (known[index].name == NULL) {
        known[index] = describe(index != CALL_NONE ? call_name(kind) : "an unknown call");
    }
    return &known[index];
}

enum call_kind form_kind_named(const char *name)
{
    for (size_t kind = 0; kind < CALL_KIND_COUNT; kind++) {
        const char *candidate = call_name((enum call_kind)kind);
        if (candidate != NULL && strcmp(candidate, name) == 0) {
            return (enum call_kind)kind;
        }
    }
    return CALL_NONE;
}

int form_split(const struct call *call, struct field fields[FORM_MAX_FIELDS])
{
    const char *letters = form_of(call->kind)->letters;
    if (letters == NULL) {
        return 0;
    }
    size_t at = call->kind >= CALL_FIRST_MPI;
    int count = 0;
    for (; letters[count] != '\0'; count++) {
        if (at >= call->argument_count) {
            return -1;
        }
        uint64_t length = form_is_array(letters[count]) ? (uint64_t)call->arguments[at++] : 1;
        if (length > call->argument_count - at) {
            return -1;
        }
        fields[count] = (struct field){letters[count], at, length};
        at += length;
    }
    return at == call->argument_count ? count : -1;
}

int form_object_kind(char letter)
{
    static const char objects[] = FORM_OBJECTS;
    const char *found = strchr(objects, letter == 'R'                    ? 'r'
                                        : letter == 'T' || letter == 'W' ? 't'
                                                                         : letter);
    return found != NULL && letter != '\0' ? (int)(found - objects) : -1;
}
