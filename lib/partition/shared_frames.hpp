#pragma once

#include <span>
#include <vector>

#include "core/array.hpp"
#include "partition/nearest.hpp"

namespace ptycho {

/// Lets each cluster take its nearest outside frames, up to one common size: that at which, on average, a cluster
/// holds all frames within `reach` of its own. Each result is in ascending order. `tree` is that of the points.
std::vector<FrameList> overlapping(std::span<const Point> points, const NearestPoint& tree,
                                   std::span<const FrameList> clusters, double reach);

}  // namespace ptycho
