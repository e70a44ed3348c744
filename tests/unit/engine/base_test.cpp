// The map, the pool, the parameters and the records of the three streams.
#include "tests/unit/engine/engine_headers.h"

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <random>
#include <set>

namespace
{

using Bytes = std::vector<uint8_t>;

// Few keys, so that runs of collisions keep forming and being cut.
TEST(Map, AgreesWithTheStandardMapUnderRandomChanges)
{
    std::mt19937_64 random(1);
    std::map<uint64_t, void *> expected;
    map actual{};
    for (uintptr_t step = 1; step <= 20000; step++) {
        uint64_t key = (random() % 100) << (random() % 3 * 28);
        auto found = expected.find(key);
        void *before = found != expected.end() ? found->second : nullptr;
        ASSERT_EQ(map_get(&actual, key), before) << "step " << step;
        if (random() % 2 == 0) {
            ASSERT_EQ(map_remove(&actual, key), before);
            expected.erase(key);
        } else {
            map_put(&actual, key, expected[key] = reinterpret_cast<void *>(step));
        }
        ASSERT_EQ(actual.count, expected.size());
    }
    std::multiset<void *> values, visited;
    for (const auto &entry : expected) {
        values.insert(entry.second);
    }
    size_t cursor = 0;
    while (void *value = map_next(&actual, &cursor)) {
        visited.insert(value);
    }
    EXPECT_EQ(visited, values);
    map_clear(&actual);
    EXPECT_EQ(map_get(&actual, expected.begin()->first), nullptr);
}

pool make_pool(int64_t max)
{
    gate_attach(); // A pool publishes its growth and its leaks.
    pool_limits limits{};
    limits.initial = 2;
    limits.increment = 3;
    limits.max = max;
    pool made;
    pool_init(&made, "items", "items_max", 20, &limits);
    return made;
}

TEST(Pool, RefusesAtItsCeilingUntilEnoughComeBack)
{
    pool items = make_pool(2);
    void *first = pool_get(&items);
    void *second = pool_get(&items);
    ASSERT_TRUE(first != nullptr && second != nullptr);
    EXPECT_EQ(pool_get(&items), nullptr);
    pool_get_past_ceiling(&items);
    pool_put(&items, first);
    EXPECT_EQ(pool_get(&items), nullptr);
    pool_put(&items, second);
    EXPECT_EQ(pool_get(&items), second);
    EXPECT_EQ(items.out, 2U);
    pool_fini(&items);
}

TEST(Pool, GrowsWithAlignedItemsThatDoNotOverlap)
{
    pool items = make_pool(-1);
    std::set<uintptr_t> addresses;
    for (int i = 0; i < 100; i++) {
        addresses.insert(reinterpret_cast<uintptr_t>(pool_get(&items)));
    }
    ASSERT_EQ(addresses.size(), 100U);
    uintptr_t end = 1;
    for (uintptr_t address : addresses) {
        EXPECT_EQ(address % alignof(max_align_t), 0U);
        EXPECT_GE(address, end);
        end = address + 20;
    }
    pool_fini(&items);
}

class Params : public testing::Test
{
protected:
    void SetUp() override
    {
        params_init(&values);
    }

    std::string shown(const param *which) const
    {
        char text[PARAM_TEXT_BYTES];
        params_format(&values, which, text);
        return text;
    }

    // The value as it then stands, or the error.
    std::string set(const char *name, const char *text)
    {
        hangar_error error{};
        const param *which = param_find(name);
        return params_set(&values, which, text, &error) == HANGAR_OK ? shown(which) : error.text;
    }

    params values{};
};

TEST_F(Params, ReadOpenMpisSpellings)
{
    EXPECT_FALSE(params_given(&values, "btl_tcp_sndbuf"));
    EXPECT_EQ(set("btl_tcp_sndbuf", "64k"), "65536");
    EXPECT_EQ(set("btl_tcp_sndbuf", "2MB"), "2097152");
    EXPECT_EQ(set("btl_tcp_sndbuf", "0x10"), "16");
    EXPECT_EQ(set("mpi_preconnect_all", "yes"), "true");
    EXPECT_EQ(set("mpi_preconnect_all", "0"), "false");
    EXPECT_TRUE(params_given(&values, "btl_tcp_sndbuf"));
}

TEST_F(Params, RefuseBadTextByNameAndKeepTheirValue)
{
    set("btl_tcp_sndbuf", "4096");
    for (const char *bad : {"", "big", "64q", "-1", "4g", "9007199254740992m"}) {
        EXPECT_EQ(set("btl_tcp_sndbuf", bad).rfind("btl_tcp_sndbuf ", 0), 0U) << bad;
        EXPECT_EQ(values.tcp.sndbuf, 4096) << bad;
    }
    EXPECT_NE(set("btl", "self,pigeon").find("'pigeon'"), std::string::npos);
}

// A trace stores them as text, under their names.
TEST_F(Params, HaveUniqueNamesAndSurviveBeingWrittenOut)
{
    hangar_error error{};
    ASSERT_EQ(params_resolve(&values, &error), HANGAR_OK) << error.text;
    for (size_t i = 0; const param *which = param_at(i); i++) {
        EXPECT_EQ(param_find(which->name), which) << which->name;
        std::string before = shown(which);
        EXPECT_EQ(set(which->name, before.c_str()), before) << which->name;
    }
}

TEST_F(Params, SelectWholeComponentNames)
{
    EXPECT_TRUE(params_selects("", "tcp"));
    EXPECT_TRUE(params_selects("self,tcp", "tcp"));
    EXPECT_FALSE(params_selects("self,tcp2", "tcp"));
    EXPECT_FALSE(params_selects("^self,tcp", "tcp"));
    EXPECT_TRUE(params_selects("^self", "tcp"));
}

class Records : public testing::Test
{
protected:
    void TearDown() override
    {
        free(calls.arguments);
    }

