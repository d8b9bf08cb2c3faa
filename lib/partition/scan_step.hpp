#pragma once

#include <span>

#include "core/array.hpp"

namespace ptycho {

/// The scan's step, in the positions' unit, from the size of the holes between them. A raster gives its pitch, and a
/// fly scan about the distance between its lines, however close the frames on a line are.
double scan_step(std::span<const Point> positions);

/// The `count` positions nearest to a place, in ascending order of their numbers.
FrameList nearest_frames(std::span<const Point> positions, Point place, std::size_t count);

}  // namespace ptycho
