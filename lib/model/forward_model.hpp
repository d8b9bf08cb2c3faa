#pragma once

#include "core/array.hpp"

namespace ptycho {

/// How frame j follows from object and probe, in three steps:
/// - illumination: the shared probe's modes become this frame's probes P_j, shifted by its window's remainder;
/// - sample: the exit waves are P_j O_j, where O_j is the object in the window;
/// - detector: they propagate to the far field, where their intensities add up and are compared with the counts.
struct ForwardModel {
    Shape frame;
    int modes = 1;
    bool subpixel = false;  ///< if not, P_j is the probe itself
    int margin_px = 0;      ///< how many pixels a window may move along each axis, as its position is refined

    /// The values in one frame's exit waves.
    [[nodiscard]] std::size_t wave_size() const { return frame.size() * modes; }
};

enum class Direction { forward, inverse };

}  // namespace ptycho
