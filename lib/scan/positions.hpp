#pragma once

#include <vector>

#include "scan/motors.hpp"
#include "scan/stored_frames.hpp"

namespace ptycho {

/// The sample's (y, x) for each kept frame, in metres, after input.positions has been applied. `roll_rad` is the
/// detector's, which the positions are turned back by.
std::vector<Point> positions_m(Motors motors, const Config::Input& input, const StoredFrames& frames,
                               const FrameList& kept, double roll_rad, Notes& notes);

}  // namespace ptycho
