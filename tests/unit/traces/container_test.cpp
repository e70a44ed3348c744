// Before gtest, whose <sys/wait.h> makes WAIT_ANY a macro. In C++ board_rank() hides its struct.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
extern "C" {
#include "traces/block.h"
#include "traces/json_limits.h"
#include "traces/reader.h"
#include "traces/writer.h"
}
#pragma GCC diagnostic pop

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <sys/resource.h>
#include <unistd.h>
#include <vector>

namespace
{

namespace fs = std::filesystem;

const char *const header_text = R"({
    "protocol_revision": 7, "world": "host", "seed": 9007199254740993, "ranks": 3,
    "hosts": ["a", "b"], "placement": [0, 0, 1], "platform": null,
    "programs": [{"ranks": 1, "name": "./one", "arguments": ["", "two words", [255, 65]]},
                 {"ranks": 2, "name": "./two", "arguments": []}],
    "parameters": {"btl": "self,tcp", "from_the_future": "1"}})";

struct Section {
    trace_section head;
    std::string payload;
};

class Container : public testing::Test
{
protected:
    void SetUp() override
    {
        std::string name = testing::TempDir() + "container-XXXXXX";
        ASSERT_NE(mkdtemp(name.data()), nullptr);
        folder = name;
        path = folder / "trace";
        description = json_loads(header_text, 0, nullptr);
        ASSERT_EQ(trace_header_from_json(&header, description), nullptr);
        sites = json_pack("[s]", "a site");
        result = json_pack("{ss}", "outcome", "hang");
    }

    void TearDown() override
    {
        trace_close(&opened);
        trace_header_free(&header);
        json_decref(description);
        json_decref(sites);
        json_decref(result);
        fs::remove_all(folder);
    }

    trace_writer *begin()
    {
        return trace_writer_open(path.c_str(), &header, &error);
    }

    hangar_status finish(trace_writer *writer)
    {
        return trace_writer_finish(writer, sites, result, &error);
    }

    std::string sample()
    {
        trace_writer *writer = begin();
        trace_writer_add_block(writer, 2, 0, STREAM_SCHEDULE, "first ", 6);
        trace_writer_add_block(writer, 0, 5, STREAM_CALLS, "calls", 5);
        trace_writer_add_block(writer, 2, 0, STREAM_OUTCOMES, "outcomes", 8);
        trace_writer_add_block(writer, 2, 0, STREAM_SCHEDULE, "second", 6);
        trace_writer_add_line(writer, 1);
        EXPECT_EQ(finish(writer), HANGAR_OK) << error.text;
        return contents();
    }

    std::string contents() const
    {
        std::ifstream file(path, std::ios::binary);
        return {std::istreambuf_iterator<char>(file), {}};
    }

    hangar_status open()
    {
        trace_close(&opened);
        return trace_open(&opened, path.c_str(), &error);
    }

    hangar_status open(const std::string &bytes)
    {
        fs::remove(path);
        std::ofstream(path, std::ios::binary) << bytes;
        return open();
    }

    /* One stream, read as a rank reads it. */
    std::string stream_of(uint32_t rank, uint32_t thread, enum stream stream)
    {
        job job{};
        job.rank_count = opened.header.rank_count;
        int fd = -1;
        board *board = board_create(&job, &fd);
        trace_publish_logs(&opened, board);
        std::string bytes;
        board_for_each (struct board_log, log, board, board_rank(board, rank)->logs) {
            const auto *blocks = static_cast<board_block *>(board_at(board, log->blocks[stream]));
            for (uint32_t i = 0; log->thread == thread && i < log->block_counts[stream]; i++) {
                std::string raw(blocks[i].raw_bytes, '\0');
                EXPECT_EQ(trace_block_read(opened.fd, &blocks[i], raw.data(), &error), HANGAR_OK);
                bytes += raw;
            }
        }
        board_unmap(board);
        close(fd);
        return bytes;
    }

    static std::vector<Section> split(const std::string &bytes)
    {
        std::vector<Section> sections;
        for (size_t at = TRACE_PREAMBLE_BYTES; at < bytes.size();) {
            auto head = trace_section_decode(reinterpret_cast<const uint8_t *>(&bytes[at]));
            sections.push_back({head, bytes.substr(at + TRACE_HEAD_BYTES, head.stored_bytes)});
            at += TRACE_HEAD_BYTES + head.stored_bytes;
        }
        return sections;
    }

    /* With valid checksums, as another writer would make it. */
    static std::string join(std::vector<Section> sections)
    {
        uint8_t head[TRACE_HEAD_BYTES];
        uint64_t chain = trace_preamble_encode(head, TRACE_FORMAT_VERSION);
        std::string bytes(head, head + TRACE_PREAMBLE_BYTES);
        for (Section &section : sections) {
            section.head.stored_bytes = section.payload.size();
            section.head.payload_checksum =
                trace_checksum(section.payload.data(), section.payload.size());
            trace_section_encode(&section.head, chain, head);
            chain = section.head.chain;
            bytes += std::string(head, head + TRACE_HEAD_BYTES) + section.payload;
        }
        return bytes;
    }