    // As if `bytes` were the stream's last block.
    stream_reader *open(Bytes bytes)
    {
        stream = std::move(bytes);
        stream_reader_init(&reader, -1, nullptr, 0, &error);
        reader.next = stream.data();
        reader.end = stream.data() + stream.size();
        return &reader;
    }

    static Bytes encode(const std::vector<record> &records)
    {
        record_history history{};
        Bytes bytes;
        for (const record &one : records) {
            uint8_t piece[RECORD_MAX_BYTES];
            bytes.insert(bytes.end(), piece, piece + record_write(&history, &one, piece));
        }
        return bytes;
    }

    static Bytes encode(const call &one, uint64_t repeats = 0)
    {
        Bytes bytes(call_body_max_bytes(&one) + size_t{2} * CALL_TAIL_MAX_BYTES);
        size_t used = call_write_body(&one, bytes.data());
        used += call_write_gap(one.gap_ns, &bytes[used]);
        used += repeats > 0 ? call_write_repeats(repeats, &bytes[used]) : 0;
        bytes.resize(used);
        return bytes;
    }

    std::string refusal_of_call(Bytes bytes)
    {
        call_reader fresh{};
        EXPECT_FALSE(call_read(&fresh, open(std::move(bytes))));
        return reader.failed ? error.text : "";
    }

    Bytes stream;
    stream_reader reader{};
    hangar_error error{};
    call_reader calls{};
};

// The examples of docs/trace-streams.md.
TEST_F(Records, HaveTheDocumentedBytes)
{
    EXPECT_EQ(
        encode({{OUTCOME_FOUND, {0, 2, 100}}, {OUTCOME_CLOCK, {5}}, {OUTCOME_FOUND, {0, 1, 100}}}),
        (Bytes{1, 6, 4, 0xc8, 1, 3, 1, 10, 1, 2, 1}));
    const int64_t blocking = 1;
    EXPECT_EQ(encode(call{CALL_SEM_WAIT, 3, 1024, &blocking, 1, {{1, 64, 0}}, 1}),
              (Bytes{12, 3, 1, 2, 1, 1, 64, 0, 4}));
}

TEST_F(Records, KeepExtremeValuesAndEndBeforeACutRecord)
{
    const std::vector<record> written = {{SCHEDULE_EVENT, {INT64_MAX, INT64_MIN, -1, 0, 1, 2, 3}},
                                         {SCHEDULE_HIT, {}},
                                         {SCHEDULE_EVENT, {INT64_MIN, INT64_MAX, -1, 0, 0, 2, 3}}};
    const Bytes whole = encode(written);
    for (size_t cut : {0, 1}) {
        open(Bytes(whole.data(), whole.data() + whole.size() - cut));
        record_history history{};
        size_t count = 0;
        for (record one; record_read(&history, &reader, SCHEDULE_RECORD_COUNT, &one); count++) {
            EXPECT_EQ(one.kind, written.at(count).kind);
            EXPECT_EQ(memcmp(one.fields, written.at(count).fields, sizeof(one.fields)), 0);
        }
        EXPECT_EQ(count, written.size() - cut);
        EXPECT_FALSE(reader.failed);
    }
}

TEST_F(Records, GiveARepeatedCallOnceForEachRepeat)
{
    const std::vector<int64_t> arguments(40, INT64_MIN);
    open(encode(call{CALL_MPI_TEST, 9, 512, arguments.data(), 40, {{2, 1 << 23, 1}}, 1}, 2));
    for (uint64_t gap_ns : {512, 0, 0}) {
        ASSERT_TRUE(call_read(&calls, &reader));
        const call &read = calls.call;
        EXPECT_EQ(std::make_tuple(read.kind, read.site, read.gap_ns, read.places[0].offset),
                  std::make_tuple(CALL_MPI_TEST, 9U, gap_ns, uint64_t{1} << 23));
        EXPECT_EQ(std::vector(read.arguments, read.arguments + read.argument_count), arguments);
    }
    EXPECT_FALSE(call_read(&calls, &reader));
}

TEST_F(Records, RoundAGapDownByLessThanASixteenth)
{
    for (uint64_t gap_ns = 1; gap_ns < uint64_t{1} << 50; gap_ns = gap_ns * 3 + 1) {
        ASSERT_TRUE(call_read(&calls, open(encode(call{CALL_CLOCK, 0, gap_ns, {}, 0, {}, 0}))));
        EXPECT_LT(gap_ns - calls.call.gap_ns, std::max<uint64_t>(256, gap_ns / 16)) << gap_ns;
    }
}

TEST_F(Records, RefuseWhatNoRecordingWrites)
{
    const std::pair<Bytes, const char *> cases[] = {
        {{CALL_NONE, 1}, "a repeat of nothing"},
        {{0xff, 0x7f}, "does not know"},
        {{CALL_CLOCK, 0, 0xff, 0xff, 0xff, 0x7f}, "too many arguments"},
        {{CALL_CLOCK, 0, 0, CALL_MAX_PLACES + 1}, "too many buffers"}};
    for (const auto &[bytes, words] : cases) {
        EXPECT_NE(refusal_of_call(bytes).find(words), std::string::npos) << words;
    }
    record_history history{};
    record one{};
    EXPECT_FALSE(
        record_read(&history, open({OUTCOME_RECORD_COUNT, 0}), OUTCOME_RECORD_COUNT, &one));
    EXPECT_TRUE(reader.failed);
}

} // namespace
