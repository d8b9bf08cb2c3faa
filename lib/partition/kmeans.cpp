#include "partition/kmeans.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <tuple>

#include "core/layout.hpp"
#include "core/random.hpp"
#include "partition/scan_step.hpp"

namespace ptycho {
namespace {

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
    const std::size_t sample = std::max<std::size_t>(20'000, 4 * count);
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
    const auto sum = [](std::span<const double> some) { return std::accumulate(some.begin(), some.end(), 0.0); };
    const auto share =
        static_cast<std::size_t>(static_cast<double>(frames.size()) * sum(shares.first(half)) / sum(shares));
    std::ranges::stable_sort(centres, {}, axis);
    std::ranges::nth_element(frames, frames.begin() + static_cast<std::ptrdiff_t>(share), {},
                             [&](std::uint32_t j) { return std::tuple(points[j].*axis, points[j].*other, j); });
    deal(points, frames.first(share), centres.first(half), shares.first(half), clusters);
    deal(points, frames.subspan(share), centres.subspan(half), shares.subspan(half), clusters);
}

/// Swaps frames between two clusters, whose centres are `axis` apart, while that lowers the k-means cost.
std::size_t exchange(std::span<const Point> points, FrameList& low, FrameList& high, Point axis) {
    const auto key = [&](std::uint32_t j) { return std::pair(points[j].dot(axis), j); };
    const double low_end = key(*std::ranges::max_element(low, {}, key)).first;
    const double high_start = key(*std::ranges::min_element(high, {}, key)).first;
    // Only the frames in the band where the two interleave can gain; they go to the front, the most misplaced first.
    const auto low_band = std::ranges::partition(low, [&](auto j) { return key(j).first > high_start; }).begin();
    const auto high_band = std::ranges::partition(high, [&](auto j) { return key(j).first < low_end; }).begin();
    std::ranges::sort(low.begin(), low_band, std::greater{}, key);
    std::ranges::sort(high.begin(), high_band, {}, key);
    std::size_t swaps = 0;
    for (auto a = low.begin(), b = high.begin(); a != low_band && b != high_band && key(*a).first > key(*b).first;
         ++a, ++b, ++swaps)
        std::iter_swap(a, b);
    return swaps;
}

std::set<std::pair<std::size_t, std::size_t>> neighbouring(std::span<const Point> centres) {
    std::set<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t a = 0; a < centres.size(); ++a)
        for (const std::size_t b : nearest_frames(centres, centres[a], 9))
            if (a != b) pairs.emplace(std::min(a, b), std::max(a, b));
    return pairs;
}

}  // namespace

std::vector<FrameList> equal_clusters(std::span<const Point> points, std::size_t count, std::uint64_t seed) {
    return sized_clusters(points, std::vector(count, 1.0), seed);
}

std::vector<FrameList> sized_clusters(std::span<const Point> points, std::span<const double> shares,
                                      std::uint64_t seed) {
    const std::size_t count = shares.size();
    Random random(seed);
    std::vector<Point> centres = plain_centres(points, count, random);
    FrameList frames = first_frames(points.size());
    std::vector<FrameList> clusters;
    deal(points, frames, centres, shares, clusters);

    // Lloyd's rounds go on with the sizes held: frames only change places in pairs. The first round still uses the
    // plain centres, and so draws the shares towards the plain clusters.
    for (int round = 0; round < 40; ++round) {
        std::size_t swaps = 0;
        for (const auto& [a, b] : neighbouring(centres))
            swaps += exchange(points, clusters[a], clusters[b], centres[b] - centres[a]);
        for (std::size_t k = 0; k < count; ++k) centres[k] = centroid(points, clusters[k]);
        if (round > 0 && swaps <= points.size() / 1000) break;
    }
    for (FrameList& cluster : clusters) std::ranges::sort(cluster);
    return clusters;
}

}  // namespace ptycho