    size_t files_in_folder() const
    {
        return std::distance(fs::directory_iterator(folder), {});
    }

    fs::path folder, path;
    json_t *description{}, *sites{}, *result{};
    trace_header header{};
    trace opened{-1, {}, nullptr, nullptr, {}, {}, {}, false, false};
    hangar_error error{};
};

TEST_F(Container, KeepsAllThatWasWritten)
{
    ASSERT_EQ(open(sample()), HANGAR_OK) << error.text;
    json_t *again = trace_header_to_json(&opened.header);
    EXPECT_TRUE(json_equal(again, description));
    json_decref(again);
    EXPECT_STREQ(opened.header.programs[0].argv[3], "\xff\x41");
    EXPECT_TRUE(json_equal(opened.sites, sites));
    EXPECT_TRUE(json_equal(opened.result, result));
    EXPECT_EQ(stream_of(2, 0, STREAM_SCHEDULE), "first second");
    EXPECT_EQ(stream_of(2, 0, STREAM_OUTCOMES), "outcomes");
    EXPECT_EQ(stream_of(2, 0, STREAM_CALLS), "");
    EXPECT_EQ(stream_of(0, 5, STREAM_CALLS), "calls");
}

TEST_F(Container, SplitsAStreamLongerThanABlock)
{
    std::string bytes(2 * size_t{TRACE_MAX_BLOCK_BYTES} + 1, '\0');
    for (size_t i = 0; i < bytes.size(); i++) {
        bytes[i] = static_cast<char>(i % 251);
    }
    trace_writer *writer = begin();
    trace_writer_add_block(writer, 1, 0, STREAM_CALLS, bytes.data(), bytes.size());
    ASSERT_EQ(finish(writer), HANGAR_OK);
    ASSERT_EQ(open(), HANGAR_OK) << error.text;
    EXPECT_EQ(opened.blocks.count, 3U);
    EXPECT_TRUE(stream_of(1, 0, STREAM_CALLS) == bytes);
}

TEST_F(Container, KeepsTheOrderOfManyLines)
{
    std::vector<uint32_t> ranks;
    trace_writer *writer = begin();
    for (uint32_t i = 0; i < 50000; i++) {
        ranks.push_back(i * i / 7 % 3);
        trace_writer_add_line(writer, ranks.back());
    }
    ASSERT_EQ(finish(writer), HANGAR_OK);
    ASSERT_EQ(open(), HANGAR_OK) << error.text;
    EXPECT_GT(opened.line_order.count, 1U);

    std::vector<uint32_t> read;
    trace_line_cursor cursor{};
    cursor.trace = &opened;
    for (trace_line_run run{}; trace_line_cursor_next(&cursor, &run);) {
        read.insert(read.end(), run.lines, run.rank);
    }
    trace_line_cursor_close(&cursor);
    EXPECT_TRUE(read == ranks);
}

TEST_F(Container, EveryTruncationIsCalledOne)
{
    std::string bytes = sample();
    for (size_t length = 1; length < bytes.size(); length++) {
        ASSERT_EQ(open(bytes.substr(0, length)), HANGAR_ERR_TRUNCATED) << length;
    }
}

TEST_F(Container, EveryChangedByteIsRefusedForTheRightReason)
{
    std::string bytes = sample();
    for (size_t at = 0; at < bytes.size(); at++) {
        for (int mask : {0x02, 0x80, 0xff}) {
            std::string damaged = bytes;
            damaged[at] = static_cast<char>(damaged[at] ^ mask);
            hangar_status expected = at < TRACE_MAGIC_BYTES      ? HANGAR_ERR_INVALID
                                     : at < TRACE_PREAMBLE_BYTES ? HANGAR_ERR_NOT_FOUND
                                                                 : HANGAR_ERR_PROTOCOL;
            ASSERT_EQ(open(damaged), expected) << at << ": " << error.text;
        }
    }
}

TEST_F(Container, ALostSectionAndExtraBytesAreCorruption)
{
    std::string bytes = sample();
    std::vector<Section> sections = split(bytes);
    EXPECT_EQ(open(bytes + "x"), HANGAR_ERR_PROTOCOL);
    bytes.erase(TRACE_PREAMBLE_BYTES + TRACE_HEAD_BYTES + sections[0].payload.size(),
                TRACE_HEAD_BYTES + sections[1].payload.size());
    EXPECT_EQ(open(bytes), HANGAR_ERR_PROTOCOL);
}

