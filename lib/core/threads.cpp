#include "core/threads.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/error.hpp"
#include "core/stopwatch.hpp"

// These are not OpenMP's threads. Its runtime would bind the first thread of every team, in every rank, to the same
// place, and ThreadSanitizer cannot follow its barriers.
namespace ptycho {
namespace {

/// Most waits are shorter than it takes to wake a thread, so they start by spinning.
void await_change(const std::atomic<int>& value, int old) {
    constexpr double spin_s = 1e-4;
    for (const Stopwatch watch; value == old;)
        if (watch.elapsed_s() > spin_s) value.wait(old);
}

void announce(std::atomic<int>& value, int now) {
    value = now;
    value.notify_all();
}

/// The items of one parallel_for, which the workers take in turn.
class Loop {
public:
    Loop(std::size_t count, int threads, const ItemWork& work, const ItemMerge& merge)
        : count_(count), stripes_(divide_up(threads, 4)), work_(work), merge_(merge), merged_(merge ? count : 0) {}

    void take_items(int worker) {
        for (std::size_t item = next_++; item < count_; item = next_++) {
            guard(item, [&] { work_(item, worker); });
            for (int stripe = 0; merge_ && stripe < stripes_; ++stripe) {
                if (item > 0) await_change(merged_[item - 1], stripe);
                guard(item, [&] { merge_(item, worker, {stripe, stripes_}); });
                announce(merged_[item], stripe + 1);
            }
        }
    }

    void rethrow() const {
        if (exception_) std::rethrow_exception(exception_);
    }

private:
    template <class Step>
    void guard(std::size_t item, const Step& step) {
        if (item >= failed_item_) return;
        try {
            step();
        } catch (...) {
            const std::scoped_lock lock(mutex_);
            if (item < failed_item_) {
                failed_item_ = item;
                exception_ = std::current_exception();
            }
        }
    }

    std::size_t count_;
    int stripes_;
    const ItemWork& work_;
    const ItemMerge& merge_;
    std::vector<std::atomic<int>> merged_;  ///< the stripes of each item
    std::atomic<std::size_t> next_ = 0;
    std::mutex mutex_;
    std::atomic<std::size_t> failed_item_ = std::numeric_limits<std::size_t>::max();
    std::exception_ptr exception_;
};

/// A thread that sleeps between loops.
class Worker {
public:
    explicit Worker(int number) : thread_([this, number] { run(number); }) {}
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() {
        announce(state_, ended);
        thread_.join();
    }

    void enter(Loop& loop) {
        loop_ = &loop;
        announce(state_, called);
    }

    /// One that has not woken yet is not waited for.
    void leave() {
        if (!change(called, idle)) await_change(state_, busy);
    }

private:
    static constexpr int idle = 0, called = 1, busy = 2, ended = 3;

    bool change(int from, int to) { return state_.compare_exchange_strong(from, to); }

    void run(int number) {
        for (; state_ != ended; await_change(state_, idle)) {
            if (!change(called, busy)) continue;
            loop_->take_items(number);
            announce(state_, idle);
        }
    }

    Loop* loop_ = nullptr;
    std::atomic<int> state_ = idle;
    std::thread thread_;
};

}  // namespace

void parallel_for(std::size_t count, int threads, const ItemWork& work, const ItemMerge& merge) {
    thread_local std::deque<Worker> pool;
    thread_local bool pool_in_use = false;
    const int others = pool_in_use ? 0 : static_cast<int>(std::clamp<std::size_t>(count, 1, std::max(threads, 1))) - 1;
    try {
        while (std::ssize(pool) < others) pool.emplace_back(static_cast<int>(pool.size()) + 1);
    } catch (const std::system_error& error) {
        throw RunError("cannot start ", threads, " threads (", error.what(), "); lower device.threads");
    }
    Loop loop(count, others + 1, work, merge);
    const bool nested = std::exchange(pool_in_use, true);
    for (int i = 0; i < others; ++i) pool[i].enter(loop);
    loop.take_items(0);
    for (int i = 0; i < others; ++i) pool[i].leave();
    pool_in_use = nested;
    loop.rethrow();
}

}  // namespace ptycho
