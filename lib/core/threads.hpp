#pragma once

#include <cstddef>
#include <functional>

namespace ptycho {

/// Work on one item. `worker` is below the thread count and is one thread's alone, so it can select scratch space.
using ItemWork = std::function<void(std::size_t item, int worker)>;

/// Of some rows, every `step`th from the `first` on.
struct Stripe {
    int first = 0;
    int step = 1;

    /// The same rows, counted from `row`.
    [[nodiscard]] Stripe from(int row) const { return {(first + step - row % step) % step, step}; }
};

/// Adds one stripe of an item's outcome to a sum.
using ItemMerge = std::function<void(std::size_t item, int worker, Stripe stripe)>;

/// Runs `work` on items 0 to count - 1, with the calling thread as worker 0. Of the exceptions thrown, the lowest
/// item's is passed on.
/// With `merge`, each item's `work` is followed by it on the same thread, once for each stripe. A stripe is merged in
/// the order of the items, so its sums have the same bits on any number of threads; different stripes are merged at
/// once.
void parallel_for(std::size_t count, int threads, const ItemWork& work, const ItemMerge& merge = {});

}  // namespace ptycho
