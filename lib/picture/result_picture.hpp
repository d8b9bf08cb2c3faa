#pragma once

#include "core/layout.hpp"
#include "core/stages.hpp"
#include "picture/canvas.hpp"

namespace ptycho {

/// The scanned part of the object in amplitude and in phase, and the strongest mode of the probe.
Canvas draw_result(const Model& model, const Bounds& corners_px, Point pixel_m);

}  // namespace ptycho
