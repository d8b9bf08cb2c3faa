#pragma once

#include <span>
#include <vector>

#include "core/array.hpp"

namespace ptycho {

/// Lets each cluster take its nearest outside frames, up to one common size: that at which, on average, a cluster
/// holds all frames within `reach` of its own. Each result is in ascending order.
std::vector<FrameList> overlapping(std::span<const Point> points, std::span<const FrameList> clusters, double reach);

}  // namespace ptycho
