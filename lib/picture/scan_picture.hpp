#pragma once

#include <span>

#include "picture/panels.hpp"

namespace ptycho {

/// The mean frame on a logarithmic scale, and its invalid pixels, which are the negative ones.
std::vector<Panel> frame_panels(const Image<float>& mean_frame);

/// The positions, in a colour for each subset, and in black where a frame is in several.
Panel subsets_panel(std::span<const Point> positions_px, const std::vector<std::span<const std::uint32_t>>& subsets,
                    Point pixel_m);

/// On a logarithmic scale. `photon` is what one adds to a frame.
Panel counts_panel(const std::string& title, const Image<float>& counts, float photon = 1);

/// Each place of the scan in the grey of the nearest frame's value.
Panel map_panel(const std::string& title, std::span<const Point> positions_px, std::span<const float> values,
                Point pixel_m);

}  // namespace ptycho
