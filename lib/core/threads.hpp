#pragma once

#include <cstddef>
#include <functional>

namespace ptycho {

/// Work on one item. `worker` is below the thread count and is one thread's alone, so it can select scratch space.
using ItemWork = std::function<void(std::size_t item, int worker)>;

/// Runs `work` on items 0 to count - 1. Of the exceptions thrown, the lowest item's is passed on.
/// With `merge`, each item's `work` is followed by it on the same thread. Merges run one at a time in the order of
/// the items, so sums formed in them have the same bits on any number of threads.
void parallel_for(std::size_t count, int threads, const ItemWork& work, const ItemWork& merge = {});

}  // namespace ptycho