TEST_F(Container, AnUnknownSectionIsSkippedOnlyIfItSaysSo)
{
    std::vector<Section> sections = split(sample());
    sections.insert(sections.begin() + 2, Section{{}, "anything"});
    sections[2].head.kind = 99;
    EXPECT_EQ(open(join(sections)), HANGAR_ERR_NOT_FOUND);
    sections[2].head.flags = SECTION_SKIPPABLE;
    ASSERT_EQ(open(join(sections)), HANGAR_OK) << error.text;
    EXPECT_EQ(stream_of(2, 0, STREAM_SCHEDULE), "first second");
}

TEST_F(Container, ValidChecksumsDoNotExcuseImpossibleSections)
{
    using Sections = std::vector<Section>;
    const Sections sections = split(sample());
    void (*const faults[])(Sections &) = {
        [](Sections &all) { all[1].head.rank = 3; },
        [](Sections &all) { all[1].head.stream = STREAM_COUNT; },
        [](Sections &all) { all[1].head.raw_bytes = TRACE_MAX_BLOCK_BYTES + 1; },
        [](Sections &all) { all[0].head.raw_bytes = TRACE_MAX_JSON_BYTES + 1; },
        [](Sections &all) { all[0].head.raw_bytes--; },
        [](Sections &all) { all[0].payload = "not zstd"; },
        [](Sections &all) { all[1] = all[0]; },
        [](Sections &all) { all.erase(all.begin()); },
        [](Sections &all) { all.erase(all.end() - 2); },
    };
    for (size_t i = 0; i < std::size(faults); i++) {
        Sections changed = sections;
        faults[i](changed);
        EXPECT_EQ(open(join(changed)), HANGAR_ERR_PROTOCOL) << i;
    }
}

TEST_F(Container, ABadHeaderFieldIsNamed)
{
    const std::pair<const char *, const char *> faults[] = {
        {"ranks", "0"},
        {"ranks", "1048577"},
        {"seed", "-1"},
        {"world", "\"\\u001b[2J\""},
        {"hosts", "[\"a b\"]"},
        {"placement", "[0, 0, 2]"},
        {"placement", "[0, 0]"},
        {"programs", R"([{"ranks": 2, "name": "x", "arguments": []}])"},
        {"programs", R"([{"ranks": 3, "name": "x", "arguments": [1]}])"},
        {"parameters", R"({"btl": 1})"},
    };
    for (auto [field, value] : faults) {
        json_t *json = json_deep_copy(description);
        json_object_set_new(json, field, json_loads(value, JSON_DECODE_ANY, nullptr));
        trace_header read{};
        EXPECT_STREQ(trace_header_from_json(&read, json), field) << value;
        trace_header_free(&read);
        json_decref(json);
    }
}

TEST_F(Container, ABlockThatChangesAfterOpeningIsRefused)
{
    ASSERT_EQ(open(sample()), HANGAR_OK);
    const board_block &block = opened.blocks.entries[0].block;
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    file.seekp(static_cast<long>(block.file_offset + TRACE_HEAD_BYTES + block.stored_bytes - 1));
    file.put('!').flush();
    std::string raw(block.raw_bytes, '\0');
    EXPECT_EQ(trace_block_read(opened.fd, &block, raw.data(), &error), HANGAR_ERR_PROTOCOL);
}

TEST_F(Container, AnAbandonedOrFailedWriteLeavesTheOldFile)
{
    std::ofstream(path) << "old";
    trace_writer_discard(begin());

    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    rlimit small = {100, before.rlim_max};
    auto handler = signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    hangar_status status = finish(begin());
    setrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, handler);

    EXPECT_EQ(status, HANGAR_ERR_SYSTEM);
    EXPECT_EQ(contents(), "old");
    EXPECT_EQ(files_in_folder(), 1U);
}

TEST_F(Container, WritingThroughALinkKeepsTheLink)
{
    std::ofstream(folder / "target") << "old";
    fs::create_symlink("target", path);
    ASSERT_EQ(finish(begin()), HANGAR_OK);
    EXPECT_TRUE(fs::is_symlink(path));
    EXPECT_EQ(open(), HANGAR_OK);
}

} // namespace

TEST(JsonLimits, ALargeResultKeepsItsWaitsAndSaysWhatItLost)
{
    json_t *result = json_pack("{sss[]s[]}", "kind", "deadlock", "waits", "full_stacks");
    for (int rank = 0; rank < 1000; rank++) {
        json_array_append_new(json_object_get(result, "waits"), json_integer(rank));
        json_array_append_new(json_object_get(result, "full_stacks"), json_string("a long stack"));
    }
    json_t *abridged = trace_result_abridge(result, 7000);
    EXPECT_LE(json_dumpb(abridged, nullptr, 0, JSON_COMPACT), 7000U);
    EXPECT_EQ(json_array_size(json_object_get(abridged, "waits")), 1000U);
    EXPECT_STREQ(json_string_value(json_array_get(json_object_get(abridged, "hints"), 0)),
                 "The trace had room for only 125 of the 1000 entries of full_stacks.");
    EXPECT_EQ(json_array_size(json_object_get(result, "full_stacks")), 1000U);
    json_decref(abridged);
    json_decref(result);
}
