#pragma once

#include <string>
#include <vector>

#include "scan/scan.hpp"

namespace ptycho {

inline constexpr double most_object_pixels = 2e10;
inline constexpr double most_object_side = 1e6;

/// Turns the kept frames' positions, in metres, into the scan's window corners. Throws an Obstacle if no
/// reconstruction could come of them, as when they are in the wrong unit. `source` is for messages.
void place(std::vector<Point> positions_m, const std::string& source, const Config::Solver& solver, Scan& scan);

}  // namespace ptycho
