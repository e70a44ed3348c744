/* Taking back a receive. As in ob1, a send always goes on. Whether a receive was still unmatched is
 * an outcome that the gate records. */
#include "engine/pml/internal.h"

void pml_cancel_receive(struct pml_request *request, bool *cancelled)
{
    struct pml *pml = request->message.comm->pml;
    struct gate_outcome outcome;
    bool too_late = gate_outcome_dictated(&outcome) && !outcome.found;
    gate_moved(request->message.tag);
    lock_acquire(&pml->lock);
    bool in_time = !too_late && !request->recv.matched && !request->complete;
    if (in_time) {
        *cancelled = true;
        pml_match_withdraw(request);
        pml_request_complete(request);
    }
    pml_unlock(pml);
    gate_outcome(&(struct gate_outcome){.found = in_time});
}
