// What only a faulty engine shows. This file plays that engine, in a job of one rank.
#include "tests/unit/engine/engine_headers.h"

#include <gtest/gtest.h>
#include <jansson.h>

#include <atomic>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

extern "C" {
#include "replay/diagnosis/diagnosis.h"
#include "replay/diagnosis/field.h"
}

namespace
{

// Runs `body` as a call of the program.
template <typename Body> void in_call(Body body)
{
    gate_call_begin(CALL_MPI_SEND, nullptr, nullptr, 0, nullptr, 0);
    body();
    gate_call_end();
}

// Tests may share the process, so each names its own objects and looks only for those.
class Detector : public testing::Test
{
protected:
    void SetUp() override
    {
        gate_attach();
    }

    void TearDown() override
    {
        json_decref(result);
    }

    void diagnose(ending_kind kind = ENDING_FINISHED)
    {
        char *self = realpath("/proc/self/exe", nullptr);
        std::string folder(self, strrchr(self, '/'));
        free(self);
        diagnosis_input input{};
        input.board = gate_place()->board;
        input.ending.kind = kind;
        input.world = "host";
        input.library_folder = folder.c_str();
        json_decref(result);
        result = diagnosis_build(&input);
    }

    std::vector<const json_t *> findings(const char *words)
    {
        diagnose();
        std::vector<const json_t *> found;
        const json_t *all = json_object_get(result, "findings");
        for (size_t i = 0; i < json_array_size(all); i++) {
            if (strstr(field_string(json_array_get(all, i), "text"), words) != nullptr) {
                found.push_back(json_array_get(all, i));
            }
        }
        return found;
    }

    static const json_t *stack(const json_t *finding, size_t index)
    {
        return json_object_get(json_array_get(json_object_get(finding, "stacks"), index), "stack");
    }

    // The one finding with these words has this kind, and its stacks start at these lines.
    void expect_one(const char *words, const char *kind, const std::vector<int> &lines)
    {
        auto found = findings(words);
        ASSERT_EQ(found.size(), 1U);
        EXPECT_STREQ(field_string(found[0], "kind"), kind);
        EXPECT_EQ(field_integer(found[0], "line"), lines[0]);
        for (size_t i = 0; i < lines.size(); i++) {
            EXPECT_EQ(field_integer(json_array_get(stack(found[0], i), 0), "line"), lines[i]);
        }
    }

    static void init(pool *items, const char *name)
    {
        pool_limits limits{};
        limits.increment = 2;
        pool_init(items, name, "items_max", 16, &limits);
    }

