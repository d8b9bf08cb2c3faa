#include "core/threads.hpp"

#include <atomic>
#include <latch>
#include <numeric>
#include <vector>

#include "catch.hpp"

namespace ptycho {
namespace {

TEST_CASE("of the failures in a parallel loop, the first item's is passed on") {
    const auto fail_late = [](std::size_t item, int /*worker*/) {
        if (item >= 17) throw InputError("item ", item);
    };
    CHECK(mentions(error_of([&] { parallel_for(100, 4, fail_late); }), "item 17"));
    CHECK(mentions(error_of([&] { parallel_for(100, 9, fail_late, [](auto...) {}); }), "item 17"));
}

TEST_CASE("a parallel loop has all its threads at work at once, and each may start a loop of its own") {
    std::latch all_here(5);
    std::vector<std::atomic<int>> visits(5);
    parallel_for(5, 5, [&](std::size_t /*item*/, int worker) {
        all_here.arrive_and_wait();
        parallel_for(7, 2, [&](auto...) { ++visits[worker]; });
    });
    for (const int count : visits) CHECK(count == 7);
}

TEST_CASE("every row is merged once for each item, in the items' order") {
    std::vector<std::size_t> in_order(200);
    std::iota(in_order.begin(), in_order.end(), 0);
    for (const int threads : {1, 2, 11, 64}) {
        std::vector<std::vector<std::size_t>> rows(21);
        const auto merge = [&](std::size_t item, int /*worker*/, Stripe stripe) {
            for (int r = stripe.first; r < std::ssize(rows); r += stripe.step) rows[r].push_back(item);
        };
        parallel_for(
            in_order.size(), threads, [](auto...) {}, merge);
        CHECK(rows == std::vector(21, in_order));
    }
}

}  // namespace
}  // namespace ptycho
