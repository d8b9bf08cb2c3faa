#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/array.hpp"
#include "partition/nearest.hpp"

namespace ptycho {

/// Seeded k-means, evened out: compact clusters whose sizes are in proportion to the shares, each in ascending
/// order. Every share must come to one point at least. The seed has no part in more than 256 clusters.
std::vector<FrameList> sized_clusters(std::span<const Point> points, std::span<const double> shares,
                                      std::uint64_t seed);

/// The same with sizes that differ by one at most.
std::vector<FrameList> equal_clusters(std::span<const Point> points, std::size_t count, std::uint64_t seed);

/// Lets each cluster take its nearest outside frames, up to one common size: that at which, on average, a cluster
/// holds all frames within `reach` of its own. Each result is in ascending order. `tree` is that of the points.
std::vector<FrameList> overlapping(std::span<const Point> points, const NearestPoint& tree,
                                   std::span<const FrameList> clusters, double reach);

}  // namespace ptycho
