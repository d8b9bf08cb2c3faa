#include "partition/overlap.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/layout.hpp"

namespace ptycho {
namespace {

/// The frames outside a cluster and within `reach` of one inside, nearest first, and no more than `most`.
FrameList outside_frames(std::span<const Point> points, const NearestPoint& tree, const FrameList& cluster,
                         double reach, std::size_t most) {
    std::vector<Point> own;
    for (const auto j : cluster) own.push_back(points[j]);
    const NearestPoint nearest(own);
    const double too_far = std::nextafter(reach * reach, std::numeric_limits<double>::infinity());
    std::vector<std::pair<double, std::uint32_t>> found;
    // The tree gives a repeated position's frames in a row, and one search serves them all.
    Point place = own.front();
    double squared = 0;
    for (const auto j : tree.around(Bounds(own), reach)) {
        if (std::ranges::binary_search(cluster, j)) continue;
        if (std::exchange(place, points[j]) != points[j]) squared = nearest.squared_distance(place, too_far);
        if (squared < too_far) found.emplace_back(squared, j);
    }
    if (found.size() > most) {
        std::ranges::nth_element(found, found.begin() + static_cast<std::ptrdiff_t>(most));
        found.resize(most);
    }
    std::ranges::sort(found);
    FrameList frames;
    for (const auto& entry : found) frames.push_back(entry.second);
    return frames;
}

}  // namespace

std::vector<FrameList> overlapping(std::span<const Point> points, const NearestPoint& tree,
                                   std::span<const FrameList> clusters, double reach) {
    std::vector<FrameList> outside;
    std::size_t total = 0;
    for (const FrameList& cluster : clusters) {
        outside.push_back(outside_frames(points, tree, cluster, reach, points.size()));
        total += cluster.size() + outside.back().size();
    }
    const std::size_t size = divide_up(total, clusters.size());

    std::vector<FrameList> subsets(clusters.begin(), clusters.end());
    for (std::size_t k = 0; k < clusters.size(); ++k) {
        const std::size_t wanted = size - clusters[k].size();
        for (double further = std::max(2 * reach, 1.0); outside[k].size() < wanted; further *= 2)
            outside[k] = outside_frames(points, tree, clusters[k], further, wanted);
        outside[k].resize(wanted);
        subsets[k].insert(subsets[k].end(), outside[k].begin(), outside[k].end());
        std::ranges::sort(subsets[k]);
    }
    return subsets;
}

}  // namespace ptycho
