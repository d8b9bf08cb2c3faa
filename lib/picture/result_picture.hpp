#pragma once

#include <span>

#include "core/layout.hpp"
#include "picture/panels.hpp"
#include "stitch/mosaic.hpp"

namespace ptycho {

/// The scanned part of the object in amplitude and in phase, the probe's modes, and then `more`.
Canvas draw_result(const Mosaic& whole, const Bounds& corners_px, Point pixel_m, const std::vector<Panel>& more = {});

/// Magnified arrows from the recorded positions towards the refined ones. The title gives the magnification and the
/// RMS length of all corrections. Frames with a NaN position are left out.
Panel corrections_panel(std::span<const Point> recorded_px, std::span<const Point> refined_px, Point pixel_m);

}  // namespace ptycho
