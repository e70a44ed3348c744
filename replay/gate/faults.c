/* Decides whether a fault strikes, and keeps each rank's tally on the board. */
#include "replay/gate/faults.h"

#include <signal.h>

#include "engine/base/clock.h"

/* Beside the kinds of fault, so that a call which nothing is aimed at pays for one test. */
#define ARMED_STOP (1u << FAULT_KIND_COUNT)

void faults_arm(struct gate_rank *rank)
{
    const struct job *job = &rank->board->job;
    for (uint32_t i = 0; i < job->fault_count; i++) {
        const struct fault *fault = &job->faults[i];
        if (fault->rank == FAULT_ANY || fault->rank == (int32_t)rank->place.rank) {
            rank->armed_faults |= 1u << fault->kind;
        }
        rank->job_may_cut |= fault->kind == FAULT_CUT;
    }
    if (rank->armed_faults != 0) {
        rank->began_ns = world_compute_clock_ns();
        rank->record->fault_tallies =
            board_alloc(rank->board, job->fault_count * sizeof(struct board_fault_tally));
    }
    if (job->stop.call != 0 && job->stop.rank == rank->place.rank) {
        rank->armed_faults |= ARMED_STOP;
    }
}

static bool is_armed(const struct gate_rank *rank, enum fault_kind kind)
{
    return rank != NULL && (rank->armed_faults >> kind & 1) != 0;
}

static struct board_fault_tally *tally_of(const struct gate_rank *rank, size_t index)
{
    return (struct board_fault_tally *)board_at(rank->board, rank->record->fault_tallies) + index;
}

/* The kind counts by its name, so that a fault's text draws the same in every release. */
static bool wins_draw(const struct gate_rank *rank, const struct fault *fault, uint64_t use)
{
    uint64_t hash = fault->seed;
    for (const char *letter = fault_types[fault->kind].name; *letter != '\0'; letter++) {
        hash = hash_mix(hash, (uint8_t)*letter);
    }
    hash = hash_mix(hash_mix(hash, rank->place.rank), use);
    return (double)(hash_mix(hash, 0) >> 11) < fault->probability * 0x1p53;
}

/* Counts the use for each fault that it concerns. Returns the first that is due, counted from 1. */
static int64_t count_use(const struct gate_rank *rank, enum fault_kind kind, int32_t peer)
{
    const struct job *job = &rank->board->job;
    int64_t due = 0;
    for (uint32_t i = 0; i < job->fault_count; i++) {
        const struct fault *fault = &job->faults[i];
        if (fault->kind != kind || (fault->peer != FAULT_ANY && fault->peer != peer) ||
            (fault->rank != FAULT_ANY && fault->rank != (int32_t)rank->place.rank)) {
            continue;
        }
        uint64_t use = ++tally_of(rank, i)->uses;
        if (due == 0 && use >= fault->nth && tally_of(rank, i)->strikes < fault->times &&
            wins_draw(rank, fault, use) &&
            (fault->at_ns == 0 ||
             (uint64_t)(world_compute_clock_ns() - rank->began_ns) >= fault->at_ns)) {
            due = i + 1;
        }
    }
    return due;
}

static const struct fault *strike(const struct gate_rank *rank, int64_t number)
{
    if (number <= 0 || number > rank->board->job.fault_count) {
        return NULL;
    }
    struct board_fault_tally *tally = tally_of(rank, (size_t)number - 1);
    if (tally->strikes++ == 0) {
        tally->first_struck = tally->uses;
    }
    return &rank->board->job.faults[number - 1];
}

const struct fault *gate_fault(enum fault_kind kind, int32_t peer)
{
    const struct gate_rank *rank = gate_rank;
    if (!is_armed(rank, kind)) {
        return NULL;
    }
    return strike(rank, gate_choose(CHOICE_FAULT, count_use(rank, kind, peer)));
}

const struct fault *gate_wire_fault(enum fault_kind kind, int32_t peer)
{
    const struct gate_rank *rank = gate_rank;
    if (!is_armed(rank, kind) || gate_is_exact_replay()) {
        return NULL;
    }
    return strike(rank, count_use(rank, kind, peer));
}

void gate_fault_pause(enum fault_kind kind, int32_t peer)
{
    const struct fault *fault = gate_wire_fault(kind, peer);
    if (fault != NULL) {
        struct timespec pause = timespec_from_ns((int64_t)fault->for_ns);
        while (nanosleep(&pause, &pause) != 0 && !gate_rank->board->frozen) {
        }
    }
}

/* A replay has its launcher repeat a death, at the end of the rank's log. */
void faults_on_call(struct gate_thread *self)
{
    const struct job_stop *stop = &self->rank->board->job.stop;
    if ((self->rank->armed_faults & ARMED_STOP) != 0 && stop->thread == self->record->id &&
        stop->call == self->record->mpi_calls) {
        stop->reach();
    }
    gate_fault_pause(FAULT_STALL, FAULT_ANY);
    if (self->rank->board->job.forcing == JOB_UNFORCED &&
        gate_wire_fault(FAULT_KILL, FAULT_ANY) != NULL) {
        raise(SIGKILL);
    }
}
