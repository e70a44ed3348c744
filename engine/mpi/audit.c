#include "engine/mpi/audit.h"

#include "engine/base/findings.h"
#include "engine/base/gate.h"
#include "engine/mpi/request.h"

/* The two groups of an inter-communicator name the root differently, and may differ in size. */
void mpi_audit_collective(const struct mpi_call *call, int root, int64_t bytes, MPI_Op op)
{
    struct collective_terms terms = {COLLECTIVE_UNKNOWN, COLLECTIVE_UNKNOWN, COLLECTIVE_UNKNOWN};
    if (call->comm->remote == NULL) {
        bool predefined = op != MPI_OP_NULL && call_constant_name(op) != NULL;
        terms = (struct collective_terms){bytes, root, predefined ? op : COLLECTIVE_UNKNOWN};
    }
    collective_log_add(call->comm->log, terms);
}

static bool report_requests(const struct object_table *table)
{
    bool any = false;
    const struct mpi_request *request = NULL;
    for (uint32_t cursor = 0; (request = object_next(table, &cursor)) != NULL;) {
        if (request->operation.pml != NULL) {
            pml_report_unfinished(request->operation.pml,
                                  (uint32_t)call_object_thread(request->object.name));
            any = true;
        }
    }
    return any;
}

static bool report_messages(const struct object_table *table)
{
    if (object_next(table, &(uint32_t){0}) == NULL) {
        return false;
    }
    struct finding finding = {.kind = FINDING_UNRECEIVED_MESSAGE};
    finding_take_stack(&finding.stacks[0], "given up", NULL);
    finding_publish(&finding, "it never received a message that a matched probe took");
    return true;
}

void mpi_audit_finalize(const struct mpi *mpi)
{
    struct board_rank *record = board_rank(gate_place()->board, gate_place()->rank);
    bool requests = report_requests(&mpi->objects[OBJECT_REQUEST]);
    bool messages = report_messages(&mpi->objects[OBJECT_MESSAGE]);
    record->abandons_work = requests || messages;
    record->finalizing = true;
}
