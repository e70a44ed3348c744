// The C++ runtime's threads, exceptions and thread-local objects.
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/sim/programs/cases.h"

using namespace std::chrono_literals;

namespace
{

std::atomic<int> constructed, destroyed;

struct Slow {
    Slow()
    {
        std::this_thread::sleep_for(1ms);
        constructed++;
    }
    ~Slow()
    {
        destroyed++;
    }
};

void on_two_threads(void (*work)(const char *name))
{
    std::thread first(work, "first");
    std::thread second(work, "second");
    first.join();
    second.join();
}

} // namespace

CASE(cxx_thread_locals_and_statics)
{
    on_two_threads([](const char *) {
        static const Slow shared;
        thread_local const Slow own;
    });
    CHECK(constructed == 3 && destroyed == 2);
}

CASE(cxx_switch_inside_catch)
{
    on_two_threads([](const char *name) {
        try {
            try {
                throw std::runtime_error(name);
            } catch (...) {
                std::this_thread::sleep_for(1ms);
                throw;
            }
        } catch (const std::runtime_error &error) {
            CHECK(std::string(error.what()) == name);
        }
    });
}

CASE(cxx_futures_and_conditions)
{
    std::promise<int> never;
    CHECK(never.get_future().wait_for(2ms) == std::future_status::timeout);
    CHECK(std::async(std::launch::async, [] { return 5; }).get() == 5);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    CHECK(!std::condition_variable().wait_for(lock, 1ms, [] { return false; }));
}

CASE(cxx_call_once_retries_after_a_throw)
{
    std::once_flag flag;
    try {
        std::call_once(flag, [] { throw std::runtime_error("first attempt"); });
    } catch (const std::runtime_error &) {
        std::call_once(flag, [] { constructed++; });
    }
    CHECK(constructed == 1);
}

CASE(cxx_cancellation_unwinds)
{
    std::promise<void> started;
    std::thread thread([&] {
        const Slow local;
        started.set_value();
        std::this_thread::sleep_for(1h);
    });
    started.get_future().wait();
    CHECK(pthread_cancel(thread.native_handle()) == 0);
    thread.join();
    CHECK(destroyed == 1);
}
