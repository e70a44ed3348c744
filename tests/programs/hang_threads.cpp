// The main thread holds a mutex while it waits for a worker, which needs that mutex to answer.
#include <mpi.h>

#include <condition_variable>
#include <mutex>
#include <thread>

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    std::mutex results, state;
    std::condition_variable changed;
    bool ready = false;

    std::unique_lock<std::mutex> outer(results);
    std::thread worker([&] {
        std::lock_guard<std::mutex> first(results); // the worker's lock
        std::lock_guard<std::mutex> second(state);
        ready = true;
        changed.notify_one();
    });
    std::unique_lock<std::mutex> inner(state);
    changed.wait(inner, [&] { return ready; }); // the main thread's wait
    worker.join();
    MPI_Finalize();
    return 0;
}
