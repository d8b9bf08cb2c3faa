#include "partition/kmeans.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>

#include "core/random.hpp"

namespace ptycho {
namespace {

/// Plain k-means costs its sample times its centres. With more centres than this, each would also get too few of the
/// sample to be well placed, and the clusters start from halving the scan instead.
constexpr std::size_t most_plain_centres = 256;

Point centroid(std::span<const Point> points, const FrameList& members) {
    Point sum;
    for (const auto j : members) sum = sum + points[j];
    return sum * (1 / static_cast<double>(members.size()));
}

/// k-means++ (Arthur and Vassilvitskii, 2007): each centre is drawn by its squared distance from the earlier ones.
std::vector<Point> first_centres(std::span<const Point> points, std::size_t count, Random& random) {
    std::vector<Point> centres{points[random.below(points.size())]};
    std::vector<double> distances(points.size(), std::numeric_limits<double>::infinity());
    while (centres.size() < count) {
        double total = 0;
        for (std::size_t j = 0; j < points.size(); ++j) {
            distances[j] = std::min(distances[j], (points[j] - centres.back()).squared());
            total += distances[j];
        }
        std::size_t drawn = 0;
        for (double left = total * random.uniform(); drawn + 1 < points.size() && left >= distances[drawn]; ++drawn)
            left -= distances[drawn];
        centres.push_back(points[drawn]);
    }
    return centres;
}

/// Lloyd's rounds, on a sample of the points where they are many.
std::vector<Point> plain_centres(std::span<const Point> all, std::size_t count, Random& random) {
    constexpr std::size_t sample = 20'000;
    std::vector<Point> points(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(std::min(sample, all.size())));
    if (all.size() > sample)
        for (Point& point : points) point = all[random.below(all.size())];

    std::vector<Point> centres = first_centres(points, count, random);
    for (int round = 0; round < 30; ++round) {
        std::vector<FrameList> members(count);
        for (std::uint32_t j = 0; j < points.size(); ++j) {
            const auto nearest =
                std::ranges::min_element(centres, {}, [&](Point c) { return (c - points[j]).squared(); });
            members[nearest - centres.begin()].push_back(j);
        }
        const auto before = centres;
        for (std::size_t k = 0; k < count; ++k)
            if (!members[k].empty()) centres[k] = centroid(points, members[k]);
        if (centres == before) break;
    }
    return centres;
}

/// How many of the frames go to the first half of the shares.
std::size_t first_half(std::size_t frames, std::span<const double> shares) {
    const auto sum = [](std::span<const double> some) { return std::accumulate(some.begin(), some.end(), 0.0); };
    return static_cast<std::size_t>(static_cast<double>(frames) * sum(shares.first(shares.size() / 2)) / sum(shares));
}

/// Cuts the frames across their longer axis, again and again.
void halve(std::span<const Point> points, std::span<std::uint32_t> frames, std::span<const double> shares,
           std::vector<FrameList>& clusters) {
    if (shares.size() == 1) {
        clusters.emplace_back(frames.begin(), frames.end());
        return;
    }
    const std::size_t share = first_half(frames.size(), shares);
    bisect(points, frames, share);
    halve(points, frames.first(share), shares.first(shares.size() / 2), clusters);
    halve(points, frames.subspan(share), shares.subspan(shares.size() / 2), clusters);
}

/// Gives the centres their shares of the frames, by cutting both in two along the same axis, again and again.
void deal(std::span<const Point> points, std::span<std::uint32_t> frames, std::span<Point> centres,
          std::span<const double> shares, std::vector<FrameList>& clusters) {
    if (centres.size() == 1) {
        clusters.emplace_back(frames.begin(), frames.end());
        return;
    }
    const Point extent = Bounds(centres).extent();
    const auto axis = extent.row >= extent.column ? &Point::row : &Point::column;
    const auto other = extent.row >= extent.column ? &Point::column : &Point::row;
    const std::size_t half = centres.size() / 2;
    const std::size_t share = first_half(frames.size(), shares);
    std::ranges::stable_sort(centres, {}, axis);
    std::ranges::nth_element(frames, frames.begin() + static_cast<std::ptrdiff_t>(share), {},
                             [&](std::uint32_t j) { return std::tuple(points[j].*axis, points[j].*other, j); });
    deal(points, frames.first(share), centres.first(half), shares.first(half), clusters);
    deal(points, frames.subspan(share), centres.subspan(half), shares.subspan(half), clusters);
}

/// A frame with its position beside it, so that a pass over a cluster reads memory in order.
struct Member {
    Point at;
    std::uint32_t frame;
};
using Members = std::vector<Member>;

/// Swaps frames between two clusters, whose centres are `axis` apart, while that lowers the k-means cost.
std::size_t exchange(Members& low, Members& high, Point axis) {
    const auto along = [axis](const Member& one) { return one.at.dot(axis); };
    const auto key = [&](const Member& one) { return std::pair(along(one), one.frame); };
    double low_end = along(low.front());
    double high_start = along(high.front());
    for (const Member& one : low) low_end = std::max(low_end, along(one));
    for (const Member& one : high) high_start = std::min(high_start, along(one));
    if (low_end <= high_start) return 0;
    // Only the frames in the band where the two interleave can gain; they go to the front, the most misplaced first.
    const auto low_band =
        std::ranges::partition(low, [&](const Member& one) { return along(one) > high_start; }).begin();
    const auto high_band =
        std::ranges::partition(high, [&](const Member& one) { return along(one) < low_end; }).begin();
    std::ranges::sort(low.begin(), low_band, std::greater{}, key);
    std::ranges::sort(high.begin(), high_band, {}, key);
    std::size_t swaps = 0;
    for (auto a = low.begin(), b = high.begin(); a != low_band && b != high_band && along(*a) > along(*b);
         ++a, ++b, ++swaps)
        std::iter_swap(a, b);
    return swaps;
}

std::set<std::pair<std::size_t, std::size_t>> neighbouring(std::span<const Point> centres) {
    std::set<std::pair<std::size_t, std::size_t>> pairs;
    const NearestPoint tree(centres);
    for (std::size_t a = 0; a < centres.size(); ++a)
        for (const std::size_t b : tree.nearest(centres[a], 9))
            if (a != b) pairs.emplace(std::min(a, b), std::max(a, b));
    return pairs;
}

/// Lloyd's rounds with the sizes held: frames only change places in pairs. The first round uses the given centres, and
/// so draws the shares towards the plain clusters.
void settle(std::span<const Point> points, std::span<Point> centres, std::span<FrameList> clusters) {
    std::vector<Members> members(clusters.size());
    for (std::size_t k = 0; k < clusters.size(); ++k)
        for (const auto j : clusters[k]) members[k].push_back({points[j], j});
    for (int round = 0; round < 40; ++round) {
        std::size_t swaps = 0;
        for (const auto& [a, b] : neighbouring(centres))
            swaps += exchange(members[a], members[b], centres[b] - centres[a]);
        for (std::size_t k = 0; k < clusters.size(); ++k) {
            Point sum;
            for (const Member& one : members[k]) sum = sum + one.at;
            centres[k] = sum * (1 / static_cast<double>(members[k].size()));
        }
        if (round > 0 && swaps <= points.size() / 1000) break;
    }
    for (std::size_t k = 0; k < clusters.size(); ++k)
        std::ranges::transform(members[k], clusters[k].begin(), &Member::frame);
}

}  // namespace

std::vector<FrameList> equal_clusters(std::span<const Point> points, std::size_t count, std::uint64_t seed) {
    return sized_clusters(points, std::vector(count, 1.0), seed);
}

std::vector<FrameList> sized_clusters(std::span<const Point> points, std::span<const double> shares,
                                      std::uint64_t seed) {
    const std::size_t count = shares.size();
    std::vector<Point> centres;
    FrameList frames = first_frames(points.size());
    std::vector<FrameList> clusters;
    if (count <= most_plain_centres) {
        Random random(seed);
        centres = plain_centres(points, count, random);
        deal(points, frames, centres, shares, clusters);
    } else {
        halve(points, frames, shares, clusters);
        for (const FrameList& cluster : clusters) centres.push_back(centroid(points, cluster));
    }

    settle(points, centres, clusters);
    for (FrameList& cluster : clusters) std::ranges::sort(cluster);
    return clusters;
}

}  // namespace ptycho