    json_t *result = nullptr;
    volatile int first = 0,
                 second = 0; // Lines. Storing one after a call keeps it from being a jump.
};

TEST_F(Detector, TakingAnUnsharedLockTwiceHangsAndNamesBothPlaces)
{
    static lock twice;
    lock_init(&twice, "twice_lock", false);
    board_thread *volatile record = nullptr;
    std::thread([&] {
        in_call([&] {
            lock_acquire(&twice), first = __LINE__;
            record = gate_thread_record();
            second = __LINE__, lock_acquire(&twice), second = 0;
        });
    }).detach();
    struct wait seen = {};
    while (record == nullptr || (board_read_wait(record, &seen), seen.kind != WAIT_LOCK)) {
        std::this_thread::yield();
    }
    record->stuck = true;
    diagnose(ENDING_DEADLOCK);
    std::string places =
        "twice_lock that it holds itself (taken at detector_test.cpp:" + std::to_string(first) +
        ", wanted at detector_test.cpp:" + std::to_string(second) + ")";
    EXPECT_PRED_FORMAT2(testing::IsSubstring, places, field_string(result, "cause"));
}

TEST_F(Detector, ALockReleasedUnheld)
{
    lock loose;
    lock_init(&loose, "loose_lock", true);
    for (volatile int i = 0; i < 2; i++) {
        lock_release(&loose), first = __LINE__;
    }
    expect_one("loose_lock", "unheld-unlock", {first});
}

TEST_F(Detector, ALockHeldPastItsCall)
{
    lock kept;
    lock_init(&kept, "kept_lock", false);
    in_call([&] { lock_acquire(&kept), first = __LINE__; });
    lock_release(&kept);
    expect_one("kept_lock is still held when the program's call", "lock-left-held", {first});
}

TEST_F(Detector, ALockHeldPastItsHandler)
{
    static lock kept;
    static volatile int line;
    static const char *const names[] = {"an event", nullptr};
    lock_init(&kept, "handler_lock", true);
    inbox_wire wire{};
    wire.poll = [](inbox_wire *, bool) {};
    inbox_source source{SOURCE_SELF, "self", names, nullptr, nullptr};
    source.handle = [](inbox_source *, inbox_event *) { lock_acquire(&kept), line = __LINE__; };
    inbox_event event{};
    event.source = &source;
    inbox *box = inbox_create(&wire, 0);
    inbox_post(box, &event);
    in_call([&] {
        inbox_poll(box);
        lock_release(&kept);
    });
    inbox_stop(box);
    inbox_destroy(box);
    expect_one("handler_lock is still held when the handler", "lock-left-held", {line});
}

TEST_F(Detector, LocksTakenInOppositeOrders)
{
    lock north, south;
    lock_init(&north, "north_lock", true);
    lock_init(&south, "south_lock", true);
    std::atomic<bool> done{false};
    std::thread other([&] {
        lock_acquire(&north);
        lock_acquire(&south), second = __LINE__;
        lock_release(&south);
        lock_release(&north);
        done = true;
    });
    while (!done) {
        std::this_thread::yield();
    }
    lock_acquire(&south);
    lock_acquire(&north), first = __LINE__;
    lock_release(&north);
    lock_release(&south);
    other.join();
    expect_one("takes north_lock while it holds south_lock", "lock-order", {first, second});
}

TEST_F(Detector, ALockAndAPoolUsedAfterTeardown)
{
    lock gone;
    lock_init(&gone, "gone_lock", true);
    lock_fini(&gone), second = __LINE__;
    lock_acquire(&gone), first = __LINE__;
    lock_release(&gone);
    expect_one("gone_lock", "use-after-teardown", {first, second});

    pool items;
    init(&items, "gone items");
    pool_fini(&items), second = __LINE__;
    void *item = (first = __LINE__, pool_get(&items));
    expect_one("gone items", "use-after-teardown", {first, second});
    EXPECT_NE(item, nullptr);
    pool_fini(&items);
}

TEST_F(Detector, AnItemLeaksWhenItsOwnerGoesBackOrItsPoolCloses)
{
    pool owners, parts;
    init(&owners, "tidy owners");
    init(&parts, "lost parts");
    void *owner = pool_get(&owners);
    void *returned = pool_get(&parts);
    pool_assign(returned, owner);
    first = __LINE__, pool_assign(pool_get(&parts), owner);
    second = __LINE__, pool_get(&parts);
    pool_put(&parts, returned);
    EXPECT_TRUE(findings("lost parts").empty());
    pool_put(&owners, owner);
    expect_one("lost parts", "leak", {first});
    pool_fini(&parts);
    pool_fini(&owners);
    expect_one("lost parts has leaked an item, which is still out at the end", "leak", {second});
    EXPECT_EQ(findings("lost parts").size(), 2U);
    EXPECT_TRUE(findings("tidy owners").empty());
}

volatile int unwound;
void drain(int backlog);

__attribute__((noinline)) void restart(int backlog)
{
    volatile int64_t padding[32] = {backlog};
    const int64_t fields[FACT_MAX_FIELDS] = {padding[0]};
    gate_fact(FACT_SENT, fields);
    drain(backlog - 1);
    unwound = backlog;
}

__attribute__((noinline)) void drain(int backlog)
{
    if (backlog > 0) {
        restart(backlog);
    }
    unwound = backlog;
}

TEST_F(Detector, RecursionThatDeepensWithABacklog)
{
    in_call([] { drain(20); });
    EXPECT_TRUE(findings("called itself").empty());
    int64_t shallow_bytes = field_integer(result, "engine_stack_bytes");
    in_call([] { drain(200); });
    auto found = findings("called itself");
    ASSERT_EQ(found.size(), 1U);
    EXPECT_STREQ(field_string(found[0], "kind"), "recursion");
    EXPECT_GT(field_integer(result, "engine_stack_bytes"), 5 * shallow_bytes);
    const json_t *round = stack(found[0], 0);
    ASSERT_EQ(json_array_size(round), 2U);
    EXPECT_STREQ(field_string(json_array_get(round, 0), "function"), "restart");
    EXPECT_STREQ(field_string(json_array_get(round, 1), "function"), "drain");
}

} // namespace
