#include <algorithm>
#include <limits>
#include <utility>

#include "partition/kmeans.hpp"

namespace ptycho {
namespace {

/// Frames, each after its squared distance from a cluster.
using Outsiders = std::vector<std::pair<double, std::uint32_t>>;

/// The frames outside a cluster and within `reach` of one inside, in no order.
Outsiders outside_frames(std::span<const Point> points, const NearestPoint& tree, const FrameList& cluster,
                         double reach) {
    std::vector<Point> own;
    for (const auto j : cluster) own.push_back(points[j]);
    const NearestPoint nearest(own);
    const double too_far = std::nextafter(reach * reach, std::numeric_limits<double>::infinity());
    Outsiders found;
    // The tree gives a repeated position's frames in a row, and one search serves them all.
    Point place = own.front();
    double squared = 0;
    for (const auto j : tree.around(Bounds(own), reach)) {
        if (std::ranges::binary_search(cluster, j)) continue;
        if (std::exchange(place, points[j]) != points[j]) squared = nearest.squared_distance(place, too_far);
        if (squared < too_far) found.emplace_back(squared, j);
    }
    return found;
}

}  // namespace

std::vector<FrameList> overlapping(std::span<const Point> points, const NearestPoint& tree,
                                   std::span<const FrameList> clusters, double reach) {
    std::vector<Outsiders> outside;
    std::size_t total = 0;
    for (const FrameList& cluster : clusters) {
        outside.push_back(outside_frames(points, tree, cluster, reach));
        total += cluster.size() + outside.back().size();
    }
    const std::size_t size = divide_up(total, clusters.size());

    std::vector<FrameList> subsets(clusters.begin(), clusters.end());
    for (std::size_t k = 0; k < clusters.size(); ++k) {
        const std::size_t wanted = size - clusters[k].size();
        for (double further = std::max(2 * reach, 1.0); outside[k].size() < wanted; further *= 2)
            outside[k] = outside_frames(points, tree, clusters[k], further);
        Outsiders found = std::move(outside[k]);
        std::ranges::nth_element(found, found.begin() + static_cast<std::ptrdiff_t>(wanted));
        for (const auto& entry : std::span(found).first(wanted)) subsets[k].push_back(entry.second);
        std::ranges::sort(subsets[k]);
    }
    return subsets;
}

}  // namespace ptycho
