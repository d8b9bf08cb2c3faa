#include "partition/overlap.hpp"

#include <algorithm>
#include <cmath>

#include "core/layout.hpp"
#include "partition/nearest.hpp"

namespace ptycho {
namespace {

/// The frames outside a cluster and within `reach` of one inside, nearest first.
FrameList outside_frames(std::span<const Point> points, const FrameList& cluster, double reach) {
    std::vector<Point> own;
    for (const auto j : cluster) own.push_back(points[j]);
    const Bounds bounds(own);
    const NearestPoint nearest(std::move(own));
    std::vector<std::pair<double, std::uint32_t>> found;
    for (std::uint32_t j = 0; j < points.size(); ++j) {
        if (bounds.squared_distance(points[j]) > reach * reach || std::ranges::binary_search(cluster, j)) continue;
        const double squared = nearest.squared_distance(points[j]);
        if (squared <= reach * reach) found.emplace_back(squared, j);
    }
    std::ranges::sort(found);
    FrameList frames;
    for (const auto& entry : found) frames.push_back(entry.second);
    return frames;
}

}  // namespace

std::vector<FrameList> overlapping(std::span<const Point> points, std::span<const FrameList> clusters, double reach) {
    std::vector<FrameList> outside;
    std::size_t total = 0;
    for (const FrameList& cluster : clusters) {
        outside.push_back(outside_frames(points, cluster, reach));
        total += cluster.size() + outside.back().size();
    }
    const std::size_t size = divide_up(total, clusters.size());

    std::vector<FrameList> subsets(clusters.begin(), clusters.end());
    for (std::size_t k = 0; k < clusters.size(); ++k) {
        const std::size_t wanted = size - clusters[k].size();
        for (double further = std::max(2 * reach, 1.0); outside[k].size() < wanted; further *= 2)
            outside[k] = outside_frames(points, clusters[k], further);
        outside[k].resize(wanted);
        subsets[k].insert(subsets[k].end(), outside[k].begin(), outside[k].end());
        std::ranges::sort(subsets[k]);
    }
    return subsets;
}

}  // namespace ptycho
