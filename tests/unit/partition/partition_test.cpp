#include <algorithm>
#include <cmath>

#include "catch.hpp"
#include "core/random.hpp"
#include "partition/coupled_plan.hpp"
#include "partition/islands.hpp"
#include "partition/kmeans.hpp"
#include "partition/nearest.hpp"
#include "partition/plan.hpp"

namespace ptycho {
namespace {

const ForwardModel model{{64, 64}};

std::vector<Point> raster(Shape shape, Point step) {
    std::vector<Point> points;
    for_each_pixel(shape, [&](int r, int c) { points.push_back({r * step.row, c * step.column}); });
    return points;
}

/// A cloud, a line, two distant regions, or a few places visited many times.
std::vector<Point> odd_scan(Random& random) {
    const std::size_t kind = random.below(4);
    std::vector<Point> points(100 + random.below(900));
    for (Point& at : points) {
        at = {random.between(0, 200), random.between(0, 120)};
        if (kind == 1) at.row = 5;
        if (kind == 2 && random.uniform() < 0.3) at.column += 3000;
        if (kind == 3) at = {40 * std::floor(at.row / 40), 40 * std::floor(at.column / 40)};
    }
    return points;
}

std::vector<RankCapacity> ranks_for(std::size_t ranks, std::size_t frames) {
    return {ranks, {frames * 20 * model.wave_size(), [](const ProblemSize& size) { return 28 * size.object.size(); }}};
}

TEST_CASE("subsets are dealt again by speed, and only to ranks that they fit") {
    const auto points = raster({30, 30}, {8, 8});
    const Plan first = make_plan(model, points, ranks_for(2, 900), {.subsets = 12});
    auto ranks = ranks_for(3, 900);
    ranks[0].speed = 2;
    ranks[2].memory_bytes = 1000;
    Plan plan = first;
    deal_again(plan, model, points, ranks);
    CHECK(std::ranges::equal(plan.subsets, first.subsets, {}, &Subset::frames, &Subset::frames));
    CHECK(std::ranges::count(plan.subsets, 0, &Subset::rank) == 8);
    CHECK(std::ranges::count(plan.subsets, 1, &Subset::rank) == 4);
    CHECK(plan.waves() == 8);
}

TEST_CASE("subsets are equal or end at a gap, hold their own frames, and own each frame once") {
    Random random(1);
    for (int trial = 0; trial < 40; ++trial) {
        INFO("trial " << trial);
        const auto points = odd_scan(random);
        const PlanSettings settings{static_cast<int>(1 + random.below(12)), random.between(0, 3), 2.5,
                                    random.below(99)};
        const Plan plan = make_plan(model, points, ranks_for(1 + random.below(4), 2000), settings);
        REQUIRE(std::ssize(plan.subsets) == settings.subsets);
        const auto width = [&](const FrameList& frames) { return Bounds(points, frames).extent().column; };
        const bool at_gap = plan.subsets.size() > 1 && width(first_frames(points.size())) > 1000 &&
                            Islands(model, points).frames().size() > 1;
        FrameList owned;
        for (const Subset& subset : plan.subsets) {
            if (at_gap) {
                CHECK(width(subset.frames) <= 120);
            } else {
                CHECK(subset.frames.size() == plan.subsets[0].frames.size());
                CHECK(subset.own.size() - points.size() / plan.subsets.size() <= 1);
            }
            CHECK(std::ranges::includes(subset.frames, subset.own));
            CHECK(std::ranges::adjacent_find(subset.frames) == subset.frames.end());
            owned.insert(owned.end(), subset.own.begin(), subset.own.end());
        }
        std::ranges::sort(owned);
        CHECK(owned == first_frames(points.size()));
    }
}

TEST_CASE("clusters are compact, and the seed decides them") {
    const auto points = raster({60, 60}, {1, 1});
    const auto clusters = equal_clusters(points, 9, 3);
    for (const FrameList& cluster : clusters) {
        const Point extent = Bounds(points, cluster).extent();
        CHECK(std::max(extent.row, extent.column) <= 30);  // a square would span 19, and a stripe 59
    }
    CHECK(clusters == equal_clusters(points, 9, 3));
}

TEST_CASE("auto takes the fewest subsets that obey the memory rule and fill every wave") {
    const auto points = raster({32, 32}, {6, 6});
    CHECK(make_plan(model, points, ranks_for(1, 1024), {}).subsets.size() == 1);
    CHECK(make_plan(model, points, ranks_for(1, 1023), {}).subsets.size() == 2);
    CHECK(make_plan(model, points, ranks_for(3, 1024), {}).subsets.size() == 3);
    const Plan plan = make_plan(model, points, ranks_for(2, 340), {});
    CHECK(plan.subsets.size() == 4);
    CHECK(plan.waves() == 2);
    CHECK(plan.subsets[3].rank == 1);
    CHECK(plan.subsets[0].frames.size() <= 340);
    CHECK(plan.subsets[0].frames.size() > 256 + 32);
}

TEST_CASE("unlike ranks get subsets of their own size, and work in proportion to their speeds") {
    const auto points = raster({80, 80}, {6, 6});
    Random random(3);
    for (int trial = 0; trial < 8; ++trial) {
        INFO("trial " << trial);
        std::vector<RankCapacity> ranks;
        std::vector<std::size_t> holds;
        for (const std::size_t least : {200, 500, 1200}) {
            holds.push_back(least + random.below(200));
            ranks.push_back(ranks_for(1, holds.back()).front());
            ranks.back().speed = random.between(1, 4);
        }
        const Plan plan = make_plan(model, points, ranks, {});
        std::vector<double> times(ranks.size());
        FrameList owned;
        for (const Subset& subset : plan.subsets) {
            CHECK(subset.frames.size() <= holds[subset.rank]);
            times[subset.rank] += static_cast<double>(subset.frames.size()) / ranks[subset.rank].speed;
            owned.insert(owned.end(), subset.own.begin(), subset.own.end());
        }
        std::ranges::sort(owned);
        CHECK(owned == first_frames(points.size()));
        CHECK(std::ranges::max(times) < 1.15 * std::ranges::min(times));
    }
}

TEST_CASE("a stated number of subsets goes to the ranks that they fit, the faster taking more") {
    std::vector<RankCapacity> ranks = ranks_for(3, 400);
    ranks[0].memory_bytes /= 10;
    ranks[2].speed = 3;
    const Plan plan = make_plan(model, raster({32, 32}, {6, 6}), ranks, {8});
    CHECK(std::ranges::count(plan.subsets, 1, &Subset::rank) == 2);
    CHECK(std::ranges::count(plan.subsets, 2, &Subset::rank) == 6);
}

TEST_CASE("a sparse scan is cut further, until its objects fit too") {
    const auto ranks = ranks_for(1, 400);
    const Plan plan = make_plan(model, raster({20, 20}, {90, 90}), ranks, {});
    CHECK(plan.subsets.size() > 2);
    for (const Subset& subset : plan.subsets) CHECK(subset.device_bytes <= ranks[0].memory_bytes);
}

TEST_CASE("a plan that cannot fit is refused as a device error") {
    const auto points = raster({32, 32}, {6, 6});
    CHECK(error_of([&] { make_plan(model, points, ranks_for(2, 5), {}); }).status() == ExitStatus::no_device);
    const Error stated = error_of([&] { make_plan(model, points, ranks_for(2, 340), {.subsets = 2}); });
    CHECK(stated.status() == ExitStatus::no_device);
    CHECK(mentions(stated, "raise partition.subsets"));
}

TEST_CASE("the scan step is a raster's pitch and a fly scan's line spacing") {
    CHECK(scan_step(raster({30, 30}, {7, 7})) == Approx(7).epsilon(0.1));
    CHECK(scan_step(raster({20, 500}, {10, 0.3})) == Approx(10).epsilon(0.25));
}

TEST_CASE("the k-d tree finds what a full search finds") {
    Random random(2);
    for (int trial = 0; trial < 20; ++trial) {
        const auto points = odd_scan(random);
        const Point from{random.between(-50, 250), random.between(-50, 250)};
        const Point best = std::ranges::min(points, {}, [&](Point at) { return (at - from).squared(); });
        CHECK(NearestPoint(points).squared_distance(from) == Approx((best - from).squared()));

        const NearestPoint tree(points);
        FrameList nine = tree.nearest(from, 9);
        std::ranges::sort(nine);
        CHECK(nine == nearest_frames(points, from, 9));

        const Bounds bounds(points, FrameList{0, 1});
        FrameList within = first_frames(points.size());
        std::erase_if(within, [&](auto j) { return bounds.squared_distance(points[j]) > 40 * 40; });
        FrameList around = tree.around(bounds, 40);
        std::ranges::sort(around);
        CHECK(around == within);
    }
}

TEST_CASE("hundreds of clusters are even and compact too") {
    const auto points = raster({160, 160}, {1, 1});
    FrameList owned;
    for (const FrameList& cluster : equal_clusters(points, 400, 1)) {
        const Point extent = Bounds(points, cluster).extent();
        CHECK(cluster.size() == 64);
        CHECK(std::max(extent.row, extent.column) <= 14);  // a square would span 7
        owned.insert(owned.end(), cluster.begin(), cluster.end());
    }
    std::ranges::sort(owned);
    CHECK(owned == first_frames(points.size()));
}

TEST_CASE("a scan that repeats its positions more often than a subset can hold is refused") {
    const std::vector<Point> points(14'000);
    const Error error = error_of([&] { make_plan(model, points, ranks_for(1, 190), {}); });
    CHECK(error.status() == ExitStatus::no_device);
    CHECK(mentions(error, "one of 74 subsets"));
}

TEST_CASE("a coupled rank's neighbours are all those whose regions meet its own") {
    Random random(4);
    for (int trial = 0; trial < 12; ++trial) {
        const auto points = odd_scan(random);
        const Plan plan = make_coupled_plan(model, points, ranks_for(2 + random.below(23), 2000), {});
        const auto neighbours = find_neighbours(plan, model, points);
        for (const Subset& a : plan.subsets) {
            std::vector<Neighbour> all;
            for (const Subset& b : plan.subsets) {
                const Region shared =
                    intersection(region_of(model, points, a.frames), region_of(model, points, b.frames));
                if (a.rank != b.rank && shared.shape.size() > 0) all.push_back({b.rank, shared});
            }
            CHECK(std::ranges::equal(neighbours[a.rank], all, [](const Neighbour& x, const Neighbour& y) {
                return x.rank == y.rank && x.region == y.region;
            }));
        }
    }
}

}  // namespace
}  // namespace ptycho
