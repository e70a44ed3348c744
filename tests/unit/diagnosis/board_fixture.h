// A board that a test fills in as ranks would.
#ifndef HANGAR_TESTS_BOARD_FIXTURE_H
#define HANGAR_TESTS_BOARD_FIXTURE_H

// Before gtest, whose <sys/wait.h> makes WAIT_ANY a macro. In C++ board_rank() hides its struct.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
extern "C" {
#include "engine/base/board.h"
#include "engine/base/calls.h"
}
#pragma GCC diagnostic pop

#include <gtest/gtest.h>
#include <jansson.h>
#include <unistd.h>

#include <cstdio>
#include <vector>

class BoardFixture : public testing::Test
{
protected:
    // Each rank is initialised, and has a running main thread and MPI_COMM_WORLD.
    void start(uint32_t rank_count, job_forcing forcing = JOB_UNFORCED)
    {
        job settings{};
        settings.rank_count = rank_count;
        settings.forcing = forcing;
        shared = board_create(&settings, &fd);
        ASSERT_NE(shared, nullptr);
        for (uint32_t number = 0; number < rank_count; number++) {
            rank(number).phase = PHASE_INITIALIZED;
            rank(number).fences = 1;
            mains.push_back(board_add_thread(shared, number, 0, WAIT_NOBODY));
            worlds.push_back(add_comm(number, 1));
        }
    }

    void TearDown() override
    {
        if (shared != nullptr) {
            board_unmap(shared);
            close(fd);
        }
    }

    struct board_rank &rank(uint32_t number)
    {
        return *board_rank(shared, number);
    }

    template <typename Record> Record *add(board_ref &list)
    {
        auto *record = static_cast<Record *>(board_at(shared, board_alloc(shared, sizeof(Record))));
        board_push(shared, &list, record);
        return record;
    }

    board_ref add_comm(uint32_t number, uint64_t key)
    {
        auto *comm = add<board_comm>(rank(number).comms);
        comm->key = key;
        snprintf(comm->name, sizeof(comm->name), "%s", key == 1 ? "MPI_COMM_WORLD" : "other");
        return board_ref_of(shared, comm);
    }

    board_link *add_link(uint32_t from, int32_t to, uint64_t sent, uint64_t completed)
    {
        auto *link = add<board_link>(rank(from).links);
        link->peer = to;
        link->sent = sent;
        link->completed = completed;
        snprintf(link->transport, sizeof(link->transport), "tcp");
        return link;
    }

    // Under MPI_THREAD_MULTIPLE.
    board_thread *add_thread(uint32_t number, uint32_t id)
    {
        rank(number).concurrent = rank(number).any_thread = true;
        return board_add_thread(shared, number, id, 0);
    }

    static struct wait &publish(board_thread *thread, wait_kind kind, int32_t other = WAIT_NOBODY)
    {
        thread->wait_sequence += 2;
        thread->wait = {};
        thread->wait.kind = kind;
        thread->wait.thread = other;
        return thread->wait;
    }

    wait_operation operation(uint32_t number, wait_direction direction, int32_t peer, int32_t tag)
    {
        wait_operation made{};
        made.direction = direction;
        made.step = direction == WAIT_RECEIVE ? STEP_UNMATCHED : STEP_AWAITING_MATCH;
        made.peer = made.comm_peer = peer;
        made.tag = tag;
        made.comm = worlds[number];
        return made;
    }

    // The main thread of a rank waits for one operation with each peer.
    struct wait &block(uint32_t number, wait_direction direction, const std::vector<int32_t> &peers,
                       int32_t tag = 0)
    {
        struct wait &published = publish(mains[number], WAIT_OPERATIONS);
        published.progresses = true;
        for (int32_t peer : peers) {
            published.operations[published.operation_count++] =
                operation(number, direction, peer, tag);
        }
        mains[number]->call = CALL_FIRST_MPI;
        return published;
    }

    board *shared = nullptr;
    int fd = -1;
    std::vector<board_thread *> mains;
    std::vector<board_ref> worlds;
};

#endif
