#pragma once

#include <span>

#include "picture/panels.hpp"

namespace ptycho {

/// The mean frame on a logarithmic scale, and its invalid pixels, which are the negative ones.
std::vector<Panel> frame_panels(const Image<float>& mean_frame);

/// The positions, in a colour for each subset, and in black where a frame is in several.
Panel subsets_panel(std::span<const Point> positions_px, const std::vector<std::span<const std::uint32_t>>& subsets,
                    Point pixel_m);

}  // namespace ptycho
