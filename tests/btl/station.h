/* One rank's end of the contract suite. It stands where the PML would, drives one BTL, and checks
 * the rules that hold for every operation. All ranks run each case together. */
#ifndef HANGAR_TESTS_BTL_STATION_H
#define HANGAR_TESTS_BTL_STATION_H

/* Before gtest, whose <sys/wait.h> makes WAIT_ANY a macro. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow" /* In C++ board_rank() hides its struct. */
extern "C" {
#include "tests/btl/rig.h"
}
#pragma GCC diagnostic pop

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

constexpr size_t MOST_BYTES = 1 << 20;

/* Bytes that depend on who sends them and on `index`. At most MOST_BYTES. */
std::string_view payload(int32_t sender, size_t index, size_t bytes);

struct Message {
    uint8_t tag;
    std::string bytes;
    const void *lent = nullptr; /* Where the transport had them. */
};

/* A send, put or get, and what became of it. */
struct Operation {
    btl_transfer transfer;
    hangar_status status;
    int callbacks;
    std::function<void()> on_release; /* Runs, with the lock, once its memory is the caller's. */

    bool finished() const;
};

struct Region {
    std::string bytes;
    btl_registration *registration;
};

class Station : public testing::TestWithParam<const char *>
{
public:
    /* Call it once, after MPI_Init. */
    static void attach();

    /* The names of the open BTLs that `wanted` accepts. */
    static std::vector<const char *> btls(const std::function<bool(const btl &)> &wanted);

protected:
    /* Inside the engine with the PML's lock, as for any BTL operation. They may nest. */
    class Locked
    {
    public:
        Locked();
        ~Locked();

    private:
        bool outermost_;
    };

    void SetUp() override;
    void TearDown() override;

    size_t largest_send() const;
    btl_endpoint *endpoint(int32_t peer) const;
    static void fence(bool progress = true);
    static void until(const std::function<bool()> &holds);

    /* NULL in a shortage. `tail` is sent in place. */
    Operation *try_send(int32_t peer, uint8_t tag, std::string_view data,
                        std::string_view tail = {}, bool callback = true);

    /* These wait out a shortage, and try again only after on_room. */
    Operation &send(int32_t peer, uint8_t tag, std::string_view data, std::string_view tail = {},
                    bool callback = true);
    Operation &start(decltype(btl_ops::put) move, int32_t peer, const btl_transfer &transfer);

    Message receive(int32_t peer);

    /* Allows for as much reordering as the transport owns up to. */
    void expect_same(std::vector<Message> arrived, std::vector<Message> sent) const;

    /* Message `index` of a series has that number as its tag, and payload() as its bytes. */
    void send_series(int32_t peer, const std::vector<size_t> &sizes, bool callback = true);
    void expect_series(int32_t peer, const std::vector<size_t> &sizes);
    void exchange_series(const std::vector<size_t> &sizes, bool callback = true);

    /* Waits for what is pending, checks the callbacks and forgets the operations. */
    void finish_operations();

    /* Memory that starts as `contents`, and stays registered until the case has ended. */
    Region &expose(std::string contents);

    btl *transport = nullptr;
    int32_t rank = 0, size = 0;
    std::vector<int32_t> peers; /* Those that the transport reaches. */
    size_t room_calls = 0;
    std::function<void(int32_t peer, const Message &)> on_arrival; /* Runs with the lock. */

private:
    static void on_receive(btl_receiver *, btl_endpoint *from, uint8_t tag, const void *data,
                           size_t bytes);
    static void on_room(btl_receiver *);
    static void on_sent(void *context, size_t context_bytes);
    static void on_moved(btl_transfer *transfer, hangar_status status);
    static void call_back(const std::function<void()> &action);

    Operation &with_room(const std::function<Operation *()> &attempt);
    const board_link *link_back_from(int32_t peer) const;
    std::string unsettled_links() const;

    std::map<int32_t, btl_endpoint *> endpoints_;
    std::map<int32_t, std::deque<Message>> arrived_;
    std::deque<Operation> operations_;
    std::deque<Region> regions_;
};

#endif
