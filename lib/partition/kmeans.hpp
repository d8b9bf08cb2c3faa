#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/array.hpp"

namespace ptycho {

/// Seeded k-means, evened out: compact clusters whose sizes differ by one at most, each in ascending order.
/// `count` must not exceed the number of points.
std::vector<FrameList> equal_clusters(std::span<const Point> points, std::size_t count, std::uint64_t seed);

}  // namespace ptycho
