#include "core/threads.hpp"

#include <atomic>
#include <exception>
#include <limits>
#include <mutex>

namespace ptycho {
namespace {

/// An exception must not leave an OpenMP region; this carries it out.
class FirstFailure {
public:
    void guard(const ItemWork& work, std::size_t item, int worker) noexcept {
        if (item >= item_) return;
        try {
            work(item, worker);
        } catch (...) {
            const std::scoped_lock lock(mutex_);
            if (item < item_) {
                item_ = item;
                exception_ = std::current_exception();
            }
        }
    }

    void rethrow() const {
        if (exception_) std::rethrow_exception(exception_);
    }

private:
    std::mutex mutex_;
    std::atomic<std::size_t> item_ = std::numeric_limits<std::size_t>::max();
    std::exception_ptr exception_;
};

}  // namespace

void parallel_for(std::size_t count, [[maybe_unused]] int threads, const ItemWork& work, const ItemWork& merge) {
    FirstFailure failure;
    std::atomic<int> workers = 0;
#pragma omp parallel num_threads(threads) if (count > 1)
    {
        const int worker = workers++;
        if (merge) {
#pragma omp for schedule(dynamic) ordered
            for (std::size_t item = 0; item < count; ++item) {
                failure.guard(work, item, worker);
#pragma omp ordered
                failure.guard(merge, item, worker);
            }
        } else {
#pragma omp for schedule(dynamic)
            for (std::size_t item = 0; item < count; ++item) failure.guard(work, item, worker);
        }
    }
    failure.rethrow();
}

}  // namespace ptycho
